"""What is wrong with each pixel, by the rules of the task and the metric that scored it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from segassay import views
from segassay_api import Bools, ClassKey, Contingency, Integers, Labels, Mask, Pair

_FOREGROUND_LEGEND = {name: colour for name, colour in views.CLASS_LEGEND.items() if name != "wrong class"}
_CLASS_LEGEND = {**views.CLASS_LEGEND, "not scored": views.PALE}
_TRACK_LEGEND = {name.replace("class", "object"): colour for name, colour in _CLASS_LEGEND.items()}


class ErrorMap(ABC):
    """Sorts pixels into the entries of a legend. It is made from a whole item, and then reads any slice of it."""

    legend: Mapping[str, views.Colour]
    harmless: Collection[str] = ("right", "right background", "void", "not scored")
    partners: Mapping[int, int] | None = None
    """Where objects are matched, the true label of each predicted one that has a match."""
    remark = ""

    @abstractmethod
    def classify(self, predicted: Integers, true: Integers) -> Labels:
        """For each two labels that meet in a pixel, the position of their entry in the legend."""

    def code(self, name: str) -> int:
        """The position of an entry in the legend."""
        return list(self.legend).index(name)

    def is_wrong(self, codes: Labels) -> Bools:
        """Which of these codes stand for errors."""
        return np.array([name not in self.harmless for name in self.legend])[codes]

    def codes(self, prediction: Mask, truth: Mask) -> Labels:
        """Each pixel's position in the legend. `truth.void` must hold all of the void."""
        codes = views.for_each_pixel(self.classify, prediction.labels, truth.labels)
        if truth.void is not None:
            codes[truth.void] = self.code("void")
        return codes


class ForegroundErrors(ErrorMap):
    """Missed and false foreground, whatever its labels. Binary metrics count this."""

    legend = _FOREGROUND_LEGEND

    def __init__(self, pair: Pair) -> None:
        protocol = pair.protocol
        self._predicted_blanks = blank_labels(pair.prediction_mask, protocol.prediction_background, protocol.ignore)
        self._true_blanks = blank_labels(pair.truth_mask, protocol.background, protocol.ignore)

    def classify(self, predicted: Integers, true: Integers) -> Labels:
        is_predicted, is_true = ~np.isin(predicted, self._predicted_blanks), ~np.isin(true, self._true_blanks)
        codes = np.array([self.code(name) for name in ("right background", "missed", "false", "right")])
        return np.asarray(codes[is_true + 2 * is_predicted])


class ClassErrors(ErrorMap):
    """For each scored class, its missed and false pixels. A pixel that is both has the wrong class."""

    legend = _CLASS_LEGEND

    def __init__(self, pair: Pair, label: ClassKey | None = None) -> None:
        """With `label`, that class or label group alone is set against all the rest."""
        self._background = pair.protocol.background if label is None else None
        self._alone = label is not None
        self._predicted, self._true = (defaultdict[int, set[ClassKey]](set) for _ in range(2))
        for scored in [label] if label is not None else pair.classes:
            for side, members in zip((self._predicted, self._true), pair.labels_of(scored), strict=True):
                for member in members:
                    side[member].add(scored)

    def classify(self, predicted: Integers, true: Integers) -> Labels:
        codes = {name: code for code, name in enumerate(self.legend)}
        names = map(self._entry, predicted.tolist(), true.tolist())
        return np.array([codes[name] for name in names], np.uint8)

    def _entry(self, predicted: int, true: int) -> str:
        predicted_classes, true_classes = self._predicted[predicted], self._true[true]
        missed, false = true_classes - predicted_classes, predicted_classes - true_classes
        if missed and false:
            return "wrong class"
        if missed or false:
            return "missed" if missed else "false"
        if true_classes:
            return "right"
        return "right background" if self._alone or predicted == true == self._background else "not scored"


class PartitionErrors(ErrorMap):
    """Pixels outside their region's best match. No label has a meaning."""

    legend = views.PARTITION_LEGEND

    def __init__(self, table: Contingency) -> None:
        self.table = table

    def classify(self, predicted: Integers, true: Integers) -> Labels:
        return views.partition_codes(self.table, predicted, true)


class TrackErrors(ErrorMap):
    """Missed and false pixels of a video's objects, each of which has one predicted label for the whole clip."""

    legend = _TRACK_LEGEND
    partners: Mapping[int, int]

    def __init__(self, partners: Mapping[int, int], objects: Collection[int], background: int | None, given: bool):
        """`background` is the prediction's. With `given` ids, DAVIS takes void for background."""
        self.partners, self._objects, self._background, self._given = partners, list(objects), background, given

    def classify(self, predicted: Integers, true: Integers) -> Labels:
        claimed, is_true = np.isin(predicted, list(self.partners)), np.isin(true, self._objects)
        right = claimed & (looked_up(self.partners, predicted) == true)
        entries = {
            "right": right,
            "wrong object": claimed & is_true,
            "missed": is_true,
            "false": claimed,
            "not scored": predicted != self._background,  # A proposal without a match costs nothing.
        }
        return np.select(list(entries.values()), list(map(self.code, entries)), self.code("right background"))

    def codes(self, prediction: Mask, truth: Mask) -> Labels:
        codes = super().codes(prediction, truth)
        if self._given and truth.void is not None:
            codes[truth.void & np.isin(prediction.labels, list(self.partners))] = self.code("false")
        return codes


def blank_labels(mask: Mask, background: int | None, ignore: int | None) -> list[int]:
    """The labels that are no object."""
    if mask.labels.dtype == np.bool_:
        return [0]
    return [label for label in (background, ignore) if label is not None]


def looked_up(table: Mapping[int, int], labels: Integers) -> Integers:
    """Replace the labels that `table` lists, and keep the others."""
    return np.array([table.get(label, label) for label in labels.tolist()], np.int64)
