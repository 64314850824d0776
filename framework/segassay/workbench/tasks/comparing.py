"""A campaign's item on a worker: what there is to see of it, and its pictures."""

import math
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from segassay.io.video.sequences import read_sequence
from segassay.report.inputs import RunInputs
from segassay.visuals.drawing import Side, Style, draw, point_at
from segassay.visuals.scored import Position, ScoredItem
from segassay.visuals.scored_large import ScoredLarge
from segassay.visuals.scored_video import ScoredVideo
from segassay.workbench.allowed_paths import Source
from segassay.workbench.campaigns import find_class, find_method, open_dataset, own_masks, result_of
from segassay.workbench.tasks.frames import Picture, open_video
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError

_VOXELS_KEPT = 2**29


@dataclass(frozen=True)
class Clicked:
    """The number that the user followed, and the item that they opened."""

    folder: Path
    dataset: str
    method: str
    result: str
    label: str | None
    item: str
    annotator: int = 0

    def open(self, workspace: Workspace) -> "_OpenItem":
        """Load the item, or reuse it if its masks have not been written to since it was loaded."""
        dataset = open_dataset(self.folder, self.dataset)
        inputs = workspace.recall("inputs", dataset, lambda: RunInputs(workspace.registry, dataset))
        written = tuple(path.stat().st_mtime_ns for path in own_masks(dataset, self.item) if path.exists())
        return workspace.recall("compared", (self, dataset, written), lambda: _OpenItem(workspace, inputs, self))


class _OpenItem:
    """Keeps each method's masks, so that a step to the next slice reads no file."""

    def __init__(self, workspace: Workspace, inputs: RunInputs, clicked: Clicked) -> None:
        self._workspace, self.inputs, self._clicked = workspace, inputs, clicked
        self._label = find_class(find_method(inputs.dataset, clicked.method), clicked.result, clicked.label)
        self._loaded = inputs.load(clicked.item)
        self._kept: dict[str, ScoredItem] = {}
        self._image: tuple[Position, Image | None] | None = None

    @cached_property
    def truth(self) -> ScoredItem:
        """What gives the truth, the frames and the image: the clicked method's item, if its prediction can be read."""
        try:
            return self.of_method(self._clicked.method)
        except InputError:
            if self._loaded.item.truths:
                return self._scored(self._clicked.method, with_prediction=False)
            for method in self.inputs.dataset.variants:
                if self._clicked.item not in method.failures:
                    return self.of_method(method.full_label)
            raise

    def of_method(self, name: str) -> ScoredItem:
        if name in self._kept:
            return self._kept[name]
        scored = self._scored(name, with_prediction=True)
        sides = [len(axis.numbers) for axis in scored.axes]
        if len(self._kept) * math.prod(sides) < _VOXELS_KEPT:
            self._kept[name] = scored
        return scored

    def image(self, at: Position) -> Image | None:
        if self._image is None or self._image[0] != at:
            reference, path = self.truth, self._loaded.item.image
            if isinstance(reference, ScoredVideo) and isinstance(path, Path):
                source = Source.at(self._workspace.registry, path, reference.protocol.image_range)
                reference.video = open_video(self._workspace, source)
            self._image = at, reference.image(at)
        return self._image[1]

    def _scored(self, name: str, with_prediction: bool) -> ScoredItem:
        inputs, clicked = self.inputs, self._clicked
        method = find_method(inputs.dataset, name)
        result = result_of(inputs.dataset, method, clicked.result)
        focus = inputs.focus(method, clicked.item, result, self._label, clicked.annotator)
        source = inputs.prediction(method, clicked.item) if with_prediction else None
        scored = inputs.scored(self._loaded, source, method, focus)
        if isinstance(scored, ScoredLarge) and name != clicked.method and isinstance(self.truth, ScoredLarge):
            scored.guide = self.truth
        return scored


def describe(workspace: Workspace, clicked: Clicked) -> dict[str, Any]:
    """The item's axes and annotators, and whether it is still as it was scored."""
    facts: dict[str, Any] = {"axes": [], "annotators": 0, "photograph": True, "changed": False, "partition": False}
    with suppress(InputError):  # Each pane says why.
        item = clicked.open(workspace)
        reference = item.truth
        facts["axes"] = [{**asdict(axis), "numbers": list(axis.numbers)} for axis in reference.axes]
        facts["annotators"], facts["partition"] = reference.annotators, reference.is_partition
        facts["photograph"] = reference.loaded.item.image is not None
        dataset = item.inputs.dataset
        # After a move, each check scores the item again.
        for method in [find_method(dataset, clicked.method)] if dataset.origin.has_moved else dataset.variants:
            with suppress(InputError):
                result, scored = result_of(dataset, method, clicked.result), item.of_method(method.full_label)
                facts["changed"] = facts["changed"] or item.inputs.has_changed(scored, method, clicked.item, result)
    return facts


def worst(workspace: Workspace, clicked: Clicked, axis: int | None) -> Position:
    """The frame or slice that cost the clicked score most."""
    return clicked.open(workspace).of_method(clicked.method).worst(axis)


def panel(workspace: Workspace, clicked: Clicked, method: str | None, style: Style, at: Position) -> Picture:
    """One method's prediction, or else the truth. A prediction comes with the score of this slice or frame.

    Without a truth, the photograph takes its place, and there are no errors to show.
    """
    item = clicked.open(workspace)
    scored, side = _pane(item, method)
    if not scored.annotators:
        side = "prediction"  # It gives the picture's size.
        if not method:
            style = "image"
        elif style in ("errors", "kinds"):
            style = "overlay"
    facts: dict[str, Any] = {"caption": scored.caption(at)}
    try:
        image = None if style == "labels" or (style in ("errors", "kinds") and method) else item.image(at)
    except InputError as error:
        image, facts["problem"] = None, str(error)
    drawing = draw(scored, at, side, style, image)
    if method:
        value = scored.value(at) if scored.axes else math.nan
        facts |= {"level": scored.level, "value": None if math.isnan(value) else value}
    return Picture.of(drawing.picture, legend=drawing.legend, remark=drawing.remark, **facts)


def point(
    workspace: Workspace, clicked: Clicked, method: str | None, at: Position, x: int, y: int, by_kind: bool
) -> dict[str, str]:
    """What lies at a point of one pane."""
    scored, side = _pane(clicked.open(workspace), method)
    if not method and not scored.annotators:
        return {}
    return point_at(scored, at, side, x, y, by_kind)


def frame_numbers(workspace: Workspace, sequence: Path) -> list[int]:
    """The frames for which a folder has masks."""
    return list(read_sequence(workspace.registry, sequence).numbers)


def _pane(item: _OpenItem, method: str | None) -> tuple[ScoredItem, Side]:
    return (item.of_method(method), "prediction") if method else (item.truth, "truth")
