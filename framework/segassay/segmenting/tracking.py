"""Labels that stay on their regions through a shot, and never cross a cut."""

from dataclasses import dataclass, replace

import numpy as np

from segassay_api import Contingency, Integers, Labels, Mask, PluginError

_LEAST_IOU = 0.1


@dataclass
class Tracker:
    """Renumbers the masks of one video, frame by frame."""

    used: int = 0
    """Every label given so far is below this."""
    previous: Labels | None = None
    _offset: int = 0

    def cut(self) -> None:
        """Start a new shot, whose labels will all be new."""
        self.previous, self._offset = None, self.used

    def follow(self, mask: Mask, own_labels: bool) -> Mask:
        """Renumber a frame's mask, and its segments and background with it.

        Args:
            own_labels: A video segmenter has kept the labels on their regions itself.
        """
        keeps_numbers = own_labels or self.previous is None
        labels = self.shifted(mask.labels) if own_labels else self.matched(mask.labels)
        if mask.segments is not None:
            return self._follow_objects(mask, labels, keeps_numbers)
        return replace(mask, labels=labels, background=None, members={}, palette={})

    def _follow_objects(self, mask: Mask, labels: Labels, keeps_numbers: bool) -> Mask:
        """A detector's background stays as it is, and each of its segments takes the new label of its pixels."""
        background, segments = mask.background or 0, mask.segments or ()
        table = Contingency.count(mask.labels, labels)
        renumbered = dict(zip(table.predicted.tolist(), table.true.tolist(), strict=True))
        # A segment that others cover has no pixel in the map.
        for label in sorted({*renumbered, *(segment.label for segment in segments)} - {background}):
            if renumbered.get(label, background) == background:
                renumbered[label] = label + self._offset if keeps_numbers else self.used
                self.used = max(self.used, renumbered[label] + 1)
        renumbered[background] = background
        self.used = max(self.used, background + 1)
        old = sorted(renumbered)
        self.previous = np.array([renumbered[label] for label in old], self._type)[np.searchsorted(old, mask.labels)]
        segments = tuple(replace(segment, label=renumbered[segment.label]) for segment in segments)
        return replace(mask, labels=self.previous, segments=segments, palette={})

    def shifted(self, labels: Labels) -> Labels:
        """A segmenter's own labels, moved past those of earlier shots."""
        if labels.min() < 0:
            raise PluginError("It returned negative labels. On video, number the regions from 0.")
        self.used = max(self.used, self._offset + int(labels.max()) + 1)
        return np.add(labels, self._offset, dtype=self._type) if self._offset else labels

    def matched(self, labels: Labels) -> Labels:
        """Each region takes the label of its match in the frame before, or else a new one."""
        if self.previous is None:
            lowest = int(labels.min())
            self.previous = self.shifted(np.subtract(labels, lowest, dtype=np.int64) if lowest < 0 else labels)
            return self.previous
        table = Contingency.count(labels, self.previous)
        given = _inherited(table)
        fresh = np.flatnonzero(given < 0)
        given[fresh] = self.used + np.arange(len(fresh))
        self.used += len(fresh)
        own = table.row_labels
        if own[0] >= 0 and own[-1] < labels.size:
            lookup = np.zeros(own[-1] + 1, self._type)
            lookup[own] = given
            self.previous = lookup.take(labels)
        else:
            self.previous = given.astype(self._type).take(np.searchsorted(own, labels))
        return self.previous

    @property
    def _type(self) -> type:
        return np.int32 if self.used < 2**31 else np.int64


def _inherited(table: Contingency) -> Integers:
    """For each row, the label of the column that it is paired with, or -1. The pairs of highest IoU come first."""
    iou = table.iou
    cells = np.flatnonzero(iou >= _LEAST_IOU)
    cells = cells[np.argsort(-iou[cells], kind="stable")]
    given, taken = [-1] * len(table.row_labels), set()
    for row, label in zip(table.rows[cells].tolist(), table.true[cells].tolist(), strict=True):
        if given[row] < 0 and label not in taken:
            given[row] = label
            taken.add(label)
    return np.array(given, np.int64)
