"""Keeping strokes and masks on disk, so that no crash, second tab or other program loses anybody's work."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from segassay.hashing import file_digest
from segassay.workbench.annotation_target import AnnotationTarget, Place
from segassay.workbench.strokes import AnnotationFile, Drawing
from segassay_api import InputError, SegassayError
from segassay_api.atomic import atomic_write

_sheets = threading.Lock()  # Never held while a segmenter runs, so that further strokes can be kept meanwhile.


class Drawn(Place):
    drawing: Drawing
    replace: bool = False
    revision: int = 0
    """What the page started from."""
    editor: str = ""


class MaskInTheWay(SegassayError):
    """Saving would replace a mask that the workbench did not write."""

    @classmethod
    def at(cls, target: AnnotationTarget) -> "MaskInTheWay":
        return cls(f"{target.title} was there before, or another program has changed it.")


def is_foreign(mask: Path, sheet: AnnotationFile) -> bool:
    return mask.exists() and file_digest(mask) not in sheet.digests


def keep_strokes(target: AnnotationTarget, asked: Drawn) -> AnnotationFile:
    """Put the strokes on file, with a copy of the mask that they replace or start from."""
    mask, drawing = target.mask, asked.drawing
    if target.chosen and not drawing.correcting and drawing.strokes:
        raise InputError(f"{target.title} can only be corrected, and not drawn afresh.")
    if mask.exists() and not os.access(mask, os.W_OK):
        raise InputError(f"{target.title} is read-only.")
    with _sheets:
        sheet = target.read_sheet()
        if asked.revision != sheet.revision and asked.editor != sheet.editor:
            raise InputError(f"{mask.name} has been drawn on in another tab. Reload this page to see it.")
        if is_foreign(mask, sheet) and drawing.strokes:
            if not asked.replace:
                raise MaskInTheWay.at(target)
            sheet.digests = [file_digest(mask)]
            _keep_original(target, sheet, mask)
        if drawing.correcting and not sheet.original and (given := target.given):
            _keep_original(target, sheet, given)
        sheet.drawing, sheet.picture, sheet.pending = drawing, target.still.source.path.name, True
        sheet.revision, sheet.editor = sheet.revision + 1, asked.editor
        if not drawing.strokes:
            _withdraw(target, sheet)
        sheet.write(target.sheet_file)
        return sheet


@contextmanager
def new_mask(target: AnnotationTarget, revision: int) -> Iterator[Path]:
    """Yield the draft for the mask of this revision of the strokes."""
    with ExitStack() as held:
        with atomic_write(target.mask) as draft:
            yield draft
            held.enter_context(_sheets)
            sheet, digest = target.read_sheet(), file_digest(draft)
            if is_foreign(target.mask, sheet):  # It came while the segmenter ran.
                raise MaskInTheWay.at(target)
            if target.mask.exists():
                shutil.copymode(target.mask, draft)
            # Listed before it gets its name, and beside the old one, so that an interruption disowns neither.
            sheet.digests.append(digest)
            sheet.write(target.sheet_file)
        sheet.digests, sheet.pending = [digest], sheet.revision != revision
        sheet.write(target.sheet_file)


def _keep_original(target: AnnotationTarget, sheet: AnnotationFile, original: Path) -> None:
    digest = file_digest(original)
    suffix = "".join(original.suffixes[-2:]) if original.suffix == ".gz" else original.suffix
    copies = ((number, target.copy(number, suffix)) for number in count(1))
    sheet.original, copy = next(each for each in copies if not each[1].exists() or file_digest(each[1]) == digest)
    sheet.suffix, sheet.borrowed = suffix, original != target.mask
    _copy(original, copy)


def _withdraw(target: AnnotationTarget, sheet: AnnotationFile) -> None:
    """Without strokes, what was there before returns."""
    if target.mask.exists() and not is_foreign(target.mask, sheet):
        if (original := target.original(sheet)) and not sheet.borrowed:
            _copy(original, target.mask)
        else:
            target.mask.unlink()
    sheet.digests, sheet.original, sheet.pending = [], 0, False


def _copy(source: Path, target: Path) -> None:
    with atomic_write(target) as draft:
        shutil.copy(source, draft)
