"""Checking the protocol options and the metrics that a user gives."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, get_type_hints

from segassay.protocol.classes import class_options
from segassay.protocol.interpreting import packed_colour
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Registry
from segassay_api import InputError, Metric, Protocol
from segassay_api.errors import unknown_name
from segassay_api.parameters import Parameter

OPTIONS = {name: Parameter(name, hint) for name, hint in get_type_hints(Protocol, include_extras=True).items()}
_COLOUR = "#[0-9a-f]{6}"
_NONE_IS_A_CHOICE = ("ignore", "background", "prediction_background", "components")


def bind_options(given: Mapping[str, object], where: str = "the options") -> dict[str, Any]:
    """Check protocol options. Only those that were given are returned."""
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in OPTIONS:
            raise unknown_name("option", name, OPTIONS, where)
        if (
            name == "task"
            and isinstance(value, str)
            and value.lower() not in (tasks := OPTIONS[name].annotation.__args__)
        ):
            raise unknown_name("task", value, tasks)
        if value is None and name not in _NONE_IS_A_CHOICE:
            continue
        if name.endswith("background") and isinstance(value, str) and re.fullmatch(_COLOUR, value.lower()):
            value = packed_colour(value)
        if name == "preset" and isinstance(value, os.PathLike):
            value = os.fspath(value)
        if name == "classes":
            options |= {key: entry for key, entry in class_options(value).items() if key == name or not given.get(key)}
        elif value or name not in options:
            options[name] = OPTIONS[name].convert(value, where)
    if colours := options.get("colours"):
        options["colours"] = {f"#{colour.lower().removeprefix('#')}": label for colour, label in colours.items()}
        if wrong := [colour for colour in options["colours"] if not re.fullmatch(_COLOUR, colour)]:
            raise InputError(f"Write each of the colours as #rrggbb, not {wrong[0]!r}.")
    return options


def stored_protocol(fields: Mapping[str, object]) -> Protocol:
    """Rebuild a protocol from the fields that results.json holds. Unlike options, they are not interpreted again."""
    return Protocol(
        **{name: OPTIONS[name].convert(value, "the results") for name, value in fields.items() if name in OPTIONS}
    )


def bind_metrics(registry: Registry, specs: Iterable[str | Metric], base: Any = None) -> tuple[Bound[Metric], ...]:
    """Look up metrics. A part, such as `gce.best`, asks for its metric, which reports all of its parts."""
    texts: dict[str | Metric, None] = {}
    for spec in specs:
        if isinstance(spec, str) and (found := re.fullmatch(r"([\w-]+)\.(\w+)", spec)):
            spec, metric = found[1], registry.get(Metric, found[1])
            if not metric.pool and found[2] not in (parts := ["best", "ods", "ois", *["oracle"] * bool(metric.levels)]):
                raise unknown_name("part", found[2], parts, found[0])
        texts[spec] = None
    return tuple(bind_spec(registry, Metric, text, base=base) for text in texts)
