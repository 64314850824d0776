"""The first cached stage: running a method on an item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from segassay.hashing import digest
from segassay.io import codecs
from segassay.pipeline import steps
from segassay.pipeline.cache import InputDigests
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions, External, Method
from segassay.pipeline.predictions import Predicted, PredictionStore, Request
from segassay.registry.registry import Registry
from segassay.segmenting.calling import item_inputs
from segassay.workers.tasks import Job, Task
from segassay_api.plugin import arguments_of


@dataclass
class Setups:
    """One set-up task for each distinct model, shared by the variants of a sweep."""

    seed: int = 0
    _tasks: dict[str, Task] = field(default_factory=dict)

    def of(self, method: Method) -> Task | None:
        """The task that loads this method's model, if it has one."""
        if not isinstance(method, Computed) or not method.segmenter.plugin.setup:
            return None
        bound = method.segmenter
        _, settings = arguments_of(method.segmenter.plugin.setup)
        key = repr((bound.plugin.name, [bound.values[name] for name in settings]))
        return self._tasks.setdefault(key, Task(steps.set_up, (bound, self.seed)))


@dataclass
class PredictStage:
    """Computes the predictions that its store lacks."""

    registry: Registry
    store: PredictionStore
    inputs: InputDigests
    setups: Setups = field(default_factory=Setups)
    computed: int = 0

    def request(self, entry: Entry, method: Computed | External, conditions: Conditions) -> Job[Request]:
        """Work out the key of an item's prediction."""
        sources = self.inputs.digests.method(method), (yield from self._image(entry))
        parts: list[object] = []
        if isinstance(method, Computed):
            if method.clicks:
                parts += [(yield from self.inputs.truths(entry)), digest(conditions.protocol, conditions.every_click)]
            plugin = method.segmenter.plugin
            parts += filter(None, (item_inputs(plugin, function, entry.item) for function in plugin.functions))
            if conditions.probabilities:
                parts.append("with probabilities")
        if conditions.protocol.image_range and not (isinstance(method, Computed) and method.segmenter.plugin.raw):
            parts.append(repr(conditions.protocol.image_range))
        if entry.scribbles:
            parts.append((yield from self.inputs.source(entry, "scribbles", entry.scribbles)))
        parts.append(repr((conditions.seed, conditions.protocol.resize, entry.is_video)))
        if not isinstance(method, Computed):
            return Request(entry, method, conditions, digest(*sources, *parts))

        def key(frames: slice | None) -> str:
            return digest(*sources, repr((method.level, frames)), *parts)

        if entry.is_video:
            return Request(entry, method, conditions, key(method.frames), key)
        return Request(entry, method, conditions, key(None))

    def compute(self, request: Request, resume: bool = False) -> Job[Predicted]:
        """Run the method and store its prediction. With `resume`, a video's finished frames are kept."""
        if not resume:
            self.store.discard([request])
        stamper = self.store.freshness.stamper(request.method)
        predicted: Predicted = yield self.task(steps.predict, request, self.store.destination(request), stamper)
        self._record(request, predicted)
        return predicted

    def compute_batch(self, requests: Sequence[Request]) -> Job[list[Predicted]]:
        """Run one segmenter on several images at once, under the same conditions, and store each prediction."""
        self.store.discard(requests)
        task = self.task(steps.predict_batch, requests[0], None, self.store.freshness.stamper(requests[0].method))
        arguments = [request.entry for request in requests], list(map(self.store.destination, requests))
        batch: list[Predicted] = yield replace(task, arguments=arguments)
        for request, predicted in zip(requests, batch, strict=True):
            self._record(request, predicted)
        return batch

    def _record(self, request: Request, predicted: Predicted) -> None:
        self.store.freshness.notice(request.method, predicted.evidence)
        self.store.record(request, predicted)
        self.computed += 1

    def task(self, function: Callable[..., object], request: Request, argument: object, *shared: object) -> Task:
        """Return a call of `function(workspace, entry, argument, method, conditions, *shared)` that has the model."""
        method = request.method
        return Task(
            function,
            (request.entry, argument),
            setup=self.setups.of(method),
            workers=method.segmenter.plugin.workers if isinstance(method, Computed) else None,
            constants=(method, request.conditions, *shared),
        )

    def _image(self, entry: Entry) -> Job[str]:
        source = entry.item.image
        if not (entry.is_video and isinstance(source, Path)) or source.exists():
            return (yield from self.inputs.image(entry))
        from segassay.io.video.numbering import frame_files

        parts = []  # It is a pattern of frames.
        for name, path in frame_files(source, codecs.suffixes(self.registry, "image")).items():
            parts += [name, (yield from self.inputs.source(entry, "image", path))]
        return digest(*parts)
