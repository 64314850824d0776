"""An item that is too large to show whole: an overview, and then its worst places at full resolution."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from segassay.io.large import holds_blocks
from segassay.io.saved_passes import SavedPasses
from segassay.visuals.errors import ErrorMap
from segassay.visuals.overview import Overview, cropped
from segassay.visuals.scored import Axis, Position, ScoredImage
from segassay_api import Image, InputError, Mask, Pair, Window
from segassay_api.passes import Session, WholeArrayNeeded, opened

PLACES = -1
"""The axis of a `Position` whose number is 0 for the overview, 1 for the worst place, and so on."""
_MOST_BYTES_SLICED = 2**29
"""A volume up to this size is loaded, so that the reader can step through all of its slices."""


def in_places_if_large(scored: ScoredImage, saved: SavedPasses) -> ScoredImage:
    """Return the item as a `ScoredLarge` if its masks are read in blocks, and otherwise as it is."""
    large = ScoredLarge(**vars(scored), session=Session(saved.complete))
    with suppress(InputError), large.reading():  # If it cannot be read, its pictures will say why.
        if any(holds_blocks(truth) for truth, _ in scored.loaded.stored_truths):
            labels = large.pair.truth
            is_sliced = labels.ndim == 3 and labels.size * labels.dtype.itemsize <= _MOST_BYTES_SLICED
            if large.pair.is_in_blocks and labels.ndim > 1 and not is_sliced:
                return large
    scored.loaded.refresh()
    return scored


@dataclass(eq=False)
class ScoredLarge(ScoredImage):
    """A flat image or a volume that is read in blocks."""

    session: Session = field(default_factory=Session)
    guide: "ScoredLarge | None" = None
    """Another method's item, whose worst places this one shows so that the two can be compared."""

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Leave its masks on disk, and take the counts from the run where it has kept them."""
        try:
            with opened(self.session):
                self.loaded.refresh()
                yield
        except WholeArrayNeeded as need:
            raise need.refusal() from None

    @property
    def axes(self) -> list[Axis]:
        """The overview and the places, as one direction to step in."""
        return [Axis(PLACES, "place", range(len(self._places) + 1))]

    def overview(self, at: Position) -> Overview | None:
        """The overview, at the first position."""
        if at.number:
            return None
        self._overview.marked = self._places
        return self._overview

    def caption(self, at: Position) -> str:
        """Where a place begins in the whole item."""
        if not at.number:
            return "overview"
        window, parts = self._window(at), []
        if self._slicings:
            slicing = self._slicings[0]
            parts.append(f"slice {window[slicing.axis].start:,}")
            window = window[slicing.rows], window[slicing.columns]
        parts += [f"row {window[0].start:,}", f"column {window[1].start:,}"]
        return f"place {at.number}, from {', '.join(parts)}"

    def image(self, at: Position) -> Image | None:
        """A place in the photograph of a flat item, which must fit in memory."""
        if self.loaded.item.image is None or not at.number or self._slicings:
            return None
        if self._photograph.shape[:2] != self.pair.shape:
            raise InputError(f"{self.loaded.image_source} has another size than the masks, so it is not shown.")
        return np.ascontiguousarray(self._photograph[self._window(at)])

    def truth(self, at: Position) -> Mask:
        """The truth at a place, with all its void."""
        with self.reading():
            return self._cut(replace(self._truth, void=Pair(self._truth, self._truth, self.protocol).void), at)

    def errors(self, at: Position) -> ErrorMap:
        """What reads the errors. Objects are matched in the whole item."""
        with self.reading():
            return self._errors

    def kinds(self, at: Position) -> None:
        """Sorting pixels into kinds of error needs the whole arrays."""
        return

    def score(self) -> float:
        """The score in focus, from the saved counts where there are any."""
        with suppress(InputError), self.reading():
            return super().score()
        return math.nan

    def value(self, at: Position) -> float:
        """A place cuts through objects, so it has no score of its own."""
        return math.nan

    def worst(self, axis: int | None = None) -> Position:
        """The overview, which points to the worst places."""
        return Position(0, PLACES)

    def most_of(self, kind: str) -> Position:
        """The overview, whatever the kind."""
        return self.worst()

    @cached_property
    def _photograph(self) -> Image:
        return self.loaded.image(self.protocol.image_range)

    @cached_property
    def _overview(self) -> Overview:
        with self.reading():
            return Overview(self.pair, self._errors, self._slicings[0] if self._slicings else None)

    @property
    def _places(self) -> list[Window]:
        if self.guide:
            return self.guide._places
        with self.reading():
            return self._overview.places

    def _window(self, at: Position) -> Window:
        if not 1 <= (at.number or 1) <= len(self._places):
            raise InputError(f"The item has no place {at.number}.")
        return self._places[(at.number or 1) - 1]

    def _cut(self, mask: Mask, at: Position) -> Mask:
        place = cropped(mask, self._window(at))
        return replace(self._slicings[0], flipped=(False, False)).cut_mask(place, 0) if self._slicings else place
