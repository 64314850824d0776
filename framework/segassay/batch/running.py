"""`segment`: a plan with one method and no metrics, whose predictions go to a mask folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from segassay.batch import pictures
from segassay.batch.progress import counting_frames
from segassay.io.colour import ImageRange
from segassay.io.locking import locked
from segassay.io.ownership import Ownership
from segassay.io.video.index import Index
from segassay.messages import log
from segassay.pipeline.cache import InputDigests
from segassay.pipeline.digests import Digests
from segassay.pipeline.entries import Entries, Entry
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.freshness import Freshness
from segassay.pipeline.image_ranges import with_image_range
from segassay.pipeline.mask_folder import MaskFolder
from segassay.pipeline.methods import Computed
from segassay.pipeline.planning import Plan, PlannedMethod
from segassay.pipeline.predict_stage import PredictStage
from segassay.pipeline.predictions import Destination
from segassay.pipeline.score_stage import ScoreStage
from segassay.pipeline.video_planning import saved_file
from segassay.progress import Progress
from segassay.protocol.resolving import ScoringConfig
from segassay.visuals.named import View
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Item, Protocol
from segassay_api.video import VIEWS


@dataclass(frozen=True)
class Segmented:
    """What `segment_files` did, by item name. A damaged video is in both, since what decoded is kept."""

    written: dict[str, Path] = field(default_factory=dict)
    """A file for an image, and a folder for a video."""
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The inputs of one `segment` command, and what to do with them."""

    method: Computed
    images: Mapping[str, Path]
    videos: Mapping[str, Path]
    output: Path
    timeout: float | None
    fresh: bool
    scribbles: Mapping[str, Path]
    views: Sequence[View]
    truths: Mapping[str, Path]
    options: Mapping[str, Any]
    """Those of the protocol."""

    def run(self, jobs: int | None, progress: Progress | None) -> Segmented:
        """Segment whatever the output folder does not hold already, and draw the views."""
        plan, segmenter = self._plan(), self.method.segmenter
        registry = segmenter.registry
        # One item is done sooner than a worker starts, but only a worker can be timed out or survive a crash.
        here = len(plan.entries) == 1 and self.timeout is None and registry.are_built_in([segmenter.plugin])
        with locked(self.output), Runner(registry, jobs, head_start=here, items=len(plan.entries)) as runner:
            digests = Digests(registry, Path.cwd(), self.output)
            freshness = Freshness(digests)
            freshness.surroundings.ignore(plan.sources())
            store = MaskFolder(registry, self.output, freshness, hierarchies=bool(self.method.levels))
            store.check("", plan.entries)
            self._check_views()
            sources = *self.videos.values(), *self.images.values()
            if options := with_image_range(self.options, sources, [self.method], (), registry, runner):
                plan = self._plan(**options)
            stages = ScoreStage(None, self.timeout), PredictStage(registry, store, InputDigests(digests))
            fresh = [self.method] if self.fresh else []
            evaluation = Evaluation(plan, runner, *stages, folders={self.method: ""}, fresh=fresh)
            with closing(freshness):
                done = self._segment(evaluation, store, progress)
            if self.views:
                drawings = [self._draw(name, done, options.get("image_range")) for name in done.written]
                _run_all(runner, drawings, "Drawing", progress)
        return done

    def _plan(self, **options: Any) -> Plan:
        sources = {**self.videos, **self.images}  # The long jobs start first.
        entries = Entries.of(Item(name, source) for name, source in sources.items())
        entries = replace(entries, videos=self.videos, scribbles=self.scribbles)
        # A file that cannot be read costs only itself, unless it is the only one.
        config = ScoringConfig(Protocol(missing="refuse" if len(entries) == 1 else "worst", **options), ())
        return Plan(entries, [PlannedMethod(self.method, config, {})], config)

    def _check_views(self) -> None:
        if not self.views:
            return
        pictures = (self.output / view.folder / f"{name}.png" for name in self.images for view in self.views)
        Ownership(self.output, "segment").check(pictures)
        for name, source in {**self.videos, **self.images}.items():
            if name.startswith(f"{VIEWS}/") or (name == VIEWS and name in self.videos):
                raise InputError(f"{source} would be saved in the folder that the views go to. Rename it.")

    def _segment(self, evaluation: Evaluation, store: MaskFolder, progress: Progress | None) -> Segmented:
        entries = evaluation.plan.entries
        costs, failures = evaluation.costs[self.method], evaluation.failures[self.method]
        evaluation.discard_outdated(self.method)
        kept = sum(store.holds(entry) for entry in entries if not entry.is_video)
        indexes: dict[Path, Index] = {}
        videos = [self._find_shots(evaluation, store, entry, indexes) for entry in entries if entry.is_video]
        _run_all(evaluation.runner, videos, "Finding shots", progress)
        kept += sum(1 for folder, index in indexes.items() for frame in index.frames if saved_file(folder, frame))

        def images_done() -> int:
            videos_shown = sum(bool(costs.files.get(position)) for position in range(len(self.videos)))
            return costs.shown + len(failures) - videos_shown - sum(name in failures for name in self.videos)

        with counting_frames(progress, indexes, len(self.images), images_done):
            evaluation.run()
        if kept:
            log.warning(f"Kept {kept:,} of the masks from an earlier run. To make them anew, add --fresh.")
        done = Segmented()
        for position, name in enumerate(entries.labels):
            if file := costs.files.get(position):
                done.written[name] = Path(file)
            if name in failures:
                index = indexes.get(self.output / name) if file else None
                partly = f" The {len(index.frames):,} segmented frames are kept." if index else ""
                done.failures[name] = failures[name] + partly
        return done

    def _find_shots(
        self, evaluation: Evaluation, store: MaskFolder, entry: Entry, indexes: dict[Path, Index]
    ) -> Job[None]:
        """Index a video early, so that progress can count frames. If that fails, segmenting it will say why."""
        with suppress(TaskFailed, InputError):
            destination = store.destination((yield from evaluation.request(entry, self.method)))
            indexes[destination.stem] = yield Task(_index_video, (entry, destination, self.method))

    def _draw(self, name: str, done: Segmented, image_range: ImageRange | None) -> Job[None]:
        draw: Callable[..., None] = pictures.draw_video if name in self.videos else pictures.draw_image
        source = self.videos.get(name) or self.images[name]
        saved, truth = done.written[name], self.truths.get(name)
        try:
            yield Task(draw, (self.views, self.output, name, source, saved, truth, image_range))
        except (TaskFailed, InputError) as error:
            if isinstance(error, InputError) and len(self.images) + len(self.videos) == 1:
                raise
            done.failures[name] = str(error)


def _index_video(workspace: Workspace, entry: Entry, destination: Destination, method: Computed) -> Index:
    from segassay.pipeline.video_items import VideoItem

    return VideoItem(workspace, entry).plan(destination, method)


def _run_all(runner: Runner, jobs: Sequence[Job[None]], doing: str, progress: Progress | None) -> None:
    if progress and jobs:
        progress(doing, 0, len(jobs))
    for done, _ in enumerate(runner.run(jobs), 1):
        if progress:
            progress(doing, done, len(jobs))
