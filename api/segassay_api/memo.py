"""Compute once: values that several metrics share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

_Owner = TypeVar("_Owner")
_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


def intermediate(
    function: Callable[Concatenate[_Owner, _Arguments], _Value],
) -> Callable[Concatenate[_Owner, _Arguments], _Value]:
    """Remember `function(pair, ...)` on that pair or panel. Further arguments must be hashable.

    Every metric that calls it gets the same object, so none may change it.
    """

    @wraps(function)
    def remembered(owner: _Owner, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        memo: dict[Any, Any] = owner.__dict__.setdefault("_memo", {})
        key = (function, args, *kwargs.items()) if args or kwargs else function
        if key not in memo:
            memo[key] = function(owner, *args, **kwargs)
        value: _Value = memo[key]
        return value

    return remembered
