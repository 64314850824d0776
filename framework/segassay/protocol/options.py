"""Checking the protocol options and the metrics that a user gives."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_type_hints

from segassay.io.packed_colours import packed_colour
from segassay.protocol.axes import check_letters
from segassay.protocol.classes import class_options
from segassay.protocol.label_maps import read_label_map
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Registry
from segassay_api import InputError, Metric, Protocol
from segassay_api.errors import unknown_name
from segassay_api.parameters import Parameter
from segassay_api.protocol import TASKS

_FIELDS = {name: Parameter(name, hint) for name, hint in get_type_hints(Protocol, include_extras=True).items()}
_DERIVED = ("no_void", "own_backgrounds", "label_offset", "by_name", "name_map", "object_threshold")
OPTIONS = {name: parameter for name, parameter in _FIELDS.items() if name not in _DERIVED}
"""The fields of the protocol that a user can give. The others follow from these, or from the files."""
_COLOUR = "#[0-9a-f]{6}"
_NONE_IS_A_CHOICE = ("ignore", "background", "prediction_background", "components")


def bind_options(given: Mapping[str, object], where: str = "the options", base: Path | None = None) -> dict[str, Any]:
    """Check protocol options, and return the fields that they set. A file that they name is relative to `base`.

    An option that was not given is absent from the result, and so differs from one that was given as none.
    """
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in OPTIONS:
            raise unknown_name("option", name, OPTIONS, where)
        if value is None and name not in _NONE_IS_A_CHOICE:
            continue
        if name == "classes":
            options |= {key: entry for key, entry in class_options(value).items() if key == name or not given.get(key)}
        elif name == "label_map":
            options |= read_label_map(value, base)
        elif value or name not in options:
            options[name] = _converted(name, value, where)
    _refuse_huge_labels(options)
    if "ignore" in options:
        options["no_void"] = options["ignore"] is None
    return options


def _refuse_huge_labels(options: Mapping[str, Any]) -> None:
    labels = [options.get(name) or 0 for name in ("ignore", "background", "prediction_background", "label_offset")]
    for label in (*labels, *options.get("colours", {}).values()):
        if abs(label) >= 2**63:
            raise InputError(f"{label} cannot be a label. Give a number below 2**63.")


def _converted(name: str, value: object, where: str) -> Any:
    if name == "task" and isinstance(value, str) and value.lower() not in TASKS:
        raise unknown_name("task", value, TASKS)
    if name.endswith("background") and isinstance(value, str) and re.fullmatch(_COLOUR, value.lower()):
        return packed_colour(value)
    if name == "preset" and isinstance(value, os.PathLike):
        return os.fspath(value)
    converted = OPTIONS[name].convert(value, where)
    if name == "axes" and converted is not None:
        return check_letters(converted)
    if name == "image_range" and converted is not None and not converted[0] < converted[1]:
        raise InputError("The range of the images is a lower and then a higher value, as in --image-range 0,4095.")
    if name == "colours":
        converted = {f"#{colour.lower().removeprefix('#')}": label for colour, label in converted.items()}
        if wrong := [colour for colour in converted if not re.fullmatch(_COLOUR, colour)]:
            raise InputError(f"Write each of the colours as #rrggbb, not {wrong[0]!r}.")
    return converted


def stored_protocol(fields: Mapping[str, object]) -> Protocol:
    """Rebuild a protocol from the fields that results.json holds. Unlike options, they are not interpreted again."""
    return Protocol(
        **{name: _FIELDS[name].convert(value, "the results") for name, value in fields.items() if name in _FIELDS}
    )


def bind_metrics(
    registry: Registry, specs: Iterable[str | Metric], base: Path | None = None
) -> tuple[Bound[Metric], ...]:
    """Look up metrics. A part, such as `gce.best`, asks for its metric, which reports all of its parts."""
    texts: dict[str | Metric, None] = {}
    for spec in specs:
        if isinstance(spec, str) and (found := re.fullmatch(r"([\w-]+)\.(\w+)", spec)):
            spec, metric = found[1], registry.get(Metric, found[1])
            parts = ["best", "ods", "ois", "oracle"] if metric.levels else ["best", "ods", "ois"]
            if not metric.pool and found[2] not in parts:
                raise unknown_name("part", found[2], parts, found[0])
        texts[spec] = None
    return tuple(bind_spec(registry, Metric, text, base=base) for text in texts)
