"""Where the errors of a large item lie. It comes from the counts that scoring made, so it costs no second pass."""

from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, cast

import cv2
import numpy as np

from segassay import views
from segassay.visuals.errors import ErrorMap, blank_labels
from segassay.visuals.object_errors import ObjectErrors
from segassay.visuals.slicing import Slicing
from segassay_api import BlockGrid, Bools, Floats, Image, Integers, Labels, Mask, Pair, Window, overlap_of, within
from segassay_api.pair import VOID_LABEL
from segassay_api.tallies import tally_by_tile

SIDE = 512
"""The length of an overview and of a place, in pixels."""
_PLACES = 8
_BLOCKS_SEARCHED = 32
_WHITE, _GREY, _DARK_RED = (255, 255, 255), (90, 90, 90), (150, 35, 0)


class Overview:
    """A large pair in tiles, and its worst places. Use it only while a session is open.

    Args:
        slicing: How a volume is cut. Its overview adds up the tiles that lie behind each other.
    """

    def __init__(self, pair: Pair, errors: ErrorMap, slicing: Slicing | None) -> None:
        self._pair, self._errors, self._slicing = pair, errors, slicing
        self.marked: list[Window] = []
        """The places to mark in its pictures."""
        self._plane = (slicing.rows, slicing.columns) if slicing else (0, 1)
        truth = pair.truth if pair.void is None else np.where(pair.void, VOID_LABEL, pair.truth)
        (predicted, true), counts, tiles, self._grid = tally_by_tile(pair.prediction, truth)
        predicted, true, protocol = predicted.astype(np.int64), true.astype(np.int64), pair.protocol
        is_scored = true != VOID_LABEL

        def pixels(selected: Bools) -> Floats:
            found = np.bincount(tiles, counts * (selected & is_scored), np.prod(self._grid.counts))
            return np.asarray(found.reshape(self._grid.counts), np.float64)

        codes = errors.classify(predicted, true)
        self._sought = self._sought_codes(codes[is_scored])
        self._meanings = {"truth": "is labelled", "prediction": "is labelled", "errors": "is wrong"}
        if "missed part" in errors.legend and errors.code("missed part") not in self._sought:
            self._meanings["errors"] = "lies in objects without a match"
        self._pixels = {
            "all": pixels(is_scored),
            "errors": pixels(np.isin(codes, self._sought)),
            "truth": pixels(~np.isin(true, blank_labels(pair.truth_mask, protocol.background, None))),
            "prediction": pixels(
                ~np.isin(predicted, blank_labels(pair.prediction_mask, protocol.prediction_background, None))
            ),
        }

    @cached_property
    def places(self) -> list[Window]:
        """Windows at the tiles with the most errors, worst first. None overlap. In a volume each is one slice thick."""
        wrong = self._pixels["errors"].ravel()
        tiles = np.argsort(-wrong, kind="stable")[: min(_PLACES, np.count_nonzero(wrong))].tolist()
        places: list[Window] = []
        for tile in tiles or [int(self._pixels["truth"].argmax())]:
            if place := self._clear_of(places, self._worst_in(tile)):
                places.append(place)
        return sorted(places, key=lambda place: -self._wrong(place).sum())

    def _clear_of(self, earlier: list[Window], place: Window) -> Window | None:
        """Move a place off the earlier ones. Return None if most of its errors would be left behind.

        A cluster of errors near a tile's edge lies in several tiles, and should be shown only once.
        """
        overlapped = [other for other in earlier if _overlaps(place, other)]
        if not overlapped:
            return place
        options = []
        for other, axis in product(overlapped, self._plane):
            side = place[axis].stop - place[axis].start
            for start in (other[axis].start - side, other[axis].stop):
                span = slice(max(start, 0), min(start + side, self._grid.shape[axis]))
                moved = (*place[:axis], span, *place[axis + 1 :])
                if _overlaps(moved, place) and not any(_overlaps(moved, each) for each in earlier):
                    options.append(moved)
        wrong = self._wrong(place)
        kept = [int(wrong[within(overlap_of(moved, place), place)].sum()) for moved in options]
        return options[int(np.argmax(kept))] if 2 * max(kept, default=0) > wrong.sum() else None

    def shares(self, shown: str) -> Floats:
        """For each tile of the picture, the share of its pixels that are "errors", "truth" or "prediction"."""
        own, whole = (self._flat(self._pixels[name]) for name in (shown, "all"))
        return own / np.maximum(whole, 1)

    def picture(self, shown: str) -> tuple[Image, dict[str, views.Colour]]:
        """Draw `shares`, with a numbered mark at each place. Return the legend too."""
        shares, darkest = self.shares(shown), _DARK_RED if shown == "errors" else _GREY
        strength = shares[np.ix_(*self._tiles_of_picture)] / (shares.max() or 1)
        picture = np.rint(_WHITE + strength[..., None] * np.subtract(darkest, _WHITE)).astype(np.uint8)
        for number, place in reversed(list(enumerate(self.marked, 1))):
            y, x = (
                (place[axis].start + place[axis].stop) * side // (2 * self._grid.shape[axis])
                for axis, side in zip(self._plane, picture.shape, strict=False)
            )
            _mark(picture, x, y, str(number))
        return picture, {f"{shares.max():.2%} of a tile {self._meanings[shown]}": darkest}

    def describe(self, shown: str, x: int, y: int) -> dict[str, str]:
        """Say what a point of the picture shows."""
        rows, columns = self._tiles_of_picture
        tile = int(rows[min(max(y, 0), len(rows) - 1)]), int(columns[min(max(x, 0), len(columns) - 1)])
        starts = [index * self._grid.block[axis] for index, axis in zip(tile, self._plane, strict=True)]
        share = f"{self.shares(shown)[tile]:.2%} {self._meanings[shown]}"
        return {f"the tile from row {starts[0]:,} and column {starts[1]:,}": share}

    def _sought_codes(self, codes: Labels) -> Integers:
        """All errors, or where objects are matched those that have no match: every outline is a little off."""
        every = np.flatnonzero(self._errors.is_wrong(np.arange(len(self._errors.legend))))
        if not isinstance(self._errors, ObjectErrors):
            return every
        unmatched = np.array([self._errors.code(name) for name in ("missed", "false", "missed and false")])
        return unmatched if np.isin(codes, unmatched).any() else every

    def _flat(self, values: Floats) -> Floats:
        if not self._slicing:
            return values
        return np.asarray(values.transpose(self._slicing.axis, *self._plane).sum(axis=0))

    @cached_property
    def _tiles_of_picture(self) -> list[Integers]:
        """The tile that each row, and each column, of the picture shows."""
        shape, spacing = self._grid.shape, self._pair.spacing
        longest = max(shape[axis] * spacing[axis] for axis in self._plane)
        tiles = []
        for axis in self._plane:
            side = max(1, round(SIDE * shape[axis] * spacing[axis] / longest))
            tiles.append(((np.arange(side) + 0.5) * shape[axis] / side).astype(np.int64) // self._grid.block[axis])
        return tiles

    @cached_property
    def _stored(self) -> tuple[BlockGrid, Integers, Integers]:
        """The pair's blocks, those that are not absent, and the tile of each of those."""
        arrays: list[Any] = [self._pair.prediction, self._pair.truth]
        grid = BlockGrid.of(arrays)
        blocks = grid.stored(arrays)
        return grid, blocks, self._grid.number_at(grid.boxes(blocks).mean(axis=1).astype(np.int64))

    def _worst_in(self, tile: int) -> Window:
        grid, stored, tiles = self._stored
        blocks = stored[tiles == tile]
        if not len(blocks):
            blocks = grid.number_at(self._grid.boxes(np.array([tile]))[:, 0])
        windows = map(grid.window, blocks[:: -(-len(blocks) // _BLOCKS_SEARCHED)].tolist())
        window, wrong = max(((each, self._wrong(each)) for each in windows), key=lambda found: found[1].sum())
        place = list(window)
        if self._slicing:
            axis = self._slicing.axis
            planes = wrong.transpose(axis, *self._plane)
            index = int(planes.sum(axis=(1, 2)).argmax())
            wrong, place[axis] = planes[index], slice(window[axis].start + index, window[axis].start + index + 1)
        density = cv2.GaussianBlur(wrong.astype(np.float32), (0, 0), SIDE / 16, borderType=cv2.BORDER_CONSTANT)
        for axis, middle in zip(self._plane, np.unravel_index(density.argmax(), density.shape), strict=True):
            side = grid.shape[axis]
            start = max(min(window[axis].start + int(middle) - SIDE // 2, side - SIDE), 0)
            place[axis] = slice(start, min(start + SIDE, side))
        return tuple(place)

    def _wrong(self, window: Window) -> Bools:
        truth = cropped(replace(self._pair.truth_mask, void=self._pair.void), window)
        return np.isin(self._errors.codes(cropped(self._pair.prediction_mask, window), truth), self._sought)


def cropped(mask: Mask, window: Window) -> Mask:
    """Return a window of a mask that is read in blocks, as a mask in memory."""
    labels, void = cast(Any, mask.labels), cast(Any, mask.void)
    return replace(mask, labels=labels.part(window), void=None if void is None else void.part(window), grid=None)


def _overlaps(window: Window, other: Window) -> bool:
    return all(span.start < span.stop for span in overlap_of(window, other))


def _mark(picture: Image, x: int, y: int, text: str) -> None:
    """Draw a frame around a point, and write beside it on the side that has room."""
    corner = x + 10 if x < picture.shape[1] - 30 else x - 24, min(max(y + 6, 16), picture.shape[0] - 3)
    for colour, width in ((_WHITE, 4), ((0, 0, 0), 2)):
        cv2.rectangle(picture, (x - 6, y - 6), (x + 6, y + 6), colour, width - 1)
        cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, width, cv2.LINE_AA)
