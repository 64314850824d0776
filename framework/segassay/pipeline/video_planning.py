"""The first pass over a video: its frames, times and shots, saved as the index of the sequence to be."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from segassay.io.codecs import SAVED_SUFFIXES
from segassay.io.video.index import Frame, Index, read_index, relative_reference, write_index
from segassay.io.video.numbering import frame_name
from segassay.io.video.opening import FrameFolder, open_source
from segassay.pipeline.methods import Computed
from segassay.pipeline.predictions import Destination
from segassay.registry.registry import Registry
from segassay_api import Image, InputError, Video


def plan_sequence(registry: Registry, source: Path, destination: Destination, method: Computed) -> Index:
    """Return the index of the sequence to be, and save it. One that the store has left in the folder is current."""
    if method.segmenter.plugin.interactive:
        raise InputError(f"{method.segmenter.plugin.name} needs scribbles, so it cannot run on video. Choose another.")
    folder = destination.stem
    earlier, reference = read_index(folder), relative_reference(source, folder)
    if earlier:
        index = replace(earlier, source=reference)
    else:
        with closing(open_source(registry, source)) as video:
            chosen, cuts, damage = _look_through(video, source, method.frames)
            damage = damage and damage.replace(str(source), source.name)
            index = Index(reference, video.rotation, method.provenance, destination.key, damage, cuts, chosen)
    if index != earlier:
        write_index(folder, index)
    return index


def saved_file(folder: Path, frame: Frame) -> Path | None:
    """The mask of a frame, if it has been saved."""
    return next((path for suffix in SAVED_SUFFIXES if (path := folder / f"{frame.name}{suffix}").exists()), None)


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
    return Frame(position, frame_name(position), *span)
