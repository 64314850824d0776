"""Run and evaluate image segmentation."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segassay.authoring.check import check_plugins
    from segassay.campaign.results import CampaignResults
    from segassay.campaign.running import run
    from segassay.exporting import export
    from segassay.interface import read_image, read_labels, read_segmentation, score, write_labels
    from segassay.scoring.accumulator import Accumulator
    from segassay.scoring.scores import Scores
    from segassay.segmentation import segment, segment_files
    from segassay.video.opening import open_video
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
    "segassay.interface",
    "segassay.exporting",
    "segassay.video.opening",
    "segassay.scoring.accumulator",
    "segassay.segmentation",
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
