"""GIF and BMP files, through Pillow.

Its format classes are used directly, since `Image.open` has a process-wide size limit far below segassay's.
"""

import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from segassay_api import InputError, Mask, Pixels, check_size, codec
from segassay_plugins.codecs._damage import check_room, truncated
from segassay_plugins.codecs._raster import Raster, animated

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_File = TypeVar("_File", bound="ImageFile")
_GIF_MAGIC = [b"GIF87a", b"GIF89a"]
_BMP_MAGIC = [b"BM"]
_BMP_FILE_HEADER, _OS2_HEADER = 14, 12
_BMP_DEPTH = 28  # The byte that holds it, in all but OS/2 files.


@codec(suffixes=[".gif"], magic=_GIF_MAGIC, reads="image", is_8_bit=lambda _: True)
def read_gif_image(path: Path) -> Pixels:
    """Still GIF pictures."""
    return _gif(path).pixels()


@codec(suffixes=[".gif"], magic=_GIF_MAGIC, reads="labels")
def read_gif_labels(path: Path) -> Mask:
    """GIF masks, whose labels are the palette indices, or the greys if the palette has no colour."""
    raster = _gif(path)
    if raster.palette is not None and (raster.palette == raster.palette[:, :1]).all():
        # GIF has no grey mode. Writers list just the greys that a file uses, so its indices differ from the next's.
        greys = replace(raster, palette=raster.palette[:, :1]).pixels()
        used = raster.palette[: int(raster.samples.max()) + 1, 0]
        if len(set(used)) == len(used) or len(np.unique(greys)) == len(np.unique(raster.samples)):
            raster = Raster(path, greys[..., None])
    return raster.mask()


@codec(suffixes=[".bmp"], magic=_BMP_MAGIC, reads="image", is_8_bit=lambda _: True)
def read_bmp_image(path: Path) -> Pixels:
    """Windows bitmaps, also run-length coded."""
    return _bmp(path).pixels()


@codec(suffixes=[".bmp"], magic=_BMP_MAGIC, reads="labels")
def read_bmp_labels(path: Path) -> Mask:
    """BMP masks: palette indices or colours."""
    return _bmp(path).mask()


def _gif(path: Path) -> Raster:
    from PIL.GifImagePlugin import GifImageFile

    # Pillow still applies its limit, with a warning or an error, to a frame that is cleared or overhangs the screen.
    with warnings.catch_warnings(action="ignore"):
        image = _open(GifImageFile, path.read_bytes(), path)
        if image.is_animated:
            raise animated(path)
    return _raster(image, path)


def _bmp(path: Path) -> Raster:
    from PIL.BmpImagePlugin import BmpImageFile

    data = path.read_bytes()
    image = _open(BmpImageFile, data, path)
    if image.mode not in ("1", "L"):
        return _raster(image, path)
    header_length = int.from_bytes(data[_BMP_FILE_HEADER : _BMP_FILE_HEADER + 4], "little")
    if image.mode == "L" and header_length > _OS2_HEADER and data[_BMP_DEPTH] == 8:
        return _raster(image, path)
    # Pillow takes the bit depth from a grey palette, and so misreads 8-bit files of two colours. Tint the black entry.
    black = _BMP_FILE_HEADER + header_length
    tinted = _open(BmpImageFile, data[:black] + b"\1" + data[black + 1 :], path)
    return replace(_raster(tinted, path), palette=None, white=1 if image.mode == "1" else 255)


class _Strict(io.BytesIO):
    """Pillow pads a truncated file once any code in the process has set its `LOAD_TRUNCATED_IMAGES`."""

    def read(self, size: int | None = -1, /) -> bytes:
        if not (content := super().read(size)) and size:
            raise EOFError("it ends early")
        return content


def _open(reader: type[_File], data: bytes, path: Path) -> _File:
    try:
        image = reader(_Strict(data))
    except (SyntaxError, OSError) as error:
        raise InputError(f"{path} is no readable {reader.format} file ({error}). Save it again, or as PNG.") from None
    check_size(image.size[::-1], path)
    check_room(image.width * image.height, len(data), path)
    return image


def _raster(image: "ImageFile", path: Path) -> Raster:
    try:
        samples = np.atleast_3d(np.array(image))
    except (OSError, ValueError, EOFError):
        raise truncated(path) from None
    return Raster(path, samples, np.array(image.getpalette(), np.uint8).reshape(-1, 3) if image.mode == "P" else None)
