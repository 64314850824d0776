"""Array types, and the one conversion of anything array-like to labels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segassay_api.errors import InputError

Image: TypeAlias = NDArray[np.uint8]
"""Height x width x 3 RGB bytes, whatever the file held."""

Pixels: TypeAlias = NDArray[Any]
"""An image or volume with the file's own channels and value type."""

Labels: TypeAlias = NDArray[Any]
"""Integers or booleans, one for each pixel. A region is all pixels of one value, connected or not."""

Bools: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

RunTable: TypeAlias = NDArray[np.int32]
"""A row for each run of set pixels: its plane, its line, its first pixel, and the one after its last. Rows are sorted,
and runs of one line never touch. In a 2-D image each line is a plane of its own, so the second column is 0."""


def as_array(values: Any) -> NDArray[Any]:
    """Return `values` as a NumPy array. A PyTorch tensor may have any type, lie on any device and have gradients."""
    if isinstance(values, list | tuple) and values and (hasattr(values[0], "shape") or isinstance(values[0], dict)):
        arrays = [as_array(value) for value in values]
        if len({array.shape for array in arrays}) > 1 or arrays[0].dtype == object:
            raise InputError(
                "The entries of a list are not arrays of one shape. If each is an item, give the predictions and the "
                "truths both as lists, as in score(predictions, list(truths))."
            )
        return np.stack(arrays)
    if not hasattr(values, "detach"):
        try:
            return np.asarray(values)
        except ValueError as error:
            if not isinstance(values, list | tuple):
                raise
            raise InputError("The rows of a nested list differ in length. Give all rows one length.") from error
    tensor = values.detach().cpu().to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16 or float8.
        tensor = tensor.float()
    return np.asarray(tensor.numpy())


def as_labels(values: ArrayLike, source: object = "The array") -> Labels:
    """Return `values` as integers or booleans, refusing whatever would change on the way."""
    array: Any = values if hasattr(values, "stored_boxes") else as_array(values)  # A `BlockArray` stays one.
    kind = array.dtype.kind
    if kind not in "biuf":
        raise InputError(f"{source} holds {array.dtype} values, but labels are whole numbers.")
    if kind == "f":
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.int64)
        inexact = whole != array
        if inexact.any():
            example = f"{array[inexact].flat[0]:g}" if isinstance(array, np.ndarray) else "fractions"
            raise InputError(
                f"{source} holds {example}, but labels are whole numbers. "
                "For probabilities, give a threshold (--threshold)."
            )
        array = whole
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if kind == "u" and array.dtype.itemsize == 8:
        if array.size and array.max() >= 2**63:
            raise InputError(f"{source} holds {array.max()}, over the largest label, 2**63 - 1. Renumber it.")
        array = array.view(np.int64) if isinstance(array, np.ndarray) else array.astype(np.int64)
    labels: Labels = array
    return labels
