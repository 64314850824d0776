"""The first pass over a video: its frames, times and shots, saved as the index of the sequence to be."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import count, product
from pathlib import Path

from segassay.io import codecs
from segassay.io.codecs import SAVED_SUFFIXES
from segassay.io.video.index import Frame, Index, read_index, relative_reference, write_index
from segassay.io.video.numbering import frame_name
from segassay.io.video.opening import FrameFolder, open_source
from segassay.pipeline.methods import Computed
from segassay.pipeline.predictions import Destination
from segassay.registry.registry import Registry
from segassay_api import Image, InputError, Mask, Video

_MOST_STOPS = 1000


def plan_sequence(registry: Registry, source: Path, destination: Destination, method: Computed) -> Index:
    """Return the index of the sequence to be, and save it.

    One that the store has left in the folder is current, or else it is that of a shorter range, which is extended.
    """
    if method.segmenter.plugin.interactive:
        raise InputError(f"{method.segmenter.plugin.name} needs scribbles, so it cannot run on video. Choose another.")
    folder = destination.stem
    earlier, reference = read_index(folder), relative_reference(source, folder)
    if earlier and earlier.key == destination.key:
        index = replace(earlier, source=reference)
    else:
        with closing(open_source(registry, source)) as video:
            chosen, cuts, damage = _look_through(video, source, method.frames)
            damage = damage and damage.replace(str(source), source.name)
            index = Index(reference, video.rotation, method.provenance, destination.key, damage, cuts, chosen)
        if earlier:
            index = _extended(earlier, index)
    if index != earlier:
        write_index(folder, index)
    return index


def saved_file(folder: Path, frame: Frame) -> Path | None:
    """The mask of a frame, if it has been saved."""
    return next((path for suffix in SAVED_SUFFIXES if (path := folder / f"{frame.name}{suffix}").exists()), None)


def shot_starts(index: Index) -> list[int]:
    """The position in the index of each shot's first frame."""
    cuts = set(index.cuts)
    return [0, *(position for position, frame in enumerate(index.frames) if frame.number in cuts)]


def frames_done(folder: Path, index: Index, by_shots: bool, extending: bool = False) -> int:
    """How many frames at the start of a sequence need not be segmented again.

    Args:
        by_shots: It is a video segmenter's. Its state cannot be saved, so an unfinished shot starts again.
        extending: Frames are about to be added, so the last shot may be unfinished.
    """
    missing = (position for position, frame in enumerate(index.frames) if not saved_file(folder, frame))
    done = next(missing, len(index.frames))
    if by_shots and (extending or done < len(index.frames)):
        return max(start for start in shot_starts(index) if start <= done)
    return done


def mask_to_go_on_from(registry: Registry, path: Path) -> Mask | None:
    """Return a frame's mask, even a corrected one, if its header still says which labels are used up."""
    mask = codecs.read(registry, path, "labels")
    return mask if isinstance(mask, Mask) and "labels_used" in mask.provenance else None


def opening_ranges(frames: slice, length: int) -> Iterator[slice]:
    """Yield the ways to write the first `length` frames of a range, such as 0:10 and :10:1 for ten frames of 0:50.

    There are none if the range is shorter, or if it counts from the end of the video.
    """
    start, step = frames.start or 0, frames.step or 1
    last = start + (length - 1) * step
    if start < 0 or (frames.stop is not None and frames.stop <= last):
        return
    starts = [start] if start else [0, None]
    stops = range(last + step, last, -1)[:_MOST_STOPS]
    steps = [step] if step > 1 else [None, 1]
    for parts in product(starts, stops, steps):
        yield slice(*parts)


def _extended(earlier: Index, longer: Index) -> Index:
    """The saved frames keep their cuts, which their labels follow, even if the added frames suggest others."""
    if list(longer.frames[: len(earlier.frames)]) != list(earlier.frames):
        raise InputError("The video no longer gives the frames that are saved. Choose another output folder (-o).")
    added_cuts = [cut for cut in longer.cuts if cut > earlier.frames[-1].number]
    return replace(longer, cuts=[*earlier.cuts, *added_cuts], lookups=earlier.lookups)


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
