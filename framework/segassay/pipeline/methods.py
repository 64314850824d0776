"""The three ways to a prediction: a segmenter, an external command, or masks that were saved earlier."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from segassay.io import codecs
from segassay.io.colour import label_shape
from segassay.registry.binding import Bound
from segassay.scoring.items import LoadedItem
from segassay.segmenting.calling import PreparedImage, run_on_batch
from segassay.segmenting.checking import Wanted, check_shape
from segassay.segmenting.simulated_user import simulate
from segassay.workers.tasks import TaskFailed, failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import OBJECT, Bools, Labels, Mask, Pair, Prompt, Protocol, Segmentation, Segmenter, Stack
from segassay_api.atomic import atomic_write


@dataclass(frozen=True)
class Conditions:
    """What a prediction depends on besides its method and image."""

    timeout: float | None = None
    seed: int = 0
    protocol: Protocol = field(default_factory=Protocol)
    output: Path = field(default_factory=Path)
    """The run folder or mask folder."""
    probabilities: bool = False
    """Save the class probabilities with the labels. They are large, so they are kept only where they are needed."""
    every_click: bool = False
    """Keep the mask after each click of a simulated user, for a metric that counts clicks. Otherwise keep the last."""


@dataclass(frozen=True, eq=False)
class Computed:
    """A segmenter, with the way in which it is run."""

    segmenter: Bound[Segmenter]
    levels: bool | None = None
    """Whether it must return many levels or one mask. With None, it returns whichever it has chosen."""
    clicks: int = 0
    """If not 0, a simulated user who sees the truth makes this many clicks."""
    keep_labels: bool = False
    """On video, its labels are classes, and are not matched from frame to frame."""
    seeded: bool = False
    """It has a parameter `seed`, which the user has left for a campaign's seeds to set."""
    level: float | None = None
    """The altitude at which to cut a hierarchy, in place of the segmenter's own choice."""
    frames: slice = field(default_factory=lambda: slice(None))
    """The part of each video to segment, as positions counted from 0."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Protocol options for its predictions alone. They change how it is scored, and not what it predicts."""
    box_first: bool = False
    """The simulated user starts with a box around the object."""
    keep_probabilities: bool = False
    """Save its class probabilities, even if no metric needs them."""

    def with_seed(self, seed: int | None) -> "Computed":
        """This method with its parameter `seed` set, if that is the campaign's to set."""
        if seed is None or not self.seeded:
            return self
        return replace(self, segmenter=replace(self.segmenter, values={**self.segmenter.values, "seed": seed}))

    def is_tracked(self, mask: Mask) -> bool:
        """Return whether a frame's labels are regions to follow through a video, and not classes that stay."""
        return not (self.keep_labels or mask.boolean or mask.class_names)

    @property
    def provenance(self) -> dict[str, Any]:
        """What a saved mask says about how it was made."""
        made = {"segmenter": self.segmenter.plugin.name, "parameters": _without_folders(self.segmenter.values)}
        return made if self.level is None else {**made, "level": self.level}

    def predict(
        self, workspace: Workspace, item: LoadedItem, conditions: Conditions, scribbles: Labels | None
    ) -> tuple[Segmentation, float]:
        """The prediction, and the seconds that it took."""
        image = self._image(workspace, item, conditions)
        truth = item.truths(conditions.protocol)[0] if self.clicks else None
        with workspace.timed(conditions.timeout) as watch:
            if truth is None:
                result = image.segment(scribbles, self._wanted, self.level)
            else:
                steps = _clicked(image, Pair(truth, truth, conditions.protocol), self.clicks, self.box_first)
                result = steps if conditions.every_click else steps.masks[-1]
        return result, watch.seconds

    def predict_batch(
        self, workspace: Workspace, items: Sequence[LoadedItem], conditions: Conditions
    ) -> tuple[list[Segmentation], float]:
        """The predictions of a segmenter that takes batches, and the mean seconds that they took."""
        images = [self._image(workspace, item, conditions) for item in items]
        with workspace.timed(conditions.timeout and conditions.timeout * len(items)) as watch:
            results = run_on_batch(images, self._wanted, self.level)
        return results, watch.seconds / len(items)

    def _image(self, workspace: Workspace, item: LoadedItem, conditions: Conditions) -> PreparedImage:
        return PreparedImage(
            self.segmenter,
            workspace.model,
            item.scan,
            seed=conditions.seed,
            source=item.image_source,
            item=item.item,
            any_shape=bool(conditions.protocol.resize) and not self.clicks,
            image_range=conditions.protocol.image_range,
            guard=failing_the_task,
        )

    @property
    def _wanted(self) -> Wanted:
        if self.levels is None:
            return "chosen"
        return "levels" if self.levels else "mask"


def _clicked(image: PreparedImage, pair: Pair, clicks: int, box_first: bool) -> Stack:
    """Return the result after each click of a simulated user who sees the truth."""

    def respond(prompts: Sequence[Prompt]) -> Labels:
        mask = image.segment(prompts)
        assert isinstance(mask, Mask)
        return mask.labels

    target, label = _prompted_for(pair)
    with failing_the_task():
        steps = simulate(respond, target, pair.void, clicks, box_first)
    return steps if label == OBJECT else Stack(tuple(Mask(np.where(mask.labels, label, 0)) for mask in steps.masks))


def _prompted_for(pair: Pair) -> tuple[Bools, int]:
    """Return the pixels that the simulated user wants, and the label under which they are scored."""
    if pair.protocol.task != "semantic":
        return pair.foreground.truth, OBJECT
    if not pair.classes:
        return np.zeros(pair.shape, np.bool_), OBJECT
    (key,) = pair.classes  # The plan has refused any more.
    label = pair.protocol.label_groups[key][0] if isinstance(key, str) else key
    return np.isin(pair.truth, pair.labels_of(key)[1]), label


@dataclass(frozen=True, eq=False)
class External:
    """A command that reads `{input}` and writes `{output}`."""

    arguments: tuple[str, ...]
    suffix: str = ".png"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Protocol options for its predictions alone."""

    def write(self, workspace: Workspace, item: LoadedItem, conditions: Conditions, target: Path) -> float:
        """Keep the command's own file, which then counts as any saved mask does. Return the seconds taken."""
        shape = None if conditions.protocol.resize else label_shape(item.scan)
        with tempfile.TemporaryDirectory(dir=workspace.scratch) as scratch:
            source, output = item.item.image, Path(scratch, f"output{self.suffix}")
            if not isinstance(source, Path):
                source = Path(scratch, "input.png")
                codecs.write(workspace.registry, source, item.image(conditions.protocol.image_range), "image")
            seconds = self.call(workspace, source, output, conditions)
            with failing_the_task():
                check_shape(codecs.read_segmentation(workspace.registry, output), shape)
            with atomic_write(target) as draft:
                shutil.copyfile(output, draft)
        return seconds

    def call(self, workspace: Workspace, source: Path, output: Path, conditions: Conditions) -> float:
        """Run the command, and return the seconds that it took."""
        values = {"input": source, "output": output, "seed": conditions.seed}
        arguments = [
            re.sub(r"\{(input|output|seed)\}", lambda match: str(values[match[1]]), argument)
            for argument in self.arguments
        ]
        if sys.platform == "win32":
            arguments = _for_windows(arguments)
        with failing_the_task(), workspace.timed(conditions.timeout) as watch:
            done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode or not output.exists():
            said = " ".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])[-300:]
            what = f"exited with status {done.returncode}" if done.returncode else "wrote nothing to {output}"
            raise TaskFailed(f"The command {what}. {said}".strip())
        return watch.seconds


def _for_windows(arguments: list[str]) -> list[str]:
    """Find the program as a shell would. Windows itself looks beside Python first, and finds no batch file."""
    program = shutil.which(arguments[0]) or arguments[0]
    if program.lower().endswith((".bat", ".cmd")):
        for argument in arguments[1:]:
            if special := re.search(r'[&|<>^%"\r\n]', argument):
                raise TaskFailed(
                    f"A batch file would take the {special[0]!r} in {argument} for part of a command. "
                    "Rename it, or give the program that the batch file starts as the command."
                )
    return [program, *arguments[1:]]


@dataclass(frozen=True, eq=False)
class Saved:
    """Masks that are in files already."""

    location: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    """Protocol options for these masks alone."""

    def on(self, dataset: str) -> "Saved":
        """Return this method with the name of a data set in place of `{dataset}` in its location."""
        return replace(self, location=Path(str(self.location).replace("{dataset}", dataset)))


Method: TypeAlias = Computed | External | Saved


def _without_folders(value: Any) -> Any:
    """A mask is shared more widely than the folders of its author."""
    if isinstance(value, Mapping):
        return {key: _without_folders(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_folders, value))
    if isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute()):
        return Path(value).name
    return value
