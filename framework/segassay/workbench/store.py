"""Keeping strokes and masks on disk, so that no crash, second tab or other program loses anybody's work.

Saving has two steps. The page's edits go into the history at once. The mask is then made from the history, which
may be slow, may fail, or may need the user's consent, and none of that can cost a stroke.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Literal

from segassay.hashing import file_digest
from segassay.io.ownership import made_by_segment, unchanged_mask
from segassay.workbench.allowed_paths import OTHER_OUTPUT
from segassay.workbench.annotation_target import AnnotationTarget
from segassay.workbench.strokes import AnnotationFile, Edit, histories_lock
from segassay_api import SEQUENCE_INDEX_FILE, InputError, SegassayError, atomic_write
from segassay_api._files import when_free


class MaskInTheWay(SegassayError):
    """Saving would replace a mask that the workbench did not write."""


def is_foreign(mask: Path, history: AnnotationFile) -> bool:
    """Whether there is a mask that was not made from this history."""
    return mask.exists() and file_digest(mask) not in history.digests


def reason_to_ask(
    target: AnnotationTarget, history: AnnotationFile, correcting: bool
) -> Literal["changed", "existing"] | None:
    """Why the user must agree before a foreign mask is replaced, or None if they have in effect agreed already.

    They have if they correct what a segmenter made, what Undo has put back, or a further frame of a video.
    """
    mask, registry = target.mask, target.state.paths.registry
    if file_digest(mask) == history.restored:
        return None if correcting else "existing"
    if history.digests or history.earlier or history.restored:
        return "changed"
    if target.is_saved_result or (target.still.source.video and (mask.parent / SEQUENCE_INDEX_FILE).exists()):
        if unchanged_mask(registry, mask) is not None:
            return None if correcting else "existing"
        if target.still.source.video or made_by_segment(registry, mask):
            return "changed"
    return None if correcting and target.video_has_backups else "existing"


def is_outdated(target: AnnotationTarget, history: AnnotationFile) -> bool:
    """Whether another program has changed or deleted the mask that the drawing belongs to."""
    drawing, exists = history.drawing, target.mask.exists()
    if not drawing.strokes:
        return bool(drawing.undone) and drawing.correcting and not exists and not target.given
    if history.pending:
        return False
    return is_foreign(target.mask, history) if exists else bool(history.digests)


def apply_edits(target: AnnotationTarget, edits: list[Edit]) -> AnnotationFile:
    """Add the edits to the history on disk, and return it."""
    with histories_lock:
        history = target.read_history()
        for edit in edits:
            history.apply(edit)
        history.picture = target.still.source.path.name
        history.write(target.history_file)
        return history


def prepare_mask(target: AnnotationTarget, replace: bool) -> AnnotationFile:
    """Back up the mask that the strokes replace or start from, and return the history to make the new one from.

    Args:
        replace: The user has agreed to replace a mask that the workbench did not write.
    """
    with histories_lock:
        history, mask = target.read_history(), target.mask
        drawing = history.drawing
        if not drawing.strokes:
            return history
        if not drawing.correcting and not target.takes_scribbles:
            raise InputError(f"{target.title} can only be corrected, and not drawn afresh.")
        if mask.exists() and not os.access(mask, os.W_OK):
            raise InputError(f"{target.title} is read-only. Make it writable, or {OTHER_OUTPUT}.")
        if is_foreign(mask, history):
            if not replace and (reason := reason_to_ask(target, history, drawing.correcting)):
                raise MaskInTheWay(_question(target, reason, drawing.correcting))
            history.restored = ""
            history.digests, history.pending = [file_digest(mask)], True
            _back_up(target, history, mask)
        elif drawing.correcting and not history.original and target.given:
            _back_up(target, history, target.given)
        return history


@contextmanager
def mask_draft(mask: Path) -> Iterator[Path]:
    """Yield a hidden name beside the mask, for `commit_mask`. Whatever is left there is deleted."""
    draft = mask.with_name(f".{os.urandom(6).hex()}{''.join(mask.suffixes[-2:])}")
    try:
        yield draft
    finally:
        if draft.exists():
            draft.unlink()


def commit_mask(target: AnnotationTarget, made_from: AnnotationFile, draft: Path, labels: list[int] | None) -> None:
    """Make the draft the mask. If there is no draft, nothing is drawn, and what was there before returns.

    Args:
        made_from: The history as `prepare_mask` returned it.
        labels: The labels in the draft, if it was drawn afresh.
    """
    with histories_lock:
        history = target.read_history()
        if history.mask_revision > made_from.revision:  # Another tab's request has overtaken this one.
            return
        if draft.exists():
            replace_mask(target.mask, draft, history, target.history_file)
        else:
            _withdraw(target, history)
        if labels is None or labels != history.labels or history.meaning != made_from.meaning:
            history.meaning = None
        history.labels = labels
        history.mask_revision = made_from.revision
        history.pending = history.revision != made_from.revision
        history.write(target.history_file)


def replace_mask(mask: Path, draft: Path, history: AnnotationFile, history_file: Path) -> None:
    """Rename the draft, and note its digest in `history`. The caller holds the lock, and writes the history after."""
    if is_foreign(mask, history):
        raise MaskInTheWay(f"Another program has changed {mask} while the new mask was being made.")
    if mask.exists():
        shutil.copymode(mask, draft)
    # It is listed before it gets its name, and beside the old one, so that an interruption disowns neither.
    digest = file_digest(draft)
    history.digests.append(digest)
    history.write(history_file)
    when_free(lambda: os.replace(draft, mask))
    history.digests = [digest]


def _question(target: AnnotationTarget, reason: str, correcting: bool) -> str:
    if reason == "changed":
        return f"Another program has changed {target.title}."
    if correcting and target.still.source.video:
        return f"{target.title} was there before. If you agree, you are not asked again for this video's other frames."
    return f"{target.title} was there before."


def _back_up(target: AnnotationTarget, history: AnnotationFile, original: Path) -> None:
    digest = file_digest(original)
    suffix = "".join(original.suffixes[-2:]) if original.suffix == ".gz" else original.suffix
    for number in count(1):
        backup = target.backup(number, suffix)
        if not backup.exists() or file_digest(backup) == digest:
            break
    if not backup.exists():  # The copy of a read-only mask is read-only too, and Windows would not replace it.
        _copy(original, backup)
    history.original, history.suffix, history.borrowed = number, suffix, original != target.mask
    history.write(target.history_file)


def _withdraw(target: AnnotationTarget, history: AnnotationFile) -> None:
    if target.mask.exists() and not is_foreign(target.mask, history):
        original = target.original(history)
        if original and not history.borrowed:
            _copy(original, target.mask)
            history.restored = file_digest(original)
        else:
            target.mask.unlink()
    history.digests, history.original = [], 0


def _copy(source: Path, target: Path) -> None:
    with atomic_write(target) as draft:
        shutil.copy(source, draft)
