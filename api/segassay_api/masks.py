"""A label map together with what its file says about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from segassay_api.arrays import Bools, Labels


@dataclass(frozen=True)
class Segment:
    """One annotated object, where a file says more about it than its pixels do."""

    label: int
    category: int
    crowd: bool = False
    score: float | None = None
    area: float | None = None
    rle: Mapping[str, Any] | None = None
    """The object's own COCO run-length mask, since objects may overlap and a label map cannot."""


@dataclass(frozen=True, eq=False)
class Mask:
    """Labels with their metadata. Wherever a `Mask` is taken, a bare array will do."""

    labels: Labels
    spacing: tuple[float, ...] | None = None
    """The size of a pixel along each array axis."""
    unit: str | None = None
    orientation: str | None = None
    """Anatomical axis codes such as "RAS". Masks that disagree on them are not compared."""
    exif_orientation: int = 1
    """The EXIF orientation tag that was applied while reading."""
    void: Bools | None = None
    """Pixels of a truth that take no part in scoring, besides those of the protocol's `ignore` label."""
    boundaries: Bools | None = None
    """Boundary pixels as the annotator's file stores them."""
    segments: tuple[Segment, ...] | None = None
    lossy: bool = False
    """The format does not keep values exactly, so they are not labels until thresholded."""
    colour_coded: bool = False
    """Each label is a colour, packed as red + 256 green + 65536 blue."""
    grey_colours: bool = False
    """The file holds colours, but only greys, so each label is one grey level."""
    task: str | None = None
    """The task that this kind of file always serves, if there is one."""
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape
