"""What is scored against an item's truths: a prediction, a failure, or one of the baselines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from segassay.hashing import digest
from segassay.pipeline.entries import Entries, Entry
from segassay.scoring.items import LoadedItem
from segassay.workers.workspace import Workspace
from segassay_api import Mask, Pair, Protocol, Segmentation, Source

Comparisons: TypeAlias = list[tuple[Segmentation, list[Mask]]]


@dataclass(frozen=True)
class Prediction:
    """A method's result for an item."""

    source: Source | None
    """None where a file of results leaves out the images in which it found nothing."""
    digest: str = ""
    """Of its file, if this run's method has computed it."""

    def comparisons(self, workspace: Workspace, item: LoadedItem, protocol: Protocol) -> Comparisons:
        """Return the conformed prediction with the truths that it is scored against."""
        truths, source, name = item.truths(protocol), self.source, None
        if source is not None and self.digest:  # The worker that computed it may still have it.
            source = workspace.recall("prediction", self.digest, partial(item.read, source, "prediction"))
            name = f"The prediction for {item.image_source}"
        return [(item.prediction(source, protocol, name), truths)]


@dataclass(frozen=True)
class Failure:
    """A prediction that could not be made or read. It gets each metric's worst value."""

    cause: str


class Human:
    """Each annotator against the others: what agreement is possible."""

    def comparisons(self, workspace: Workspace, item: LoadedItem, protocol: Protocol) -> Comparisons:
        """Return each annotator's mask with those of the others."""
        truths = item.truths(protocol)
        masks = [replace(mask, cropped=False) for mask in truths] if len(truths) > 1 else []
        return [(mask, truths[:k] + truths[k + 1 :]) for k, mask in enumerate(masks)]


@dataclass(frozen=True)
class OtherScene:
    """A person's segmentation of another image of the same size: what chance gives."""

    other: Entry | None

    def comparisons(self, workspace: Workspace, item: LoadedItem, protocol: Protocol) -> Comparisons:
        """Return the other item's first truth with this item's truths."""
        if self.other is None:
            return []
        truths, others = item.truths(protocol), self.other.open(workspace).truths(protocol)
        return [(replace(mask, spacing=None, cropped=False), truths) for mask in others[:1]]


class OneRegion:
    """The whole image as one region, or as its largest class: what doing nothing gives."""

    def comparisons(self, workspace: Workspace, item: LoadedItem, protocol: Protocol) -> Comparisons:
        """Return a mask of one label with the item's truths."""
        truths = item.truths(protocol)
        label = next(label for label in (1, 2, 3) if label not in (protocol.background, protocol.ignore))
        if protocol.task == "semantic" and (table := Pair(truths[0], truths[0], protocol).contingency).total:
            label = int(table.column_labels[table.column_sums.argmax()])
        kind = np.bool_ if protocol.task == "binary" else np.min_scalar_type(label)
        return [(Mask(np.full_like(truths[0].labels, label, kind)), truths)]


Baseline: TypeAlias = Human | OtherScene | OneRegion
Subject: TypeAlias = Prediction | Failure | Baseline


def other_scenes(entries: Entries, shapes: Iterable[tuple[int, ...]]) -> Iterator[tuple[Entry, Entry | None]]:
    """Yield each entry with the one whose truth is its mismatched baseline, or with None if there is no such entry.

    Items of one shape form a ring, in an order shuffled by the hash of their names. Each takes the next in its ring
    that belongs to another group. `shapes` holds each entry's shape.
    """
    names, groups, repeats = entries.items.names, entries.items.groups, len(entries.seeds)
    numbers: dict[tuple[int, ...], int] = {}
    ring_of = np.fromiter((numbers.setdefault(shape, len(numbers)) for shape in shapes), np.int64)[::repeats]
    order = np.lexsort((np.fromiter((int(digest(name)[:15], 16) for name in names), np.int64), ring_of))
    partners = np.full(len(names), -1)
    for ring in np.split(order, np.flatnonzero(np.diff(ring_of[order])) + 1):
        other, following, its_scene = -1, -1, None
        # Going backwards finds every partner in one pass. The first lap only finds those of the last items.
        for index in map(int, np.tile(ring, 2)[::-1]):
            scene = groups.get(names[index], index)
            if scene != its_scene:
                other = following
            partners[index], following, its_scene = other, index, scene
    for entry in entries:
        partner = int(partners[entry.position // repeats])
        yield entry, entries.at(partner * repeats) if partner >= 0 else None
