"""Netpbm files (PBM, PGM and PPM), plain and binary.

They are parsed here because Pillow rescales values to 255 and cuts 16-bit colour, which would change labels.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Mask, Pixels, check_size, codec
from segassay_plugins.codecs._damage import truncated
from segassay_plugins.codecs._raster import Raster

_SUFFIXES = [".pbm", ".pgm", ".ppm", ".pnm"]
_MAGIC = [b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"]
_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|" + _COMMENT + rb")++(\d{1,20}+)"
_END = rb"(?:" + _COMMENT + rb")?\s"
_BITMAP_HEADER = re.compile(rb"P([14])" + 2 * _NUMBER + _END)
_HEADER = re.compile(rb"P([2356])" + 3 * _NUMBER + _END)


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image")
def read_pnm_image(path: Path) -> Pixels:
    """PBM, PGM and PPM pictures of up to 16 bits."""
    return _decode(path).pixels()


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="labels")
def read_pnm_labels(path: Path) -> Mask:
    """PBM, PGM and PPM masks. Values are never rescaled, and white is 1 in a PBM file."""
    return _decode(path).mask()


def _decode(path: Path) -> Raster:
    data = path.read_bytes()
    header = _HEADER.match(data) or _BITMAP_HEADER.match(data)
    if header is None:
        raise InputError(f"{path} does not start with a PBM, PGM or PPM header. Save it again.")
    kind, width, height, white = [*map(int, header.groups()), 1][:4]
    if not (width and height and 0 < white < 2**16):
        raise InputError(f"{path} states a size of {width}x{height} and values up to {white}. Save it again.")
    check_size((height, width), path)
    row_length = (width + 7) // 8 if kind == 4 else width * (3 if kind in (3, 6) else 1)
    body = data[header.end() :]
    values = _plain(body, kind, path) if kind <= 3 else _binary(body, white, height * row_length, path)
    if values.size < height * row_length:
        raise truncated(path)
    if values.size > height * row_length:
        raise _surplus(path)
    rows = values.reshape(height, row_length)
    if kind == 4:
        rows = np.unpackbits(rows, axis=1, count=width)
    if rows.max() > white:
        raise InputError(f"{path} holds {rows.max()}, but its header allows up to {white}. Save it again.")
    samples = rows.astype(np.uint8 if white < 256 else np.uint16).reshape(height, width, -1)
    return Raster(path, 1 - samples if kind in (1, 4) else samples, white=white)


def _plain(body: bytes, kind: int, path: Path) -> NDArray[Any]:
    text = re.sub(_COMMENT, b"", body).strip()
    if stray := re.search(rb"[^\d\s]", text):
        raise InputError(f"{path} holds {stray[0].decode('latin-1')!r} among its values, which are whole numbers.")
    if kind == 1:
        return np.frombuffer(b"".join(text.split()), np.uint8) - ord("0")
    return np.fromstring(text, np.int64, sep=" ")


def _binary(body: bytes, white: int, count: int, path: Path) -> NDArray[Any]:
    dtype = np.dtype(">u1" if white < 256 else ">u2")
    surplus = body[count * dtype.itemsize :]
    # After a header with Windows line ends, every value would be read one byte early.
    if surplus and (surplus.strip() or body.startswith(b"\n")):
        raise _surplus(path)
    return np.frombuffer(body, dtype, min(count, len(body) // dtype.itemsize))


def _surplus(path: Path) -> InputError:
    return InputError(
        f"{path} holds more than its header describes: several pictures, or line ends changed by Windows. "
        "Save one picture, in binary mode."
    )
