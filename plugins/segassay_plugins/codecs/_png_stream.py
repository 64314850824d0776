"""PNG's chunks and scan lines.

General decoders stretch 2- and 4-bit values, cut 16-bit colour or replace indices with colours, which ruins labels.
They also take five to ten times as long on a large mask as libdeflate and one pass over the rows do.
"""

import struct
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, check_size
from segassay_plugins.codecs._damage import check_room, damaged, truncated
from segassay_plugins.codecs._raster import Raster, animated, exif_orientation

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, INDEXED, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
_CHANNELS = {GREY: 1, RGB: 3, INDEXED: 1, GREY_ALPHA: 2, RGBA: 4}
_DEPTHS = {GREY: (1, 2, 4, 8, 16), RGB: (8, 16), INDEXED: (1, 2, 4, 8), GREY_ALPHA: (8, 16), RGBA: (8, 16)}
_HEADER = struct.Struct(">IIBBBBB")
_LONGEST_CHUNK = 2**30
_LIBPNG_LONGEST_SIDE = 10**6
_KERNEL_PAYS_FROM = 2**16
_SMALL_JOB_BYTES, _LARGE_JOB_BYTES = 2**24, 2**27
# The first row and column of each pass, and its steps between rows and between columns.
_ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))

_libpng_bytes = 0
"""How much libpng has unfiltered for this process."""


def decode(path: Path) -> tuple[Raster, dict[bytes, bytes]]:
    """The stored samples, and the plain text chunks by keyword."""
    chunks = _chunks(path)
    if len(header := b"".join(chunks[b"IHDR"])) != _HEADER.size:
        raise damaged(path, "PNG", "it has no valid header")
    width, height, depth, colour_type, compression, filtering, interlace = _HEADER.unpack(header)
    if depth not in _DEPTHS.get(colour_type, ()) or compression or filtering or interlace > 1 or not width * height:
        raise damaged(path, "PNG", "its header describes no valid picture")
    check_size((height, width), path)
    if any(int.from_bytes(control[:4]) > 1 for control in chunks[b"acTL"]):
        raise animated(path)
    if len(palette := b"".join(chunks[b"PLTE"])) % 3 and colour_type == INDEXED:
        raise damaged(path, "PNG", "its palette ends inside a colour")
    shape = (height, width, _CHANNELS[colour_type])
    raster = Raster(
        path,
        _samples(b"".join(chunks[b"IDAT"]), shape, depth, interlace, path),
        palette=np.frombuffer(palette, np.uint8).reshape(-1, 3) if colour_type == INDEXED else None,
        white=2**depth - 1,
        orientation=exif_orientation(b"".join(chunks[b"eXIf"])),
    )
    return raster, dict(bytes(text).partition(b"\0")[::2] for text in chunks[b"tEXt"])


def encode(samples: NDArray[Any], colour_type: int, extras: Mapping[bytes, bytes]) -> bytes:
    """A file of 8- or 16-bit `samples`, with `extras` as chunks before them.

    Rows are left unfiltered. Label maps compress well without, and then read back with no compiled code.
    """
    height, width = samples.shape[:2]
    lines = np.zeros((height, 1 + samples[0].nbytes), np.uint8)
    lines[:, 1:].view(samples.dtype.newbyteorder(">"))[:] = samples.reshape(height, -1)
    packed = imagecodecs.zlibng_encode(lines, level=2)  # type: ignore[arg-type]
    return _file(packed, (width, height, 8 * samples.itemsize, colour_type), extras)


def _file(packed: Any, form: tuple[int, int, int, int], extras: Mapping[bytes, bytes]) -> bytes:
    """`form` is the width, height, bit depth and colour type."""
    view = memoryview(packed)
    chunks: list[tuple[bytes, Any]] = [
        (b"IHDR", _HEADER.pack(*form, 0, 0, 0)),
        *extras.items(),
        *((b"IDAT", view[start : start + _LONGEST_CHUNK]) for start in range(0, len(view), _LONGEST_CHUNK)),
        (b"IEND", b""),
    ]
    parts = [SIGNATURE]
    for name, body in chunks:
        checksum = imagecodecs.deflate_crc32(body, imagecodecs.deflate_crc32(name))
        parts += [len(body).to_bytes(4), name, body, checksum.to_bytes(4)]
    return b"".join(parts)


def _chunks(path: Path) -> dict[bytes, list[memoryview]]:
    data = memoryview(path.read_bytes())
    if data[: len(SIGNATURE)] != SIGNATURE:
        raise InputError(f"{path} is not a PNG file: it starts with {bytes(data[:24])!r}. Copy or save it again.")
    chunks: dict[bytes, list[memoryview]] = defaultdict(list)
    start = len(SIGNATURE)
    while b"IEND" not in chunks:
        end = start + 8 + int.from_bytes(data[start : start + 4])
        if end + 4 > len(data):
            raise truncated(path)
        name = bytes(data[start + 4 : start + 8])
        checksum = imagecodecs.deflate_crc32(data[start + 4 : end])  # type: ignore[arg-type]
        if checksum != int.from_bytes(data[end : end + 4]):
            raise damaged(path, "PNG", f"the checksum of the chunk at byte {start} is wrong")
        chunks[name].append(data[start + 8 : end])
        start = end + 4
    if b"CgBI" in chunks:
        raise InputError(f"{path} is Apple's variant of PNG for app bundles. Save it as an ordinary PNG.")
    return chunks


