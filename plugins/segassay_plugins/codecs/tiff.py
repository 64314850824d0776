"""TIFF pictures, masks and volumes, through tifffile."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segassay_api import InputError, Mask, Scan, Segmentation, codec
from segassay_plugins.codecs._arrays import in_axis_order, narrowest, only_mask
from segassay_plugins.codecs._header import KEY, dump_header, load_header, mask_entries, mask_fields

if TYPE_CHECKING:
    from tifffile import TiffFile

_SUFFIXES = [".tif", ".tiff"]
_MAGIC = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]


def _is_8_bit(path: Path) -> bool:
    from segassay_plugins.codecs._tiff_pages import opened

    with opened(path) as file:
        return file.pages.first.dtype == "uint8"


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image", is_8_bit=_is_8_bit)
def read_tiff_image(path: Path) -> Scan:
    """TIFF pictures of any bit depth. Pages of one size are the slices of a volume."""
    from segassay_plugins.codecs._tiff_pages import decode, opened

    with opened(path) as file:
        raster = decode(file, path, as_labels=False)
        geometry = _geometry(file, raster.axes, raster.orientation, path)
        return Scan(raster.pixels(), raster.axes.replace("?", "d"), **geometry)


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="labels")
def read_tiff_labels(path: Path) -> Mask:
    """TIFF masks and label volumes, with the size and position that ImageJ, OME-TIFF or GeoTIFF states."""
    from segassay_plugins.codecs._geotiff import restore_nodata, stated_void
    from segassay_plugins.codecs._tiff_microscopy import imagej_offset
    from segassay_plugins.codecs._tiff_pages import large_mask, opened, small_mask

    with opened(path) as file:
        restore_nodata(file)
        mask = large_mask(file, path) or small_mask(file, path)
        stated = _geometry(file, mask.axes or "", mask.exif_orientation, path)
        stated["void"] = stated_void(file, mask, path)
        if offset := imagej_offset(file, mask.labels):
            stated["labels"] = mask.labels.astype("int32") - offset
        own = file.shaped_metadata[0].get(KEY) if file.shaped_metadata else None
    if own is not None:
        stated |= mask_fields(load_header(own.encode(), path))
    return replace(mask, **stated)


@codec(suffixes=_SUFFIXES, writes="labels")
def write_tiff_labels(path: Path, data: Segmentation) -> None:
    """A compressed page for each slice, in the smallest integer type that holds the labels."""
    from tifffile import imwrite

    from segassay_plugins.codecs._geotiff import map_tags

    mask = in_axis_order(only_mask(data, "TIFF"), "dhw")
    if mask.labels.ndim not in (2, 3):
        raise InputError(f"A TIFF file holds 2-D or 3-D labels, but these have shape {mask.shape}. Save them as .npz.")
    header = {"spacing": None, "unit": None} | mask_entries(mask, without=("palette",))
    imwrite(
        path,
        narrowest(mask.labels),
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        metadata={"axes": "ZYX"[-mask.labels.ndim :], KEY: dump_header(**header).decode()},
        extratags=map_tags(mask),
        ome=False,
        maxworkers=1,
    )


def _geometry(file: "TiffFile", axes: str, orientation: int, path: Path) -> dict[str, Any]:
    """The `spacing`, `unit` and `grid` that the file states."""
    from segassay_plugins.codecs._geotiff import map_geometry
    from segassay_plugins.codecs._tiff_microscopy import microscope_geometry

    stated = map_geometry(file, axes, path) or microscope_geometry(file, axes)
    if orientation == 1:
        return stated
    # The pixels were turned as a viewer shows them, so the position of the stored ones no longer holds.
    spacing = stated.get("spacing")
    if spacing and orientation >= 5:
        spacing = (*spacing[:-2], spacing[-1], spacing[-2])
    return {"spacing": spacing, "unit": stated.get("unit")}
