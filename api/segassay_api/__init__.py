"""Everything that a segassay plugin imports."""

from segassay_api._identity import identity_of
from segassay_api.arrays import Bools, Floats, Image, Integers, Labels, Pixels, RunTable, as_array, as_labels
from segassay_api.atomic import atomic_write
from segassay_api.blocks import BlockArray, Window, in_blocks, overlap_of, sample_of, within
from segassay_api.codecs import Codec, Correction, codec
from segassay_api.commands import Command, command
from segassay_api.contingency import Contingency
from segassay_api.datasets import Dataset, dataset
from segassay_api.errors import InputError, PluginError, SegassayError, abbreviate, unknown_name
from segassay_api.extras import missing_extra
from segassay_api.garbage import without_collection
from segassay_api.grid import Grid, unit_ratio, unit_symbol
from segassay_api.hooks import hookimpl
from segassay_api.host import Host
from segassay_api.items import Drawing, Folder, Item, Listing, Source
from segassay_api.levels import BoundaryMap, Hierarchy, Segmentation, Stack
from segassay_api.limits import MAX_OVERLAPS, check_size, is_large
from segassay_api.masks import NO_CATEGORY, FullImage, Mask, Segment
from segassay_api.memo import intermediate
from segassay_api.metrics import Metric, metric
from segassay_api.numberings import CITYSCAPES_TRAINING_IDS
from segassay_api.origins import read_mask_origins
from segassay_api.pair import Overlap, Pair
from segassay_api.pairing import merge_annotators, pair_by_name
from segassay_api.panel import Panel
from segassay_api.parameters import Range
from segassay_api.passes import BlockGrid, BlockPass, Columns
from segassay_api.planes import are_parts, mask_from_classes, mask_from_objects, run_lengths
from segassay_api.pooling import Counts, LevelPooling, LevelResults, Score, best_index
from segassay_api.presets import Preset, preset
from segassay_api.probabilities import Probabilities
from segassay_api.prompts import Box, Point, Prompt, Scribble
from segassay_api.protocol import ClassKey, Protocol, Task
from segassay_api.runs import Runs
from segassay_api.scans import Scan
from segassay_api.segmenters import BACKGROUND, OBJECT, Segmenter, segmenter
from segassay_api.user_files import is_hidden, read_text
from segassay_api.video import SEQUENCE_INDEX_FILE, Clip, Frames, MaskSequence, Video, is_views_folder, mean_colour

__all__ = [
    "BACKGROUND",
    "CITYSCAPES_TRAINING_IDS",
    "MAX_OVERLAPS",
    "NO_CATEGORY",
    "OBJECT",
    "SEQUENCE_INDEX_FILE",
    "BlockArray",
    "BlockGrid",
    "BlockPass",
    "Bools",
    "BoundaryMap",
    "Box",
    "ClassKey",
    "Clip",
    "Codec",
    "Columns",
    "Command",
    "Contingency",
    "Correction",
    "Counts",
    "Dataset",
    "Drawing",
    "Floats",
    "Folder",
    "Frames",
    "FullImage",
    "Grid",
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
    "Point",
    "Preset",
    "Probabilities",
    "Prompt",
    "Protocol",
    "Range",
    "RunTable",
    "Runs",
    "Scan",
    "Score",
    "Scribble",
    "SegassayError",
    "Segment",
    "Segmentation",
    "Segmenter",
    "Source",
    "Stack",
    "Task",
    "Video",
    "Window",
    "abbreviate",
    "are_parts",
    "as_array",
    "as_labels",
    "atomic_write",
    "best_index",
    "check_size",
    "codec",
    "command",
    "dataset",
    "hookimpl",
    "identity_of",
    "in_blocks",
    "intermediate",
    "is_hidden",
    "is_large",
    "is_views_folder",
    "mask_from_classes",
    "mask_from_objects",
    "mean_colour",
    "merge_annotators",
    "metric",
    "missing_extra",
    "overlap_of",
    "pair_by_name",
    "preset",
    "read_mask_origins",
    "read_text",
    "run_lengths",
    "sample_of",
    "segmenter",
    "unit_ratio",
    "unit_symbol",
    "unknown_name",
    "within",
    "without_collection",
]
