"""`pair`: the one way to find each item's prediction, truth, image, video or scribbles."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from segassay.compact import ByName, LazyList
from segassay.io import cases, codecs, finding
from segassay.io.discovery import Kind, suffixes_of
from segassay.io.drawings import with_omitted_files
from segassay.io.image_names import images_in, mask_names
from segassay.io.listed_results import for_items
from segassay.io.name_tables import ItemTable, SourcesByName
from segassay.io.parts import Parts, parts_by_pattern
from segassay.io.sides import Side, counted_folders, files_of, folder_of, in_natural_order
from segassay.io.video_folders import sequences
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import Folder, InputError, Item, Listing, Source, abbreviate
from segassay_api.pairing import match_names, pair_by_name

Role = Literal["prediction", "truth", "scribble file", "image", "video"]

_KINDS: Mapping[Role, Kind] = {"image": "image", "video": "media"}
_PREDICTIONS_KEPT = 2048
"""Several steps ask for an item's prediction while it is under way, and making its path takes time."""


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
) -> Mapping[str, Item]:
    """Do as `pair` does, but return each item's partner as an item, with the name that it has on its own side."""
    if not required and not (finding.root_of(side.location).exists() and (video or side.names)):
        return {}
    items = ItemTable.of(items)
    listed = ItemTable.of(candidates(side, items, role, video, decode, required).items)
    is_lone = len(listed) == 1 and (role == "video" or listed[0].truths == [side.location])
    if is_lone and len(items) == 1:
        return {items[0].name: listed[0]}
    if required and role not in ("truth", "scribble file"):
        return _pair_listed(items, listed, role, side.location, "Add them.")
    subjects = {name: name for name in items.names}
    if role in ("truth", "scribble file"):
        subjects = mask_names(items, set(listed.names))
    if required:
        wanted = {subjects[item.name]: replace(item, name=subjects[item.name]) for item in items}
        partners = _pair_listed(ItemTable(wanted.values()), listed, role, side.location, "Add them.")
    else:  # Only some items may have a partner, so an affix must fit all partners and not all items.
        entries = {entry.name: entry for entry in listed}
        partners = {subject: entries[name] for name, subject in match_names(entries, list(subjects.values())).items()}
    return {name: partners[subject] for name, subject in subjects.items() if subject in partners}


def pair_predictions(
    items: Sequence[Item], saved: Listing, where: Path, allow_missing: bool
) -> Mapping[str, Source | None]:
    """Return each item's prediction, from what `list_masks` found. It is None where a method found no object.

    An item without a prediction is left out, if that is allowed.
    """
    items = ItemTable.of(items)
    paired: Mapping[str, Item] = {}
    if saved.items or not saved.omits_empty:
        _refuse_unrelated(items, saved, where)
        may_lack = allow_missing or saved.omits_empty
        cure = None if may_lack else "Add them, or count them as failed with --missing worst."
        listed = ItemTable.of(saved.items)
        paired = _pair_listed(items, listed, "prediction", where, cure)
        for name, entry in paired.items() if any(len(each.truths) > 1 for each in listed.examples) else ():
            if len(entry.truths) > 1:
                raise InputError(
                    f"{name} has several predictions: {abbreviate(entry.truths)}. Narrow the pattern, or if they are "
                    "parts of one mask, write {class} or {object} where they differ."
                )

    @lru_cache(_PREDICTIONS_KEPT)
    def prediction(name: str) -> Source | None:
        entry = paired.get(name)
        return entry.truths[0] if entry and entry.truths else None

    names = items.names if saved.omits_empty else list(paired)
    return ByName(names, LazyList(names, prediction))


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
    items = ItemTable.of(items)
    if video or role == "video":
        found = sequences(side, side.stills if side.kind == "labels" and side.clips else None)
        videos = SourcesByName((name, [path]) for name, path in found.items())
        return listing_of(_under_item_names(videos, items.names, side.registry))
    counted, own = folders_for(side, items.names)
    if role == "image":
        return listing_of(images_in(side, counted, own, items.names))
    sources = loose_sources(side, counted, decode, may_be_empty=bool(own) or not required)
    if not decode:
        sources.update((name, [paths[0] for paths in folder.files.values()]) for name, folder in own.items())
    elif own:
        sources.update(cases.sources_in(side, own, _kind_of_truths(items, own), annotators=role == "truth"))
    listing = listing_of(_under_item_names(sources, items.names, side.registry))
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
) -> SourcesByName[Source]:
    """Return the sources in folders whose files are items. If the side has nothing at all, stop and say why."""
    files = files_of(folders)
    if not files and not may_be_empty:
        return codecs.find(side.registry, side.location, "labels" if side.kind == "labels" else "image")
    if decode and finding.parts_in(side.location) in ("class", "object"):
        rest = side.location.relative_to(finding.root_of(side.location))
        patterns = {folder.name: folder.path / rest for folder in folders}
        return SourcesByName(parts_by_pattern(side.registry, patterns).items())
    if not finding.allows_several(side.location):
        finding.refuse_namesakes(files)
    return files


