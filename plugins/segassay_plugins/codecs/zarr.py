"""Zarr arrays and OME-Zarr label images, through zarr."""

from pathlib import Path

from segassay_api import Mask, codec


@codec(suffixes=[".zarr"], reads="labels")
def read_zarr_labels(path: Path) -> Mask:
    """A Zarr array, or the finest level of an OME-Zarr 0.4 or 0.5 label image. Any size is read in blocks."""
    from segassay_plugins.codecs._zarr import read_array

    return read_array(path, labels=True)


@codec(suffixes=[".zarr"], reads="canvas")
def read_zarr_canvas(path: Path) -> Mask:
    """The size and the position of an OME-Zarr image, for the shapes that were drawn on it."""
    from segassay_plugins.codecs._zarr import read_array

    return read_array(path, labels=False)
