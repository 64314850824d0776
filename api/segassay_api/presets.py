"""The `preset` decorator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from segassay_api.hooks import hookimpl
from segassay_api.plugin import Plugin, check_inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class Preset(Plugin):
    """A challenge's way of scoring, under one name."""

    kind: ClassVar[str] = "preset"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_inputs(self.function, 0, (), "no inputs")

    @hookimpl
    def segassay_presets(self) -> list["Preset"]:
        """Register this preset."""
        return [self]


def preset(function: Callable[..., Any], /) -> Preset:
    """Register a function that returns options of the protocol and `metrics`, written as in a campaign file.

    The metrics are scored if the user names none. If the user names one of them, it keeps the preset's parameters.

    >>> @preset
    ... def livers():
    ...     return {"classes": "1+2=liver,2=tumour", "labels": [0, 1, 2], "metrics": ["dice", "nsd:tolerance=2"]}
    """
    return Preset(function=function, name=function.__name__)
