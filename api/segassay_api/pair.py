"""One prediction beside one truth: what a metric receives."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from segassay_api.arrays import Bools, Floats, Integers, Labels, RunTable, as_labels
from segassay_api.blocks import in_blocks
from segassay_api.contingency import Contingency
from segassay_api.errors import InputError
from segassay_api.grid import Grid
from segassay_api.masks import Mask
from segassay_api.memo import intermediate
from segassay_api.probabilities import Probabilities
from segassay_api.protocol import ClassKey, Protocol
from segassay_api.runs import LabelRuns, Runs

Box: TypeAlias = tuple[slice, ...]
_Members: TypeAlias = Mapping[Any, tuple[int, ...]]
"""A mask's `members`. Those of a consensus may be those of label groups, under their names."""
_PLAIN = Protocol()
_PREDICTION, _TRUTH = 0, 1
VOID_LABEL = np.int64(-(2**63))
"""Stands for the void in a truth that is read in blocks."""


class Overlap(NamedTuple):
    """Pixel counts of two foregrounds, void left out."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class Pair:
    """A prediction and a truth of one shape, with intermediates that are computed at most once.

    Its arrays are shared between metrics and cannot be written to. Those of a large item are `BlockArray`s.
    """

    shape: tuple[int, ...]
    """The shape of the whole image, also where the arrays are cropped to one class."""
    spacing: tuple[float, ...]
    """The size of a pixel along each array axis."""
    class_key: ClassKey | None = None
    """For a pair from `of_class`, that class."""

    def __init__(
        self, prediction: Labels | Mask | Callable[[], Mask], truth: Labels | Mask, protocol: Protocol = _PLAIN
    ) -> None:
        self._prediction = prediction if isinstance(prediction, Mask) or callable(prediction) else as_mask(prediction)
        self.truth_mask = as_mask(truth)
        self.protocol = protocol
        self.shape = self.truth_mask.shape
        # A spacing that was given for H x W x 1 is on the truth, less the step of the axis that was dropped.
        given = protocol.spacing if protocol.spacing and len(protocol.spacing) == len(self.shape) else None
        self.spacing = given or self.truth_mask.spacing or protocol.spacing or (1.0,) * len(self.shape)
        if isinstance(self._prediction, Mask) and self._prediction.shape != self.shape:
            raise InputError(f"The prediction has shape {self._prediction.shape}, but the truth has {self.shape}.")

    @cached_property
    def prediction_mask(self) -> Mask:
        """The prediction with its file's metadata."""
        return self._prediction if isinstance(self._prediction, Mask) else self._prediction()

    @cached_property
    def prediction(self) -> Labels:
        """The predicted labels, read-only."""
        return _read_only(self.prediction_mask.labels)

    @cached_property
    def truth(self) -> Labels:
        """The true labels, read-only."""
        return _read_only(self.truth_mask.labels)

    @cached_property
    def probabilities(self) -> Probabilities:
        """The prediction's class probabilities, on the truth's grid and in its numbering.

        In a binary task the classes are 0 and 1, and all but the background count as 1.
        """
        found = self.prediction_mask.probabilities
        if found is None or found.shape != self.shape:
            raise InputError(
                "The metric needs class probabilities, and the prediction has none. Return Probabilities(values) or "
                "Probabilities.from_logits(values), or say what an array's floats are with --class-scores "
                "probabilities or --class-scores logits."
            )
        if self.truth_mask.labels.dtype != np.bool_:
            return found
        background = 0 if found.is_of_one_object else self.protocol.prediction_background
        return found.renumbered(lambda label: int(label != background))

    def object_probabilities(self) -> tuple[Floats, Bools]:
        """For each pixel outside the void, the probability of the foreground and whether it truly is foreground.

        For a pair from `of_class`, the foreground is that class. The pixels are those of the whole image.
        """
        return self.foreground.object_probabilities()

    @property
    def unit(self) -> str | None:
        """The unit of the spacing, if it is known. Where a scan of a patient names none, it is millimetres."""
        mask, protocol = self._whole_truth, self.protocol
        if protocol.spacing:
            return protocol.unit
        if not mask.spacing:
            return None
        return protocol.unit or mask.unit or ("mm" if mask.grid and mask.grid.space == "RAS" else None)

    @property
    def grid(self) -> Grid | None:
        """Where the whole image lies, if its file says."""
        return self._whole_truth.grid

    @property
    def is_in_blocks(self) -> bool:
        """Whether its arrays are too large for memory, and are read in blocks."""
        return in_blocks(self._whole_truth.labels) is not None

    @property
    def _whole_truth(self) -> Mask:
        return self.truth_mask

    @property
    def diagonal(self) -> float:
        """The length of the image's diagonal, in the units of the spacing."""
        return math.hypot(*(side * step for side, step in zip(self.shape, self.spacing, strict=True)))

    @cached_property
    def void(self) -> Bools | None:
        """The pixels that take no part, or None if there are none."""
        void = self.truth_mask.void
        if self._ignore is not None:
            ignored = self.truth_mask.labels == self._ignore
            void = ignored if void is None else void | ignored
        return void if void is not None and void.any() else None

    @cached_property
    def contingency(self) -> Contingency:
        """The overlaps of all regions, void left out."""
        if self.truth_mask.void is None or self.void is None:
            return Contingency.count(self.prediction_mask.labels, self.truth_mask.labels, self._ignore)
        if in_blocks(self.void):
            return Contingency.count(self.prediction, np.where(self.void, VOID_LABEL, self.truth), int(VOID_LABEL))
        valid = ~self.void
        return Contingency.count(self.prediction[valid], self.truth[valid])

    @property
    def foreground(self) -> "Pair":
        """The same pair as two boolean masks: everything but background and void."""
        return _Selection(self, None)

    def of_class(self, key: ClassKey) -> "Pair":
        """One class against the rest, as two boolean masks cropped to where either is set.

        `key` is a label, or the name of one of the protocol's label groups.
        """
        return _Selection(self, key)

    @cached_property
    def classes(self) -> list[ClassKey]:
        """The classes on which binary metrics run: all label groups, or else the classes that either side holds.

        The background is among them only if it was asked for by its bare number, or is the only class listed.
        """
        protocol = self.protocol
        if protocol.label_groups:
            return list(protocol.label_groups)
        if not protocol.classes:
            return [*sorted(self.present_classes - {protocol.background, protocol.ignore})]
        listed = set(protocol.classes)
        background = protocol.background
        if background in listed and len(listed) > 1 and protocol.classes[background] != str(background):
            listed.remove(background)
        return [*sorted(listed if protocol.both_empty == "best" else listed & self.present_classes)]

    @cached_property
    def present_classes(self) -> set[int]:
        """The classes that either side holds outside the void, the background included."""
        table = self.contingency
        return _classes_in(table.row_labels, self._members[0]) | _classes_in(table.column_labels, self._members[1])

    def labels_of(self, key: ClassKey) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The labels that make up a class in the prediction, and those that make it up in the truth."""
        predicted, true = self._members
        return _labels_in(key, self.protocol, predicted), _labels_in(key, self.protocol, true)

    @property
    def labels_are_classes(self) -> bool:
        """False if there are label groups, or if a file's classes overlap. Then use `of_class`, not the labels."""
        return not (self.protocol.label_groups or any(self._members))

    @cached_property
    def overlap(self) -> Overlap:
        """The true and false positives and negatives of the two foregrounds."""
        return self.foreground.overlap

    @cached_property
    def occupied(self) -> tuple[bool, bool]:
        """Whether the prediction and the truth have any foreground."""
        return self.foreground.occupied

    @cached_property
    def runs(self) -> Runs:
        """The two foregrounds as runs of pixels, at their places in the whole image."""
        return self.foreground.runs

    @property
    def _ignore(self) -> int | None:
        return None if self.truth_mask.labels.dtype.kind == "b" else self.protocol.ignore

    @property
    def _members(self) -> tuple[_Members, _Members]:
        # A prediction that is made on demand is a cut through a hierarchy, whose regions never overlap.
        return self._prediction.members if isinstance(self._prediction, Mask) else {}, self.truth_mask.members

    @cached_property
    def _label_runs(self) -> tuple[LabelRuns, LabelRuns]:
        prediction, truth = self.prediction, self.truth
        if self.void is not None:
            prediction, truth = prediction * ~self.void, truth * ~self.void
        return LabelRuns(prediction, self._transposed), LabelRuns(truth, self._transposed)

    @property
    def _transposed(self) -> bool:
        strides = self.truth_mask.labels.strides
        return abs(strides[0]) < abs(strides[-1])


