"""A segmenter's parameters as the fields of a form, and the values that come back from it."""

import math
import os
import re
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from segassay.registry.binding import Bound, bind_spec
from segassay.workbench.allowed_paths import AllowedPaths, Forbidden
from segassay_api import Range, Segmenter
from segassay_api.parameters import REQUIRED, Parameter

_KINDS = {bool: "switch", int: "whole", float: "number"}


def describe(segmenter: Segmenter) -> dict[str, Any]:
    """A segmenter and its form, for the page."""
    return {
        "name": segmenter.name,
        "summary": segmenter.summary,
        "interactive": segmenter.interactive,
        "prompts": "prompts" in segmenter.prompt_inputs,
        "video": segmenter.video,
        "fields": [_field(parameter) for parameter in segmenter.parameters.values()],
    }


def bind_form(paths: AllowedPaths, name: str, given: Mapping[str, Any]) -> Bound[Segmenter]:
    """Check a form's values. None of them may name a file outside the given paths."""
    plugin = paths.registry.get(Segmenter, name)
    bound = bind_spec(paths.registry, Segmenter, plugin, given, paths.base)
    for key in given:
        parameter = plugin.parameters[key]
        offered = [parameter.default, *_field(parameter).get("choices", ())]
        for value in _leaves(bound.values[key]):
            if isinstance(value, Path):
                paths.readable(value)
            elif isinstance(value, str) and value not in offered and _may_name_a_file(value):
                raise Forbidden(
                    f"{key} of {name} is text, so here it may not look like a path. Give it to segassay segment or "
                    "in a campaign, or declare it as a Path if the segmenter is your own."
                )
    return bound


def _may_name_a_file(text: str) -> bool:
    return bool(re.search(r"[/\\\0]|^~|^\w+:", text)) or os.path.lexists(text)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.items() if isinstance(value, Mapping) else value:
            yield from _leaves(part)
    else:
        yield value


def _field(parameter: Parameter) -> dict[str, Any]:
    default = None if parameter.default is REQUIRED else parameter.default
    field: dict[str, Any] = {
        "name": parameter.name,
        "help": parameter.help,
        "expects": parameter.expects,
        "default": default,
    }
    field["optional"] = _takes_none(parameter.annotation)
    return field | _control(parameter.annotation)


def _takes_none(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _takes_none(arguments[0])
    return origin in (Union, types.UnionType) and type(None) in arguments


def _control(annotation: Any) -> dict[str, Any]:
    """Whatever has no control of its own is typed as on the command line."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        ranges = [extra for extra in arguments if isinstance(extra, Range)]
        bounds = {key: value for each in ranges for key, value in vars(each).items() if math.isfinite(value)}
        return _control(arguments[0]) | bounds
    if origin in (Union, types.UnionType):
        options = [option for option in arguments if option is not type(None)]
        if len(options) == 1 and (control := _control(options[0]))["kind"] in ("whole", "number"):
            return control
        if get_origin(options[0]) is Literal and options[1:] == [str]:  # Other text may not name a file here anyway.
            choices = get_args(options[0])
            return {"kind": "choice", "choices": (None, *choices) if _takes_none(annotation) else choices}
    if origin is Literal:
        return {"kind": "choice", "choices": arguments}
    return {"kind": _KINDS.get(annotation, "text")}
