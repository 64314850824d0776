"""Zarr arrays and OME-Zarr label images, through zarr."""

from pathlib import Path

from segassay_api import Mask, codec


@codec(suffixes=[".zarr"], reads="labels")
def read_zarr_labels(path: Path) -> Mask:
    """A Zarr array, or the finest level of an OME-Zarr 0.4 or 0.5 label image. Any size is read in blocks."""
    from segassay_plugins.codecs._zarr import read_labels

    return read_labels(path)
