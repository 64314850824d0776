"""What one page draws on: a picture, the file of its mask, and the sheet that holds its strokes."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field

from segassay.io import codecs
from segassay.workbench.allowed_paths import STROKES, TRUTH, Source
from segassay.workbench.campaigns import image_of, open_dataset, own_masks
from segassay.workbench.editable import can_write
from segassay.workbench.state import AppState
from segassay.workbench.strokes import AnnotationFile
from segassay.workbench.tasks import annotating
from segassay.workbench.tasks.frames import Still
from segassay_api import InputError


class Place(BaseModel):
    item: str
    frame: int = Field(0, ge=0)
    mask: str | None = None
    """One of the picture's existing masks, to be corrected in its own file."""
    campaign: str | None = None
    """The folder of results that lists the item, if it is not a file under the given path."""
    dataset: str = ""


@dataclass(frozen=True)
class AnnotationTarget:
    state: AppState
    place: Place

    @cached_property
    def still(self) -> Still:
        paths, place = self.state.paths, self.place
        if place.campaign is None:
            return Still(paths.source(place.item), place.frame)
        image = image_of(open_dataset(paths.folder(place.campaign), place.dataset), place.item)
        if image is None:
            raise InputError("These results name no photograph to draw on. Score again with --images.")
        return Still(Source.at(paths.registry, image))

    @cached_property
    def choices(self) -> list[Path]:
        """The masks that can be corrected where they lie. A request can name no other file."""
        return [path for path in self._existing if can_write(self.state.paths.registry, path)]

    @cached_property
    def chosen(self) -> Path | None:
        """None stands for the mask under `truth`, which can also be drawn afresh."""
        if self.place.mask is None and not self.only_in_place:
            return None
        for path in self.choices:
            if self.place.mask in (None, str(path)):
                return path
        if self.place.mask is None and self._rival:
            raise InputError(f"{self._rival} is already the truth of this picture. Draw into another folder (-o).")
        raise InputError("This picture has no such mask, or it is of a kind that cannot be written.")

    @property
    def only_in_place(self) -> bool:
        return self.place.campaign is not None or self._rival is not None

    @cached_property
    def mask(self) -> Path:
        return self.chosen.resolve() if self.chosen else self._usual_mask

    @property
    def title(self) -> str:
        return str(self.chosen) if self.chosen else self.mask.relative_to(self.state.paths.output).as_posix()

    @property
    def given(self) -> Path | None:
        """An image's one truth elsewhere, from which the mask under `truth` can start."""
        return self._existing[0] if not self.chosen and len(self._existing) == 1 else None

    @cached_property
    def sheet_file(self) -> Path:
        paths = self.state.paths
        if not self.chosen:
            return paths.written(self.place.item, STROKES, f"{self._name}.json")
        mark = hashlib.sha256(os.fsencode(os.path.relpath(self.mask, paths.output))).hexdigest()[:12]
        return paths.writable(paths.output / STROKES / f"{self.mask.stem}.{mark}.json")

    def read_sheet(self) -> AnnotationFile:
        sheet, path = AnnotationFile.read(self.sheet_file), self.still.source.path
        if sheet.picture not in ("", path.name) and (path.parent / sheet.picture).exists():
            raise InputError(f"{sheet.picture} and {path.name} would share {self.mask.name}. Rename {path.name}.")
        return sheet

    def copy(self, number: int, suffix: str) -> Path:
        """Where a mask is kept as it was before the first stroke."""
        return self.state.paths.writable(self.sheet_file.with_suffix(f".before{number}{suffix}"))

    def original(self, sheet: AnnotationFile) -> Path | None:
        return self.copy(sheet.original, sheet.suffix) if sheet.original else None

    @cached_property
    def _existing(self) -> list[Path]:
        paths, place = self.state.paths, self.place
        if self.still.source.video:
            return []
        if place.campaign is not None:
            masks = own_masks(open_dataset(paths.folder(place.campaign), place.dataset), place.item)
        else:
            masks = [path for path in paths.truths(place.item, self.still.source) if path != self._usual_mask]
        return [path for path in masks if path.resolve() != self.still.source.path.resolve()]

    @cached_property
    def _name(self) -> str:
        source = self.still.source
        return self.state.pictures.run(annotating.mask_name, self.still) if source.video else source.name

    @cached_property
    def _usual_mask(self) -> Path:
        return self.state.paths.written(self.place.item, TRUTH, f"{self._name}.png")

    @cached_property
    def _rival(self) -> Path | None:
        """A truth in another format, or a folder of annotators, beside which a new mask would be a second truth."""
        others = map(self._usual_mask.with_suffix, codecs.suffixes(self.state.paths.registry, "labels") | {""})
        return next((path for path in others if path != self._usual_mask and path.exists()), None)
