"""The signature is the schema: parameters are read from annotations and checked here, for every interface."""

import inspect
import math
import numbers
import os
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from segassay_api.errors import InputError, PluginError, unknown_name

REQUIRED: Any = inspect.Parameter.empty
_WORDS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_ESCAPES = frozenset("\b\t\n\f\r")  # In TOML and Python, the Windows path "data\truth" holds a tab.
_SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a path"}


@dataclass(frozen=True)
class Range:
    """Bounds for a number, as in `Annotated[int, Range(0, 255)]`. With `open`, the ends are excluded."""

    low: float = -math.inf
    high: float = math.inf
    open: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low < value < self.high if self.open else self.low <= value <= self.high

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{'above' if self.open else 'at least'} {self.low:g}"
        if self.low == -math.inf:
            return f"{'below' if self.open else 'at most'} {self.high:g}"
        return f"between {self.low:g} and {self.high:g}" if self.open else f"from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Parameter:
    """One setting of a plugin."""

    name: str
    annotation: Any
    default: Any = REQUIRED

    @property
    def expects(self) -> str:
        """What a valid value is, in words."""
        return _describe(self.annotation)

    @property
    def help(self) -> str:
        """The text in its `Annotated`, if there is one."""
        extras = get_args(self.annotation)[1:] if get_origin(self.annotation) is Annotated else ()
        return next((extra for extra in extras if isinstance(extra, str)), "")

    def is_sweep(self, value: object) -> bool:
        """Whether `value` is a list of values for this parameter, and not a single one."""
        if not isinstance(value, list):
            return False
        return not _takes_list(self.annotation) or any(isinstance(part, list) for part in value)

    def convert(self, value: object, owner: str, base: Path | None = None) -> Any:
        """Turn text, a TOML value or a Python value into this parameter's type. Paths are relative to `base`."""
        try:
            converted = _convert(self.annotation, value, base)
        except (ValueError, OverflowError):
            raise InputError(f"{self.name} of {owner} must be {self.expects}, not {value!r}.") from None
        for each in converted if isinstance(converted, list | tuple) else [converted]:
            if isinstance(each, Path) and _ESCAPES.intersection(str(each)) and not os.path.exists(each):
                raise InputError(
                    f"{self.name} of {owner} is {value!r}, where a backslash and a letter were read as one character, "
                    "such as a tab. Write the path with forward slashes, or in 'single quotes'."
                )
        return converted


def is_setting(parameter: inspect.Parameter) -> bool:
    """Settings are keyword-only or have a default; the other arguments are inputs."""
    return parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not REQUIRED


def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """Read the settings of a function from its signature."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if not is_setting(parameter):
            continue
        annotation = parameter.annotation
        if isinstance(annotation, str):
            # Only settings are resolved: the annotations of inputs may name types that exist for checkers alone.
            annotation = eval(annotation, inspect.unwrap(function).__globals__)
        if annotation is REQUIRED:
            annotation = Path if isinstance(parameter.default, Path) else type(parameter.default)
        try:
            _describe(annotation)
        except TypeError:
            raise PluginError(
                f"Annotate parameter {name!r} of {function.__name__} as bool, int, float, str, Path, a Literal, "
                "or a tuple, list, dict or union of them."
            ) from None
        found[name] = Parameter(name, annotation, parameter.default)
    return found


def bind(
    parameters: Mapping[str, Parameter], given: Mapping[str, object], owner: str, base: Path | None = None
) -> dict[str, Any]:
    """Check `given` against `parameters` and fill in the defaults."""
    for name in given:
        if name not in parameters:
            raise unknown_name("parameter", name, parameters, owner)
    values = {}
    for name, parameter in parameters.items():
        value = given.get(name, parameter.default)
        if value is REQUIRED:
            raise InputError(f"{owner} needs the parameter {name}: {parameter.expects}.")
        values[name] = None if value is None and name not in given else parameter.convert(value, owner, base)
    return values


def _takes_list(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, types.UnionType):
        return any(_takes_list(argument) for argument in arguments)
    return origin in (tuple, list, Sequence)


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return " ".join([_describe(arguments[0]), *(str(extra) for extra in arguments if isinstance(extra, Range))])
    if origin in (Union, types.UnionType):
        return " or ".join("none" if option is type(None) else _describe(option) for option in arguments)
    if origin is Literal:
        return f"one of {', '.join(map(str, arguments))}"
    if origin is tuple and arguments[-1] is not Ellipsis:
        return f"a list of {len(arguments)} ({'; '.join(map(_describe, arguments))})"
    if origin in (tuple, list, Sequence):
        return f"a list (each {_describe(arguments[0])})"
    if origin in (dict, Mapping):
        return f"a table (each key {_describe(arguments[0])}, each value {_describe(arguments[1])})"
    if annotation not in _SCALARS:
        raise TypeError(annotation)
    return _SCALARS[annotation]


def _convert(annotation: Any, value: Any, base: Path | None) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if origin is Annotated:
        result = _convert(arguments[0], value, base)
        if result is not None and any(result not in extra for extra in arguments if isinstance(extra, Range)):
            raise ValueError(value)
        return result
    if origin in (Union, types.UnionType):
        if type(None) in arguments and (value is None or (isinstance(value, str) and value.lower() == "none")):
            return None
        return _first_fit(sorted(arguments, key=lambda option: option is not type(value)), value, base)
    if origin is Literal:
        for choice in arguments:
            if str(choice).lower() == str(value).lower():
                return choice
        raise ValueError(value)
    if origin in (tuple, list, Sequence):
        parts = _parts(value)
        kinds = arguments if origin is tuple and arguments[-1] is not Ellipsis else arguments[:1] * len(parts)
        converted = [_convert(kind, part, base) for kind, part in zip(kinds, parts, strict=True)]
        return converted if origin is list else tuple(converted)
    if origin in (dict, Mapping):
        entries = value.items() if isinstance(value, Mapping) else [str(part).split("=", 1) for part in _parts(value)]
        return {_convert(arguments[0], key, base): _convert(arguments[1], entry, base) for key, entry in entries}
    return _scalar(annotation, value, base)


def _first_fit(options: Iterable[Any], value: object, base: Path | None) -> Any:
    for option in options:
        try:
            return _convert(option, value, base)
        except ValueError:
            continue
    raise ValueError(value)


def _parts(value: object) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _scalar(kind: type, value: Any, base: Path | None) -> Any:
    if kind is str and isinstance(value, str):
        return value
    if kind is Path and isinstance(value, str | os.PathLike) and str(value):
        return (base or Path.cwd()) / os.path.expanduser(value)
    if kind is bool and str(value).lower() in _WORDS:
        return _WORDS[str(value).lower()]
    if kind in (int, float) and isinstance(value, str | numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if kind is float and math.isfinite(number):
            return number
        if kind is int and number.is_integer():
            return int(number) if abs(number) < 2**53 else int(str(value))
    raise ValueError(value)
