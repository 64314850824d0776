"""Predictions, and the store that alone decides whether a saved one is still current."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, MutableSequence, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from segassay.compact import PackedList
from segassay.pipeline.entries import Entries, Entry
from segassay.pipeline.methods import Computed, Conditions, External

if TYPE_CHECKING:
    from segassay.pipeline.evidence import Evidence
    from segassay.pipeline.freshness import Freshness, Stamper


@dataclass(frozen=True)
class Request:
    """One prediction that a plan needs."""

    entry: Entry
    method: Computed | External
    conditions: Conditions
    key: str
    """A digest of all that the prediction is known to depend on before the method runs."""
    key_of_range: Callable[[slice], str] | None = field(default=None, compare=False)
    """For a video, returns the key that the same request has with another range of frames."""


@dataclass(frozen=True)
class Destination:
    """Where a worker saves a prediction."""

    stem: Path
    """The file without its suffix, or the folder of a video's frames."""
    key: str = ""
    """Set in a mask folder, whose files carry the key of their request."""
    stamper: Stamper | None = None
    """Writes the evidence that is stored with it. Most built-in segmenters need none."""


@dataclass(frozen=True)
class Predicted:
    """A saved prediction."""

    path: Path
    digest: str
    """The key of its scores. In a mask folder, which stores no scores, it may be empty."""
    seconds: float = 0.0
    peak_memory: int | None = None
    evidence: Evidence = ()
    damage: str | None = None
    """Says how far a video decodes, if it ended early."""
    complete: bool = True
    """False if its file is gone or damaged, or some of its frames are still to be made."""


@dataclass
class Costs:
    """The time and memory that a method took on a data set, and where its predictions are."""

    seconds: MutableSequence[float] = field(default_factory=lambda: array("d"))
    peak_memory: int | None = None
    files: PackedList[str] = field(default_factory=PackedList)
    """Where each entry's prediction is shown, by the entry's position."""
    shown: int = 0
    """How many files there are."""

    def add(self, entry: Entry, predicted: Predicted, file: str | None) -> None:
        """Count one entry's prediction, which is shown as `file`."""
        self.seconds.append(predicted.seconds)
        self.peak_memory = max(self.peak_memory or 0, predicted.peak_memory or 0) or None
        if file:
            self.files[entry.position] = file
            self.shown += 1


class PredictionStore(ABC):
    """Keeps the predictions of a run, for images and videos. `RunFolder` and `MaskFolder` are the two kinds.

    Where a method takes `folder`, that is the sub-folder which shows one method's predictions.
    """

    holds_one_version: ClassVar[bool]
    """An item has one place, so its outdated prediction must go before it can pass for the new one."""

    def __init__(self, output: Path, freshness: Freshness, keep: bool = True) -> None:
        self.output, self.freshness, self.keep = output, freshness, keep

    def current(self, request: Request) -> Predicted | None:
        """Return the prediction that was stored under this key, unless anything that its method used has changed."""
        stored = self.find(request)
        if stored is None or (not stored.complete and not stored.evidence):  # Such as an index with no frame yet.
            return stored
        return stored if self.freshness.is_current(request.method, stored.evidence) else None

    @abstractmethod
    def find(self, request: Request) -> Predicted | None:
        """Return the prediction that was stored under this key, whether or not it is current."""

    @abstractmethod
    def holds(self, entry: Entry) -> bool:
        """Whether the store may hold a prediction for this item."""

    @abstractmethod
    def check(self, folder: str, entries: Entries) -> None:
        """Stop if the predictions for these items would replace a file that is not ours."""

    @abstractmethod
    def discard(self, requests: Sequence[Request]) -> None:
        """Clear the destinations of these requests."""

    @abstractmethod
    def destination(self, request: Request) -> Destination:
        """Where a worker is to save this prediction."""

    @abstractmethod
    def record(self, request: Request, predicted: Predicted) -> None:
        """Note a prediction that a worker has saved, so that `find` returns it."""

    @abstractmethod
    def show(self, predicted: Predicted, folder: str, entry: Entry) -> str | None:
        """Return the path under which the user finds a prediction, or None if predictions are not kept."""

    @abstractmethod
    def hide_others(self, folder: str, costs: Costs) -> None:
        """Stop showing all but the predictions that `costs` lists, where that costs no data."""


def remove(prediction: Path) -> None:
    """Delete a prediction's file, folder or link."""
    if prediction.is_dir() and not prediction.is_symlink():
        shutil.rmtree(prediction)
    else:
        prediction.unlink(missing_ok=True)
