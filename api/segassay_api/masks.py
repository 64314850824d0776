"""A label map together with what its file says about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from segassay_api.arrays import Bools, Labels
from segassay_api.grid import Grid
from segassay_api.probabilities import Probabilities

NO_CATEGORY = -1
"""The category of an object whose file states none."""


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


@dataclass(frozen=True)
class FullImage:
    """The pixels of an image at full resolution, along its axes of space. The fields are those of a `Mask`."""

    shape: tuple[int, ...]
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    grid: Grid | None = None


@dataclass(frozen=True, eq=False)
class Mask:
    """Labels with their metadata. Wherever a `Mask` is taken, a bare array will do."""

    labels: Labels
    """For a mask that is larger than memory, a `BlockArray`. Its `void` is then one too."""
    spacing: tuple[float, ...] | None = None
    """The size of a pixel along each array axis of space."""
    unit: str | None = None
    orientation: str | None = None
    """The side of the patient towards which each axis of space runs, such as "RAS"."""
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
    """How the mask was made. It is a record for people, and never changes a score."""
    axes: str | None = None
    """A letter for each array axis, where the file says: `d`, `h` and `w` for depth, height and width, `c` for
    classes, `n` for objects and `?` for an axis that the file does not explain. A picture is "hw", and a NIfTI
    volume, which counts x first, is "whd"."""
    grid: Grid | None = None
    """Where the pixels lie, with one step for each axis of space. `spacing` holds the lengths of those steps."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    """The name of each class, where the file states it. If both sides have names, they pair the classes."""
    members: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """Where classes overlap, the labels that make up each. With {1: (1, 3), 2: (2, 3)}, label 3 is in both."""
    palette: Mapping[int, int] = field(default_factory=dict)
    """The colour in which the file draws each label, packed as red + 256 green + 65536 blue."""
    background: int | None = None
    """The label that is no object, where the file states it."""
    exact: bool = False
    """The values are known to be labels, as a segmenter's are, and cannot be greys or probabilities."""
    boolean: bool = False
    """The labels 0 and 1 stand for false and true, so 1 is the object whatever the background is."""
    cropped: bool = False
    """The file may leave out empty parts of the image, so everything outside the array is background."""
    arbitrary_numbers: bool = False
    """The file gave its classes only names, or its objects no labels, so the numbers mean nothing to another mask."""
    image_id: int | str | None = None
    """The image's id in a COCO file. It orders objects of equal score in different images."""
    full_image: FullImage | None = None
    """The image of which the file says that the labels are a coarser level or a part. Shapes are drawn on that."""
    fill_rule: str | None = None
    """For drawn shapes, whose they are and how they became pixels, as in "YOLO polygons are filled as …"."""
    remarks: Mapping[str, int] = field(default_factory=dict)
    """How many drawn shapes each remark applies to, such as {"Shapes without area": 3}. The results add them up."""

    probabilities: Probabilities | None = None
    """The probability of each class at each pixel, where the labels came from those."""

    @classmethod
    def from_probabilities(cls, probabilities: Probabilities) -> "Mask":
        """The likeliest class of each pixel, with the probabilities kept beside it."""
        probabilities = probabilities.settled()
        return cls(
            probabilities.labels(),
            probabilities=probabilities,
            class_names=probabilities.class_names,
            task="semantic" if len(probabilities.planes) > 2 else None,
            exact=True,
            boolean=probabilities.is_of_one_object,
        )

    @property
    def has_categories(self) -> bool:
        """Whether the file lists its objects, each with its class."""
        return self.segments is not None and all(segment.category != NO_CATEGORY for segment in self.segments)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the labels."""
        return self.labels.shape

    def transposed(self, order: Sequence[int]) -> "Mask":
        """The same mask with its axes, which must all be axes of space, in this order. No pixel is copied."""
        return replace(
            self,
            labels=self.labels.transpose(order),
            void=None if self.void is None else self.void.transpose(order),
            boundaries=None if self.boundaries is None else self.boundaries.transpose(order),
            spacing=self.spacing and tuple(self.spacing[axis] for axis in order),
            orientation=self.orientation and "".join(self.orientation[axis] for axis in order),
            axes=self.axes and "".join(self.axes[axis] for axis in order),
            grid=self.grid and self.grid.along(order),
            probabilities=self.probabilities
            and self.probabilities.with_planes(self.probabilities.planes.transpose(0, *(axis + 1 for axis in order))),
        )
