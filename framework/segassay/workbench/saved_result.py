"""One source's result under `segmented`: its masks, settings and description, which only ever change together."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from segassay.hashing import file_digest, visible_children
from segassay.io import codecs
from segassay.io.codecs import SAVED_SUFFIXES
from segassay.io.locking import locked
from segassay.io.ownership import Ownership, mask_folder_ownership
from segassay.io.video.index import read_index
from segassay.registry.registry import Registry
from segassay.workbench.allowed_paths import SEGMENTED, AllowedPaths, Source
from segassay.workbench.swapping import move_together, roll_back
from segassay_api import SEQUENCE_INDEX_FILE, InputError, read_mask_origins
from segassay_api.origins import note_origin


@dataclass(frozen=True)
class SavedResult:
    """The files of one source in `folder`. A new result is built in `draft`, and swapped in once it is whole."""

    registry: Registry
    source: Source
    folder: Path

    @classmethod
    def of(cls, paths: AllowedPaths, item: str) -> "SavedResult":
        """The result lies in `segmented`. If cat.png has taken the name there, cat.jpg's lies in `segmented/jpg`."""
        source = paths.source(item)
        kind = source.path.suffix.lower().removeprefix(".") or "frames"
        free = None
        for number in count():
            names = [] if number == 0 else [kind if number == 1 else f"{kind}-{number}"]
            result = cls(paths.registry, source, paths.written(item, SEGMENTED, *names))
            for path in (result.draft, result.sequence, result.settings, result.description, *result._image_masks):
                paths.writable(path)
            owner = result._owner()
            if owner and owner.samefile(source.path):
                return result
            if owner is None:
                free = free or result
                if number:
                    break
        assert free
        return free

    @property
    def sequence(self) -> Path:
        """The folder of a video's masks."""
        return self.folder / self.source.name

    @property
    def settings(self) -> Path:
        """The parameter file."""
        return self.folder / f"{self.source.name}.toml"

    @property
    def description(self) -> Path:
        """The MPEG-7 file."""
        return self.folder / f"{self.source.name}.xml"

    @property
    def draft(self) -> Path:
        """A hidden folder beside `folder`, so that relative paths in the new files hold in both."""
        return self.folder.with_name(f".unfinished-{self.source.path.name}")

    def recover(self) -> None:
        """Bring the old result back, if the server died while it swapped the new one in."""
        roll_back(self._journal)

    def check(self) -> list[Path]:
        """Return the files and the folder that a new result replaces. Stop at one that is not ours, or was edited."""
        masks, companions = [] if self.source.video else self._image_masks, [self.settings, self.description]
        ownership = mask_folder_ownership(self.registry, self.folder)
        ownership.check(masks)
        Ownership(self.folder, "segassay view").check(companions)
        if self.source.video and self.sequence.exists():
            if not self.sequence.is_dir() or (read_index(self.sequence) is None and visible_children(self.sequence)):
                raise ownership.refusal(self.sequence)
            ownership.check(filter(_is_mask, self.sequence.iterdir()))
            masks = [self.sequence]
        return [path for path in (*masks, *companions) if path.exists()]

    def swap_in(self, new_files: list[Path]) -> None:
        """Replace the old result by these files of the draft."""
        discarded = self.draft / ".discarded"
        with locked(self.folder):
            old_files = self.check()
            shutil.rmtree(discarded, ignore_errors=True)
            discarded.mkdir()
            moves = [(path, self.draft / self.source.name / path.name) for path in self._users_files()]
            moves += [(path, discarded / path.name) for path in old_files]
            moves += [(path, self.folder / path.name) for path in new_files]
            self._record(new_files)
            move_together(moves, self._journal)
        self.discard_draft()

    def discard_draft(self) -> None:
        """Delete the draft, unless it holds the old result."""
        if not self._journal.exists():
            shutil.rmtree(self.draft, ignore_errors=True)

    @property
    def _journal(self) -> Path:
        return self.draft / ".moves.json"

    @property
    def _image_masks(self) -> list[Path]:
        return [self.folder / f"{self.source.name}{suffix}" for suffix in SAVED_SUFFIXES]

    def _users_files(self) -> list[Path]:
        """Notes and the like among a video's masks, which stay."""
        if not self.source.video or not self.sequence.is_dir():
            return []
        others = [path for path in self.sequence.iterdir() if path.name != SEQUENCE_INDEX_FILE and not _is_mask(path)]
        return [path for path in others if not (self.draft / self.source.name / path.name).exists()]

    def _record(self, new_files: list[Path]) -> None:
        """List the new files as ours, so that `segment` and `export` can go on from them."""
        ownership = mask_folder_ownership(self.registry, self.folder)
        for path in new_files:
            if path.name in (self.settings.name, self.description.name):
                ownership.record(self.folder / path.name, file_digest(path))
        for origin in read_mask_origins(self.draft).values():
            note_origin(self.folder, origin)

    def _owner(self) -> Path | None:
        """The picture or video that the masks of this name were made from, if it is still there."""
        references = []
        with suppress(InputError):  # A damaged file is named when it is to be replaced.
            if index := read_index(self.sequence):
                references.append(self.sequence / index.source)
            for path in filter(Path.is_file, self._image_masks):
                key = getattr(codecs.read(self.registry, path, "labels"), "provenance", {}).get("key")
                if origin := read_mask_origins(self.folder).get((path.name, str(key))):
                    references.append(self.folder / origin.source)
        return next(filter(Path.exists, references), None)


def _is_mask(path: Path) -> bool:
    return path.name.endswith(SAVED_SUFFIXES) and not path.name.startswith(".")
