"""Naming the inputs of `segment`, and finding their scribbles and truths."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from segassay.batch.walking import Walk
from segassay.io import codecs, finding
from segassay.io.subfolders import within
from segassay.io.video.numbering import frame_files
from segassay.io.video.opening import is_video
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import InputError
from segassay_api.errors import abbreviate
from segassay_api.pairing import pair_by_name

_FIRST_FRAME = re.compile(r"/0+[01]?$")


def find_inputs(
    registry: Registry, inputs: Collection[Path], sequence: bool, avoided: Iterable[Path]
) -> tuple[dict[str, Path], dict[str, Path]]:
    """The images and the videos, by name. With `sequence`, a folder or pattern of images is one video."""
    walk = Walk(registry, sequence, {folder.resolve() for folder in avoided})
    found = dict.fromkeys(entry for location in inputs for entry in _inputs_at(location, walk))
    if kinds := Counter(path.suffix.lower() or path.name for path in walk.passed_over):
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


def masks_for(registry: Registry, location: Path, images: Mapping[str, Path], role: str) -> dict[str, Path]:
    """The file in `location`, or in its sub-folder of the same name, that belongs to each image."""
    if location.is_file() and len(images) == 1:
        return dict.fromkeys(images, location)
    folders: dict[str, dict[str, str]] = defaultdict(dict)
    for name, path in images.items():
        folder, _, own = name.rpartition("/")
        folders[folder][name] = own.removesuffix(path.suffix)
    masks: dict[str, Path] = {}
    for folder, stems in folders.items():
        where = within(location, folder)
        found, wanted = codecs.find(registry, where, "labels"), dict.fromkeys(stems.values())
        pairs = {} if found.keys() >= wanted.keys() else pair_by_name(wanted, found, role, where)
        masks |= {name: found[pairs.get(stem, stem)][0] for name, stem in stems.items()}
    return masks


def sequences_for(location: Path, names: Collection[str]) -> dict[str, Path]:
    """The folder of true masks for each video: the one of its name in `location`, or `location` for a lone video."""
    missing = [name for name in names if not (location / name).is_dir()]
    if missing and len(names) > 1:
        raise InputError(f"{location} has no folder of masks for {abbreviate(missing)}. Add one for each video.")
    return {name: location if missing else location / name for name in names}


def _inputs_at(location: Path, walk: Walk) -> Iterator[tuple[str, Path]]:
    stills = codecs.suffixes(walk.registry, "image")
    if location.is_dir():
        inner = list(walk.inputs(location))
        if first := next((path for name, path in inner if _FIRST_FRAME.search(name) and not walk.sequence), None):
            log.warning(f"The files in {first.parent} are segmented one by one. If they are frames, add --sequence.")
        yield from inner
    elif walk.sequence and not location.is_file():
        folders = [os.path.abspath(path.parent) for path in frame_files(location, stills).values()]
        yield finding.normal(Path(os.path.commonpath(folders)).name), location
    else:
        found = finding.find(location, stills | codecs.suffixes(walk.registry, "video"))
        yield from ((name, path) for name, paths in found.items() for path in paths)


def _told_apart(found: Collection[tuple[str, Path]]) -> dict[str, Path]:
    """Files whose names differ only in the suffix keep it. Letter case does not count, as on macOS and Windows."""
    suffixes: dict[str, set[str]] = defaultdict(set)
    for name, path in found:
        suffixes[name.casefold()].add(path.suffix if path.is_file() else "")
        for folder in PurePosixPath(name).parents:
            suffixes[str(folder).casefold()].add("")
    named: dict[str, Path] = {}
    longer = []
    for name, path in found:
        if len(suffixes[name.casefold()]) > 1 and path.is_file():
            longer.append(name := name + path.suffix)
        if (other := named.setdefault(name, path)) != path and other.resolve() != path.resolve():
            raise InputError(
                f"{other} and {path} would both be saved as {name}. Give a folder that holds both, or two outputs."
            )
    if longer:
        log.warning(f"These share a name, so their results keep the suffix: {abbreviate(longer, 4)}.")
    return named
