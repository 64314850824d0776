"""One prediction beside one truth: what a metric receives."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from segassay_api.arrays import Bools, Integers, Labels, as_labels
from segassay_api.contingency import Contingency
from segassay_api.errors import InputError
from segassay_api.masks import Mask
from segassay_api.memo import intermediate
from segassay_api.protocol import Protocol

Box: TypeAlias = tuple[slice, ...]
_PLAIN = Protocol()


class Overlap(NamedTuple):
    """Pixel counts of two foregrounds, void left out."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class Pair:
    """A prediction and a truth of one shape, with intermediates that are computed at most once.

    Its arrays are shared between metrics and cannot be written to.
    """

    shape: tuple[int, ...]
    """The shape of the whole image, also where the arrays are cropped to one class."""
    spacing: tuple[float, ...]
    """The size of a pixel along each array axis."""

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
        return _read_only(self.prediction_mask.labels)

    @cached_property
    def truth(self) -> Labels:
        return _read_only(self.truth_mask.labels)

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
        valid = ~self.void
        return Contingency.count(self.prediction[valid], self.truth[valid])

    @property
    def foreground(self) -> "Pair":
        """The same pair as two boolean masks: everything but background and void."""
        return _Selection(self, None)

    def of_class(self, label: int) -> "Pair":
        """One label against the rest, as two boolean masks cropped to where either is set."""
        return _Selection(self, label)

    @cached_property
    def overlap(self) -> Overlap:
        return self.foreground.overlap

    @cached_property
    def occupied(self) -> tuple[bool, bool]:
        """Whether the prediction and the truth have any foreground."""
        return self.foreground.occupied

    @property
    def _ignore(self) -> int | None:
        return None if self.truth_mask.labels.dtype.kind == "b" else self.protocol.ignore

    @cached_property
    def _boxes(self) -> dict[int, Box]:
        from segassay_api._boxes import label_boxes

        labels = np.union1d(self.contingency.row_labels, self.contingency.column_labels)
        return label_boxes((self.prediction, self.truth), labels)


class _Selection(Pair):
    """The foreground or one class of another pair. Its counts come from that pair's table, without a pixel pass."""

    __slots__ = ("_whole",)

    def __init__(self, whole: Pair, label: int | None) -> None:
        # The whole keeps what its selections compute, but not the selections: a cycle would hold on to large masks.
        self.__dict__ = _computed_for(whole, label)
        self._whole, self._label = whole, label
        self.protocol, self.shape, self.spacing = whole.protocol, whole.shape, whole.spacing

    @cached_property
    def prediction_mask(self) -> Mask:
        return Mask(self._select(self._whole.prediction, self.protocol.prediction_background))

    @cached_property
    def truth_mask(self) -> Mask:  # type: ignore[override]
        void = self._whole.void
        selected = self._select(self._whole.truth, self.protocol.background)
        return Mask(selected, void=None if void is None else void[self._box])

    @cached_property
    def contingency(self) -> Contingency:
        hits, extra, missed, rest = self.overlap
        counts = np.array([rest, missed, extra, hits])
        cells = counts.nonzero()[0]
        return Contingency(cells // 2, cells % 2, counts[cells])

    @cached_property
    def overlap(self) -> Overlap:
        whole, table = self._whole, self._whole.contingency
        if self._label is None:
            rows = self._is_selected(table.row_labels, self.protocol.prediction_background, whole.prediction)
            columns = self._is_selected(table.column_labels, self.protocol.background, whole.truth)
            hits = int(table.counts[rows[table.rows] & columns[table.columns]].sum())
            predicted, true = int(table.row_sums[rows].sum()), int(table.column_sums[columns].sum())
        else:
            hits, predicted, true = (areas.get(self._label, 0) for areas in _class_areas(whole))
        return Overlap(hits, predicted - hits, true - hits, table.total - predicted - true + hits)

    @cached_property
    def occupied(self) -> tuple[bool, bool]:
        whole = self._whole
        # Boolean masks answer at their first set pixel, and a distance never needs their table.
        if self._label is None and whole.prediction.dtype == whole.truth.dtype == np.bool_ and whole.void is None:
            return bool(whole.prediction.any()), bool(whole.truth.any())
        hits, extra, missed, _ = self.overlap
        return hits + extra > 0, hits + missed > 0

    @property
    def foreground(self) -> Pair:
        return self

    @property
    def _box(self) -> Box:
        if self._label is None:
            return (slice(None),) * len(self.shape)
        return self._whole._boxes.get(self._label, (slice(0, 1),) * len(self.shape))

    def _select(self, labels: Labels, background: int | None) -> Bools:
        selected = self._is_selected(labels[self._box], background, labels)
        void = self._whole.void
        return selected if void is None else selected & ~void[self._box]

    def _is_selected(self, values: Labels, background: int | None, source: Labels) -> Bools:
        if self._label is not None:
            return np.asarray(values == self._label)
        if source.dtype == np.bool_:
            return values.astype(np.bool_, copy=False)
        selected = np.asarray(values != background)
        return selected if self.protocol.ignore is None else selected & (values != self.protocol.ignore)


@intermediate
def _computed_for(pair: Pair, label: int | None) -> dict[str, Any]:
    return {}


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
    return labels if isinstance(labels, Mask) else Mask(as_labels(labels))


def _read_only(array: Labels) -> Labels:
    view = array.view()
    view.flags.writeable = False
    return view
