"""The trials of `plugins check`. Each runs on a worker, and returns or raises what is wrong."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from segassay.authoring.scenes import scene, second_opinion
from segassay.hashing import digest
from segassay.io import codecs
from segassay.pipeline.entries import Entries
from segassay.pipeline.planning import list_items
from segassay.registry.binding import Bound
from segassay.scoring.items import LoadedItem
from segassay.scoring.measuring import failure, measure
from segassay.segmenting.calling import PreparedImage, load_model
from segassay.workers.workspace import Workspace
from segassay_api import Codec, Dataset, Mask, Metric, Panel, Protocol, Segmenter
from segassay_api.pooling import merit


def segment(workspace: Workspace, bound: Bound[Segmenter], timeout: float, shape: tuple[int, int], look: str) -> str:
    """Try a segmenter twice on a generated image. Return what is wrong, or an empty text."""
    colour, _ = scene(np.random.default_rng(0), *shape)
    pixels = {"colour": colour, "grey": colour[..., 1], "flat": np.full_like(colour, 90)}[look]
    model = workspace.recall("model", bound.text, lambda: load_model(bound))
    scribbles = np.zeros(shape, np.uint8)
    scribbles[0, 0], scribbles[shape[0] // 2, shape[1] // 2] = 2, 1
    results = []
    for seed in range(2):
        image = PreparedImage(bound, model, pixels, seed=seed)
        with workspace.timed(timeout):
            results.append(digest(image.segment(scribbles if bound.plugin.interactive else None, "chosen")))
        if image.input_was_changed():
            return "It changes its input. Work on image.copy()."
    if results[0] != results[1]:
        return "Two calls gave different labels, so it is not repeatable. Draw from np.random.default_rng(seed)."
    return ""


def score(workspace: Workspace, bound: Bound[Metric], timeout: float, shape: tuple[int, int]) -> str:
    """Try a metric on a perfect and on a poor prediction. Return what is wrong, or an empty text."""
    metric, random = bound.plugin, np.random.default_rng(0)
    image, truth = scene(random, *shape)
    protocol = Protocol(task=next(iter(metric.tasks)) if "partition" not in metric.tasks else "partition")
    if "labels" not in metric.accepts or metric.takes_clip or {"scores", "probabilities"}.intersection(metric.needs):
        return ""
    poor = np.roll(second_opinion(random, truth), shape[1] // 3, axis=1)
    if protocol.task == "binary":
        truth, poor = truth > 1, poor > 1
    panels = [Panel(labels, [truth], protocol, lambda: image) for labels in (truth, poor, poor)]
    with workspace.timed(timeout):
        perfect, first, second = (measure(panel, [bound])[0] for panel in panels)
        worst = failure(bound, panels[0], "")
        if metric.pool:
            bound.call(metric.pool, [*perfect.counts, *first.counts, *worst.counts])
    if cause := perfect.cause or first.cause:
        return cause.removeprefix(f"{bound.text}: ")
    if repr(first) != repr(second):
        return "Two calls gave different values, so it is not repeatable."
    perfect_merit, poor_merit, worst_merit = merit([perfect.value, first.value, worst.value], metric.better)
    if "truth" in metric.needs and poor_merit > perfect_merit:
        return f"A poor prediction scores {first.value:g} and a perfect one {perfect.value:g}. Check better=."
    if worst_merit > poor_merit:
        return f"A failure ({worst.value:g}) scores better than a prediction ({first.value:g}). Check worst=."
    return ""


def round_trip(workspace: Workspace, bound: Bound[Codec], timeout: float) -> str:
    """Write labels with a codec and read them back. Return what is wrong, or an empty text."""
    codec, registry = bound.plugin, workspace.registry
    if codec.writes != "labels":
        return ""
    labels = scene(np.random.default_rng(0), 24, 32)[1]
    with tempfile.TemporaryDirectory() as folder, workspace.timed(timeout):
        path = Path(folder, f"trial{codec.suffixes[0]}")
        bound.call(codec.function, path, Mask(labels))
        if codec.suffixes[0] not in codecs.suffixes(registry, "labels"):
            return "" if path.is_file() else "It wrote no file at the path that it was given."
        found = codecs.read_segmentation(registry, path)
    return "" if isinstance(found, Mask) and np.array_equal(found.labels, labels) else "Its labels read back changed."


def list_and_load(workspace: Workspace, bound: Bound[Dataset], timeout: float) -> str:
    """List a data set and load its first item. Return what is wrong, or an empty text."""
    with workspace.timed(timeout):
        item = LoadedItem(workspace.registry, Entries.of(list_items(bound).items)[0].item)
        shapes = {truth.shape[:2] for truth, _ in item.stored_truths}
        shapes |= set() if item.item.image is None else {item.pixels.shape[:2]}
    return f"The image and truths of {item.item.name} differ in shape: {sorted(shapes)}." if len(shapes) > 1 else ""


TRIALS: dict[str, list[tuple[Any, ...]]] = {
    "segmenter": [
        ("a 48x64 colour image", segment, (48, 64), "colour"),
        ("a grey image", segment, (64, 48), "grey"),
        ("a flat image", segment, (48, 64), "flat"),
        ("a tiny 2x3 image", segment, (2, 3), "colour"),
        ("a tiny 1x1 image", segment, (1, 1), "colour"),
    ],
    "metric": [("48x64 masks", score, (48, 64)), ("tiny 1x1 masks", score, (1, 1))],
    "codec": [("writing and reading back", round_trip)],
    "dataset": [("its first item", list_and_load)],
}
