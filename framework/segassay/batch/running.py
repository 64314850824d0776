"""One batch of images and videos, from shots through labels to views."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from segassay.batch import pictures
from segassay.batch.progress import counting_frames
from segassay.execution.runner import Runner
from segassay.execution.tasks import Job, Task, TaskFailed
from segassay.execution.workspace import Workspace
from segassay.files import coding
from segassay.files.finding import VIEWS
from segassay.files.ownership import Ownership
from segassay.pipeline import steps
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions
from segassay.pipeline.planning import entries_of
from segassay.pipeline.predictions import Setups
from segassay.pipeline.progress import Progress
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.simulated_user import BACKGROUND, OBJECT
from segassay.video.index import Index
from segassay.video.planning import own_index
from segassay.video.segmenting import plan_video, segment_video, with_level
from segassay_api import InputError, Item, Labels, Mask, Segmenter, as_labels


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
    scribbles: Mapping[str, Path]
    views: Sequence[pictures.View]
    truths: Mapping[str, Path]
    _done: Segmented = field(default_factory=Segmented)
    _indexes: dict[Path, Index] = field(default_factory=dict)
    _setups: Setups = field(default_factory=Setups)

    def run(self, jobs: int | None, progress: Progress | None) -> Segmented:
        self._refuse_overwriting()
        registry, names = self.segmenter.registry, [*self.videos, *self.images]  # The long jobs start first.
        entries = entries_of([Item(name, self._source(name)) for name in names])
        inline = len(names) == 1 and self.timeout is None and not registry.extras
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
        return Segmented(*({name: got[name] for name in names if name in got} for got in vars(self._done).values()))

    def _refuse_overwriting(self) -> None:
        suffixes = (".npz",) if self.hierarchy else (".png", ".npz")
        ownership = Ownership(self.segmenter.registry, self.output)
        ownership.refuse_foreign(self.output / f"{name}{suffix}" for name in self.images for suffix in suffixes)
        ownership.refuse_foreign(
            self.output / view.folder / f"{name}.png" for name in self.images for view in self.views
        )
        for name, source in self.videos.items():
            if name == VIEWS and self.views:
                raise InputError(f"{source} would be saved in the folder that the views go to. Rename it.")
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

    def _plan(self, name: str) -> Job[None]:
        arguments = self.segmenter, self.videos[name], self.output / name, self.frames, 0, self.keep_labels, self.level
        self._indexes[self.output / name] = yield Task(plan_video, arguments)

    def _segment(self, entry: Entry) -> Job[None]:
        name = entry.item.name
        method = Computed(self.segmenter, levels=self.hierarchy or self.level is not None)
        if name in self.images:
            settings = self.timeout, self.scribbles.get(name), self.level, self.hierarchy
            self._done.written[name] = yield self._setups.task(
                method, _segment_image, entry, method, self.output, *settings
            )
            return
        arguments = self.videos[name], self.output / name, self.frames, self.timeout, 0, self.keep_labels, self.level
        result = yield self._setups.task(
            method, segment_video, self.segmenter, *arguments, self._indexes[self.output / name]
        )
        self._done.written[name] = result.folder
        if result.damage:
            self._done.failures[name] = f"{result.damage} The {result.frames:,} segmented frames are kept."

    def _draw(self, name: str) -> Job[None]:
        draw: Callable[..., None] = pictures.draw_video if name in self.videos else pictures.draw_image
        saved = self._done.written[name]
        yield Task(draw, (self.views, self.output, name, self._source(name), saved, self.truths.get(name)))


def read_scribbles(registry: Registry, path: Path) -> Labels:
    found = coding.read_segmentation(registry, path)
    if not isinstance(found, Mask) or found.lossy:
        raise InputError(f"{path} is no single exact label map. Save scribbles as PNG, with 0 where nothing is drawn.")
    return as_labels(found.labels, path)


def _segment_image(
    workspace: Workspace,
    entry: Entry,
    method: Computed,
    output: Path,
    timeout: float | None,
    scribbles: Path | None,
    level: float | None,
    hierarchy: bool,
) -> Path:
    marks = read_scribbles(workspace.registry, scribbles) if scribbles else None
    steps.seed_globals(0)
    result, _ = method.predict(workspace, entry.open(workspace), Conditions(timeout, scribbles=marks))
    provenance: dict[str, Any] = method.provenance
    if marks is not None and np.isin(marks, (0, OBJECT, BACKGROUND)).all():
        provenance = {**provenance, "background": BACKGROUND}
    if level is not None:
        chosen = with_level(result, level)
        result, provenance = chosen if hierarchy else Mask(chosen.cut(level)), {**provenance, "level": level}
    if isinstance(result, Mask):
        return coding.save(workspace.registry, output / entry.item.name, replace(result, provenance=provenance))
    path = output / f"{entry.item.name}.npz"
    Ownership(workspace.registry, output).write(path, result, "labels")
    return path
