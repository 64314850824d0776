"""Predictions in one file that lists many images, as COCO's results do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from segassay.io import codecs
from segassay.registry.registry import Registry
from segassay_api import Drawing, Item, Listing, Segmentation, Source


def for_items(registry: Registry, listing: Listing, items: Sequence[Item]) -> Listing:
    """Prepare the entries of a file such as COCO's for pairing. Results take the form of name that the items have."""
    names = {item.name for item in items}
    known = names | {alias for item in items for alias in item.aliases if not alias.isdigit()}
    rename = listing.omits_empty and known.isdisjoint(entry.name for entry in listing.items)
    entries = []
    for entry in listing.items:
        name = next((alias for alias in entry.aliases if rename and alias in names), entry.name)
        sources = [DrawnOnTruth(registry, each) if isinstance(each, Drawing) else each for each in entry.truths]
        entries.append(replace(entry, name=name, truths=sources))
    return replace(listing, items=entries)


@dataclass(frozen=True)
class DrawnOnTruth:
    """A source that draws a prediction's shapes at the size of its truth."""

    registry: Registry
    drawing: Drawing
    truths: Sequence[Source] = ()

    def __call__(self) -> Segmentation:
        if not self.truths:
            return self.drawing()
        source = self.truths[0]
        if isinstance(source, Path):
            source = codecs.read_segmentation(self.registry, source)
        shape = (source() if callable(source) else source).shape
        sizes = shape if len(shape) == 2 else [size for size in shape if size > 1]
        return self.drawing.draw((sizes[0], sizes[1])) if len(sizes) == 2 else self.drawing()
