"""An item as it was scored: its masks under the run's protocol, one slice or frame at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from segassay.protocol.conforming import make_panel
from segassay.registry.registry import Registry
from segassay.scoring.items import LoadedItem
from segassay.visuals import backdrops
from segassay.visuals.errors import ClassErrors, ErrorMap, ForegroundErrors, PartitionErrors
from segassay.visuals.focus import Focus
from segassay.visuals.kinds import KindMap, kind_map
from segassay.visuals.object_errors import ObjectErrors, best_on_top
from segassay.visuals.overview import Overview
from segassay.visuals.slicing import Slicing, slicings
from segassay_api import BoundaryMap, Hierarchy, Image, InputError, Mask, Pair, Panel, Protocol, Source, Stack

_MIDDLE_LEVEL = 0.5


class Position(NamedTuple):
    """A frame by its number, or a slice by its index along an array axis. A flat image has only the default."""

    number: int | None = None
    axis: int | None = None


@dataclass(frozen=True)
class Axis:
    """A direction in which to step through an item."""

    axis: int | None
    """The array axis of a volume, or None for a video's time."""
    name: str
    numbers: Sequence[int]
    sides: str = ""
    """The patient's side at the left, right, top and bottom of its pictures."""


@dataclass(eq=False)
class ScoredItem(ABC):
    """One method's prediction beside an item's truths. Nothing is read until it is needed."""

    registry: Registry
    loaded: LoadedItem
    source: Source | None
    """The prediction. None stands for one that found no object."""
    protocol: Protocol
    focus: Focus

    @property
    @abstractmethod
    def axes(self) -> list[Axis]:
        """The directions in which to step through it, the usual one first. A flat image has none."""

    @property
    @abstractmethod
    def annotators(self) -> int:
        """How many truths it has."""

    @abstractmethod
    def image(self, at: Position) -> Image | None:
        """The photograph, the slice of the scan or the frame, if there is one."""

    @abstractmethod
    def truth(self, at: Position) -> Mask:
        """The 2-D truth of the annotator in focus. Its `void` holds all pixels that take no part."""

    @abstractmethod
    def prediction(self, at: Position) -> Mask | BoundaryMap:
        """The 2-D prediction. A hierarchy or stack is cut at `level`."""

    @abstractmethod
    def errors(self, at: Position) -> ErrorMap:
        """What reads the errors of `prediction(at)` against `truth(at)`."""

    @abstractmethod
    def score(self) -> float:
        """The score in focus of the whole item, computed afresh. NaN if it has none."""

    @abstractmethod
    def value(self, at: Position) -> float:
        """The score in focus of this slice or frame alone. NaN if it has none."""

    @abstractmethod
    def worst(self, axis: int | None = None) -> Position:
        """The slice or frame that cost the score in focus most. If none has an error, one that shows the truth."""

    def kinds(self, at: Position) -> KindMap | None:
        """The kind of error at each pixel of `prediction(at)`, or None if its task has no kinds."""
        return None

    def overview(self, at: Position) -> Overview | None:
        """What is drawn in place of the masks, at the first position of a large item."""
        return None

    def caption(self, at: Position) -> str | None:
        """Where a position lies, if its number does not say."""
        return None

    def most_of(self, kind: str) -> Position:
        """The slice with the most pixels of a kind of error, or else the worst."""
        return self.worst()

    @property
    def level(self) -> float | None:
        """The threshold at which a prediction with many levels is shown."""
        return None

    @property
    def is_partition(self) -> bool:
        """Whether its labels are mere regions, of which none is the background."""
        return self.protocol.task == "partition"

    def _check_truth(self) -> None:
        if not self.annotators:
            raise InputError("This item has no truth.")


