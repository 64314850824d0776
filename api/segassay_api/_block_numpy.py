"""The part of NumPy that works on arrays which are read in blocks. Any other call needs the whole array."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from segassay_api._block_views import Constant, Pixelwise
from segassay_api.blocks import BlockArray, Window
from segassay_api.passes import BlockPass, Columns, need_whole
from segassay_api.tallies import is_countable, tally


def apply_ufunc(ufunc: np.ufunc, method: str, operands: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """Apply an operator, or a function such as `np.isnan`. `a &= b` makes a new array, since none can be written."""
    is_plain = not options or (options.keys() == {"out"} and isinstance(options["out"][0], BlockArray))
    if method == "__call__" and ufunc.nout == 1 and ufunc.signature is None and is_plain:
        return _pixelwise(ufunc, *operands)
    return getattr(ufunc, method)(*map(_loaded, operands), **options)


def apply_function(
    array: BlockArray, function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    """Call one of NumPy's functions, of whose arguments `array` is one."""
    own = _FUNCTIONS.get(function)
    if own is not None and _takes(own, arguments, options):
        return own(*arguments, **options)
    if not any(argument is array for argument in arguments):  # It lies in a list, or in a keyword.
        need_whole(array.shape)
    return function(*map(_loaded, arguments), **options)


def _takes(function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError:
        return False
    return True


def _loaded(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, BlockArray) else value


def _pixelwise(function: Callable[..., Any], *operands: Any) -> Any:
    shapes = {np.shape(operand) for operand in operands} - {()}
    if len(shapes) == 1 and all(isinstance(operand, BlockArray) or not np.ndim(operand) for operand in operands):
        return Pixelwise(function, *operands)
    return function(*map(_loaded, operands))


class _Extremes(BlockPass):
    """The least and the greatest value of each block, for real numbers, which are too many to count."""

    def scan(self, window: Window) -> Columns:
        values = self.arrays[0].part(window)
        return (np.array([values.min(), values.max()]),)

    def values(self) -> NDArray[Any]:
        (found,), array = self.findings(), self.arrays[0]
        is_all_read = len(found) == 2 * np.prod(self.grid.counts)
        return found if is_all_read else np.append(found, array.dtype.type(array.fill))


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(array: BlockArray, *, where: Any = None, initial: Any = None) -> Any:
        if where is not None:
            values, selected = tally(array, where).values
            return function(values, where=selected, initial=initial)
        values = tally(array).values[0] if is_countable(array) else _Extremes([array]).values()
        return function(values, initial=initial)

    return extreme


def _sum(array: BlockArray) -> Any:
    found = tally(array)
    return (found.values[0] * found.counts.astype(found.values[0][:1].sum().dtype)).sum()


def _count_nonzero(array: BlockArray) -> int:
    return int(_sum(array.astype(np.bool_)))


def _full_like(array: BlockArray, fill_value: Any, dtype: DTypeLike | None = None) -> BlockArray:
    return Constant(array, array.dtype if dtype is None else dtype, fill_value)


def _isin(array: Any, values: Any) -> Any:
    if isinstance(values, BlockArray):
        return np.isin(_loaded(array), _loaded(values))
    return Pixelwise(np.isin, array, np.asarray(values))


def _flip(array: BlockArray, axis: int | Sequence[int]) -> Any:
    return array.along(range(array.ndim), (np.atleast_1d(axis).astype(int) % array.ndim).tolist())


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.all: lambda array: _count_nonzero(array) == array.size,
    np.any: lambda array: _count_nonzero(array) > 0,
    np.array_equal: lambda one, other: np.shape(one) == np.shape(other) and not np.any(one != other),
    np.count_nonzero: _count_nonzero,
    np.flip: _flip,
    np.full_like: _full_like,
    np.isin: _isin,
    np.max: _extreme(np.max),
    np.min: _extreme(np.min),
    np.ndim: lambda array: array.ndim,
    np.shape: lambda array: array.shape,
    np.sum: _sum,
    np.unique: lambda array: np.unique(tally(array).values[0]),
    np.where: lambda condition, chosen, other: _pixelwise(np.where, condition, chosen, other),
    np.zeros_like: lambda array, dtype=None: _full_like(array, 0, dtype),
}
