"""JPEG photographs, and masks that were saved as JPEG."""

import io
import warnings
from pathlib import Path

import numpy as np

from segassay_api import Image, InputError, Mask, Pixels, check_size, codec
from segassay_plugins.codecs._damage import check_room, damaged, truncated
from segassay_plugins.codecs._raster import Raster, exif_orientation

_SUFFIXES = [".jpg", ".jpeg", ".jpe", ".jfif"]
_MAGIC = [b"\xff\xd8\xff"]
_END_OF_IMAGE = b"\xff\xd9"


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image", is_8_bit=lambda _: True)
def read_jpeg_image(path: Path) -> Pixels:
    """Grey, colour and CMYK JPEG photographs."""
    return _decode(path).pixels()


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="labels")
def read_jpeg_labels(path: Path) -> Mask:
    """Grey JPEG masks, which need a threshold because compression has changed their values."""
    return _decode(path).mask()


@codec(suffixes=_SUFFIXES, writes="image")
def write_jpeg_image(path: Path, image: Image) -> None:
    """An RGB picture at quality 95, with colour at full resolution."""
    import imagecodecs

    path.write_bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(image), level=95, subsampling="444"))


def _decode(path: Path) -> Raster:
    import imagecodecs
    from PIL.JpegImagePlugin import JpegImageFile

    data = path.read_bytes()
    stream = io.BytesIO(data)
    try:
        # Pillow warns of faults in metadata that has no bearing on the pixels.
        with warnings.catch_warnings(action="ignore"):
            header = JpegImageFile(stream)
    except (SyntaxError, OSError) as error:
        raise InputError(f"{path} is no readable JPEG file ({error}). Copy or save it again.") from None
    check_size(header.size[::-1], path)
    check_room(header.width * header.height, len(data), path)
    # libjpeg would paint the missing part grey. The search starts after the header, which may hold a whole thumbnail.
    if data.rfind(_END_OF_IMAGE, stream.tell()) < 0:
        raise truncated(path)
    try:
        samples = np.asarray(header.convert("RGB")) if header.mode == "CMYK" else imagecodecs.jpeg8_decode(data)
    except (OSError, imagecodecs.Jpeg8Error) as error:
        raise damaged(path, "JPEG", error) from None
    return Raster(path, np.atleast_3d(samples), orientation=exif_orientation(header.info.get("exif")), lossy=True)
