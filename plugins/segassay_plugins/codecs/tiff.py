"""TIFF pictures, masks and volumes, through tifffile."""

from dataclasses import replace
from pathlib import Path

from segassay_api import InputError, Mask, Pixels, Segmentation, codec
from segassay_plugins.codecs._arrays import narrowest, only_mask
from segassay_plugins.codecs._header import KEY, dump_header, load_header

_SUFFIXES = [".tif", ".tiff"]
_MAGIC = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image")
def read_tiff_image(path: Path) -> Pixels:
    """TIFF pictures of any bit depth. Pages of one size are the slices of a volume."""
    from segassay_plugins.codecs._tiff_pages import decode, opened

    with opened(path) as file:
        return decode(file, path, as_labels=False).pixels()


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="labels")
def read_tiff_labels(path: Path) -> Mask:
    """TIFF masks and label volumes, with the spacing that ImageJ or OME-TIFF states."""
    from segassay_plugins.codecs._tiff_pages import decode, opened
    from segassay_plugins.codecs._tiff_spacing import stated_spacing

    with opened(path) as file:
        mask = decode(file, path, as_labels=True).mask()
        spacing, unit = stated_spacing(file, mask.labels.ndim)
        own = file.shaped_metadata[0].get(KEY) if file.shaped_metadata else None
    if spacing and mask.exif_orientation >= 5:
        spacing = (*spacing[:-2], spacing[-1], spacing[-2])
    if own is None:
        return replace(mask, spacing=spacing, unit=unit)
    header = load_header(own.encode(), path)
    spacing = header["spacing"] and tuple(header["spacing"])
    return replace(mask, spacing=spacing, unit=header["unit"], provenance=header["provenance"])


@codec(suffixes=_SUFFIXES, writes="labels")
def write_tiff_labels(path: Path, data: Segmentation) -> None:
    """A compressed page for each slice, in the smallest integer type that holds the labels."""
    from tifffile import imwrite

    mask = only_mask(data, "TIFF")
    if mask.labels.ndim not in (2, 3):
        raise InputError(f"A TIFF file holds 2-D or 3-D labels, but these have shape {mask.shape}. Save them as .npz.")
    header = dump_header(spacing=mask.spacing, unit=mask.unit, provenance=mask.provenance)
    imwrite(
        path,
        narrowest(mask.labels),
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        metadata={"axes": "ZYX"[-mask.labels.ndim :], KEY: header.decode()},
        ome=False,
        maxworkers=1,
    )
