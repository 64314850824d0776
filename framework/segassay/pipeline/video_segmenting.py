"""Streaming one video through a segmenter into a sequence folder, on a worker."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from segassay.io import codecs
from segassay.io.ownership import mask_folder_ownership, with_checksum
from segassay.io.video.index import Frame, Index, write_index
from segassay.io.video.opening import frame_of, open_source
from segassay.pipeline.evidence import Evidence
from segassay.pipeline.freshness import Stamper
from segassay.pipeline.methods import Computed, Conditions
from segassay.pipeline.video_planning import frames_done, mask_to_go_on_from, saved_file, shot_starts
from segassay.segmenting.calling import run_on_shot
from segassay.segmenting.tracking import Tracker
from segassay.workers.tasks import TaskFailed, failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Item, Mask, Video
from segassay_api.video import mean_colour


@dataclass
class SequenceWriter:
    """Segments the frames that a sequence folder lacks. The segmenter's set-up must have run on the workspace."""

    workspace: Workspace
    method: Computed
    conditions: Conditions
    folder: Path
    index: Index
    stamper: Stamper | None
    item: Item
    seconds: float = 0.0
    """The segmenter's time so far."""
    _colours: dict[int, list[int]] = field(default_factory=dict)
    """Of the frames that were read and are not saved yet."""
    _earlier_evidence: Evidence = ()

    def write(self, source: Path) -> None:
        """Carry on from where an earlier run stopped, shot by shot."""
        registry, plugin, frames = self.workspace.registry, self.method.segmenter.plugin, self.index.frames
        self._earlier_evidence = self.index.lookups
        done = frames_done(self.folder, self.index, by_shots=plugin.video)
        later = (saved_file(self.folder, frame) for frame in frames[done:])
        mask_folder_ownership(registry, self.folder).check(filter(None, later))
        tracker = self._tracker_after(done)
        with closing(open_source(registry, source, plugin.raw, self.conditions.protocol.image_range)) as video:
            for first, stop in pairwise([*shot_starts(self.index), len(frames)]):
                if first >= done:
                    tracker.cut()
                shot = frames[max(first, done) : stop]
                for frame, mask in zip(shot, self._masks(video, shot), strict=True):
                    if self.method.is_tracked(mask):
                        mask = tracker.follow(mask, own_labels=plugin.video)
                    self._save(frame, mask, tracker.used)

    def _tracker_after(self, done: int) -> Tracker:
        last = saved_file(self.folder, self.index.frames[done - 1]) if 0 < done < len(self.index.frames) else None
        if last is None:
            return Tracker()
        mask = mask_to_go_on_from(self.workspace.registry, last)
        if mask is None:
            raise InputError(f"{last} was not written by `segment`. Move it away, or choose another output folder.")
        if not mask.provenance["labels_used"]:  # The labels are classes, which are not followed.
            return Tracker()
        # A correction in any program may have added a label, which no later region must get.
        saved = filter(None, (saved_file(self.folder, frame) for frame in self.index.frames[:done]))
        added = [int(codecs.read(self.workspace.registry, path, "labels").labels.max()) + 1 for path in saved]
        return Tracker(max([mask.provenance["labels_used"], *added]), mask.labels)

    def _masks(self, video: Video, shot: Sequence[Frame]) -> Iterator[Mask]:
        method, conditions, workspace = self.method, self.conditions, self.workspace
        images = (self._image(video, frame) for frame in shot)
        masks = run_on_shot(
            method.segmenter, workspace.model, images, level=method.level, seed=conditions.seed, item=self.item
        )
        with closing(masks):
            for frame in shot:
                try:
                    with failing_the_task(), workspace.timed(conditions.timeout) as watch:
                        mask = next(masks)
                except TaskFailed as error:
                    raise TaskFailed(f"Frame {frame.number}: {error}") from error
                self.seconds += watch.seconds
                yield mask

    def _image(self, video: Video, frame: Frame) -> Image:
        image = frame_of(video, frame.number)
        # Whoever recognises the video by this colour does not know the run's range.
        if not (self.method.segmenter.plugin.raw or self.conditions.protocol.image_range):
            self._colours[frame.number] = mean_colour(image)
        return image

    def _save(self, frame: Frame, mask: Mask, labels_used: int) -> None:
        provenance = {**self.index.provenance, "frame": frame.number, "labels_used": labels_used}
        if frame.number in self._colours:
            provenance["source_colour"] = self._colours.pop(frame.number)
        # The evidence is saved before the first frame that depends on it, and includes an interrupted run's.
        used = self.stamper.stamp(self.method) if self.stamper else ()
        evidence = [list(each) for each in sorted({*map(tuple, used), *map(tuple, self._earlier_evidence)})]
        if evidence != self.index.lookups:
            self.index = replace(self.index, lookups=evidence)
            write_index(self.folder, self.index)
        mask = with_checksum(replace(mask, provenance=provenance))
        codecs.save(self.workspace.registry, self.folder / frame.name, mask)
