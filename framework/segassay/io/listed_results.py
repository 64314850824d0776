"""Predictions in one file that lists many images, as COCO's results do."""

from collections.abc import Sequence
from dataclasses import replace

from segassay_api import Item, Listing


def for_items(listing: Listing, items: Sequence[Item]) -> Listing:
    """Prepare the entries of a file such as COCO's for pairing. Results take the form of name that the items have."""
    names = {item.name for item in items}
    known = names | {alias for item in items for alias in item.aliases if not alias.isdigit()}
    rename = listing.omits_empty and known.isdisjoint(entry.name for entry in listing.items)
    entries = []
    for entry in listing.items:
        name = next((alias for alias in entry.aliases if rename and alias in names), entry.name)
        entries.append(replace(entry, name=name))
    return replace(listing, items=entries)
