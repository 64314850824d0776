"""Which labels a video's masks use. A label is one object in all frames, so a new object needs an unused one."""

import threading
from contextlib import suppress
from pathlib import Path

import numpy as np

from segassay.io import codecs
from segassay.protocol.conforming import annotators
from segassay.protocol.interpreting import present_labels
from segassay.registry.fingerprints import file_version
from segassay.registry.registry import Registry
from segassay.workbench.serial_worker import SerialWorker
from segassay.workbench.strokes import AnnotationFile
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Integers, is_hidden

_FILES_AT_ONCE = 64


class UsedLabels:
    """Reads each file once, and again only after it has changed. What was read is kept if the page stops waiting."""

    def __init__(self, registry: Registry, worker: SerialWorker) -> None:
        self._registry, self._worker = registry, worker
        self._known: dict[Path, tuple[object, Integers]] = {}
        self._reading = threading.Lock()

    def in_files(self, files: list[Path]) -> set[int]:
        """Return the values that these masks store, and the labels of the strokes in these histories."""
        used: set[int] = set()
        for start in range(0, len(files), _FILES_AT_ONCE):
            versions = {path: file_version(str(path)) for path in files[start : start + _FILES_AT_ONCE]}
            with self._reading:
                unread = [
                    path for path in versions if path not in self._known or self._known[path][0] != versions[path]
                ]
                if unread:
                    for path, labels in zip(unread, self._worker.run(_read_labels, unread), strict=True):
                        self._known[path] = versions[path], labels
                used.update(*(self._known[path][1].tolist() for path in versions))
        return used

    def files_of(self, masks: Path, histories: Path) -> list[Path]:
        """Return a folder's masks, and their histories and backups, from which Undo or Redo can bring a label back."""
        endings = tuple(codecs.mask_suffixes(self._registry))
        frames = [path for path in masks.glob("*") if path.name.lower().endswith(endings) and not is_hidden(path.name)]
        return [*frames, *histories.glob("[!.]*.json"), *histories.glob("[!.]*.before[0-9]*")]


def _read_labels(workspace: Workspace, files: list[Path]) -> list[Integers]:
    return [np.array(_labels_in(workspace.registry, path), np.int64) for path in files]


def _labels_in(registry: Registry, path: Path) -> list[int]:
    if not path.exists():  # An undo has just deleted it.
        return []
    if path.suffix != ".json":
        masks = annotators(codecs.read_segmentation(registry, path), path)
        return [label for mask in masks for label in present_labels(mask.labels)]
    with suppress(InputError):  # The strokes of a damaged history never reach a mask.
        drawing = AnnotationFile.read(path).drawing
        return [stroke.label for stroke in (*drawing.strokes, *drawing.undone)]
    return []