def _samples(packed: bytes, shape: tuple[int, int, int], depth: int, interlace: int, path: Path) -> NDArray[Any]:
    height, width, channels = shape
    if not interlace:
        lines = _inflate(packed, height * _line_length(width * channels, depth), path)
        return _unpack(lines, shape, depth, path)
    samples = np.empty(shape, np.uint16 if depth == 16 else np.uint8)
    passes = [part for top, left, down, across in _ADAM7 if (part := samples[top::down, left::across]).size]
    ends = np.cumsum([len(part) * _line_length(part[0].size, depth) for part in passes])
    for part, lines in zip(passes, np.split(_inflate(packed, ends[-1], path), ends[:-1]), strict=True):
        part[:] = _unpack(lines, part.shape, depth, path)
    return samples


def _line_length(samples: int, depth: int) -> int:
    return 1 + (samples * depth + 7) // 8


def _inflate(packed: bytes, size: int, path: Path) -> NDArray[np.uint8]:
    check_room(size, len(packed), path)
    lines = np.empty(size, np.uint8)
    try:
        filled = len(imagecodecs.deflate_decode(packed, out=lines.data))
    except imagecodecs.DeflateError:
        raise damaged(path, "PNG", "its pixels do not decompress to the size in its header") from None
    if filled < size:
        raise truncated(path)
    return lines


def _unpack(lines: NDArray[np.uint8], shape: tuple[int, ...], depth: int, path: Path) -> NDArray[Any]:
    height, width, channels = shape
    lines = lines.reshape(height, -1)
    if (highest_filter := lines[:, 0].max()) > 4:
        raise damaged(path, "PNG", f"it uses the unknown filter {highest_filter}")
    itemsize = max(1, depth // 8)
    if highest_filter and _suits_kernel(lines):
        from segassay_plugins.codecs._png_filters import unfilter

        unfilter(lines, channels * itemsize)
    elif highest_filter:
        _unfilter_around_objects(lines[:, :1], lines[:, 1:].view(f">u{itemsize}").reshape(height, -1, channels))
    rows = _close_up(lines, itemsize)
    return (_spread(rows, depth)[:, :width] if depth < 8 else rows).reshape(shape)


def _suits_kernel(lines: NDArray[np.uint8]) -> bool:
    """The kernel is five times as fast as libpng on a mask, but starting numba for it would cost fifty large ones.

    Compiling it takes a second, so a job that reads only a few pictures does without it, even if numba is loaded.
    """
    enough = _SMALL_JOB_BYTES if "numba" in sys.modules else _LARGE_JOB_BYTES
    pays = lines.size >= _KERNEL_PAYS_FROM and _libpng_bytes + lines.size > enough
    return pays or max(lines.shape) > _LIBPNG_LONGEST_SIDE


def _unfilter_around_objects(filters: NDArray[np.uint8], pixels: NDArray[Any]) -> None:
    """Undo the filters in place, sparing libpng a mask's empty margins. A filter looks upwards and to the left."""
    filtered = filters.nonzero()[0]
    rows = slice(max(filtered[0] - 1, 0), filtered[-1] + 1)
    filters, pixels = filters[rows], pixels[rows]
    held = pixels.max(axis=0).nonzero()[0]
    if len(held) and held[0]:
        box = pixels[:, held[0] : held[-1] + 2]
        found = _unfiltered_by_libpng(filters, box)
        # Zeros beside a column of zeros stay zeros under every filter. Otherwise an object runs on to the edge.
        if held[-1] + 2 >= pixels.shape[1] or not found[:, -1].any():
            box[:] = found
            return
    pixels[:] = _unfiltered_by_libpng(filters, pixels)


def _unfiltered_by_libpng(filters: NDArray[np.uint8], pixels: NDArray[Any]) -> NDArray[Any]:
    """With no palette and whole bytes for samples, libpng has nothing to convert."""
    global _libpng_bytes
    height, width, channels = pixels.shape
    lines = np.hstack([filters, pixels.reshape(height, -1).view(np.uint8)])
    _libpng_bytes += lines.size
    form = (width, height, 8 * pixels.itemsize, (GREY, GREY_ALPHA, RGB, RGBA)[channels - 1])
    file = _file(imagecodecs.deflate_encode(lines, level=0), form, {})  # type: ignore[arg-type]
    return imagecodecs.png_decode(file).reshape(pixels.shape)


def _close_up(lines: NDArray[np.uint8], itemsize: int) -> NDArray[Any]:
    """Move the samples over the filter numbers. Fresh memory would cost more than all the decoding."""
    stored = lines[:, 1:].view(f">u{itemsize}")
    rows = lines.reshape(-1)[: stored.nbytes].view(f"u{itemsize}").reshape(stored.shape)
    # NumPy copies an overlapping source aside first, so go in blocks that stay in the processor's cache.
    block = 1 + 2**16 // lines.shape[1]
    for top in range(0, len(rows), block):
        rows[top : top + block] = stored[top : top + block]
    return rows


def _spread(rows: NDArray[np.uint8], depth: int) -> NDArray[np.uint8]:
    """Give each sample a byte. One multiplication lays shifted copies of a packed byte side by side."""
    count = 8 // depth
    if depth == 1:
        return np.unpackbits(rows, axis=1)
    wide = rows.astype(f"<u{count}")
    wide *= sum(1 << (8 + depth) * place for place in range(count))
    wide >>= 8 - depth
    wide &= int.from_bytes(bytes([2**depth - 1] * count))
    return wide.view(np.uint8)
