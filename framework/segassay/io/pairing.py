"""`pair`: the one way to find each item's prediction, truth, image, video or scribbles."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from segassay.io import cases, codecs, finding
from segassay.io.discovery import Kind, suffixes_of
from segassay.io.drawings import with_omitted_files
from segassay.io.image_names import images_in, mask_names
from segassay.io.listed_results import for_items
from segassay.io.parts import Parts, parts_by_pattern
from segassay.io.sides import Side, counted_folders, files_of, folder_of, in_natural_order
from segassay.io.video_folders import sequences
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import Folder, InputError, Item, Listing, Source, abbreviate
from segassay_api.pairing import match_names, pair_by_name

Role = Literal["prediction", "truth", "scribble file", "image", "video"]

_KINDS: Mapping[Role, Kind] = {"image": "image", "video": "media"}


def pair(
    registry: Registry,
    items: Sequence[Item],
    location: Path,
    role: Role,
    *,
    video: bool = False,
    required: bool = True,
    decode: bool = True,
    avoided: Collection[Path] = (),
) -> dict[str, Sequence[Source]]:
    """Return the sources that `location` holds for each item, by the item's name. Only a truth can have several.

    Args:
        location: A file, folder or pattern. The item `1998/cat` is looked for in its sub-folder `1998`, as a file
            or as a folder of that name.
        video: The masks are those of videos, so each is a folder of frames.
        required: Stop if an item has nothing. Otherwise it is left out, and nothing is said.
        decode: If false, no mask is opened, and the files in an item's folder are returned as they lie.
        avoided: Resolved folders that are not entered.
    """
    side = Side(registry, location, _KINDS.get(role, "labels"), avoided)
    entries = pair_entries(items, side, role, video, required, decode)
    return {name: entry.truths for name, entry in entries.items()}


def pair_entries(
    items: Sequence[Item], side: Side, role: Role, video: bool = False, required: bool = True, decode: bool = True
) -> dict[str, Item]:
    """Do as `pair` does, but return each item's partner as an item, with the name that it has on its own side."""
    if not required and not (finding.root_of(side.location).exists() and (video or side.names)):
        return {}
    listing = candidates(side, items, role, video, decode, required)
    is_lone = len(listing.items) == 1 and (role == "video" or listing.items[0].truths == [side.location])
    if is_lone and len(items) == 1:
        return {items[0].name: listing.items[0]}
    subjects = {item.name: item.name for item in items}
    if role in ("truth", "scribble file"):
        subjects = mask_names(items, {entry.name for entry in listing.items})
    if not required:  # Only some items may have a partner, so an affix must fit all partners and not all items.
        entries = {entry.name: entry for entry in listing.items}
        partners = {subject: entries[name] for name, subject in match_names(entries, list(subjects.values())).items()}
        return {name: partners[subject] for name, subject in subjects.items() if subject in partners}
    wanted = {subjects[item.name]: replace(item, name=subjects[item.name]) for item in items}
    paired = _pair_listed(list(wanted.values()), listing, role, side.location, "Add them.")
    return {name: paired[subject] for name, subject in subjects.items() if subject in paired}


def pair_predictions(
    items: Sequence[Item], saved: Listing, where: Path, allow_missing: bool
) -> dict[str, Source | None]:
    """Return each item's prediction, from what `list_masks` found. It is None where a method found no object.

    An item without a prediction is left out, if that is allowed.
    """
    found: dict[str, Source | None] = dict.fromkeys(item.name for item in items if saved.omits_empty)
    if saved.omits_empty and not saved.items:
        return found
    _refuse_unrelated(items, saved, where)
    cure = None if allow_missing or saved.omits_empty else "Add them, or count them as failed with --missing worst."
    for name, entry in _pair_listed(items, saved, "prediction", where, cure).items():
        if len(entry.truths) > 1:
            raise InputError(
                f"{name} has several predictions: {abbreviate(entry.truths)}. Narrow the pattern, or if they are parts "
                "of one mask, write {class} or {object} where they differ."
            )
        found[name] = entry.truths[0] if entry.truths else None
    return found


def _refuse_unrelated(items: Sequence[Item], saved: Listing, where: Path) -> None:
    """Stop if no name pairs, in the cases where the usual advice, a pattern with `{name}`, cannot help."""
    is_lone_truth = len(items) == 1 and len(saved.items) > 1 and finding.is_folder(where)
    if not (saved.omits_empty or is_lone_truth):
        return
    names, others = [item.name for item in items], [entry.name for entry in saved.items]
    known = {*names, *(alias for item in items for alias in item.aliases)}
    if not known.isdisjoint(others) or match_names(names, others):
        return
    fault = f"No prediction in {where} ({abbreviate(others, 3)}) has the name of a truth ({abbreviate(names, 3)})."
    if saved.omits_empty and not where.is_file():
        raise InputError(f"{fault} Name each file after its image.")
    if saved.omits_empty:
        raise InputError(
            f'{fault} Give each result the "file_name" of its image, or score against the annotation file whose ids '
            "the results use."
        )
    first = saved.items[0].truths[0]
    if isinstance(first, Path) and first.parent == where:
        suffix = first.name[len(others[0]) :]
        raise InputError(
            f"{fault} Give the one file that belongs to it. If the files are parts of one mask, give "
            f"'{where / '{object}'}{suffix}' for objects, or '{where / '{class}'}{suffix}' for classes."
        )


def list_masks(registry: Registry, location: Path, video: bool = False, items: Sequence[Item] = ()) -> Listing:
    """Return the saved masks that might be these items' predictions, each as the truth of an item of its own."""
    return candidates(Side(registry, location), items, "prediction", video)


