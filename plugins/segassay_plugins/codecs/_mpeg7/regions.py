"""A label map as runs of equal pixels, from which the regions' boxes follow without another pass."""

import zlib
from functools import cached_property
from pathlib import Path

import numpy as np

from segassay_api import InputError, Integers, Mask, Segmentation, Stack, as_labels


class Regions:
    """The regions of one label map, in the order of their labels."""

    def __init__(self, mask: Mask, source: object) -> None:
        if mask.lossy:
            raise InputError(f"{source} is compressed with loss, so its values are not labels. Save the mask as PNG.")
        if mask.labels.ndim != 2:
            raise InputError(f"MPEG-7 regions are 2-D, but {source} has shape {mask.shape}. Save each slice as a mask.")
        self.mask = mask
        self.pixels = np.ascontiguousarray(as_labels(mask.labels, source))
        self.height, self.width = self.pixels.shape
        flat = self.pixels.reshape(-1)
        begins = np.empty(len(flat), bool)
        np.not_equal(flat[1:], flat[:-1], out=begins[1:])
        begins[:: self.width] = True
        self.starts = np.flatnonzero(begins).astype(np.int64, copy=False)
        self.lengths = np.diff(self.starts, append=len(flat))
        self._values = flat[self.starts]

    @property
    def checksum(self) -> str:
        """A digest of the labels. It does not depend on how a file stores them."""
        return f"{zlib.crc32(np.stack([self.starts, self._values]).astype('<i8', copy=False).data):08x}"

    @cached_property
    def order(self) -> Integers:
        """The runs, region by region, and within each from top to bottom."""
        return np.argsort(self._values, kind="stable").astype(np.int64, copy=False)

    @cached_property
    def firsts(self) -> Integers:
        """Where each region begins in `order`."""
        values = self._values[self.order]
        return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]])).astype(np.int64, copy=False)

    @property
    def labels(self) -> Integers:
        """The label of each region, in rising order."""
        return self._values[self.order[self.firsts]].astype(np.int64)

    @property
    def boxes(self) -> Integers:
        """The inclusive x0, y0, x1, y1 of each region."""
        rows, lefts = np.divmod(self.starts[self.order], self.width)
        rights = lefts + self.lengths[self.order] - 1
        low, high = np.minimum.reduceat, np.maximum.reduceat
        return np.stack(
            [low(lefts, self.firsts), rows[self.firsts], high(rights, self.firsts), high(rows, self.firsts)], 1
        )


def regions_of(found: Segmentation, path: Path) -> list[Regions]:
    """One set of regions for each annotator in a file."""
    if not isinstance(found, Mask | Stack):
        raise InputError(f"{path} holds a hierarchy or boundary map, not regions. Save the level that you mean as PNG.")
    return [Regions(mask, path) for mask in (found.masks if isinstance(found, Stack) else [found])]


def checksum(layers: list[Regions]) -> str:
    """Return the checksums of all annotators' regions as one text."""
    return " ".join(regions.checksum for regions in layers)
