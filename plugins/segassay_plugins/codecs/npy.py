"""NumPy's `.npy` files."""

from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import InputError, Mask, Pixels, Segmentation, codec, identity_of, is_large
from segassay_plugins.codecs._arrays import array_mask, only_mask
from segassay_plugins.codecs._npy_stream import read_array, read_header, read_values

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
    """A NumPy array of labels or probabilities. It does not say what its axes are. A large one stays on disk."""
    with path.open("rb") as stream:
        shape, is_fortran, dtype = header = read_header(stream, path)
        if is_large(shape):
            return Mask(_on_disk(path, shape, is_fortran, dtype, stream.tell()))
        return array_mask(read_values(stream, header, path.stat().st_size, path), path)


def _on_disk(path: Path, shape: tuple[int, ...], is_fortran: bool, dtype: np.dtype[Any], offset: int) -> Any:
    from segassay_plugins.codecs._stored_array import RawArray

    array = RawArray(path, shape[::-1] if is_fortran else shape, dtype, offset, identity_of(path))
    return array.transpose(range(array.ndim)[::-1]) if is_fortran else array


@codec(suffixes=_SUFFIXES, writes="labels")
def write_npy_labels(path: Path, data: Segmentation) -> None:
    """The labels alone, in their own type."""
    labels = only_mask(data, "NumPy .npy").labels
    with path.open("wb") as stream:
        np.save(stream, np.ascontiguousarray(labels), allow_pickle=False)