class ScoredImage(ScoredItem):
    """A flat image or a volume."""

    @property
    def axes(self) -> list[Axis]:
        shape = self._reference.shape
        return [Axis(each.axis, each.name, range(shape[each.axis]), each.sides) for each in self._slicings]

    @property
    def annotators(self) -> int:
        return len(self._truths)

    @cached_property
    def pair(self) -> Pair:
        """The whole prediction beside the whole truth, as the metrics received them."""
        self._check_truth()
        if not isinstance(self._shown, Mask):
            raise InputError("A soft boundary map has no regions.")
        return Pair(self._shown, self._truth, self.protocol)

    @cached_property
    def level(self) -> float | None:
        found = self._panel.segmentation
        if isinstance(found, Mask):
            return None
        level = self.focus.level if self.focus.level is not None else self.focus.best_level(self._panel)
        if level is not None:
            return level
        if isinstance(found, Stack):
            return len(found.masks)
        return found.level if isinstance(found, Hierarchy) and found.level is not None else _MIDDLE_LEVEL

    def image(self, at: Position) -> Image | None:
        if self.loaded.item.image is None:
            return None
        if not self._slicings:
            return backdrops.photograph(self.loaded, self.protocol.image_range)
        slicing, index = self._place(at)
        return self._scan.picture(slicing, index)

    def truth(self, at: Position) -> Mask:
        self._check_truth()
        return with_void(self._cut(self._truth, at), self._flat_protocol)

    def prediction(self, at: Position) -> Mask | BoundaryMap:
        if isinstance(self._shown, BoundaryMap):
            return BoundaryMap(self._cut(Mask(self._shown.strength), at).labels)
        return self._cut(replace(self._shown, spacing=self._reference.spacing), at)

    def errors(self, at: Position) -> ErrorMap:
        return self._errors

    def kinds(self, at: Position) -> KindMap | None:
        return self._kinds and self._kinds._replace(codes=self._cut(Mask(self._kinds.codes), at).labels)

    def most_of(self, kind: str) -> Position:
        if not self._slicings or not self._kinds:
            return self.worst()
        axis = self._slicings[0].axis
        pixels = np.count_nonzero(np.moveaxis(self._kinds.of_kind(kind), axis, 0), axis=(1, 2))
        return Position(int(pixels.argmax()), axis)

    def score(self) -> float:
        if not isinstance(self._panel.segmentation, Mask):
            return math.nan  # Scoring all levels again would take as long as the run did.
        return self.focus.value(self.focus.record(self._panel))

    def value(self, at: Position) -> float:
        prediction = self.prediction(at)
        if not isinstance(prediction, Mask):
            return math.nan
        truths = [self._cut(truth, at) for truth in self._truths]
        panel = Panel(prediction, truths, self._flat_protocol, lambda: self._required_image(at))
        return self.focus.value(self.focus.record(panel))

    def worst(self, axis: int | None = None) -> Position:
        if not self._slicings:
            return Position()
        from segassay.visuals.costs import worst_slice

        axis, index = self._slicings[0].axis if axis is None else axis, None
        if self.annotators and isinstance(self._shown, Mask):
            index = worst_slice(self.pair, self._errors, self.focus, axis)
        return Position(self._fullest_slice(axis) if index is None else index, axis)

    @cached_property
    def _truths(self) -> list[Mask]:
        truths = self._panel.truths if self.loaded.item.truths else ()
        return [replace(truth, spacing=Pair(truth, truth, self.protocol).spacing) for truth in truths]

    @property
    def _truth(self) -> Mask:
        return self._truths[min(self.focus.annotator, self.annotators - 1)]

    @cached_property
    def _panel(self) -> Panel:
        """What the metrics received. Its truths may be a consensus, or have the prediction's spacing."""
        prediction = self.loaded.prediction(self.source, self.protocol)
        image = partial(self.loaded.image, self.protocol.image_range)
        return make_panel(prediction, self.loaded.truths(self.protocol), self.protocol, image)

    @cached_property
    def _shown(self) -> Mask | BoundaryMap:
        found, level = self._panel.segmentation, self.level
        if isinstance(found, Mask | BoundaryMap):
            return found
        assert found is not None and level is not None
        return Mask(found.cut(level)) if isinstance(found, Hierarchy) else found.masks[round(level) - 1]

    @cached_property
    def _reference(self) -> Mask:
        """The mask that gives the shape, the spacing and the orientation."""
        if self.annotators:
            return self._truth
        return self._shown if isinstance(self._shown, Mask) else Mask(np.zeros(self._shown.shape, bool))

    @cached_property
    def _slicings(self) -> list[Slicing]:
        return slicings(self._reference) if len(self._reference.shape) == 3 else []

    @cached_property
    def _scan(self) -> backdrops.WindowedScan:
        return backdrops.WindowedScan(self.loaded, self._reference)

    @cached_property
    def _errors(self) -> ErrorMap:
        return error_map(self.registry, self.pair, self.focus)

    @cached_property
    def _kinds(self) -> KindMap | None:
        return kind_map(self.registry, self.pair, self.focus.label, self.focus.costed_in)

    @cached_property
    def _flat_protocol(self) -> Protocol:
        """Each slice carries its own two steps."""
        return replace(self.protocol, spacing=None)

    def _place(self, at: Position) -> tuple[Slicing, int]:
        slicing = next((each for each in self._slicings if at.axis in (None, each.axis)), None)
        if slicing is None:
            raise InputError(f"The volume has no axis {at.axis}.")
        return slicing, self._reference.shape[slicing.axis] // 2 if at.number is None else at.number

    def _cut(self, mask: Mask, at: Position) -> Mask:
        if self._slicings:
            slicing, index = self._place(at)
            return slicing.cut_mask(mask, index)
        if len(mask.shape) == 1:
            void = None if mask.void is None else mask.void[None]
            return replace(mask, labels=mask.labels[None], void=void, spacing=None)
        return best_on_top(mask)

    def _fullest_slice(self, axis: int) -> int:
        mask, label = self._reference, self.focus.label
        if label is None or mask.segments is not None:
            shown = Pair(mask, mask, self.protocol).foreground.truth
        else:
            shown = np.isin(mask.labels, Pair(mask, mask, self.protocol).labels_of(label)[1])
        return int(np.moveaxis(shown, axis, 0).sum(axis=(1, 2)).argmax())

    def _required_image(self, at: Position) -> Image:
        if self._slicings:
            raise InputError("A slice is not scored against its image.")
        return self.loaded.image(self.protocol.image_range)


def error_map(registry: Registry, pair: Pair, focus: Focus) -> ErrorMap:
    """The error map that suits a pair's task. A binary metric sees only the foreground, unless there are classes."""
    task = pair.protocol.task
    if task == "semantic":
        return ClassErrors(pair, focus.label)
    if task == "binary" or (focus.metric and focus.metric.plugin.binary):
        return ForegroundErrors(pair)
    if task in ("instance", "panoptic"):
        return ObjectErrors(registry, pair, focus)
    return PartitionErrors(pair.contingency)


def with_void(truth: Mask, protocol: Protocol) -> Mask:
    """The truth with the pixels of the protocol's `ignore` label added to its void."""
    return replace(truth, void=Pair(truth, truth, protocol).void)
