"""Listing saved masks, and pairing them with items."""

from collections.abc import Sequence
from pathlib import Path

from segassay.files import coding, finding
from segassay.registry.registry import Registry
from segassay_api import InputError, Item, Listing, Source
from segassay_api.errors import some
from segassay_api.pairing import pair_by_name


def list_masks(registry: Registry, location: Path, video: bool = False) -> Listing:
    """The masks of a folder, a pattern or a file, as the truths of items. A video's masks are a sub-folder."""
    if location.is_file() and location.name.lower().endswith(tuple(coding.suffixes(registry, "listing"))):
        listing: Listing = coding.read(registry, location, "listing")
        return listing
    if video:
        return Listing([Item(name, truths=[path]) for name, path in finding.find_sequences(location).items()])
    found = coding.find(registry, location, "labels")
    return Listing([Item(name, truths=paths) for name, paths in found.items()])


def pair_predictions(items: Sequence[Item], saved: Listing, where: Path, allow_missing: bool) -> dict[str, Source]:
    """Each item's prediction. An item without one is left out, if that is allowed."""
    names = {alias: item.name for item in items for alias in item.aliases} | {item.name: item.name for item in items}
    by_name: dict[str, Item] = {}
    for entry in saved.items:
        if (rival := by_name.setdefault(name := names.get(entry.name, entry.name), entry)) is not entry:
            raise InputError(f"{rival.name} and {entry.name} in {where} both stand for {name}. Choose with a pattern.")
    if saved.omits_empty and not by_name:
        return {}
    cure = None if allow_missing or saved.omits_empty else "Add them, or count them as failed with --missing worst."
    paired = pair_by_name([item.name for item in items], by_name, "prediction", where, cure)
    for name, other in paired.items():
        if len(by_name[other].truths) != 1:
            raise InputError(f"{name} has several predictions: {some(by_name[other].truths)}. Narrow the pattern.")
    return {name: by_name[other].truths[0] for name, other in paired.items()}
