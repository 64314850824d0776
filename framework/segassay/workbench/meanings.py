"""What the labels of an annotated folder mean. Each mask's header states it, so the folder is scored as it was meant.

The user can choose a task for the folder. Otherwise it follows from the labels of all its masks, and so a stroke on
one picture can change the header of the others. Their pixels never change.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import numpy as np

from segassay.io import codecs
from segassay.registry.registry import Registry
from segassay.workbench.annotation_target import AnnotationTarget
from segassay.workbench.store import is_foreign, mask_draft, replace_mask
from segassay.workbench.strokes import AnnotationFile, Meaning, StatedTask, histories_lock
from segassay_api import BACKGROUND, OBJECT, InputError, Mask, atomic_write

_CHOICE = ".task"


@dataclass(frozen=True)
class _DrawnMask:
    path: Path
    history_file: Path
    labels: frozenset[int]
    meaning: Meaning | None


def usual_task(label_sets: Collection[frozenset[int]]) -> StatedTask:
    """The task of a folder whose masks hold these labels.

    It is binary if there is one label besides 0, or if each mask marks its object with 1 and its background with
    0 or 2. Otherwise the labels are classes.

    >>> usual_task([frozenset({0, 1}), frozenset({1, 2})]), usual_task([frozenset({0, 1, 2})])
    ('binary', 'semantic')
    """
    one_label = len(frozenset().union(*label_sets) - {0}) <= 1
    one_object = all(labels <= {0, OBJECT} or labels <= {OBJECT, BACKGROUND} for labels in label_sets)
    return "binary" if one_label or one_object else "semantic"


def describe_meaning(target: AnnotationTarget, history: AnnotationFile) -> dict[str, Any]:
    """The folder's chosen task, and what this mask's header says."""
    stated = history.meaning if history.drawing.strokes else None
    return {"chosen": _chosen_task(target), "stated": stated and stated.model_dump()}


def choose_task(target: AnnotationTarget, task: StatedTask | None) -> None:
    """Keep the user's choice for the target's folder, and state it in its masks. None goes back to the usual task."""
    with atomic_write(target.history_file.with_name(_CHOICE)) as draft:
        draft.write_text(task or "")
    restate(target)


def restate(target: AnnotationTarget) -> None:
    """Bring the header of each mask that was drawn afresh in the target's folder up to date."""
    registry = target.state.paths.registry
    with histories_lock:
        drawn, has_others = _masks_in(registry, target.mask.parent, target.history_file.parent)
        label_sets = {mask.labels for mask in drawn}
        chosen = _chosen_task(target)
        task = chosen or usual_task(label_sets)
        # A video has a task of its own, and a guess must not decide how somebody else's masks are scored.
        states_task = not target.still.source.video and (chosen or not has_others)
        for mask in drawn:
            meaning = Meaning(task=task if states_task else None, background=_background(task, mask.labels, label_sets))
            if meaning != mask.meaning:
                _rewrite_header(registry, mask, meaning)


def _background(task: StatedTask, labels: frozenset[int], label_sets: Collection[frozenset[int]]) -> int | None:
    pair = frozenset({OBJECT, BACKGROUND})
    if task == "binary" and BACKGROUND in labels and labels <= pair and pair in label_sets:
        return BACKGROUND
    return None if task == "partition" else 0


def _chosen_task(target: AnnotationTarget) -> StatedTask | None:
    path = target.history_file.with_name(_CHOICE)
    text = path.read_text(errors="replace").strip() if path.is_file() else ""
    return next((task for task in get_args(StatedTask) if task == text), None)


def _masks_in(registry: Registry, folder: Path, histories: Path) -> tuple[list[_DrawnMask], bool]:
    """Return the masks that were drawn afresh, and whether there are others."""
    suffixes = tuple(codecs.mask_suffixes(registry))
    drawn, has_others = [], False
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.name.startswith(".") or not path.name.lower().endswith(suffixes):
            continue
        history_file = histories / f"{path.stem}.json"
        found = None
        if path.suffix == ".png" and history_file.exists() and not path.is_symlink():
            found = _drawn_mask(registry, path, history_file, (_version(path), _version(history_file)))
        if found:
            drawn.append(found)
        else:
            has_others = True
    return drawn, has_others


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=2**16)
def _drawn_mask(registry: Registry, path: Path, history_file: Path, _versions: object) -> _DrawnMask | None:
    try:
        history = AnnotationFile.read(history_file)
    except InputError:  # That picture's own page says so.
        return None
    if history.drawing.correcting or is_foreign(path, history):
        return None
    labels = history.labels or np.unique(_read_mask(registry, path).labels).tolist()  # Version 1 lists none.
    return _DrawnMask(path, history_file, frozenset(labels), history.meaning)


def _rewrite_header(registry: Registry, mask: _DrawnMask, meaning: Meaning) -> None:
    history = AnnotationFile.read(mask.history_file)
    with mask_draft(mask.path) as draft:
        codecs.write_labels(registry, draft, meaning.stated_in(_read_mask(registry, mask.path).labels))
        replace_mask(mask.path, draft, history, mask.history_file)
    history.labels, history.meaning = sorted(mask.labels), meaning
    history.write(mask.history_file)


def _read_mask(registry: Registry, path: Path) -> Mask:
    mask = codecs.read_segmentation(registry, path)
    assert isinstance(mask, Mask)
    return mask
