"""Run and evaluate image segmentation."""

import importlib
from typing import TYPE_CHECKING, Any

from segassay import registry

if TYPE_CHECKING:
    from segassay.api.accumulator import Accumulator
    from segassay.api.comparing import compare
    from segassay.api.exporting import export
    from segassay.api.files import read_image, read_labels, read_segmentation, write_labels
    from segassay.api.ranking import rank
    from segassay.api.scoring import score
    from segassay.api.segmenting import segment, segment_files
    from segassay.authoring.check import check_plugins
    from segassay.campaign.running import run
    from segassay.io.video.opening import open_video
    from segassay.results.campaign import CampaignResults
    from segassay.results.scores import Scores
    from segassay_api import InputError, PluginError, Probabilities, SegassayError

__all__ = [
    "Accumulator",
    "CampaignResults",
    "InputError",
    "PluginError",
    "Probabilities",
    "Scores",
    "SegassayError",
    "check_plugins",
    "compare",
    "export",
    "open_video",
    "rank",
    "read_image",
    "read_labels",
    "read_segmentation",
    "run",
    "score",
    "segment",
    "segment_files",
    "write_labels",
]
_HOMES = {
    "Accumulator": "segassay.api.accumulator",
    "CampaignResults": "segassay.results.campaign",
    "InputError": "segassay_api",
    "PluginError": "segassay_api",
    "Probabilities": "segassay_api",
    "Scores": "segassay.results.scores",
    "SegassayError": "segassay_api",
    "check_plugins": "segassay.authoring.check",
    "compare": "segassay.api.comparing",
    "export": "segassay.api.exporting",
    "open_video": "segassay.io.video.opening",
    "rank": "segassay.api.ranking",
    "read_image": "segassay.api.files",
    "read_labels": "segassay.api.files",
    "read_segmentation": "segassay.api.files",
    "run": "segassay.campaign.running",
    "score": "segassay.api.scoring",
    "segment": "segassay.api.segmenting",
    "segment_files": "segassay.api.segmenting",
    "write_labels": "segassay.api.files",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a worker or one command loads only its own part."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("segassay")
    if name in _HOMES:
        return globals().setdefault(name, _exported(name))
    raise AttributeError(f"module 'segassay' has no attribute {name!r}")


def _exported(name: str) -> Any:
    """The command line calls the same functions in their own modules. Here, their errors name keyword arguments."""
    found = getattr(importlib.import_module(_HOMES[name]), name)
    if isinstance(found, type):
        return found
    from segassay.protocol.spelling import naming_keywords

    function = naming_keywords(found)
    function.__module__ = __name__  # Pickle looks for it here.
    return function


def _make_host(*arguments: Any) -> Any:
    from segassay.host import PluginHost

    return PluginHost(*arguments)


registry.make_host = _make_host
