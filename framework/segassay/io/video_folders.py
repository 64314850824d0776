"""Which folders and files of a side are videos, or the masks of videos."""

import glob
from collections.abc import Collection
from pathlib import Path

from segassay.io import finding
from segassay.io.discovery import suffixes_of
from segassay.io.finding import normal
from segassay.io.name_tables import SourcesByName
from segassay.io.sides import Side, folder_of, holds_sam_table
from segassay_api import Folder, InputError
from segassay_api.video import SEQUENCE_INDEX_FILE, VIEWS


def sequences(side: Side, stills: Collection[str] | None = None) -> dict[str, Path]:
    """Return a side's sub-folders of frames and its video files, at any depth. If it has none, it is one itself.

    `stills` is given if `segment` wrote the predictions, and names the folders where it left the masks of images.
    """
    if side.is_pattern:
        return _matching(side.location)
    if side.location.is_file():
        return {normal(side.location.resolve().stem): side.location}
    if stills is not None and side.kind == "labels":
        left = {name: folder for name, folder in side.folders.items() if name in ("", *stills)}
        if found := {name: folder.path for name, folder in side.folders.items() if name not in left}:
            side.pass_over(left.values(), "the masks of images there are scored apart, without --task video")
            return found
    found = _below(side, side.tree[""])
    ordered = {name: found[name] for name in sorted(found, key=finding.natural)}
    return ordered or {normal(side.location.resolve().name): side.location}


def is_indexed(side: Side) -> bool:
    """Return whether a folder, or each of its sub-folders with masks, has the index of a sequence."""
    if side.is_pattern or not finding.is_folder(side.location):
        return False
    return (side.location / SEQUENCE_INDEX_FILE).is_file() or bool(side.clips and side.clips == list(side.folders))


def holds_sequences(side: Side) -> bool:
    """Return whether a folder has no mask of its own, and its first sub-folder holds numbered files."""
    if side.is_pattern or not finding.is_folder(side.location) or side.stills or not side.folders:
        return False
    if side.clips == list(side.folders):
        return True
    first = next(iter(side.folders.values()))
    if not first.name or folder_of(first.name) or any(map(holds_sam_table, side.folders.values())):
        return False
    return sum(name.isdigit() for name in first.files) > 1


def _below(side: Side, folder: Folder) -> dict[str, Path]:
    found = _video_files(side, folder)
    for inner in folder.subfolders:
        name = folder.item_name(normal(inner))
        if inner == VIEWS or name not in side.tree:
            continue
        own = side.tree[name]
        holds_frames = len(own.files) > len(_video_files(side, own))
        deeper = _video_files(side, own) if holds_frames else _below(side, own)
        for each, path in (deeper or ({name: own.path} if holds_frames or not folder.name else {})).items():
            if found.setdefault(each, path) != path:
                raise InputError(f"{found[each]} and {path} have the same name. Choose one kind with a pattern.")
    return found


def _video_files(side: Side, folder: Folder) -> dict[str, Path]:
    if side.kind == "labels":
        return {}
    endings = tuple(suffixes_of(side.registry, "video"))
    videos = {
        name: [path for path in paths if path.name.lower().endswith(endings)] for name, paths in folder.files.items()
    }
    finding.refuse_namesakes(SourcesByName(videos.items()))
    return {folder.item_name(name): paths[0] for name, paths in videos.items() if paths}


def _matching(pattern: Path) -> dict[str, Path]:
    before, _, after = str(pattern).partition("{name}")
    paths = map(Path, glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}"))
    found = {normal(str(path).removeprefix(before).removesuffix(after)): path for path in paths}
    if not found:
        raise InputError(f"Nothing matches {pattern}.")
    return {name: found[name] for name in sorted(found, key=finding.natural)}
