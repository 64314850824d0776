"""An annotation as the strokes that made it, the edits that change it, and the file that keeps it."""

import json
import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from segassay_api import InputError, Labels, Mask, atomic_write

MOST_LABELS = 65_535
_VERSION = 2
_Coordinate = Annotated[int, Field(ge=-(2**20), le=2**20)]
StatedTask = Literal["binary", "semantic", "instance", "partition"]

histories_lock = threading.Lock()
"""Held to change a history or a mask. It is never held while a segmenter runs, so strokes can be kept meanwhile."""


class Stroke(BaseModel):
    """One movement of the pen, through points given as (x, y). A box has its first and last as corners."""

    tool: Literal["scribble", "box", "brush", "eraser", "relabel"]
    label: int = Field(ge=0, le=MOST_LABELS)
    size: int = Field(ge=1, le=2000)
    points: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=1)
    legacy: bool = False
    """It comes from a file of version 1, and is painted as it was then, so that its mask stays the same."""


class DrawingSettings(BaseModel):
    """How strokes become a mask."""

    segmenter: str = "bpt"
    parameters: dict[str, Any] = {}
    correcting: bool = False
    """The strokes go over the mask that was there before, and nothing is filled in."""
    annotator: int = Field(default=0, ge=0)
    """Whose mask that is, in a file of several."""


class Drawing(DrawingSettings):
    """The strokes, and those that Redo would bring back."""

    strokes: list[Stroke] = []
    undone: list[Stroke] = []


class Meaning(BaseModel, frozen=True):
    """What a mask's header says about its labels."""

    task: StatedTask | None = None
    background: int | None = None

    def stated_in(self, labels: Labels) -> Mask:
        """Return a mask that says this about itself."""
        return Mask(labels, task=self.task, background=self.background, exact=True)


class StrokeEdit(BaseModel):
    """Undo and redo name their stroke, so that they never hit one that another tab has drawn meanwhile."""

    id: str = Field(max_length=64)
    action: Literal["add", "undo", "redo"]
    stroke: Stroke


class SettingsEdit(BaseModel):
    """`begin` gives way if another tab has begun already, and `settings` does not."""

    id: str = Field(max_length=64)
    action: Literal["begin", "settings"]
    settings: DrawingSettings


class RestartEdit(BaseModel):
    """Set the drawing aside, unless it has changed since this revision."""

    id: str = Field(max_length=64)
    action: Literal["restart"]
    revision: int


Edit = Annotated[StrokeEdit | SettingsEdit | RestartEdit, Field(discriminator="action")]
"""Pages send edits and never a whole drawing. So no tab can wipe out another's strokes, and none is locked out."""


class AnnotationFile(BaseModel, extra="allow"):
    """The history of one mask."""

    version: int = _VERSION
    drawing: Drawing = Drawing()
    earlier: list[Drawing] = []
    """Drawings that were set aside because another program had changed or deleted their mask."""
    applied: list[str] = []
    """The ids of the edits so far. A page sends an edit again if it got no answer."""
    revision: int = 0
    """Counts the changes of the drawing."""
    mask_revision: int = 0
    """The revision that the mask was last made from."""
    pending: bool = False
    """The mask does not hold these strokes yet."""
    digests: list[str] = []
    """The digests of the masks that the workbench wrote last. Any other mask in their place is somebody's work."""
    restored: str = ""
    """The digest of the original, if undoing every stroke has put it back. The consent to correct it still holds."""
    picture: str = ""
    """The name of the picture, since a.png and a.jpg would share one mask."""
    original: int = 0
    """The number of the copy of the mask that was there before, or 0 if there was none."""
    suffix: str = ".png"
    borrowed: bool = False
    """The original lies under --truth, so nothing was replaced."""
    labels: list[int] | None = None
    """The labels in a mask that was drawn afresh."""
    meaning: Meaning | None = None
    """What that mask's header says, or None if this has yet to be worked out."""

    @classmethod
    def read(cls, path: Path) -> "AnnotationFile":
        """Read a file of any version so far. If there is none, the history is empty."""
        if not path.exists():
            return cls()
        try:
            fields = json.loads(path.read_bytes())
            version = fields.pop("version", 1)
            if version > _VERSION:
                raise InputError(f"{path} was written by a newer segassay. Upgrade segassay.")
            found = cls.model_validate(fields)
        except InputError:
            raise
        except (ValueError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged. Delete it to draw afresh.") from None
        if version == 1:
            for stroke in (*found.drawing.strokes, *found.drawing.undone):
                stroke.legacy = True
        return found

    def write(self, path: Path) -> None:
        """Replace the file whole."""
        with atomic_write(path) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    def apply(self, edit: Edit) -> None:
        """Change the drawing, unless this edit has been applied before. `static/edits.js` does the same in the page."""
        if edit.id in self.applied:
            return
        if isinstance(edit, StrokeEdit):
            _edit_strokes(self.drawing, edit)
        elif isinstance(edit, RestartEdit):
            if edit.revision == self.revision:
                self.earlier.append(self.drawing)
                self.drawing, self.digests, self.original = Drawing(), [], 0
        elif edit.action == "settings" or not self.drawing.strokes:
            self.drawing = self.drawing.model_copy(update=edit.settings.model_dump())
        self.applied.append(edit.id)
        self.revision += 1
        self.pending = True


def _edit_strokes(drawing: Drawing, edit: StrokeEdit) -> None:
    if edit.action == "add":
        drawing.strokes.append(edit.stroke)
        drawing.undone = []
    elif edit.action == "redo":
        _remove_last(drawing.undone, edit.stroke)
        drawing.strokes.append(edit.stroke)
    elif _remove_last(drawing.strokes, edit.stroke):
        drawing.undone.append(edit.stroke)


def _remove_last(strokes: list[Stroke], stroke: Stroke) -> bool:
    for index in reversed(range(len(strokes))):
        if strokes[index] == stroke:
            del strokes[index]
            return True
    return False
