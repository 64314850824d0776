"""Listing saved masks, and pairing them with items."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from segassay.io import codecs, finding
from segassay.io.subfolders import Tree, find_in, image_folders, video_folders
from segassay.registry.registry import Registry
from segassay_api import InputError, Item, Listing, Source
from segassay_api.errors import abbreviate
from segassay_api.pairing import pair_by_name


def list_masks(registry: Registry, location: Path, video: bool = False, folders: Iterable[str] = ("",)) -> Listing:
    """The masks of a folder, a pattern or a file, as the truths of items. A video's masks are a sub-folder."""
    if location.is_file() and location.name.lower().endswith(tuple(codecs.suffixes(registry, "listing"))):
        listing: Listing = codecs.read(registry, location, "listing")
        return listing
    if video:
        return Listing([Item(name, truths=[path]) for name, path in finding.find_sequences(location).items()])
    found = find_in(registry, location, folders, "labels")
    return Listing([Item(name, truths=paths) for name, paths in found.items()])


def list_trees(trees: Sequence[Tree]) -> list[Listing]:
    """The predictions and then each annotator's truths, with the sub-folders that count."""
    files = {
        index: list_masks(tree.registry, tree.location) for index, tree in enumerate(trees) if tree.location.is_file()
    }
    pred, *truths = (
        replace(tree, listed=[item.name for item in files[index].items]) if index in files else tree
        for index, tree in enumerate(trees)
    )
    return [
        files.get(index) or list_masks(tree.registry, tree.location, folders=folders)
        for index, (tree, folders) in enumerate(zip(trees, image_folders(pred, truths), strict=True))
    ]


def list_sequences(tree: Tree, pred: Tree) -> Listing:
    """The sub-folders of a side, and those further down if `segment` wrote the predictions."""
    if pred.location.is_dir() and tree.location.is_dir() and pred.clips and (found := video_folders(tree, pred)):
        return Listing([Item(name, truths=[path]) for name, path in found.items()])
    return list_masks(tree.registry, tree.location, video=True)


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
            raise InputError(
                f"{name} has several predictions: {abbreviate(by_name[other].truths)}. Narrow the pattern."
            )
    return {name: by_name[other].truths[0] for name, other in paired.items()}
