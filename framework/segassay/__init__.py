"""Run and evaluate image segmentation."""

import importlib
from typing import TYPE_CHECKING, Any

from segassay import registry

if TYPE_CHECKING:
    from segassay.api.accumulator import Accumulator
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
    from segassay_api import InputError, PluginError, SegassayError

__all__ = [
    "Accumulator",
    "CampaignResults",
    "InputError",
    "PluginError",
    "Scores",
    "SegassayError",
    "check_plugins",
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
_HOMES = (
    "segassay_api",
    "segassay.api.scoring",
    "segassay.api.files",
    "segassay.api.exporting",
    "segassay.io.video.opening",
    "segassay.api.accumulator",
    "segassay.api.segmenting",
    "segassay.api.ranking",
    "segassay.campaign.running",
    "segassay.authoring.check",
)


def __getattr__(name: str) -> Any:
    """Import on first use, so that a worker or one command loads only its own part."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("segassay")
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(home), name):
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module 'segassay' has no attribute {name!r}")


def _make_host(*arguments: Any) -> Any:
    from segassay.host import PluginHost

    return PluginHost(*arguments)


registry.make_host = _make_host
