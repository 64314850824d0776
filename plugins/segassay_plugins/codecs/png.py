"""PNG pictures and masks, and the region map: a PNG file whose values are exactly the labels."""

import colorsys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from segassay_api import Image, InputError, Mask, Pixels, Segmentation, codec
from segassay_plugins.codecs._arrays import in_axis_order, only_mask
from segassay_plugins.codecs._header import KEY, dump_header, load_header, mask_entries, mask_fields

_SUFFIXES = [".png"]
_MAGIC = [b"\x89PNG\r\n\x1a\n"]
_DEPTH_AT = 24  # After the signature, the first chunk's length and type, and the width and height.


def _is_8_bit(path: Path) -> bool:
    with open(path, "rb", buffering=0) as file:
        return file.read(_DEPTH_AT + 1)[_DEPTH_AT:] != bytes([16])


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image", is_8_bit=_is_8_bit)
def read_png_image(path: Path) -> Pixels:
    """PNG pictures of every colour type and bit depth."""
    from segassay_plugins.codecs._png_stream import decode

    return decode(path)[0].pixels()


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="labels")
def read_png_labels(path: Path) -> Mask:
    """PNG masks: palette indices, grey values of 1 to 16 bits, colours, or the alpha channel."""
    from segassay_plugins.codecs._png_stream import decode

    raster, texts = decode(path)
    if KEY.encode() not in texts:
        return raster.mask()
    header = load_header(texts[KEY.encode()], path)
    # The colours of a region map only tell its labels apart, and name no classes.
    mask = replace(raster.mask(), palette={}, **mask_fields(header))
    # An editor may keep the header of a palette file while it turns the indices into colours.
    if header.get("encoding") != "rgb":
        return mask
    labels = mask.labels if mask.colour_coded else mask.labels.astype(np.int32) * 0x010101
    return replace(mask, labels=labels, colour_coded=False, grey_colours=False)


@codec(suffixes=_SUFFIXES, writes="labels")
def write_png_labels(path: Path, data: Segmentation) -> None:
    """The region map: indexed up to label 255, 16-bit grey up to 65,535, and RGB up to 16,777,215."""
    from segassay_plugins.codecs import _png_stream as stream

    mask = in_axis_order(only_mask(data, "PNG"), "dhw")
    labels = mask.labels
    if labels.ndim != 2:
        raise InputError(f"A PNG file holds 2-D labels, but these have shape {labels.shape}. Save them as .npz.")
    low, high = int(labels.min()), int(labels.max())
    if low < 0 or high >= 2**24:
        raise InputError(
            f"A PNG file holds labels from 0 to {2**24 - 1:,}, but these run from {low:,} to {high:,}. "
            "Save them as .npz."
        )
    extras = {}
    if high < 2**8:
        encoding, colour_type, samples = "indexed", stream.INDEXED, labels.astype(np.uint8, copy=False)
        extras[b"PLTE"] = label_palette()
    elif high < 2**16:
        encoding, colour_type, samples = "grey", stream.GREY, labels.astype(np.uint16, copy=False)
    else:
        encoding, colour_type, samples = "rgb", stream.RGB, labels.astype("<u4")[..., None].view(np.uint8)[..., :3]
    header = dump_header(encoding=encoding, **mask_entries(mask, without=("axes", "palette")))
    extras[b"tEXt"] = KEY.encode() + b"\0" + header
    path.write_bytes(stream.encode(samples, colour_type, extras))


@codec(suffixes=_SUFFIXES, writes="image")
def write_png_image(path: Path, image: Image) -> None:
    """An RGB picture, kept exactly."""
    import imagecodecs

    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image), level=2))


@cache
def label_palette() -> bytes:
    """Black, then hues a golden angle apart, so that close labels get distant colours."""
    colours = (
        colorsys.hsv_to_rgb((0.2 + 0.381966 * label) % 1, (0.45, 0.7, 0.55)[label % 3], (0.75, 0.95)[label % 2])
        for label in range(1, 256)
    )
    return bytes(3) + bytes(round(255 * channel) for colour in colours for channel in colour)
