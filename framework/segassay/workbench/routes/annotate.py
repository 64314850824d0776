"""Drawing ground truth."""

import threading
from itertools import count
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from segassay.files import coding
from segassay.pipeline.digests import file_digest
from segassay.workbench.bench import Bench, TheBench, answer, show
from segassay.workbench.forms import bind_form
from segassay.workbench.places import STROKES, TRUTH
from segassay.workbench.routes.library import Position
from segassay.workbench.strokes import Drawing, Sheet
from segassay.workbench.tasks import annotating, comparing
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
    revision: int = 0
    """What the page started from."""
    editor: str = ""

    def trial(self, bench: Bench) -> Trial:
        segmenter = bind_form(bench.places, self.drawing.segmenter, self.drawing.parameters)
        if not segmenter.plugin.interactive:
            raise InputError(f"{segmenter.plugin.name} takes no scribbles. Use it under Explore.")
        return Trial(Still(bench.places.source(self.item), self.frame), segmenter)


@router.get("/drawing")
def drawing(bench: TheBench, item: str, frame: Position = 0) -> Response:
    """The strokes so far. A frame that was never drawn on starts from those of the frame before."""
    still = Still(bench.places.source(item), frame)
    mask_file, sheet_file = _files(bench, item, still)
    sheet = _own_sheet(bench, still, mask_file, sheet_file)
    found = sheet.drawing
    if still.source.video and frame and not sheet_file.exists() and not mask_file.exists():
        earlier = Sheet.read(_files(bench, item, Still(still.source, frame - 1))[1]).drawing
        if earlier.strokes and not earlier.correcting:
            moved = bench.pictures.run(annotating.carry, still, earlier.strokes)
            found = earlier.model_copy(update={"strokes": moved, "undone": []})
    return answer(
        drawing=found.model_dump(),
        file=mask_file.relative_to(bench.places.output).as_posix(),
        exists=mask_file.exists(),
        foreign=is_foreign(mask_file, sheet),
        given=_given(bench, item, still, mask_file) is not None,
        **sheet.model_dump(include={"original", "borrowed", "pending", "revision"}),
    )


@router.post("/drawing")
def draw(bench: TheBench, asked: Drawn) -> Response:
    trial = asked.trial(bench)
    mask_file, sheet_file = _files(bench, asked.item, trial.still)

    def copy(number: int) -> Path:
        return bench.places.writable(sheet_file.with_suffix(f".before{number}.png"))

    def keep(original: Path) -> None:
        digest = file_digest(original)
        sheet.original = next(n for n in count(1) if not copy(n).exists() or file_digest(copy(n)) == digest)
        sheet.borrowed = original != mask_file
        annotating.copy_file(original, copy(sheet.original))

    with _saving:
        sheet = _own_sheet(bench, trial.still, mask_file, sheet_file)
        if asked.revision != sheet.revision and asked.editor != sheet.editor:
            raise InputError(f"{mask_file.name} has been drawn on in another tab. Reload this page to see it.")
        if is_foreign(mask_file, sheet) and asked.drawing.strokes:
            if not asked.replace:
                raise MaskInTheWay.at(mask_file)
            sheet.digests = [file_digest(mask_file)]
            keep(mask_file)
        unbased = asked.drawing.correcting and not sheet.original
        if unbased and (given := _given(bench, asked.item, trial.still, mask_file)):
            keep(given)
        sheet.drawing, sheet.picture, sheet.pending = asked.drawing, trial.still.source.path.name, True
        sheet.revision, sheet.editor = sheet.revision + 1, asked.editor
        sheet.write(sheet_file)  # Before the segmenter runs, so that its crash loses no stroke.
        files = mask_file, sheet_file, copy(sheet.original) if sheet.original else None
        return show(bench.segmenting.run(annotating.fill, trial, *files, needs=trial.segmenter))


@router.post("/preview")
def preview(bench: TheBench, asked: Drawn) -> Response:
    trial = asked.trial(bench)
    return show(bench.segmenting.run(annotating.preview, trial, asked.drawing, needs=trial.segmenter))


@router.post("/prepare")
def prepare(bench: TheBench, asked: Drawn) -> Response:
    trial = asked.trial(bench)
    bench.segmenting.run(annotating.prepare, trial, needs=trial.segmenter)
    return answer()


@router.get("/mask")
def mask(bench: TheBench, item: str, frame: Position = 0) -> Response:
    still = Still(bench.places.source(item), frame)
    mask_file, _ = _files(bench, item, still)
    given = None if mask_file.exists() else _given(bench, item, still, mask_file)
    return show(bench.pictures.run(annotating.existing, still, given or mask_file, given is not None))


@router.get("/annotated")
def annotated(bench: TheBench, item: str) -> Response:
    folder = bench.places.whole_folder(bench.places.written(item, TRUTH, bench.places.source(item).name))
    return answer(done=bench.pictures.run(comparing.frame_numbers, folder) if any(folder.glob("[!.]*.png")) else [])


def _files(bench: Bench, item: str, still: Still) -> tuple[Path, Path]:
    name = bench.pictures.run(annotating.mask_name, still) if still.source.video else still.source.name
    return bench.places.written(item, TRUTH, f"{name}.png"), bench.places.written(item, STROKES, f"{name}.json")


def _given(bench: Bench, item: str, still: Still, mask_file: Path) -> Path | None:
    """An image's one PNG mask under --truth, which can be corrected into a new file."""
    truths = bench.places.truths(item, still.source) if bench.places.truth and not still.source.video else ()
    return truths[0] if len(truths) == 1 and truths[0].suffix.lower() == ".png" and truths[0] != mask_file else None


def _own_sheet(bench: Bench, still: Still, mask_file: Path, sheet_file: Path) -> Sheet:
    """The sheet, unless another truth or another picture has a claim on the mask's name."""
    others = (mask_file.with_suffix(suffix) for suffix in coding.suffixes(bench.places.registry, "labels") | {""})
    if rival := next((path for path in others if path != mask_file and path.exists()), None):
        raise InputError(f"{rival} is already the truth of this picture. Draw into another folder (-o).")
    sheet, path = Sheet.read(sheet_file), still.source.path
    if sheet.picture not in ("", path.name) and (path.parent / sheet.picture).exists():
        raise InputError(f"{sheet.picture} and {path.name} would share the mask {mask_file.name}. Rename {path.name}.")
    return sheet
