"""Small files that are read in blocks, and huge ones that are nearly empty."""

from contextlib import contextmanager

import h5py
import numpy as np
import pytest
import zarr

from segassay_api import limits, passes


@contextmanager
def only_in_blocks(block_pixels=1):
    """Every mask counts as too large to load, in this process. Blocks then stay about as small as its chunks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "LOADED_PIXELS", 0)
        patch.setattr(limits, "MAX_PIXELS", 0)
        patch.setattr(passes, "BLOCK_PIXELS", block_pixels)
        yield


def save_zarr(path, values, chunks, **options):
    zarr.create_array(path, data=np.asarray(values), chunks=chunks, **options)
    return path


def save_hdf5(path, name="labels", attributes=(), **options):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, **options).attrs.update(attributes)
    return path


def sparse_zarr(path, shape, patches, chunks=None, dtype="u2", **options):
    """`patches` holds an array for each of some first pixels. All other chunks are absent."""
    array = zarr.create_array(path, shape=shape, chunks=chunks or (256,) * len(shape), dtype=dtype, **options)
    for start, values in patches.items():
        array[tuple(slice(first, first + side) for first, side in zip(start, np.shape(values), strict=True))] = values
    return path


def blobs(shape, seed, labels=4, size=3):
    """Patches of a few labels, about half of them background."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(-labels + 1, labels + 1, [side // size + 2 for side in shape]).clip(0)
    offsets = rng.integers(0, size, len(shape))
    return coarse[np.ix_(*((np.arange(side) + by) // size for side, by in zip(shape, offsets, strict=True)))]
