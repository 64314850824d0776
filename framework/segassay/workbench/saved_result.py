"""One source's result under `segmented`: its masks, settings and description, which only ever change together."""

import json
import os
import shutil
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from segassay.hashing import digest, file_digest, visible_children
from segassay.io import codecs
from segassay.io.codecs import SAVED_SUFFIXES
from segassay.io.finding import natural
from segassay.io.locking import locked
from segassay.io.ownership import MOST_NAMED, Ownership, mask_folder_ownership, unchanged_mask
from segassay.io.video.index import read_index
from segassay.pipeline.video_planning import saved_file
from segassay.registry.registry import Registry
from segassay.workbench.allowed_paths import SEGMENTED, AllowedPaths, Source
from segassay.workbench.strokes import histories_lock
from segassay.workbench.swapping import move_together, roll_back
from segassay_api import SEQUENCE_INDEX_FILE, InputError, SegassayError, abbreviate, read_mask_origins
from segassay_api.origins import note_origin


class WouldDiscard(SegassayError):
    """Saving would delete masks that it does not make again, and the user has not agreed to that."""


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

    def carry_corrections(self, provenance: Mapping[str, Any], frames: Container[int], written_range: str) -> None:
        """If these settings and frames may extend a corrected sequence, copy it into the draft, to go on from it.

        The copies of an earlier try are deleted, unless that had the same masks and range and so can be resumed.
        """
        draft, note = self.draft / self.source.name, self.draft / ".carried"
        carried = self._to_carry(provenance, frames)
        state = digest(written_range, *map(file_digest, carried))
        if draft.is_dir() and note.exists() and note.read_text() == state:
            return
        if carried or note.exists():
            shutil.rmtree(draft, ignore_errors=True)
            note.unlink(missing_ok=True)
        if carried:
            draft.mkdir(parents=True)
            note.write_text("")  # An interrupted copy is then deleted by the next try.
            for path in carried:
                shutil.copy2(path, draft, follow_symlinks=False)
            note.write_text(state)

    def check(self) -> list[Path]:
        """Return the files and the folder that a new result replaces. Stop if that would lose somebody's work."""
        masks, companions, sequence = self._masks(), [self.settings, self.description], self.sequence
        of_masks, of_companions = mask_folder_ownership(self.registry, self.folder), Ownership(self.folder)
        in_the_way = of_companions.in_the_way(companions)
        if self.source.video and sequence.exists() and not self._is_own_sequence():
            in_the_way.insert(0, sequence)
        else:
            in_the_way = [path for path in of_masks.in_the_way(masks) if not self._is_copied(path)] + in_the_way
        if in_the_way:
            raise self._refusal(in_the_way)
        replaced = [sequence] if self.source.video else masks
        return [path for path in (*replaced, *companions) if path.exists()]

    def check_remade(self, provenance: Mapping[str, Any], frames: Container[int]) -> None:
        """Before the work, ask if these settings and frame numbers do not make the saved masks again."""
        masks = self._masks()
        if not masks:
            return
        index = read_index(self.sequence) if self.source.video else None
        made = index.provenance if index else self._provenance(masks[0])
        if not _same_settings(made, provenance):
            raise self._question(masks, f"The saved result was made with other settings{_settings_of(made)}.")
        saved = [(frame.number, saved_file(self.sequence, frame)) for frame in index.frames] if index else []
        if outside := [path for number, path in saved if path and number not in frames]:
            raise self._question(outside, "The saved result has frames outside this range.")

    def swap_in(self, new_files: list[Path], discard: bool) -> None:
        """Replace the old result by these files of the draft. Only with `discard` may any of its labels be lost."""
        discarded = self.draft / ".discarded"
        with locked(self.folder), histories_lock:
            old_files = self.check()
            # Equal settings prove nothing: the segmenter's code or the first frame, and so the labels, may differ.
            if not discard and (lost := [path for path in self._masks() if not self._is_in_draft(path)]):
                raise self._question(lost, "The new result differs from the saved one.")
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

    def _masks(self) -> list[Path]:
        """The saved masks: an image's one, or those of a video's frames."""
        if not self.source.video:
            return [path for path in self._image_masks if os.path.lexists(path)]
        masks = filter(_is_mask, self.sequence.iterdir()) if self.sequence.is_dir() else ()
        return sorted(masks, key=lambda path: natural(path.name))

    def _is_own_sequence(self) -> bool:
        return self.sequence.is_dir() and (read_index(self.sequence) is not None or not visible_children(self.sequence))

    def _provenance(self, path: Path) -> Mapping[str, Any]:
        mask = unchanged_mask(self.registry, path)
        return mask.provenance if mask else {}

    def _to_carry(self, provenance: Mapping[str, Any], frames: Container[int]) -> list[Path]:
        """The index and its masks, if some are corrected and all are wanted. `segment` decides whether it can go on."""
        index = read_index(self.sequence) if self.source.video else None
        if index is None or not _same_settings(index.provenance, provenance):
            return []
        if any(frame.number not in frames for frame in index.frames):
            return []
        listed = {saved_file(self.sequence, frame) for frame in index.frames}
        masks = [path for path in self._masks() if path in listed]
        is_corrected = mask_folder_ownership(self.registry, self.folder).in_the_way(masks)
        return [self.sequence / SEQUENCE_INDEX_FILE, *masks] if is_corrected else []

    def _is_copied(self, path: Path) -> bool:
        """Whether the draft has this very file."""
        copy = self.draft / path.relative_to(self.folder)
        return path.is_file() and copy.is_file() and file_digest(copy) == file_digest(path)

    def _is_in_draft(self, path: Path) -> bool:
        """Whether the draft has a mask of this name with the same labels. A hierarchy has none, and is never in it."""
        if self._is_copied(path):
            return True
        remade = self.draft / path.relative_to(self.folder)
        old, new = (unchanged_mask(self.registry, each) if each.is_file() else None for each in (path, remade))
        return old is not None and new is not None and np.array_equal(old.labels, new.labels)

    def _question(self, lost: list[Path], reason: str) -> WouldDiscard:
        amount = f"{len(lost):,} masks" if len(lost) > 1 else "1 mask"
        names = abbreviate(path.name for path in lost)
        return WouldDiscard(f"{reason} Saving discards {amount} in {lost[0].parent}: {names}.")

    def _refusal(self, in_the_way: list[Path]) -> InputError:
        names = abbreviate((path.relative_to(self.folder).as_posix() for path in in_the_way), MOST_NAMED)
        holders = dict.fromkeys(path.relative_to(self.folder).parts[0] for path in in_the_way)
        extending = ""
        if self.source.video and any(path.parent == self.sequence for path in in_the_way):
            extending = (
                " To add frames instead, keep the settings and the first frame, and choose a later last frame."
                " If you have done so, the manual says under 'Extending a range' what else must hold."
            )
        return InputError(
            f"Nothing was saved, because that would replace or delete what you or another program have written in "
            f"{self.folder}: {names}. To keep that work and save anew, rename {abbreviate(holders)} in that folder."
            f"{extending}"
        )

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


def _same_settings(made: Mapping[str, Any], provenance: Mapping[str, Any]) -> bool:
    # Saved settings have been through JSON, which has no tuples.
    wanted = json.loads(json.dumps(dict(provenance), default=str))
    return all(made.get(key) == wanted.get(key) for key in ("segmenter", "parameters", "level"))


def _settings_of(provenance: Mapping[str, Any]) -> str:
    """For example " (srm, q=32.0)", or nothing if a mask does not say how it was made."""
    values = {**provenance.get("parameters", {}), **{key: provenance[key] for key in {"level"} & set(provenance)}}
    parts = [provenance.get("segmenter"), *(f"{name}={value}" for name, value in values.items())]
    return f" ({', '.join(map(str, parts))})" if parts[0] else ""


def _is_mask(path: Path) -> bool:
    return path.name.endswith(SAVED_SUFFIXES) and not path.name.startswith(".")
