"""The items of the folders that a user gives, for `score` and for the `folder` data set alike."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from segassay.io import cases, finding
from segassay.io.expansion import refuse_parts
from segassay.io.name_tables import ItemTable
from segassay.io.pairing import Role, folders_for, listing_of, loose_sources, pair_entries
from segassay.io.parts import Parts
from segassay.io.sides import Side, counted_folders, folder_of
from segassay.io.video_folders import holds_sequences, is_indexed, sequences
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import Folder, InputError, Item, Listing
from segassay_api.pairing import merge_annotators
from segassay_api.video import SEQUENCE_INDEX_FILE


def list_folders(
    registry: Registry, truths: Sequence[Path], images: Path | None, predictions: Sequence[Path], task: str | None
) -> Listing:
    """Return the items of a data set's folders. They take the names of their images, where there are any."""
    given = [*truths, *predictions, *([images] if images else [])]
    avoided = [finding.root_of(location).resolve() for location in given]
    saved = [Side(registry, path, "labels", avoided) for path in predictions if finding.root_of(path).exists()]
    pictures = Side(registry, images, "media" if task == "video" else "image", avoided) if images else None
    if not truths:
        assert pictures is not None
        return _without_truths(pictures, saved)
    sides = [Side(registry, location, "labels", avoided) for location in truths]
    listing = list_items(sides, saved or ([pictures] if pictures else []), task)
    if pictures is None:
        return listing
    if saved and finding.is_folder(pictures.location) and listing.protocol.get("task") != "video":
        _pass_over_unpaired(pictures, listing, ())
    return with_images(listing, pictures, rename=True)


def list_items(truths: Sequence[Side], others: Sequence[Side], task: str | None) -> Listing:
    """Return the items that the truths hold, with one side for each annotator.

    `others` are the predictions, or else the images. They tell which sub-folders count, and which are one item each.
    If `task` is None and the folders hold videos, the listing's protocol says so.
    """
    if task is None and others and len(truths) == 1 and is_indexed(truths[0]):
        log.warning(f"The task is video: the truths have a {SEQUENCE_INDEX_FILE}.")
        task = "video"
    found = [] if task == "video" else [cases.case_folders(side, others, task) for side in truths]
    if task == "video" or (task is None and len(truths) == 1 and not found[0][0] and _are_videos(truths[0], others)):
        if task is None:
            log.warning("The task is video: each sub-folder holds numbered frames.")
        return _videos(truths, others)
    videos = {name for side in (*truths, *others) if not side.listing for name in side.clips}
    listings, taken = zip(
        *(_stills(side, others, *own, videos) for side, own in zip(truths, found, strict=True)), strict=True
    )
    listing = merged(listings, all(is_single(side.location, own) for side, own in zip(truths, listings, strict=True)))
    for side in others:
        if finding.is_folder(side.location) and not side.listing:
            _pass_over_unpaired(side, listing, videos)
    for side, folders in zip(truths, taken, strict=True):
        _pass_over_rest(side, folders, videos)
    if len(truths) > 1 or truths[0].is_pattern:
        refuse_parts(truths[0].registry, listing.items, [side.location for side in truths])
    return listing


def with_images(listing: Listing, images: Side, rename: bool = False) -> Listing:
    """Give each item its image or video. With `rename`, the item also takes that one's name."""
    role: Role = "video" if listing.protocol.get("task") == "video" else "image"
    if role == "video" and images.kind != "media":
        images = replace(images, kind="media")
    if images.location.is_file() and len(listing.items) > 1:
        raise InputError(f"There are {len(listing.items)} items but one {role}. Give the folder of {role}s (--images).")
    entries = pair_entries(listing.items, images, role)

    def with_image(item: Item) -> Item:
        entry = entries[item.name]
        if rename and entry.name != item.name:
            item = replace(item, name=entry.name, aliases=(*item.aliases, item.name))
        return replace(item, image=entry.truths[0])

    return replace(listing, items=ItemTable(map(with_image, listing.items)))


