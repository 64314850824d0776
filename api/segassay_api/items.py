"""What a data set lists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from segassay_api.arrays import Pixels
from segassay_api.levels import Segmentation

Source: TypeAlias = Path | Pixels | Segmentation | Callable[[], Pixels | Segmentation]
"""A file for the codecs to read, the data itself, or a function that a worker calls to get it."""


@dataclass(frozen=True, eq=False, slots=True)
class Item:
    """One image with its truths. Nothing is read until it is needed.

    Under the video task, the image is a video file or a folder of frames, and a truth is a folder of masks.
    """

    name: str
    """Unique in its data set. Saved predictions are paired by it."""
    image: Source | None = None
    truths: Sequence[Source] = ()
    """One source for each annotator; a source that gives a `Stack` counts as several."""
    spacing: tuple[float, ...] | None = None
    group: str | None = None
    """The subject or scene, where several items share one."""
    aliases: tuple[str, ...] = ()
    """Other names under which a prediction may be saved."""


@dataclass(frozen=True)
class Listing:
    """Items, with what their labels mean."""

    items: Sequence[Item]
    protocol: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Protocol`. The user's own options override them."""
    omits_empty: bool = False
    """In a file of predictions, an image that is not listed had no objects, and is not missing."""
