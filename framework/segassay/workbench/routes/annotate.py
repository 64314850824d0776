"""Drawing ground truth."""

import shutil
import threading
from itertools import count
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from segassay.files import coding
from segassay.workbench.bench import Bench, TheBench, answer, show
from segassay.workbench.forms import bind_form
from segassay.workbench.places import STROKES, TRUTH
from segassay.workbench.routes.library import Position
from segassay.workbench.strokes import Drawing, Sheet
from segassay.workbench.tasks import annotating
from segassay.workbench.tasks.annotating import MaskInTheWay, is_foreign
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Still
from segassay_api import InputError

router = APIRouter()
_saving = threading.Lock()


class Drawn(BaseModel):
    item: str
    frame: int = Field(0, ge=0)
    drawing: Drawing
    replace: bool = False

    def trial(self, bench: Bench) -> Trial:
        segmenter = bind_form(bench.places, self.drawing.segmenter, self.drawing.parameters)
        if not segmenter.plugin.interactive:
            raise InputError(f"{segmenter.plugin.name} takes no scribbles. Use it under Explore.")
        return Trial(Still(bench.places.source(self.item), self.frame), segmenter)


@router.get("/drawing")
def drawing(bench: TheBench, item: str, frame: Position = 0) -> Response:
    """The strokes so far. A frame that was never drawn on starts from those of the frame before."""
    source = bench.places.source(item)
    mask_file, sheet_file = _files(bench, item, Still(source, frame))
    sheet = Sheet.read(sheet_file)
    found, fresh = sheet.drawing, not sheet_file.exists()
    if source.video and frame and fresh and not mask_file.exists():
        found = Sheet.read(_files(bench, item, Still(source, frame - 1))[1]).drawing
        moved = found.strokes and bench.pictures.run(annotating.carry, Still(source, frame), found.strokes)
        found = found.model_copy(update={"strokes": moved, "undone": []})
    file = mask_file.relative_to(bench.places.output).as_posix()
    return answer(drawing=found.model_dump(), fresh=fresh, foreign=is_foreign(mask_file, sheet), file=file)


@router.post("/drawing")
def draw(bench: TheBench, asked: Drawn) -> Response:
    trial = asked.trial(bench)
    mask_file, sheet_file = _files(bench, asked.item, trial.still)
    others = (mask_file.with_suffix(suffix) for suffix in coding.suffixes(bench.places.registry, "labels") | {""})
    if rival := next((path for path in others if path != mask_file and path.exists()), None):
        raise InputError(f"{rival} is already the truth of this picture. Draw into another folder (-o).")
    with _saving:
        sheet = Sheet.read(sheet_file)
        if is_foreign(mask_file, sheet) and asked.drawing.strokes:
            if not asked.replace:
                raise MaskInTheWay(f"{mask_file.name} was there before, or another program has changed it.")
            _keep_a_copy(mask_file, sheet_file)
        sheet.drawing = asked.drawing
        sheet.write(sheet_file)  # Before the segmenter runs, so that its crash loses no stroke.
        return show(bench.segmenting.run(annotating.fill, trial, mask_file, sheet_file, needs=trial.segmenter))


@router.post("/prepare")
def prepare(bench: TheBench, asked: Drawn) -> Response:
    trial = asked.trial(bench)
    bench.segmenting.run(annotating.prepare, trial, needs=trial.segmenter)
    return answer()


@router.get("/mask")
def mask(bench: TheBench, item: str, frame: Position = 0) -> Response:
    mask_file, _ = _files(bench, item, Still(bench.places.source(item), frame))
    return show(bench.pictures.run(annotating.existing, mask_file))


def _files(bench: Bench, item: str, still: Still) -> tuple[Path, Path]:
    name = bench.pictures.run(annotating.mask_name, still) if still.source.video else still.source.name
    return bench.places.written(item, TRUTH, f"{name}.png"), bench.places.written(item, STROKES, f"{name}.json")


def _keep_a_copy(mask_file: Path, sheet_file: Path) -> None:
    names = (sheet_file.with_suffix(f".before{number}.png") for number in count(1))
    with coding.replacing(next(name for name in names if not name.exists())) as draft:
        shutil.copyfile(mask_file, draft)