def candidates(
    side: Side, items: Sequence[Item], role: Role, video: bool = False, decode: bool = True, required: bool = True
) -> Listing:
    """Return what a side holds, looking where the names of `items` lead."""
    if side.listing:
        return for_items(side.listing, items)
    if video or role == "video":
        found = sequences(side, side.stills if side.kind == "labels" and side.clips else None)
        return _listing(_under_item_names({name: [path] for name, path in found.items()}, items, side.registry))
    names = [item.name for item in items]
    counted, own = folders_for(side, names)
    if role == "image":
        return _listing(images_in(side, counted, own, names))
    sources = loose_sources(side, counted, decode, may_be_empty=bool(own) or not required)
    if not decode:
        sources |= {name: [paths[0] for paths in folder.files.values()] for name, folder in own.items()}
    elif own:
        sources |= cases.sources_in(side, own, _kind_of_truths(items, own), annotators=role == "truth")
    listing = _listing(_under_item_names(sources, items, side.registry))
    if role != "prediction" or side.location.is_file():
        return listing
    return with_omitted_files(side.registry, listing, items)


def folders_for(side: Side, names: Collection[str]) -> tuple[list[Folder], cases.Cases]:
    """Return the folders whose files may belong to these items, and the folders that are one item each."""
    own = cases.named_folders(side, names)
    apart = {*side.clips, *(folder.name for folder in own.values())}
    return counted_folders(side, [{folder_of(name) for name in names}], apart), own


def loose_sources(
    side: Side, folders: Sequence[Folder], decode: bool = True, may_be_empty: bool = False
) -> dict[str, Sequence[Source]]:
    """Return the sources in folders whose files are items. If the side has nothing at all, stop and say why."""
    files = files_of(folders)
    if not files and not may_be_empty:
        return {**codecs.find(side.registry, side.location, "labels" if side.kind == "labels" else "image")}
    if decode and finding.parts_in(side.location) in ("class", "object"):
        rest = side.location.relative_to(finding.root_of(side.location))
        return {**parts_by_pattern(side.registry, {folder.name: folder.path / rest for folder in folders})}
    if not finding.allows_several(side.location):
        for folder in folders:
            finding.refuse_namesakes(folder.files)
    return {**files}


def _listing(sources: Mapping[str, Sequence[Source]]) -> Listing:
    return Listing([Item(name, truths=sources[name]) for name in in_natural_order(sources)])


def _pair_listed(items: Sequence[Item], listing: Listing, role: Role, where: Path, cure: str | None) -> dict[str, Item]:
    names = {item.name: item.name for item in items}
    owners = {alias: item.name for item in items for alias in item.aliases} | names
    entries: dict[str, Item] = {}
    for entry in listing.items:
        name = owners.get(entry.name, entry.name)
        rival = entries.setdefault(name, entry)
        if rival is not entry:
            raise InputError(f"{rival.name} and {entry.name} in {where} both stand for {name}. Choose with a pattern.")
    renamed = _paired_in_each_folder(names, entries, role, where)
    entries = {renamed.get(name, name): entry for name, entry in entries.items()}
    paired = pair_by_name(names, entries, role, where, cure, _own_role(items, role))
    return {name: entries[other] for name, other in paired.items()}


def _own_role(items: Sequence[Item], partner: Role) -> Role:
    """Return which files gave the items their names. Without truths, predictions find their images, or the reverse."""
    if partner != "truth" and any(item.truths for item in items):
        return "truth"
    return "prediction" if partner in ("image", "video") else "image"


def _paired_in_each_folder(names: Collection[str], others: Collection[str], role: Role, where: Path) -> dict[str, str]:
    """Return the item for each of `others`, if the sub-folders differ in their affixes, as `x/a` and `y/a_gt` do."""
    if len(match_names(names, others)) == len(names) or not any(map(folder_of, names)):
        return {}
    folders: defaultdict[str, tuple[dict[str, str], dict[str, str]]] = defaultdict(lambda: ({}, {}))
    for index, side in enumerate((names, others)):
        for name in side:
            folders[folder_of(name)][index][name.rpartition("/")[2]] = name
    paired = {theirs[b]: own[a] for own, theirs in folders.values() for a, b in match_names(own, theirs).items()}
    if unlike := [f"{other} with {name}" for other, name in paired.items() if other != name]:
        log.warning(f"Pairing each {role} in {where} by the names in its own folder: {abbreviate(unlike, 3)}.")
    return paired


def _under_item_names(
    sources: Mapping[str, Sequence[Source]], items: Sequence[Item], registry: Registry
) -> dict[str, Sequence[Source]]:
    """Rename `clip.jpg` to the item `clip`: `segment` keeps the suffix of an input that shares its name."""
    names, suffixes = {item.name for item in items}, suffixes_of(registry, "media")
    renamed: dict[str, Sequence[Source]] = {}
    for name, own in sources.items():
        short, _, suffix = name.rpartition(".")
        is_longer = name not in names and short in names and f".{suffix.lower()}" in suffixes
        renamed[short if is_longer and short not in sources and short not in renamed else name] = own
    return renamed


def _kind_of_truths(items: Sequence[Item], own: cases.Cases) -> str | None:
    """Return "class" if these folders hold files with the names of the truths' class files, even one each."""
    truth = next((item.truths[0] for item in items if item.truths), None)
    names = set(truth.class_names.values()) if isinstance(truth, Parts) else set()
    return "class" if any(not names.isdisjoint(folder.files) for folder in own.values()) else None
