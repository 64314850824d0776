"""The first pass over a video: its frames, times and shots, saved as the index of the sequence to be."""

import os
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from segassay.hashing import digest, file_digest
from segassay.io.ownership import mask_folder_ownership
from segassay.io.video.index import Frame, Index, read_index, relative_reference, write_index
from segassay.io.video.opening import FrameFolder, open_source
from segassay.messages import log
from segassay.pipeline import resuming
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Video
from segassay_api.errors import abbreviate
from segassay_api.video import INDEX

_SUFFIXES = (".png", ".npz")


def plan_sequence(
    workspace: Workspace,
    source: Path,
    folder: Path,
    frames: slice,
    method_key: str,
    provenance: Mapping[str, Any],
    fresh: bool,
) -> Index:
    """The folder's index. If `fresh`, or made for another source, method or range, its frames are deleted first."""
    registry, earlier = workspace.registry, own_index(folder, source)
    reference = relative_reference(source, folder)
    with closing(open_source(registry, source)) as video:
        files = video.files if isinstance(video, FrameFolder) else [source]
        names = video.names if isinstance(video, FrameFolder) else []
        key = digest(method_key, repr(frames), names, [file_digest(file) for file in files])
        if earlier and earlier.key == key and not fresh and resuming.unchanged(workspace, earlier.lookups, folder):
            index = replace(earlier, source=reference)
        else:
            chosen, cuts, damage = _look_through(video, source, frames)
            damage = damage and damage.replace(str(source), source.name)
            index = Index(reference, video.rotation, provenance, key, damage, cuts, chosen)
            mask_folder_ownership(registry, folder).check(folder / name for name in _names(earlier))
            if earlier and not fresh and (lost := sum(1 for frame in earlier.frames if saved_file(folder, frame))):
                log.warning(f"Replacing the {lost:,} frames in {folder}: they are of another video, range or method.")
            for name in _names(earlier):
                (folder / name).unlink(missing_ok=True)
    if index != earlier:
        write_index(folder, index)
    return index


def own_index(folder: Path, source: Path) -> Index | None:
    """The index of an earlier run. A folder that holds anything else is refused."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} exists and is no folder. Choose another output folder.")
    if folder.resolve() in (source.resolve(), source.parent.resolve()):
        raise InputError(f"The masks of {source} would be saved in its own folder. Choose another output folder.")
    index = read_index(folder)
    ours = {INDEX, *_names(index)} if index else set()
    present = [name for name in os.listdir(folder) if not name.startswith(".")] if folder.is_dir() else []
    if foreign := sorted(name for name in present if name not in ours and (not index or name.endswith(_SUFFIXES))):
        raise InputError(
            f"{folder} holds {abbreviate(foreign, 3)}, not written by `segment`. Choose another output folder."
        )
    return index


def saved_file(folder: Path, frame: Frame) -> Path | None:
    return next((path for suffix in _SUFFIXES if (path := folder / f"{frame.name}{suffix}").exists()), None)


def _look_through(video: Video, source: Path, frames: slice) -> tuple[list[Frame], list[int], str | None]:
    """The chosen frames, those of them that begin a shot, and any damage that the range ran into."""
    from segassay.segmenting.shots import find_cuts

    start, stop, damage = frames.start or 0, frames.stop, None
    if start < 0 or (stop or 0) < 0:
        start, stop, _ = frames.indices(len(video))
        damage = video.damage  # The range was counted back from where decoding stops.
    end = start

    def pictures() -> Iterator[Image]:
        nonlocal end, damage
        for position in count(start) if stop is None else range(start, stop):
            try:
                picture = video[position]
            except IndexError:
                damage = video.damage
                return
            except InputError as error:
                if position == start:
                    raise
                damage = f"Only the {position:,} frames before this one decode. {error}"
                return
            end = position + 1
            yield picture

    # Every frame is looked at, since motion between frames that lie a step apart would pass for a cut.
    boundaries = [start + cut for cut in find_cuts(pictures())]
    positions = range(start, end, frames.step or 1)
    if not positions:
        raise InputError(damage or f"{source} has {len(video):,} frames, and none in the range given (--frames).")
    chosen = [_frame(video, position) for position in positions]
    firsts = sorted({bisect_left(positions, boundary) for boundary in boundaries} - {len(positions)})
    return chosen, [chosen[first].number for first in firsts], damage


def _frame(video: Video, position: int) -> Frame:
    if isinstance(video, FrameFolder):
        return Frame(video.numbers[position], video.names[position])
    times = video.times
    span = () if times is None else (str(times[position]), str(times[position + 1]))
    return Frame(position, f"{position:05d}", *span)


def _names(index: Index | None) -> Iterator[str]:
    """The files that an index may own. They lie in its folder, whatever it says."""
    return (Path(f"{frame.name}{suffix}").name for frame in (index.frames if index else ()) for suffix in _SUFFIXES)
