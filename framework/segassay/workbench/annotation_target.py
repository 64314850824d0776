"""What one page draws on: a picture, the file of its mask, and the file that holds that mask's history."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field

from segassay.hashing import file_digest
from segassay.io import codecs
from segassay.io.histories import STROKES, TRUTH
from segassay.io.video.numbering import frame_name
from segassay.workbench.allowed_paths import OTHER_OUTPUT, Forbidden, Source, under
from segassay.workbench.campaigns import image_of, image_range_of, open_dataset, own_masks
from segassay.workbench.editable import can_write
from segassay.workbench.saved_result import SavedResult
from segassay.workbench.state import AppState
from segassay.workbench.strokes import AnnotationFile
from segassay.workbench.tasks import annotating
from segassay.workbench.tasks.frames import Still
from segassay_api import InputError
from segassay_api._files import can_write_in

SAVED_RESULT = "/segmented"
"""The role of a segmenter's saved mask. The slash keeps it apart from any annotator's name."""


class TargetQuery(BaseModel):
    """How a request names a picture and one of its masks."""

    item: str
    frame: int = Field(0, ge=0)
    """A position in the video."""
    mask: str | None = None
    """One of the picture's existing masks, to be corrected in its own file."""
    prefer: str | None = None
    """Without `mask`: take the existing mask that has this `role`, if there is one."""
    campaign: str | None = None
    """The folder of results that lists the item, if it is not a file under the given path."""
    dataset: str = ""


