"""One prediction beside all of its annotators and its photograph."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from segassay_api.arrays import Floats, Image, Integers, Labels
from segassay_api.contingency import Contingency
from segassay_api.errors import InputError
from segassay_api.levels import BoundaryMap, Hierarchy, Segmentation, Stack
from segassay_api.masks import Mask
from segassay_api.pair import Pair, as_mask
from segassay_api.protocol import Protocol

_PLAIN = Protocol()


class Panel:
    """What a metric receives if it needs every annotator at once, or the photograph, or no truth at all."""

    whole: "Panel | None" = None
    """For one level of a hierarchy, soft boundary map or stack, the panel that holds them all."""
    threshold: float | None = None
    """For one level, its threshold. The levels of a stack count from 1."""

    def __init__(
        self,
        segmentation: Segmentation | Labels | None,
        truths: Sequence[Mask | Labels],
        protocol: Protocol = _PLAIN,
        image: Callable[[], Image] | None = None,
    ) -> None:
        """`segmentation` is None where a method failed, and a metric is asked for its worst value."""
        self.segmentation = as_mask(segmentation) if isinstance(segmentation, np.ndarray) else segmentation
        self.truths = tuple(map(as_mask, truths))
        self.protocol = protocol
        self._image = image

    @cached_property
    def prediction_mask(self) -> Mask:
        """The predicted labels with their metadata; for one level of a hierarchy, its cut."""
        if isinstance(self.segmentation, Mask):
            return self.segmentation
        if isinstance(self.segmentation, Hierarchy) and self.threshold is not None:
            return Mask(self.segmentation.cut(self.threshold))
        raise InputError("This metric needs regions, and the prediction has none.")

    @property
    def prediction(self) -> Labels:
        """The predicted labels."""
        return self.prediction_mask.labels

    @cached_property
    def image(self) -> Image:
        """The photograph, which is read when a metric first asks for it."""
        if self.whole is not None:
            return self.whole.image
        if self._image is None:
            raise InputError("This metric looks at the photographs. Give them with --images.")
        return self._image()

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """The prediction beside each annotator."""
        if isinstance(self.segmentation, Mask):
            return tuple([Pair(self.segmentation, truth, self.protocol) for truth in self.truths])
        if isinstance(self.segmentation, Hierarchy) and self.whole is not None and self.threshold is not None:
            regions = self.segmentation.regions(self.threshold)
            return tuple(_Cut(finest, regions) for finest in self.whole._finest)
        return tuple(Pair(lambda: self.prediction_mask, truth, self.protocol) for truth in self.truths)

    @property
    def thresholds(self) -> Floats:
        """The threshold of each level; none for a single label map."""
        if isinstance(self.segmentation, Stack):
            return np.arange(1.0, len(self.segmentation.masks) + 1)
        if isinstance(self.segmentation, Hierarchy | BoundaryMap) and self.whole is None:
            return np.arange(1, self.protocol.levels + 1) / (self.protocol.levels + 1)
        return np.empty(0)

    def levels(self) -> Iterator["Panel"]:
        """A panel for each threshold, made on demand so that only one level's intermediates are held."""
        for index, threshold in enumerate(self.thresholds.tolist()):
            source = self.segmentation
            level = Panel(source.masks[index] if isinstance(source, Stack) else source, self.truths, self.protocol)
            level.whole, level.threshold = self, threshold
            yield level

    def without_prediction(self) -> "Panel":
        """The same item, as a metric's `worst` sees it."""
        return Panel(None, self.truths, self.protocol, (self.whole or self)._image)

    @cached_property
    def _finest(self) -> tuple[Pair, ...]:
        assert isinstance(self.segmentation, Hierarchy)
        return tuple(Pair(self.segmentation.leaves, truth, self.protocol) for truth in self.truths)


class _Cut(Pair):
    """One level of a hierarchy. Its table comes from merging the rows of the finest level's."""

    def __init__(self, finest: Pair, regions: Integers) -> None:
        super().__init__(lambda: Mask(regions[finest.prediction]), finest.truth_mask, finest.protocol)
        self._finest, self._regions = finest, regions

    @cached_property
    def contingency(self) -> Contingency:
        table = self._finest.contingency
        return Contingency(self._regions[table.predicted], table.true, table.counts)
