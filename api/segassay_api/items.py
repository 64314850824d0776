"""What a data set lists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from segassay_api.arrays import Pixels
from segassay_api.errors import InputError
from segassay_api.levels import Segmentation
from segassay_api.masks import Mask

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
    facts: Mapping[str, str] = field(default_factory=dict)
    """What else is known about it, such as {"site": "Oslo"}. Each fact divides the items into subgroups."""
    canvas: Source | None = None
    """A mask whose size and position the truths take if they state none, and there is no image. segassay sets it."""
    axes: str | None = None
    """The option `axes`, which tells the size of a mask with planes of classes or objects. segassay sets it."""
    class_property: str | None = None
    """The option `class_property`, for its files of shapes. segassay sets it."""


@dataclass(frozen=True)
class Drawing:
    """A source of shapes whose file does not state the image's size. It is drawn on the other side's grid."""

    draw: Callable[[Mask], Segmentation]
    """It takes a mask of the same image, with the axes "hw" or "dhw", whose labels tell nothing but their shape.
    That mask is `cropped` if it is a prediction's, and its position may mean that it is only a part of the image."""
    refusal: str
    """The error for when nothing gives a size."""
    classed_by: "Callable[[str], Drawing | None] | None" = None
    """Where shapes have properties, it gives them the classes in the named one. It returns None if none has that."""

    def __call__(self) -> Segmentation:
        raise InputError(self.refusal)


@dataclass(frozen=True)
class Folder:
    """One folder of a tree, as `Host.discover` finds it."""

    name: str
    """Its path from the top of the tree, such as `1998/june`. The top's own is empty."""
    path: Path
    files: Mapping[str, Sequence[Path]]
    """The files of the kind that was asked for, by their names without a suffix. Several may share one."""
    subfolders: list[str]
    """The names of the folders in it. One that is removed from this list is not entered."""
    others: Sequence[str] = ()
    """The names of its other visible entries."""

    def item_name(self, name: str) -> str:
        """The name in the whole tree of something in this folder, such as `1998/june/cat`."""
        return f"{self.name}/{name}" if self.name else name


@dataclass(frozen=True)
class Listing:
    """Items, with what their labels mean."""

    items: Sequence[Item]
    protocol: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Protocol`. The user's own options override them."""
    omits_empty: bool = False
    """In a file of predictions, an image that is not listed had no objects, and is not missing."""
    other_tasks: Sequence[str] = ()
    """Tasks that its masks can serve as well. One is taken if the metrics do not suit the protocol's task."""