def listing_of(sources: Mapping[str, Sequence[Source]]) -> Listing:
    """Return an item for each name, in natural order, with its sources as the truths."""
    return Listing(ItemTable(Item(name, truths=sources[name]) for name in in_natural_order(sources)))


def _pair_listed(items: ItemTable, listed: ItemTable, role: Role, where: Path, cure: str | None) -> Mapping[str, Item]:
    names, owners = dict.fromkeys(items.names), {}
    if any(item.aliases for item in items.examples):
        owners = {alias: item.name for item in items for alias in item.aliases if alias not in names}
    positions: dict[str, int] = {}
    for position, own in enumerate(listed.names):
        name = owners.get(own, own)
        if (rival := positions.setdefault(name, position)) != position:
            raise InputError(
                f"{listed.names[rival]} and {own} in {where} both stand for {name}. Choose with a pattern."
            )
    if renamed := _paired_in_each_folder(names, positions, role, where):
        positions = {renamed.get(name, name): position for name, position in positions.items()}
    paired = pair_by_name(names, positions, role, where, cure, _own_role(items.examples, role))
    order = array("q", map(positions.__getitem__, paired.values()))
    for position, name in zip(order, paired, strict=True):
        if listed.names[position] == name:  # One string for both sides saves 60 bytes an item.
            listed.names[position] = name
    return ByName(list(paired), LazyList(order, listed.at))


def _own_role(items: Sequence[Item], partner: Role) -> Role:
    """Return which files gave the items their names. Without truths, predictions find their images, or the reverse."""
    if partner != "truth" and any(item.truths for item in items):
        return "truth"
    return "prediction" if partner in ("image", "video") else "image"


def _paired_in_each_folder(names: Collection[str], others: Collection[str], role: Role, where: Path) -> dict[str, str]:
    """Return the item for each of `others`, if the sub-folders differ in their affixes, as `x/a` and `y/a_gt` do."""
    if not any(map(folder_of, names)) or len(match_names(names, others)) == len(names):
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
    sources: SourcesByName[Source], items: Iterable[str], registry: Registry
) -> SourcesByName[Source]:
    """Rename `clip.jpg` to the item `clip`: `segment` keeps the suffix of an input that shares its name."""
    suffixes = suffixes_of(registry, "media")
    with_suffix = [name for name in sources if "." in name and f".{name.rpartition('.')[2].lower()}" in suffixes]
    names = set(items) if with_suffix else set()
    for name in with_suffix:
        short = name.rpartition(".")[0]
        if name not in names and short in names and short not in sources:
            sources[short] = sources.pop(name)
    return sources


def _kind_of_truths(items: Sequence[Item], own: cases.Cases) -> str | None:
    """Return "class" if these folders hold files with the names of the truths' class files, even one each."""
    truth = next((item.truths[0] for item in items if item.truths), None)
    names = set(truth.class_names.values()) if isinstance(truth, Parts) else set()
    return "class" if any(not names.isdisjoint(folder.files) for folder in own.values()) else None
