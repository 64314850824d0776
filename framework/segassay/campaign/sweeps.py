"""A `[methods.NAME]` table, as one method for each combination of the values that it lists."""

import itertools
import math
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from segassay.pipeline.methods import Computed, External, Method, Saved
from segassay.protocol.options import bind_options
from segassay.registry.binding import bind_spec, parse_spec
from segassay.registry.registry import Registry
from segassay_api import InputError, Range, Segmenter
from segassay_api.errors import unknown_name
from segassay_api.parameters import Parameter

MAX_VARIANTS = 10_000
_KINDS = ("segmenter", "predictions", "command")
_SAVED_OPTIONS = (
    "axes",
    "class_scores",
    "colours",
    "geometry",
    "label_map",
    "missing",
    "prediction_background",
    "resample",
    "resize",
    "soft",
    "threshold",
)
_READING_OPTIONS = ("label_map", "prediction_background")
_HIERARCHY = Parameter("hierarchy", bool)
_CLICKS = Parameter("clicks", Annotated[int, Range(1, 1000)])
_FIRST_PROMPT = Parameter("first_prompt", Literal["point", "box"])
_KEEP_LABELS = Parameter("keep_labels", bool)
_KEEP_PROBABILITIES = Parameter("keep_probabilities", bool)
_THRESHOLD = Parameter("threshold", Annotated[float, Range(0, 1, open=True)])


@dataclass(frozen=True)
class Sweep:
    """The methods that one table describes."""

    variants: Mapping[str, Method]
    """By a label such as `q=32`. A method without a sweep has one, with an empty label."""


def read_method(registry: Registry, name: str, table: Mapping[str, Any], folder: Path) -> Sweep:
    """Read a table such as `[methods.srm]` with `q = [8, 32]`, which gives the variants `q=8` and `q=32`."""
    kinds = [kind for kind in _KINDS if kind in table]
    if len(kinds) > 1:
        raise InputError(f"It has both {kinds[0]} and {kinds[1]}. Keep one.")
    if not kinds and name not in (plugin.name for plugin in registry.all(Segmenter)):
        problem = unknown_name("key", next(iter(table)), _KINDS) if table else ""
        raise InputError(f"It needs one of segmenter, predictions or command. {problem}".strip())
    rest = {key: value for key, value in table.items() if key not in kinds}
    if kinds == ["predictions"]:
        swept = ["threshold"] if isinstance(rest.get("threshold"), list) else []
        return Sweep({label: _saved(table["predictions"], each, folder) for label, each in _combinations(rest, swept)})
    # These say how its results are read. A segmenter or command that has a parameter of the same name keeps it.
    spec = table.get("segmenter", name)
    if kinds == ["command"]:
        reading = [key for key in _READING_OPTIONS if key in rest and f"{{{key}}}" not in str(table["command"])]
    else:
        reading = [key for key in _READING_OPTIONS if key in rest and key not in _plugin(registry, spec).parameters]
    options = bind_options({key: rest.pop(key) for key in reading}, "the method", folder)
    variants = (
        _commands(table["command"], rest, folder) if kinds == ["command"] else _segmenters(registry, spec, rest, folder)
    )
    return Sweep({label: replace(method, options={**options, **method.options}) for label, method in variants})


def _plugin(registry: Registry, spec: object) -> Segmenter:
    return registry.get(Segmenter, Parameter("segmenter", str).convert(spec, "the method").partition(":")[0].strip())


def _saved(location: object, options: Mapping[str, Any], folder: Path) -> Saved:
    for key in options:
        if key in ("class_names", "classes"):
            raise InputError(
                f"{key} describes the truths, so it is the same for every method. If this method's classes have other "
                'names, give the true label of each, as in label_map = "liver=1,spleen=2".'
            )
        if key not in _SAVED_OPTIONS:
            raise unknown_name("key", key, _SAVED_OPTIONS)
    return Saved(
        Parameter("predictions", Path).convert(location, "the method", folder),
        bind_options(options, "the method", folder),
    )


