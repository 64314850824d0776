"""Streaming one video through a segmenter into a sequence folder, on a worker."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from segassay.hashing import digest
from segassay.io import codecs
from segassay.io.ownership import mask_folder_ownership
from segassay.io.video.index import Frame, Index, write_index
from segassay.io.video.opening import frame_of, open_source
from segassay.pipeline import resuming
from segassay.pipeline.methods import Computed
from segassay.pipeline.video_planning import plan_sequence, saved_file
from segassay.registry.binding import Bound
from segassay.registry.sources import package_digest
from segassay.segmenting.calling import run_on_shot
from segassay.segmenting.tracking import Tracker
from segassay.workers.tasks import TaskFailed, failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Mask, Segmenter, Video
from segassay_api.video import source_colour


@dataclass(frozen=True)
class VideoWork:
    segmenter: Bound[Segmenter]
    source: Path
    folder: Path
    _: KW_ONLY
    code: str | None = None
    """The segmenter's `code_digest`. Without it, no frame of an earlier run is kept."""
    frames: slice = field(default_factory=lambda: slice(None))
    """Positions in the source, counted from 0."""
    timeout: float | None = None
    """Seconds for one frame."""
    seed: int = 0
    keep_labels: bool = False
    """The labels are classes, so they are saved as they come. Boolean masks always are."""
    level: float | None = None
    """The altitude at which to cut a hierarchy."""
    fresh: bool = False


@dataclass(frozen=True)
class SegmentedVideo:
    folder: Path
    frames: int
    computed: int
    """The frames that this call segmented. The others were there already."""
    seconds: float
    """The segmenter's time on those."""
    damage: str | None
    """Says how far the source decodes, if it ended before the range did."""


def plan_video(workspace: Workspace, work: VideoWork) -> Index:
    """Find the frames and shots. A caller that wants their number early may do so before `segment_video`."""
    if work.segmenter.plugin.interactive:
        raise InputError(f"{work.segmenter.plugin.name} needs scribbles, so it cannot run on video. Choose another.")
    key = digest(work.code, package_digest(Path(__file__).parent), work.seed, work.keep_labels, work.level)
    provenance = Computed(work.segmenter).provenance | ({} if work.level is None else {"level": work.level})
    fresh = work.fresh or work.code is None
    return plan_sequence(workspace, work.source, work.folder, work.frames, key, provenance, fresh)


def segment_video(workspace: Workspace, work: VideoWork, index: Index | None = None) -> SegmentedVideo:
    """Segment the frames that the folder lacks. The segmenter's set-up must have run on this workspace.

    Args:
        index: What `plan_video` has just returned for the same work.
    """
    index = index or plan_video(workspace, work)
    segmenter, folder = work.segmenter, work.folder
    done = next((count for count, frame in enumerate(index.frames) if not saved_file(folder, frame)), len(index.frames))
    cuts = set(index.cuts)
    firsts = [0, *(position for position, frame in enumerate(index.frames) if frame.number in cuts)]
    if segmenter.plugin.video and done < len(index.frames):  # Its state cannot be saved, so its shot starts again.
        done = max(first for first in firsts if first <= done)
    mask_folder_ownership(workspace.registry, folder).check(
        path for frame in index.frames[done:] if (path := saved_file(folder, frame))
    )
    tracker = Tracker()
    if 0 < done < len(index.frames) and (last := saved_file(folder, index.frames[done - 1])):
        mask = codecs.read(workspace.registry, last, "labels")
        if "labels_used" not in getattr(mask, "provenance", ()):
            raise InputError(f"{last} was not written by `segment`. Delete it, or choose another output folder.")
        tracker = Tracker(mask.provenance["labels_used"], mask.labels)
    with closing(open_source(workspace.registry, work.source, segmenter.plugin.raw)) as video:
        run = _Run(workspace, work, video)
        for first, stop in pairwise([*firsts, len(index.frames)]):
            if first >= done:
                tracker.cut()
            shot = index.frames[max(first, done) : stop]
            for frame, mask in zip(shot, run.masks(shot), strict=True):
                if not (work.keep_labels or mask.boolean or mask.class_names):
                    mask = tracker.follow(mask, own_labels=segmenter.plugin.video)
                provenance = {**index.provenance, "frame": frame.number, "labels_used": tracker.used}
                if frame.number in run.colours:
                    provenance["source_colour"] = run.colours.pop(frame.number)
                # They are saved before the first frame that depends on them.
                if (lookups := resuming.lookups_of(workspace, segmenter, folder, index.lookups)) != index.lookups:
                    write_index(folder, index := replace(index, lookups=lookups))
                codecs.save(workspace.registry, folder / frame.name, replace(mask, provenance=provenance))
    return SegmentedVideo(folder, len(index.frames), len(index.frames) - done, run.seconds, index.damage)


@dataclass
class _Run:
    workspace: Workspace
    work: VideoWork
    video: Video
    seconds: float = 0.0
    colours: dict[int, list[int]] = field(default_factory=dict)
    """Of the frames that were read and are not saved yet."""

    def masks(self, shot: Sequence[Frame]) -> Iterator[Mask]:
        work, frames = self.work, map(self._image, shot)
        with closing(
            run_on_shot(work.segmenter, self.workspace.model, frames, level=work.level, seed=work.seed)
        ) as masks:
            for frame in shot:
                try:
                    with failing_the_task(), self.workspace.timed(work.timeout) as watch:
                        mask = next(masks)
                except TaskFailed as error:
                    raise TaskFailed(f"Frame {frame.number}: {error}") from error
                self.seconds += watch.seconds
                yield mask

    def _image(self, frame: Frame) -> Image:
        image = frame_of(self.video, frame.number)
        if not self.work.segmenter.plugin.raw:
            self.colours[frame.number] = source_colour(image)
        return image