class _Selection(Pair):
    """The foreground or one class of another pair. Its counts come from that pair's table, without a pixel pass."""

    __slots__ = ("_whole",)

    def __init__(self, whole: Pair, key: ClassKey | None) -> None:
        # The whole keeps what its selections compute, but not the selections: a cycle would hold on to large masks.
        self.__dict__ = _computed_for(whole, key)
        self._whole, self.class_key = whole, key
        self.protocol, self.shape, self.spacing = whole.protocol, whole.shape, whole.spacing

    @cached_property
    def prediction_mask(self) -> Mask:
        return Mask(self._select(self._whole.prediction, _PREDICTION))

    @cached_property
    def truth_mask(self) -> Mask:  # type: ignore[override]
        void = self._whole.void
        return Mask(self._select(self._whole.truth, _TRUTH), void=None if void is None else self._cropped(void))

    @cached_property
    def contingency(self) -> Contingency:
        hits, extra, missed, rest = self.overlap
        counts = np.array([rest, missed, extra, hits])
        cells = counts.nonzero()[0]
        return Contingency(cells // 2, cells % 2, counts[cells])

    @cached_property
    def overlap(self) -> Overlap:
        whole, table = self._whole, self._whole.contingency
        if self.class_key is not None and whole.labels_are_classes and not isinstance(self.class_key, str):
            hits, predicted, true = (areas.get(self.class_key, 0) for areas in _class_areas(whole))
        else:
            rows = self._is_selected(table.row_labels, _PREDICTION, whole.prediction)
            columns = self._is_selected(table.column_labels, _TRUTH, whole.truth)
            hits = int(table.counts[rows[table.rows] & columns[table.columns]].sum())
            predicted, true = int(table.row_sums[rows].sum()), int(table.column_sums[columns].sum())
        return Overlap(hits, predicted - hits, true - hits, table.total - predicted - true + hits)

    @cached_property
    def occupied(self) -> tuple[bool, bool]:
        whole = self._whole
        # Boolean masks answer at their first set pixel, and a distance never needs their table.
        if self.class_key is None and whole.prediction.dtype == whole.truth.dtype == np.bool_ and whole.void is None:
            return bool(whole.prediction.any()), bool(whole.truth.any())
        hits, extra, missed, _ = self.overlap
        return hits + extra > 0, hits + missed > 0

    def object_probabilities(self) -> tuple[Floats, Bools]:
        whole = self._whole
        labels = np.array(whole.probabilities.class_labels)
        chosen = labels[self._is_selected(labels, _PREDICTION, whole.truth)]
        predicted, true = whole.probabilities.of(chosen.tolist()), self._is_selected(whole.truth, _TRUTH, whole.truth)
        return (predicted.ravel(), true.ravel()) if whole.void is None else (predicted[~whole.void], true[~whole.void])

    @property
    def foreground(self) -> Pair:
        return self

    @property
    def _members(self) -> tuple[_Members, _Members]:
        return {}, {}

    @property
    def _whole_truth(self) -> Mask:
        return self._whole._whole_truth

    @cached_property
    def runs(self) -> Runs:
        transposed = self._whole._transposed
        order = slice(None, None, -1 if transposed else 1)
        shape, spacing = self.shape[order], tuple(map(float, self.spacing[order]))
        if len(shape) == 1:
            shape, spacing = (1, *shape), spacing * 2
        return Runs(self._runs_of(_PREDICTION), self._runs_of(_TRUTH), shape, spacing, transposed)

    def _runs_of(self, side: int) -> RunTable:
        whole = self._whole
        if self.class_key is not None and 0 not in (labels := whole.labels_of(self.class_key)[side]):
            return whole._label_runs[side].of(labels)
        source = whole.truth if side == _TRUTH else whole.prediction
        selected = self._is_selected(source, side, source)
        return LabelRuns(selected if whole.void is None else selected & ~whole.void, whole._transposed).of([1])

    @cached_property
    def _box(self) -> Box:
        if self.class_key is None:
            return (slice(None),) * len(self.shape)
        return self.runs.box[-len(self.shape) :]

    def _cropped(self, values: Labels) -> Labels:
        return values if in_blocks(values) else values[self._box]

    def _select(self, labels: Labels, side: int) -> Bools:
        selected = self._is_selected(self._cropped(labels), side, labels)
        void = self._whole.void
        return selected if void is None else selected & ~self._cropped(void)

    def _is_selected(self, values: Labels, side: int, source: Labels) -> Bools:
        if self.class_key is not None:
            wanted = self._whole.labels_of(self.class_key)[side]
            return cast(Bools, values == wanted[0]) if len(wanted) == 1 else np.isin(values, wanted)
        if source.dtype == np.bool_:
            return values.astype(np.bool_, copy=False)
        background = self.protocol.background if side == _TRUTH else self.protocol.prediction_background
        selected: Bools = values != background
        return selected if self.protocol.ignore is None else selected & (values != self.protocol.ignore)


def _computed_for(pair: Pair, key: ClassKey | None) -> dict[str, Any]:
    """Where a selection keeps its intermediates. Only the latest class's last, or a hundred would fill the memory."""
    kept: dict[ClassKey | None, dict[str, Any]] = pair.__dict__.setdefault("_selections", {})
    if key not in kept:
        for other in [other for other in kept if other is not None and key is not None]:
            del kept[other]
        kept[key] = {}
    return kept[key]


def _classes_in(labels: Integers, members: _Members) -> set[int]:
    """The classes that these labels stand for. A label that `members` does not mention is a class of its own."""
    present = set(labels.tolist())
    listed = {key for key, parts in members.items() if isinstance(key, int) and not present.isdisjoint(parts)}
    return listed | present.difference(members, *members.values())


def _labels_in(key: ClassKey, protocol: Protocol, members: _Members) -> tuple[int, ...]:
    """The labels that make up a class on one side. A label that only marks an overlap is no class."""
    if key in members:
        return tuple(members[key])
    labels: set[int] = set()
    for part in protocol.label_groups[key] if isinstance(key, str) else (key,):
        if part in members:
            labels.update(members[part])
        elif not any(part in parts for parts in members.values()):
            labels.add(part)
    return tuple(sorted(labels))


@intermediate
def _class_areas(pair: Pair) -> list[dict[int, int]]:
    """For each label, the pixels that have it in both maps, in the prediction and in the truth."""
    table = pair.contingency
    same = table.predicted == table.true
    sides: list[tuple[Integers, Integers]] = [
        (table.true[same], table.counts[same]),
        (table.row_labels, table.row_sums),
        (table.column_labels, table.column_sums),
    ]
    return [dict(zip(labels.tolist(), areas.tolist(), strict=True)) for labels, areas in sides]


def as_mask(labels: Labels | Mask) -> Mask:
    """Wrap a bare array in a `Mask`."""
    return labels if isinstance(labels, Mask) else Mask(as_labels(labels))


def _read_only(array: Labels) -> Labels:
    if in_blocks(array):
        return array
    view = array.view()
    view.flags.writeable = False
    return view