def _segmenters(registry: Registry, spec: Any, given: dict[str, Any], folder: Path) -> Iterator[tuple[str, Method]]:
    plugin = _plugin(registry, spec)
    parameters = plugin.parameters
    levels = _take(given, _HIERARCHY, None)
    keep_labels, keep_probabilities = _take(given, _KEEP_LABELS, False), _take(given, _KEEP_PROBABILITIES, False)
    clicks = _take(given, _CLICKS, 20) if plugin.interactive else 0
    box_first = plugin.interactive and _take(given, _FIRST_PROMPT, "point") == "box"
    seeded = "seed" in parameters and "seed" not in {**given, **parse_spec(spec)[1]}
    swept = [key for key, value in given.items() if key in parameters and parameters[key].is_sweep(value)]
    has_threshold = "threshold" in given and "threshold" not in parameters
    if has_threshold and plugin.interactive:
        raise InputError("A simulated user corrects a mask, so an interactive segmenter cannot have a threshold.")
    if has_threshold and isinstance(given["threshold"], list):
        swept.append("threshold")  # As the last, its values follow one another, and share each prediction.
    bound = None
    for label, values in _combinations(given, swept):
        options = {"object_threshold": _take(values, _THRESHOLD, None)} if has_threshold else {}
        wanted = bind_spec(registry, Segmenter, spec, values, folder)
        if bound is None or repr(bound.values) != repr(wanted.values):
            bound = wanted
        for key, value in bound.values.items():
            if isinstance(value, Path) and not value.exists():
                raise InputError(f"{key} names {value}, which does not exist. Paths are relative to the campaign file.")
        method = Computed(bound, levels, clicks, keep_labels, seeded, options=options, box_first=box_first)
        yield label, replace(method, keep_probabilities=keep_probabilities)


def _take(given: dict[str, Any], key: Parameter, default: Any) -> Any:
    """Remove one of the method's own keys from its table, so that only the segmenter's parameters are left."""
    return key.convert(given.pop(key.name), "the method") if key.name in given else default


def _commands(command: Any, given: dict[str, Any], folder: Path) -> Iterator[tuple[str, Method]]:
    if not isinstance(command, list) or not command or not all(isinstance(a, str | int | float) for a in command):
        raise InputError('command must be a list of arguments, such as ["python", "net.py", "{input}", "{output}"].')
    arguments, suffix = [str(argument) for argument in command], "." + str(given.pop("suffix", "png")).lstrip(".")
    for placeholder in ("input", "output", *given):
        if not any(f"{{{placeholder}}}" in argument for argument in arguments):
            raise InputError(f"No argument of the command holds {{{placeholder}}}.")
    if os.path.dirname(arguments[0]) or (not shutil.which(arguments[0]) and (folder / arguments[0]).is_file()):
        arguments[0] = str(folder / os.path.expanduser(arguments[0]))
    if not shutil.which(arguments[0]):
        raise InputError(f"{arguments[0]} is not a program that can be run. Check its path and that it is executable.")
    for label, values in _combinations(given, [key for key, value in given.items() if isinstance(value, list)]):
        filled = arguments
        for key, value in values.items():
            filled = [argument.replace(f"{{{key}}}", _text(value)) for argument in filled]
        yield label, External(tuple(filled), suffix)


def _combinations(given: Mapping[str, Any], swept: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for key in swept:
        if not given[key] or len(set(map(_text, given[key]))) < len(given[key]):
            raise InputError(f"The sweep of {key} must list one or more values, each once.")
    if (total := math.prod(len(given[key]) for key in swept)) > MAX_VARIANTS:
        raise InputError(f"It sweeps {total:,} combinations, over the limit of {MAX_VARIANTS:,}. List fewer values.")
    for values in itertools.product(*(given[key] for key in swept)):
        chosen = dict(zip(swept, values, strict=True))
        yield ",".join(f"{key}={_text(value)}" for key, value in chosen.items()), {**given, **chosen}


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
