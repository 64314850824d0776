"""Telling a model's errors from predictions that number their classes in another way."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from segassay.protocol.label_counts import LabelCounts
from segassay_api import CITYSCAPES_TRAINING_IDS


class Confusion:
    """The larger overlaps of predicted and true classes, summed over a data set."""

    def __init__(self, items: Iterable[LabelCounts]) -> None:
        self.predicted: Counter[int] = Counter()
        self.true: Counter[int] = Counter()
        self.overlaps: Counter[tuple[int, int]] = Counter()
        self.matches_in_items: Counter[tuple[int, int]] = Counter()
        """In how many items a predicted and a true class have an IoU over a half."""
        for item in items:
            predicted = dict(zip(item["predicted"], item["predicted_areas"], strict=True))
            true = dict(zip(item["true"], item["true_areas"], strict=True))
            self.predicted.update(predicted)
            self.true.update(true)
            for label, true_label, pixels in zip(*item["overlaps"], strict=True):
                if label in predicted and true_label in true:
                    self.overlaps[label, true_label] += pixels
                    if 3 * pixels > predicted[label] + true[true_label]:
                        self.matches_in_items[label, true_label] += 1

    @cached_property
    def matches(self) -> dict[int, int]:
        """For each predicted class, the true class with which it has an IoU over a half, if there is one."""
        return {
            label: true_label
            for (label, true_label), pixels in self.overlaps.items()
            if 3 * pixels > self.predicted[label] + self.true[true_label]
        }

    @cached_property
    def moved(self) -> dict[int, int]:
        """The matches between different numbers."""
        return {label: true_label for label, true_label in self.matches.items() if label != true_label}

    @cached_property
    def exchanged(self) -> dict[int, int]:
        """The moves that go round in a circle, as those of left and right do."""
        circles = dict(self.moved)
        while loose := [label for label, true_label in circles.items() if true_label not in circles]:
            for label in loose:
                del circles[label]
        return circles

    def offset(self, background: int | None) -> int | None:
        """The number that, added to the predicted classes, explains most matches. The background may stay."""
        matches = {label: true for label, true in self.matches.items() if not label == true == background}
        shifts = Counter(true - label for label, true in matches.items() if label not in self.exchanged)
        for shift, times in shifts.most_common(1):
            if shift and times >= 2 and 4 * times >= 3 * len(matches):
                return shift
        return None

    def cityscapes_map(self) -> Mapping[int, int] | None:
        """The whole table between Cityscapes' raw ids and training ids, if it explains most matches."""
        to_raw = {new: raw for raw, new in CITYSCAPES_TRAINING_IDS.items() if new != 255}
        for table in (CITYSCAPES_TRAINING_IDS, to_raw):
            explained = sum(table.get(label) == true for label, true in self.moved.items())
            if explained >= 2 and 2 * explained > len(self.matches):
                return table
        return None

    def strangers(self, known: Iterable[int]) -> dict[int, int]:
        """The moves of labels that no truth has, onto classes that are never predicted or are all moved."""
        foreign = self.moved.keys() - self.true.keys() - set(known)
        onto_absent = any(self.moved[label] not in self.predicted for label in foreign)
        mostly_moved = len(self.moved) >= 3 and 2 * len(self.moved) > len(self.matches)
        # An untrained model may put one label nearly everywhere, which matches the background and nothing else.
        if not foreign or len(self.matches) < 2 or not (onto_absent or mostly_moved):
            return {}
        moves = {label: true for label, true in self.moved.items() if mostly_moved or label not in self.exchanged}
        # If both sides hold their classes in one order, that also pairs those which were predicted badly.
        in_order = dict(zip(sorted(self.predicted), sorted(self.true), strict=False))
        if len(self.predicted) == len(self.true) and self.matches.items() <= in_order.items():
            return {label: true for label, true in in_order.items() if label != true}
        return moves
