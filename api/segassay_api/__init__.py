"""Everything that a segassay plugin imports."""

from segassay_api.arrays import Bools, Floats, Image, Integers, Labels, Pixels, as_labels
from segassay_api.codecs import Codec, codec
from segassay_api.commands import Command, command
from segassay_api.contingency import Contingency
from segassay_api.datasets import Dataset, dataset
from segassay_api.errors import InputError, PluginError, SegassayError
from segassay_api.hooks import hookimpl
from segassay_api.host import Host
from segassay_api.items import Item, Listing, Source
from segassay_api.levels import BoundaryMap, Hierarchy, Segmentation, Stack
from segassay_api.limits import check_size
from segassay_api.masks import Mask, Segment
from segassay_api.memo import intermediate
from segassay_api.metrics import Metric, metric
from segassay_api.pair import Overlap, Pair
from segassay_api.panel import Panel
from segassay_api.parameters import Range
from segassay_api.pooling import Counts, LevelPooling, LevelResults, Score, best_index
from segassay_api.protocol import Protocol
from segassay_api.segmenters import Segmenter, segmenter
from segassay_api.video import Clip, Frames, MaskSequence, Video

__all__ = [
    "Bools",
    "BoundaryMap",
    "Clip",
    "Codec",
    "Command",
    "Contingency",
    "Counts",
    "Dataset",
    "Floats",
    "Frames",
    "Hierarchy",
    "Host",
    "Image",
    "InputError",
    "Integers",
    "Item",
    "Labels",
    "LevelPooling",
    "LevelResults",
    "Listing",
    "Mask",
    "MaskSequence",
    "Metric",
    "Overlap",
    "Pair",
    "Panel",
    "Pixels",
    "PluginError",
    "Protocol",
    "Range",
    "Score",
    "SegassayError",
    "Segment",
    "Segmentation",
    "Segmenter",
    "Source",
    "Stack",
    "Video",
    "as_labels",
    "best_index",
    "check_size",
    "codec",
    "command",
    "dataset",
    "hookimpl",
    "intermediate",
    "metric",
    "segmenter",
]
