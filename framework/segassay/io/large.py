"""When a large mask stays where it is, and when it is loaded."""

from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from segassay_api import BlockArray, Mask, Stack, check_size, in_blocks, is_large, limits
from segassay_api.blocks import sliced
from segassay_api.passes import is_in_session

_Found = TypeVar("_Found")


def kept_in_blocks(value: Any) -> Any:
    """Wrap a large Zarr, Dask, HDF5 or memory-mapped array in a mask that reads it in blocks. Leave all else."""
    if isinstance(value, Mask):
        if not _is_lazy(value.labels):
            return value
        void = None if value.void is None else sliced(value.void)
        return replace(value, labels=sliced(value.labels), void=void)
    return Mask(sliced(value)) if _is_lazy(value) else value


def holds_blocks(value: object) -> bool:
    """Whether this is a mask that is read in blocks, or a list or stack with such a mask."""
    if isinstance(value, Mask):
        return in_blocks(value.labels) is not None
    parts = value.masks if isinstance(value, Stack) else value
    return isinstance(parts, list | tuple) and any(isinstance(part, Mask) and holds_blocks(part) for part in parts)


def loaded_unless_in_session(found: _Found, source: object) -> _Found:
    """Only scoring and its pictures read in blocks. Whatever else asks for a large mask gets it whole, if it fits."""
    if is_in_session() or not holds_blocks(found):
        return found
    if isinstance(found, Stack):
        return cast(_Found, Stack(tuple(loaded_unless_in_session(mask, source) for mask in found.masks)))
    assert isinstance(found, Mask)
    check_size(found.shape, source)
    void = _loaded(found.void)
    return cast(_Found, replace(found, labels=_loaded(found.labels), void=void if np.any(void) else None))


def _loaded(values: Any) -> Any:
    return values.load() if isinstance(values, BlockArray) else values


def _is_lazy(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.size > limits.MAX_PIXELS
    is_stored = isinstance(value, np.memmap | BlockArray) or hasattr(type(value), "chunks")
    return is_stored and is_large(value.shape)
