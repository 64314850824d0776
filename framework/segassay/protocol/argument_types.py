"""Checking the arguments of the Python functions against their annotations, before any work is done."""

import inspect
import numbers
import os
import reprlib
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsFloat, Union, get_args, get_origin

import numpy as np

from segassay_api import InputError

# The scalars of NumPy and PyTorch pass for Python's, and so do 0 and 1 for a switch.
_ACCEPTED: dict[type, tuple[type, ...]] = {
    bool: (numbers.Integral, np.bool_),
    int: (numbers.Integral,),
    float: (numbers.Real, SupportsFloat),
}
_WORDS: dict[object, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    Mapping: "a dict",
    Callable: "a function",
    types.NoneType: "None",
}


class _Expected(NamedTuple):
    fits: Callable[[Any], bool]
    words: tuple[str, ...]


class ArgumentTypes:
    """What one function takes. An array is not checked here, since many kinds of object can stand for one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        parameters = inspect.signature(function).parameters.values()
        expected = {each: _expected(each.annotation) for each in parameters}
        self._by_place = [(each.name, expected[each]) for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._by_name = {each.name: expected[each] for each in parameters if each.kind is not each.POSITIONAL_ONLY}

    def check(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        """Stop at the first argument of a wrong type."""
        for (name, expected), value in zip(self._by_place, arguments, strict=False):
            if expected and not expected.fits(value):
                raise _refusal(name, expected, value)
        for name, value in keywords.items():
            if (expected := self._by_name.get(name)) and not expected.fits(value):
                raise _refusal(name, expected, value)


def _refusal(name: str, expected: _Expected, value: object) -> InputError:
    *others, last = dict.fromkeys(expected.words)
    choices = f"{', '.join(others)} or {last}" if others else last
    return InputError(f"{name} must be {choices}, not {reprlib.repr(value)}.")


def _expected(annotation: Any) -> _Expected | None:
    """Return None if the annotation allows more than `isinstance` can tell."""
    kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, types.UnionType):
        options = [option for option in map(_expected, arguments) if option]
        if len(options) < len(arguments):
            return None
        words = tuple(word for option in options for word in option.words)
        return _Expected(lambda value: any(option.fits(value) for option in options), words)
    if kind in (Iterable, Sequence, tuple):
        entry = _expected(arguments[0])
        return entry and _one_or_many(entry)
    is_ours = isinstance(kind, type) and kind.__module__.startswith("segassay_api")
    if not (is_ours or kind is slice or kind in _WORDS):
        return None
    accepted = _ACCEPTED.get(kind, kind)
    return _Expected(lambda value: isinstance(value, accepted), (_WORDS.get(kind, f"a {kind.__name__}"),))


def _one_or_many(entry: _Expected) -> _Expected:
    def fits(value: Any) -> bool:
        if isinstance(value, list | tuple | set):
            return all(map(entry.fits, value))
        is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes)  # Looking into it may use it up.
        return is_many or value is None or entry.fits(value)

    return _Expected(fits, (*entry.words, "a list of such"))
