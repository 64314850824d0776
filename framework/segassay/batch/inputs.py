"""Naming the inputs of `segment`, and finding their scribbles and truths."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from segassay.io import finding
from segassay.io.discovery import discover, suffixes_of
from segassay.io.ownership import made_by_segment
from segassay.io.pairing import Role, pair
from segassay.io.parts import Parts
from segassay.io.video.numbering import frame_files
from segassay.io.video.opening import is_video
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import InputError, Item, abbreviate
from segassay_api._files import name_key
from segassay_api.video import SEQUENCE_INDEX_FILE, VIEWS

_FIRST_FRAME = re.compile(r"/0+[01]?$")


def find_inputs(
    registry: Registry, inputs: Collection[Path], sequence: bool, avoided: Iterable[Path]
) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the images and the videos, by name. With `sequence`, a folder or pattern of images is one video."""
    resolved = {folder.resolve() for folder in avoided}
    passed_over: list[str] = []
    found: dict[tuple[str, Path], None] = {}
    for location in inputs:
        found |= dict.fromkeys(_inputs_at(registry, location, sequence, resolved, passed_over))
    if kinds := Counter(Path(name).suffix.lower() or name for name in passed_over):
        counts = abbreviate((f"{count:,} {kind}" for kind, count in kinds.most_common()), 20)
        log.warning(f"Passing over the files that no codec reads as an image or video: {counts}.")
    if not found:
        raise InputError(
            f"There is no image or video in {abbreviate(inputs) or 'the inputs'}. Give files or their folders."
        )
    images, videos = {}, {}
    for name, path in _told_apart(found).items():
        if not path.is_file() or is_video(registry, path):
            videos[name] = path
        elif sequence:
            raise InputError(f"{path} is one image. With --sequence, give its folder, or a pattern with {{name}}.")
        else:
            images[name] = path
    return images, videos


def masks_for(
    registry: Registry, location: Path, inputs: Mapping[str, Path], role: Role, video: bool = False
) -> dict[str, Path]:
    """Return each image's mask in `location`, or each video's folder of masks. Of several annotators, the first."""
    items = [Item(name, path) for name, path in inputs.items()]
    found = pair(registry, items, location, role, video=video) if items else {}
    first = {name: sources[0] for name, sources in found.items() if sources}
    if not all(isinstance(source, Path | Parts) for source in first.values()):
        raise InputError(f"{location} lists many images. Give a folder or pattern with a {role} for each.")
    return {name: Path(str(source)) for name, source in first.items()}


def _inputs_at(
    registry: Registry, location: Path, sequence: bool, avoided: Collection[Path], passed_over: list[str]
) -> list[tuple[str, Path]]:
    """Return the inputs that one argument gives, with their names. Files of other kinds are added to `passed_over`."""
    if location.is_dir():
        found = list(_inputs_below(registry, location, sequence, avoided, passed_over))
        frames = [path for name, path in found if _FIRST_FRAME.search(name)]
        if frames and not sequence:
            log.warning(
                f"The files in {frames[0].parent} are segmented one by one. If they are frames, add --sequence."
            )
        return found
    if sequence and not location.is_file():
        files = frame_files(location, suffixes_of(registry, "image")).values()
        common = os.path.commonpath([os.path.abspath(path.parent) for path in files])
        return [(finding.normal(Path(common).name), location)]
    named = finding.find(location, suffixes_of(registry, "media"))
    return [(name, path) for name, paths in named.items() for path in paths]


def _inputs_below(
    registry: Registry, top: Path, sequence: bool, avoided: Collection[Path], passed_over: list[str]
) -> Iterator[tuple[str, Path]]:
    """Yield the inputs in a tree of folders, without what `segment` wrote there earlier."""
    for folder in discover(registry, top, "media", avoided):
        passed_over += [name for name in folder.others if not os.path.isdir(folder.path / name)]
        folder.subfolders[:] = [name for name in folder.subfolders if not _is_output(registry, folder.path / name)]
        named = [(name, path) for name, paths in folder.files.items() for path in paths]
        masks = _own_masks(registry, [path for _, path in named], top.resolve() in avoided)
        files = {path: name for name, path in named if path not in masks}
        if not sequence or all(is_video(registry, path) for path in files):
            yield from ((folder.item_name(name), path) for path, name in files.items())
            continue
        if rest := [*folder.subfolders, *(path.name for path in files if is_video(registry, path))]:
            log.warning(f"The images of {folder.path} are one video, without {abbreviate(rest, 3)}.")
        folder.subfolders.clear()
        yield folder.name or finding.normal(top.resolve().name), folder.path


def _own_masks(registry: Registry, files: Iterable[Path], in_output: bool) -> set[Path]:
    """Return the files that `segment` wrote. That takes decoding, so the first PNG says whether to try the others."""
    pictures = [path for path in files if path.suffix == ".png"]
    if pictures and (in_output or made_by_segment(registry, pictures[0])):
        return {path for path in pictures if made_by_segment(registry, path)}
    return set()


def _is_output(registry: Registry, folder: Path) -> bool:
    """Return whether a folder is a sequence or the views of an earlier run."""
    if folder.name != VIEWS and not os.path.isfile(folder / SEQUENCE_INDEX_FILE):
        return False
    first = next(folder.rglob("[!.]*.png"), None)
    return first is not None and made_by_segment(registry, first)


def _told_apart(found: Collection[tuple[str, Path]]) -> dict[str, Path]:
    """Files whose names differ only in the suffix keep it. Letter case does not count, as on macOS and Windows."""
    suffixes: dict[str, set[str]] = defaultdict(set)
    for name, path in found:
        suffixes[name.casefold()].add(path.suffix if path.is_file() else "")
        for folder in PurePosixPath(name).parents:
            suffixes[str(folder).casefold()].add("")
    named: dict[str, Path] = {}
    first: dict[str, Path] = {}
    longer = []
    for name, path in found:
        if len(suffixes[name.casefold()]) > 1 and path.is_file():
            name += path.suffix
            longer.append(name)
        named.setdefault(name, path)
        other = first.setdefault(name_key(name), path)
        if other != path and other.resolve() != path.resolve():
            raise InputError(
                f"{other} and {path} would both be saved as {name}. Give a folder that holds both, or two outputs."
            )
    if longer:
        log.warning(f"These share a name, so their results keep the suffix: {abbreviate(longer, 4)}.")
    return named
