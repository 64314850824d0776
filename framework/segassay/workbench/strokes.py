"""An annotation as the strokes that made it, from which its mask can always be made again."""

from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, ValidationError

from segassay_api import Image, InputError, Labels
from segassay_api.atomic import atomic_write

MOST_LABELS = 65_535
UNPAINTED = -1
_FLOW_SIDE = 640
_Coordinate = Annotated[int, Field(ge=-(2**20), le=2**20)]


class Stroke(BaseModel):
    tool: Literal["scribble", "brush", "eraser", "relabel"]
    label: int = Field(ge=0, le=MOST_LABELS)
    size: int = Field(ge=1, le=2000)
    points: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=1)


class Drawing(BaseModel):
    strokes: list[Stroke] = []
    undone: list[Stroke] = []
    segmenter: str = "bpt"
    parameters: dict[str, Any] = {}
    correcting: bool = False
    """The strokes go over the mask that was there before, and nothing is filled in."""
    annotator: int = Field(default=0, ge=0)
    """Whose mask that is, in a file of several."""


class AnnotationFile(BaseModel):
    """The file that is kept for each mask."""

    drawing: Drawing = Drawing()
    digests: list[str] = []
    """Of the masks that the workbench wrote last. Any other mask in their place is somebody's work."""
    picture: str = ""
    """Whose mask it is, since a.png and a.jpg would share one."""
    original: int = 0
    """The number of the copy of the mask that was there before, if any was."""
    suffix: str = ".png"
    borrowed: bool = False
    """That mask lies under --truth, so nothing was replaced."""
    pending: bool = False
    """The mask does not hold these strokes yet."""
    revision: int = 0
    editor: str = ""
    """The page that made this revision."""

    @classmethod
    def read(cls, path: Path) -> "AnnotationFile":
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError:
            raise InputError(f"{path} is damaged. Delete it to draw afresh.") from None

    def write(self, path: Path) -> None:
        with atomic_write(path) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")


def layers(strokes: list[Stroke], shape: tuple[int, ...]) -> tuple[Labels, Labels]:
    """The scribbles, and the paint that goes over the segmenter's result. A later stroke covers an earlier one."""
    scribbles, paint = np.zeros(shape, np.int32), np.full(shape, UNPAINTED, np.int32)
    for stroke in strokes:
        scribbled = stroke.label if stroke.tool == "scribble" else 0
        painted = stroke.label if stroke.tool != "eraser" and not scribbled else UNPAINTED
        _trace(scribbles, stroke, scribbled)
        _trace(paint, stroke, painted)
    return scribbles, paint


def corrected(labels: Labels, strokes: list[Stroke]) -> Labels:
    """A mask with the strokes painted on it. The eraser paints 0."""
    painted = np.array(labels, np.int32, order="C")
    for stroke in strokes:
        if stroke.tool == "relabel":
            _relabel(painted, stroke)
        else:
            _trace(painted, stroke, 0 if stroke.tool == "eraser" else stroke.label)
    return painted


def _trace(canvas: Labels, stroke: Stroke, value: int) -> None:
    cv2.polylines(canvas, [np.array([stroke.points[0], *stroke.points], np.int32)], False, (value,), stroke.size)


def _relabel(labels: Labels, stroke: Stroke) -> None:
    """Each piece that the stroke touches gets its label. The background does only if it is clicked, as a hole is."""
    touched = np.zeros(labels.shape, np.uint8)
    _trace(touched, stroke.model_copy(update={"size": 1}), 1)
    rows, columns = np.nonzero(touched)
    over_objects = bool(labels[rows, columns].any())
    for y, x in zip(rows.tolist(), columns.tolist(), strict=True):
        if labels[y, x] != stroke.label and (labels[y, x] or not over_objects):
            cv2.floodFill(labels, None, (x, y), (stroke.label,), flags=8 if labels[y, x] else 4)


def carried(strokes: list[Stroke], before: Image, after: Image) -> list[Stroke]:
    """The strokes, moved with what lies under them from one frame to the next."""
    height, width = before.shape[:2]
    size = np.clip([width, height], 32, _FLOW_SIDE)
    first, second = (
        cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size.tolist(), interpolation=cv2.INTER_AREA)
        for image in (before, after)
    )
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow, scale = estimator.calc(first, second, np.zeros((size[1], size[0], 2), np.float32)), size / (width, height)

    def moved(stroke: Stroke) -> Stroke:
        points = np.array(stroke.points)
        x, y = np.clip(points * scale, 0, size - 1).astype(int).T
        shifted = np.rint(points + flow[y, x] / scale).astype(int)
        return stroke.model_copy(update={"points": list(map(tuple, shifted.tolist()))})

    return [moved(stroke) for stroke in strokes]
