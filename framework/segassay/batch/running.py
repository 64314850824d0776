"""One batch of images and videos, from shots through labels to views."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from segassay.batch import pictures
from segassay.batch.images import ImageWork, segment_image
from segassay.batch.progress import counting_frames
from segassay.io.ownership import mask_folder_ownership
from segassay.io.video.index import Index
from segassay.messages import log
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed
from segassay.pipeline.planning import entries_of
from segassay.pipeline.predictions import Setups
from segassay.pipeline.resuming import code_digest
from segassay.pipeline.video_planning import own_index
from segassay.pipeline.video_segmenting import VideoWork, plan_video, segment_video
from segassay.progress import Progress
from segassay.registry.binding import Bound
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import InputError, Item, Segmenter
from segassay_api.video import VIEWS


@dataclass(frozen=True)
class Segmented:
    """What `segment_files` did, by item name. A damaged video is in both, since what decoded is kept."""

    written: dict[str, Path] = field(default_factory=dict)
    """A file for an image, and a folder for a video."""
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Batch:
    segmenter: Bound[Segmenter]
    images: Mapping[str, Path]
    videos: Mapping[str, Path]
    output: Path
    frames: slice
    keep_labels: bool
    hierarchy: bool
    level: float | None
    timeout: float | None
    fresh: bool
    scribbles: Mapping[str, Path]
    views: Sequence[pictures.View]
    truths: Mapping[str, Path]
    _done: Segmented = field(default_factory=Segmented)
    _indexes: dict[Path, Index] = field(default_factory=dict)
    _setups: Setups = field(default_factory=Setups)
    _kept: list[int] = field(default_factory=list)

    def run(self, jobs: int | None, progress: Progress | None) -> Segmented:
        self._refuse_overwriting()
        registry, names = self.segmenter.registry, [*self.videos, *self.images]  # The long jobs start first.
        entries = entries_of([Item(name, self._source(name)) for name in names])
        inline = len(names) == 1 and self.timeout is None and registry.are_built_in([self.segmenter.plugin])
        with Runner(registry, jobs, inline=inline) as runner:
            self._stage(runner, "Finding shots", {name: self._plan(name) for name in self.videos}, progress)
            work = {entry.item.name: self._segment(entry) for entry in entries}
            finished_images: list[str] = []
            with counting_frames(progress, self._indexes, len(self.images), finished_images):
                for name in runner.run(
                    self._guarded(*job) for job in work.items() if job[0] not in self._done.failures
                ):
                    if name in self.images:
                        finished_images.append(name)
            self._stage(
                runner, "Drawing", {name: self._draw(name) for name in self._done.written if self.views}, progress
            )
        if kept := sum(self._kept):
            log.warning(f"Kept {kept:,} of the masks from an earlier run. To make them anew, add --fresh.")
        written, failures = self._done.written, self._done.failures
        return Segmented(
            {name: written[name] for name in names if name in written},
            {name: failures[name] for name in names if name in failures},
        )

    def _refuse_overwriting(self) -> None:
        suffixes = (".npz",) if self.hierarchy else (".png", ".npz")
        ownership = mask_folder_ownership(self.segmenter.registry, self.output)
        ownership.check(self.output / f"{name}{suffix}" for name in self.images for suffix in suffixes)
        ownership.check(self.output / view.folder / f"{name}.png" for name in self.images for view in self.views)
        for name in (*self.videos, *self.images) if self.views else ():
            if name.startswith(f"{VIEWS}/") or (name == VIEWS and name in self.videos):
                raise InputError(f"{self._source(name)} would be saved in the folder that the views go to. Rename it.")
        for name, source in self.videos.items():
            own_index(self.output / name, source)

    def _stage(self, runner: Runner, doing: str, work: Mapping[str, Job[None]], progress: Progress | None) -> None:
        finished = runner.run(self._guarded(name, job) for name, job in work.items())
        if progress and work:
            progress(doing, 0, len(work))
        for done, _ in enumerate(finished, 1):
            if progress:
                progress(doing, done, len(work))

    def _guarded(self, name: str, job: Job[None]) -> Job[str]:
        try:
            yield from job
        except (TaskFailed, InputError) as error:
            if isinstance(error, InputError) and len(self.images) + len(self.videos) == 1:
                raise
            self._done.failures[name] = str(error)
        return name

    def _source(self, name: str) -> Path:
        return self.videos.get(name) or self.images[name]

    @cached_property
    def _code(self) -> str:
        return code_digest(self.segmenter, self.output)

    @cached_property
    def _image_work(self) -> ImageWork:
        return ImageWork(
            method=Computed(self.segmenter, levels=self.hierarchy, level=self.level),
            code=self._code,
            output=self.output,
            level=self.level,
            hierarchy=self.hierarchy,
            timeout=self.timeout,
            fresh=self.fresh,
        )

    def _video_work(self, name: str) -> VideoWork:
        return VideoWork(
            self.segmenter,
            self.videos[name],
            self.output / name,
            code=self._code,
            frames=self.frames,
            timeout=self.timeout,
            keep_labels=self.keep_labels,
            level=self.level,
            fresh=self.fresh,
        )

    def _plan(self, name: str) -> Job[None]:
        self._indexes[self.output / name] = yield Task(plan_video, (self._video_work(name),))

    def _segment(self, entry: Entry) -> Job[None]:
        name, method = entry.item.name, self._image_work.method
        if name in self.images:
            self._done.written[name], kept = yield self._setups.task(
                method, segment_image, entry, self.scribbles.get(name), self._image_work
            )
            self._kept.append(kept)
            return
        result = yield self._setups.task(
            method, segment_video, self._video_work(name), self._indexes[self.output / name]
        )
        self._kept.append(result.frames - result.computed)
        self._done.written[name] = result.folder
        if result.damage:
            self._done.failures[name] = f"{result.damage} The {result.frames:,} segmented frames are kept."

    def _draw(self, name: str) -> Job[None]:
        draw: Callable[..., None] = pictures.draw_video if name in self.videos else pictures.draw_image
        saved = self._done.written[name]
        yield Task(draw, (self.views, self.output, name, self._source(name), saved, self.truths.get(name)))
