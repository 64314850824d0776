"""Sorting the inputs of `segment` into images and videos, and finding their scribbles and truths."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from segassay.files import coding, finding
from segassay.registry.registry import Registry
from segassay.video.numbering import frame_files
from segassay.video.opening import is_video
from segassay_api import InputError
from segassay_api.errors import some
from segassay_api.pairing import pair_by_name


def find_inputs(registry: Registry, inputs: Iterable[Path], sequence: bool) -> tuple[dict[str, Path], dict[str, Path]]:
    """The images and the videos, by name. With `sequence`, a folder or pattern is one video."""
    suffixes = coding.suffixes(registry, "image") | coding.suffixes(registry, "video")
    found: dict[str, list[Path]] = defaultdict(list)
    for location in inputs:
        named = _sequences(registry, location) if sequence and not location.is_file() else _files(location, suffixes)
        for name, paths in named.items():
            found[name] += [path for path in paths if path not in found[name]]
    images, videos = {}, {}
    for name, (path, *others) in found.items():
        if others:
            raise InputError(
                f"{some([path, *others])} would all be saved as {name}. Segment them into separate folders."
            )
        if not path.is_file() or is_video(registry, path):
            videos[name] = path
        elif sequence:
            raise InputError(f"{path} is one image. With --sequence, give its folder, or a pattern with {{name}}.")
        else:
            images[name] = path
    if not found:
        raise InputError("There is nothing to segment. Give files, folders or patterns.")
    return images, videos


def masks_for(registry: Registry, location: Path, names: Collection[str], role: str) -> dict[str, Path]:
    """The file in `location` that belongs to each image."""
    if not names or (location.is_file() and len(names) == 1):
        return dict.fromkeys(names, location)
    found = finding.find(location, coding.suffixes(registry, "labels"))
    pairs = {name: name for name in names} if found.keys() >= set(names) else pair_by_name(names, found, role, location)
    return {name: found[other][0] for name, other in pairs.items()}


def sequences_for(location: Path, names: Collection[str]) -> dict[str, Path]:
    """The folder of true masks for each video: the one of its name in `location`, or `location` for a lone video."""
    missing = [name for name in names if not (location / name).is_dir()]
    if missing and len(names) > 1:
        raise InputError(f"{location} has no folder of masks for {some(missing)}. Add one for each video.")
    return {name: location if missing else location / name for name in names}


def _files(location: Path, suffixes: Collection[str]) -> dict[str, list[Path]]:
    if folders := _only_folders(location, suffixes):
        raise InputError(
            f"{location} holds only folders ({some((folder.name for folder in folders), 3)}). If each holds the "
            f"frames of a video, add --sequence. For separate images, name the folders, or give {location}/*/{{name}}."
        )
    return finding.find(location, suffixes)


def _only_folders(location: Path, suffixes: Collection[str]) -> list[Path]:
    """The sub-folders of a folder that has no such file of its own."""
    visible = [path for path in location.iterdir() if not path.name.startswith(".")] if location.is_dir() else []
    if any(path.name.lower().endswith(tuple(suffixes)) for path in visible):
        return []
    return sorted((path for path in visible if path.is_dir()), key=lambda path: finding.natural(path.name))


def _sequences(registry: Registry, location: Path) -> dict[str, list[Path]]:
    """A folder that holds folders and no frames is one sequence for each of them."""
    suffixes = coding.suffixes(registry, "image")
    if folders := _only_folders(location, suffixes):
        return {finding.normal(folder.name): [folder] for folder in folders}
    files = frame_files(location, suffixes).values()
    shared = Path(os.path.commonpath([os.path.abspath(path.parent) for path in files]))
    return {finding.normal(shared.name): [location]}