@dataclass(frozen=True)
class AnnotationTarget:
    """Turns a request's names into files."""

    state: AppState
    query: TargetQuery

    @cached_property
    def still(self) -> Still:
        """The picture or frame that is drawn on."""
        paths, query = self.state.paths, self.query
        if query.campaign is None:
            return Still(paths.source(query.item), query.frame)
        dataset = open_dataset(paths.folder(query.campaign), query.dataset)
        image = image_of(dataset, query.item)
        if image is None:
            raise InputError("These results name no photograph to draw on. Score again with --images.")
        return Still(Source.at(paths.registry, image, paths.image_range or image_range_of(dataset)))

    @cached_property
    def choices(self) -> list[Path]:
        """The masks that can be corrected where they lie. A request can name no other file."""
        masks = dict.fromkeys([*self._existing, *self._frame_truths, *self._saved_masks])
        return [path for path in masks if can_write(self.state.paths.registry, path)]

    @cached_property
    def chosen(self) -> Path | None:
        """The existing mask that is worked on, or None for the usual one, `truth/NAME.png` under the output."""
        if self.query.mask is not None:
            path = Path(self.query.mask)
            # Pairing a large folder takes long, so a choice is checked once and not for every stroke.
            choice = self.query.campaign, self.query.item, self.query.frame, path
            if choice not in self.state.checked_masks and path in self.choices:
                self.state.checked_masks[choice] = path.resolve()
            if choice in self.state.checked_masks and self.state.checked_masks[choice] == path.resolve():
                return path
            raise InputError("This picture has no such mask, or it is read-only or of a kind that cannot be written.")
        for path in self.choices if self.query.prefer else ():
            if self.role(path) == self.query.prefer:
                return path
        if not self.only_in_place:
            return None
        for path in self.choices:
            if self.role(path) != SAVED_RESULT:  # A segmenter's mask is corrected only on request.
                return path
        if self._rival:
            raise InputError(f"{self._rival} is already the truth of this picture. To draw another, {OTHER_OUTPUT}.")
        raise InputError("This picture has no mask that can be written.")

    def role(self, mask: Path) -> str:
        """What finds the corresponding mask of the next picture: "ann" for `cat/ann.png`, and "." for `cat.png`."""
        if mask in self._frame_truths:
            return "."
        if mask not in self._existing:
            return SAVED_RESULT
        has_own_folder = len(self._existing) > 1 or mask.parent.name == self.still.source.name
        return mask.stem if has_own_folder else "."

    @property
    def is_saved_result(self) -> bool:
        """Whether the mask is the one that a segmenter left in the folder `segmented`."""
        return self.chosen in self._saved_masks

    @property
    def preferred_folders(self) -> list[Path]:
        """The folders that hold a video's masks of the preferred `role`."""
        if self.query.prefer == SAVED_RESULT and self._saved_folder:
            return [self._saved_folder / self.still.source.name]
        return self._truth_folders if self.query.prefer == "." else []

    @property
    def only_in_place(self) -> bool:
        """Whether the usual mask is out of the question."""
        return self.query.campaign is not None or self._rival is not None

    @cached_property
    def mask(self) -> Path:
        """The file that the strokes are saved to."""
        return self.chosen.resolve() if self.chosen else self._usual_mask

    @property
    def title(self) -> str:
        """The mask's name in the page and in messages."""
        return str(self.chosen) if self.chosen else self.mask.relative_to(self.state.paths.output).as_posix()

    @property
    def given(self) -> Path | None:
        """An image's one truth elsewhere, from which the usual mask can start."""
        return self._existing[0] if not self.chosen and len(self._existing) == 1 else None

    @cached_property
    def takes_scribbles(self) -> bool:
        """Only a `truth/NAME.png` can be drawn afresh. That may be another workbench's, reached through a campaign."""
        if not self.chosen:
            return True
        is_usual = self.mask.parent.name == TRUTH and self.mask.suffix == ".png"
        return is_usual and can_write_in(self.mask.parents[1])

    @cached_property
    def history_file(self) -> Path:
        """The mask's path alone says where its history is, so that every way of opening it finds the same one."""
        paths, mask = self.state.paths, self.mask
        if not self.chosen:
            return paths.written(self.query.item, STROKES, f"{self._name}.json")
        folder, name = (mask.parents[1], mask.stem) if self.takes_scribbles else (mask.parent, mask.name)
        own = under(folder / STROKES / f"{name}.json", folder)
        if mask.drive != paths.output.drive:  # On Windows, no relative path leads to another drive.
            return own
        # Up to 0.2.0 the history of a mask that was corrected in its own file lay under the output.
        parts = Path(os.path.relpath(mask, paths.output)).parts
        for separator in "/\\":  # Its name depends on whether Windows wrote it.
            mark = hashlib.sha256(os.fsencode(separator.join(parts))).hexdigest()[:12]
            older = paths.writable(paths.output / STROKES / f"{mask.stem}.{mark}.json")
            if older.exists() and (not own.exists() or file_digest(mask) in AnnotationFile.read(older).digests):
                return older
        return own

    def read_history(self) -> AnnotationFile:
        """Read the mask's history, unless it belongs to another picture of the same name."""
        history, path = AnnotationFile.read(self.history_file), self.still.source.path
        if history.picture not in ("", path.name) and (path.parent / history.picture).exists():
            raise InputError(f"{history.picture} and {path.name} would share {self.mask.name}. Rename {path.name}.")
        return history

    def backup(self, number: int, suffix: str) -> Path:
        """Where a mask is kept as it was before the first stroke."""
        return under(self.history_file.with_suffix(f".before{number}{suffix}"), self.history_file.parent.resolve())

    @property
    def video_has_backups(self) -> bool:
        """Whether this is a frame, and the user has agreed to replace one of the masks in its folder before."""
        return self.still.source.video and any(self.history_file.parent.glob("*.before[0-9]*"))

    def original(self, history: AnnotationFile) -> Path | None:
        """The backup that a correction starts from, and that undoing every stroke brings back."""
        return self.backup(history.original, history.suffix) if history.original else None

    @cached_property
    def _existing(self) -> list[Path]:
        paths, query = self.state.paths, self.query
        if self.still.source.video:
            return []
        if query.campaign is not None:
            masks = own_masks(open_dataset(paths.folder(query.campaign), query.dataset), query.item)
        else:
            masks = [path for path in paths.truths(query.item, self.still.source) if path != self._usual_mask]
        return [path for path in masks if path.resolve() != self.still.source.path.resolve()]

    @cached_property
    def _truth_folders(self) -> list[Path]:
        """The folders of a video's masks under `--truth`, other than the usual one."""
        paths, source = self.state.paths, self.still.source
        if self.query.campaign is not None or not source.video or not paths.truth:
            return []
        return [folder for folder in paths.truths(self.query.item, source) if folder != self._usual_mask.parent]

    @cached_property
    def _frame_truths(self) -> list[Path]:
        """The mask of this frame's name under `--truth`."""
        masks = [folder / f"{Path(self._name).name}.png" for folder in self._truth_folders]
        return [path for path in masks if path.is_file()]

    @cached_property
    def _saved_folder(self) -> Path | None:
        if self.query.campaign is None:
            with suppress(Forbidden):  # A link that leads elsewhere must not keep a truth from being drawn.
                return SavedResult.of(self.state.paths, self.query.item).folder
        return None

    @cached_property
    def _saved_masks(self) -> list[Path]:
        """The mask that a segmenter left for this picture or frame in the folder `segmented`."""
        if self._saved_folder:
            with suppress(Forbidden):
                mask = self._saved_folder / f"{self._name}.png"
                return [self.state.paths.writable(mask)] if mask.is_file() else []
        return []

    @cached_property
    def _name(self) -> str:
        source = self.still.source
        if not source.video:
            return source.name
        if not source.path.is_dir():  # Known without a worker, so that strokes are kept whatever the decoder does.
            return f"{source.name}/{frame_name(self.still.position)}"
        return self.state.pictures.run(annotating.mask_name, self.still, cancellable=False)

    @cached_property
    def _usual_mask(self) -> Path:
        return self.state.paths.written(self.query.item, TRUTH, f"{self._name}.png")

    @cached_property
    def _rival(self) -> Path | None:
        """A truth in another format, or a folder of annotators, beside which a new mask would be a second truth."""
        others = map(self._usual_mask.with_suffix, codecs.suffixes(self.state.paths.registry, "labels") | {""})
        return next((path for path in others if path != self._usual_mask and path.exists()), None)