def merged(listings: Sequence[Listing], single: bool) -> Listing:
    """Join the listings of several annotators. `single` masks are of one item, whatever their names."""
    if len(listings) == 1:
        return listings[0]
    first = listings[0].items[0].name
    sources = merge_annotators({first if single else item.name: item.truths for item in own.items} for own in listings)
    return Listing([Item(name, truths=own) for name, own in sources.items()])


def is_single(location: Path, listing: Listing) -> bool:
    """Return whether a location is one item's mask and not a collection, so that its name does not matter."""
    if len(listing.items) != 1 or "{name}" in str(location):
        return False
    truths = listing.items[0].truths
    if finding.is_folder(location):
        return any(isinstance(truth, Parts) and truth.pattern.parent == location.absolute() for truth in truths)
    return not location.exists() or any(isinstance(truth, Path) and truth == location for truth in truths)


def _without_truths(images: Side, others: Sequence[Side]) -> Listing:
    if images.kind == "media":
        return Listing([Item(name, path) for name, path in sequences(images).items()], {"task": "video"})
    counted = counted_folders(images, [{folder_of(name) for name in other.names} for other in others], ())
    _pass_over_rest(images, counted, ())
    return Listing(ItemTable(Item(name, files[0]) for name, files in loose_sources(images, counted).items()))


def _are_videos(truth: Side, others: Sequence[Side]) -> bool:
    if (
        truth.is_pattern
        or not finding.is_folder(truth.location)
        or not others
        or any(each.kind != "labels" for each in others)
    ):
        return False
    written = all(
        finding.is_folder(each.location) and each.clips and each.clips == list(each.folders) for each in others
    )
    return written or all(map(holds_sequences, (truth, *others)))


def _videos(truths: Sequence[Side], others: Sequence[Side]) -> Listing:
    if len(truths) > 1:
        raise InputError("For video, give one folder of truths, with a sub-folder for each video.")
    (side,) = truths
    if side.listing:
        return side.listing
    written = [
        each for each in others or truths if each.kind == "labels" and finding.is_folder(each.location) and each.clips
    ]
    found = sequences(side, [name for each in written for name in each.stills] if written else None)
    return Listing([Item(name, truths=[path]) for name, path in found.items()], {"task": "video"})


def _stills(
    side: Side, others: Sequence[Side], own: cases.Cases, kind: str | None, videos: Collection[str]
) -> tuple[Listing, list[Folder]]:
    """Return one annotator's items, and the folders that they came from."""
    if side.listing:
        return side.listing, []
    theirs = [{folder_of(name) for name in other.names} for other in others]
    counted = counted_folders(side, theirs, {*videos, *(folder.name for folder in own.values())})
    sources = loose_sources(side, counted, may_be_empty=bool(own))
    if own:
        sources.update(cases.sources_in(side, own, kind, annotators=bool(others)))
    if empty := [name for name in own if not sources[name]]:
        raise InputError(f"{own[empty[0]].path} holds no mask, so its size is unknown. Add an empty 0.png.")
    return listing_of(sources), [*counted, *own.values()]


def _pass_over_unpaired(side: Side, listing: Listing, videos: Collection[str]) -> None:
    counted, own = folders_for(side, ItemTable.of(listing.items).names)
    _pass_over_rest(side, [*counted, *own.values()], videos)


def _pass_over_rest(side: Side, taken: Sequence[Folder], videos: Collection[str]) -> None:
    """Name the sub-folders that hold masks and are not scored."""
    if taken:  # Otherwise the side is refused, with a cure.
        names = {folder.name for folder in taken}
        left = [folder for name, folder in side.folders.items() if name and name not in names]
        side.pass_over((each for each in left if each.name in videos), "videos are scored apart, with --task video")
        side.pass_over((each for each in left if each.name not in videos), "the other side has no such sub-folder")
