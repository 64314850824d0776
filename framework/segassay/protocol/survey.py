"""The summaries of a data set's masks, read only as far as a rule asks for them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from segassay.compact import PackedList
from segassay.protocol.inspecting import MaskSummary

_Side = PackedList[MaskSummary | None]
"""The summaries of the first items, as far as they have been read."""


class ItemSummary(NamedTuple):
    """Either side is None where the item lacks it, or where it was not asked for."""

    truth: MaskSummary | None
    prediction: MaskSummary | None


class Survey:
    """Gives rules the summaries of all masks, or of a typical one.

    The typical mask may only tell a rule that it need not look further. A decision always rests on all masks, so that
    it cannot depend on the order of the items.

    Args:
        count: The number of items.
        inspect: Sums up the items with the given indices. With False, it may leave out their predictions.
    """

    def __init__(self, count: int, inspect: Callable[[Sequence[int], bool], Iterable[ItemSummary]]) -> None:
        self._count, self._inspect = count, inspect
        self._truths: _Side = PackedList()
        self._predictions: _Side = PackedList()
        self.needed_all = False
        """Whether a rule has asked for all masks, so that one more item could change its decision."""

    @classmethod
    def of(cls, items: Sequence[ItemSummary]) -> "Survey":
        """A survey of items that are already summed up."""
        return cls(len(items), lambda indices, _: (items[index] for index in indices))

    @cached_property
    def typical_truth(self) -> MaskSummary | None:
        """The first truth that is not blank."""
        return self._typical(self._truths)

    @cached_property
    def typical_prediction(self) -> MaskSummary | None:
        """The first prediction that is not blank."""
        return self._typical(self._predictions)

    @property
    def typical(self) -> list[MaskSummary]:
        """The typical truth and prediction, as far as there are any."""
        return [summary for summary in (self.typical_truth, self.typical_prediction) if summary]

    @property
    def too_large(self) -> tuple[int, ...] | None:
        """The shape of a mask that can never be loaded whole, if one has been read so far."""
        summaries = filter(None, chain(self._truths, self._predictions))
        return next((tuple(summary.too_large) for summary in summaries if summary.too_large), None)

    @cached_property
    def truths(self) -> Sequence[MaskSummary]:
        """Every item's truth."""
        # The predictions of binary truths are needed next, and reading both at once decodes each truth only once.
        return self._all(self._truths, not self.typical_truth or len(self.typical_truth.labels) <= 2)

    @cached_property
    def predictions(self) -> Sequence[MaskSummary]:
        """Every saved prediction. There are none where a method has yet to compute them."""
        return self._all(self._predictions, True) if self.typical_prediction else []

    @property
    def items(self) -> Iterator[ItemSummary]:
        """Every item's truth beside its prediction."""
        self._all(self._predictions, True)
        return (ItemSummary(self._truths.get(index), self._predictions.get(index)) for index in range(self._count))

    @property
    def everything(self) -> Iterator[MaskSummary]:
        """Every truth and every saved prediction."""
        return chain(self.truths, self.predictions)

    def _typical(self, side: _Side) -> MaskSummary | None:
        blank, start = None, 0
        while start < self._count:
            indices = range(start, min(self._count, 4 * start + 1))
            self._read(indices.stop, side, True)
            for summary in filter(None, map(side.get, indices)):
                if not summary.is_blank:
                    return summary
                blank = blank or summary
            if not blank:  # If any item has this side, the first has.
                return None
            start = indices.stop
        self.needed_all |= blank is not None
        return blank

    def _all(self, side: _Side, with_predictions: bool) -> Sequence[MaskSummary]:
        self.needed_all = True
        self._read(self._count, side, with_predictions)
        return PackedList(filter(None, side))

    def _read(self, count: int, side: _Side, with_predictions: bool) -> None:
        new = range(len(side), count)
        for index, item in zip(new, self._inspect(new, with_predictions) if new else (), strict=True):
            self._truths[index] = item.truth
            if with_predictions:
                self._predictions[index] = item.prediction


def labels_in(summaries: Iterable[MaskSummary]) -> set[int]:
    """The labels that any of these masks holds."""
    return {label for summary in summaries for label in summary.labels}
