"""NumPy's `.npy` files."""

from pathlib import Path

import numpy as np

from segassay_api import InputError, Mask, Pixels, Segmentation, codec
from segassay_plugins.codecs._arrays import array_mask, only_mask
from segassay_plugins.codecs._npy_stream import read_array

_SUFFIXES = [".npy"]
_MAGIC = [b"\x93NUMPY"]


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image")
def read_npy_image(path: Path) -> Pixels:
    """A NumPy array as a picture or volume, with any channels last."""
    with path.open("rb") as stream:
        array = read_array(stream, path.stat().st_size, path, channels=4)
    if not 2 <= array.ndim <= 4 or not array.size:
        raise InputError(f"{path} holds an array of shape {array.shape}. Save one picture or volume in each file.")
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="labels")
def read_npy_labels(path: Path) -> Mask:
    """A NumPy array of labels or probabilities. It does not say what its axes are."""
    with path.open("rb") as stream:
        return array_mask(read_array(stream, path.stat().st_size, path), path)


@codec(suffixes=_SUFFIXES, writes="labels")
def write_npy_labels(path: Path, data: Segmentation) -> None:
    """The labels alone, in their own type."""
    labels = only_mask(data, "NumPy .npy").labels
    with path.open("wb") as stream:
        np.save(stream, np.ascontiguousarray(labels), allow_pickle=False)
