"""The six hooks. All are for registration, and the decorators implement them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from segassay_api.codecs import Codec
    from segassay_api.commands import Command
    from segassay_api.datasets import Dataset
    from segassay_api.metrics import Metric
    from segassay_api.presets import Preset
    from segassay_api.segmenters import Segmenter

PROJECT = "segassay"
hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def segassay_segmenters() -> "Iterable[Segmenter] | None":
    """Return segmenters to register."""


@_hookspec
def segassay_metrics() -> "Iterable[Metric] | None":
    """Return metrics to register."""


@_hookspec
def segassay_codecs() -> "Iterable[Codec] | None":
    """Return codecs to register."""


@_hookspec
def segassay_datasets() -> "Iterable[Dataset] | None":
    """Return data sets to register."""


@_hookspec
def segassay_presets() -> "Iterable[Preset] | None":
    """Return presets to register."""


@_hookspec
def segassay_commands() -> "Iterable[Command] | None":
    """Return commands to add to the command line."""
