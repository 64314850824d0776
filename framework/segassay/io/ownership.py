"""The one rule for writing: replace only what segassay wrote and nobody has changed since, or stop and name the file.

A hidden ledger in the output folder lists the digest of each file that segassay wrote there. The masks of `segment`
need no ledger, since each holds a checksum of its own labels, and so can be moved and shared.
"""

import json
import math
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segassay.hashing import file_digest
from segassay.io import codecs
from segassay.registry.registry import Registry
from segassay_api import InputError, Mask
from segassay_api._files import append
from segassay_api.atomic import atomic_write
from segassay_api.errors import abbreviate
from segassay_api.video import VIEWS

LEDGER = ".segassay-written"
RESULT_FILES = ("results.json", "results.csv", "run.json", "replicates.json")
_REPORT_FILES = re.compile(r"report\.html|report/(tables\.(tex|md)|figure-\d+-[^/]*\.(svg|pdf)|tables/[^/]*\.tex)")
MOST_NAMED = 20
"""How many of the files in the way a message lists."""
_ANY_NAME = ""
_SECONDS_TO_SAVE = 120


class Ownership:
    """Knows which files in a folder and its sub-folders are segassay's to replace.

    For example, this replaces an earlier table, but stops at one that the user wrote or edited:

        with Ownership(folder).writing(folder / "table.csv") as draft:
            draft.write_text(text)

    Args:
        command: Names the writer in messages.
        recognises: Tells our unchanged files among those that the ledger does not list.
    """

    def __init__(
        self, folder: Path, command: str = "segassay", recognises: Callable[[Path], bool] | None = None
    ) -> None:
        self.folder, self._command, self._recognises = folder, command, recognises
        self._digests: dict[str, set[str]] = {}
        self._bytes_read = 0

    def owns(self, path: Path) -> bool:
        """Whether this file is there, just as segassay wrote it."""
        if not path.is_file():
            return False
        self._read_new_lines()
        listed, unnamed = self._digests.get(self._name(path), set()), self._digests.get(_ANY_NAME, set())
        if listed or unnamed:
            found = file_digest(path)
            if found in listed or found in unnamed:
                return True
        return self._recognises is not None and self._recognises(path)

    def check(self, paths: Iterable[Path]) -> None:
        """Stop if any of these paths holds something which is not ours. Call it before the work."""
        if in_the_way := self.in_the_way(paths):
            raise self.refusal(*in_the_way)

    def in_the_way(self, paths: Iterable[Path]) -> list[Path]:
        """Return those of these paths that hold something which is not ours."""
        return [path for path in paths if os.path.lexists(path) and not self.owns(path)]

    def refusal(self, *paths: Path) -> InputError:
        """The error for files that are in the way."""
        was, has, them = ("was", "has", "it") if len(paths) == 1 else ("were", "have", "them")
        return InputError(
            f"{abbreviate(map(str, paths), MOST_NAMED)} {was} not written by `{self._command}`, or {has} been changed "
            f"since, and would be overwritten. Move {them} away, or choose another output (-o)."
        )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a draft that replaces `path` whole, if that is ours or has the very same content."""
        with atomic_write(path) as draft:
            yield draft
            content = file_digest(draft)
            if not (path.is_file() and file_digest(path) == content):
                self.check([path])
            self.record(path, content)  # Before the rename, so that an interruption leaves no unlisted file.

    def record(self, path: Path, content: str | None = None) -> None:
        """List a file as ours, with the digest `content` or else as it is now."""
        name, content = self._name(path), content or file_digest(path)
        if content not in self._digests.get(name, ()):
            # It starts a new line, as a crash may have cut the last.
            append(self.folder / LEDGER, f"\n{content} {name}\n")

    def remove(self, path: Path) -> None:
        """Delete a file if it is ours, and leave it alone if it is not."""
        if self.owns(path):
            path.unlink(missing_ok=True)

    def _name(self, path: Path) -> str:
        return json.dumps(os.path.relpath(path, self.folder).replace(os.sep, "/"))

    def _read_new_lines(self) -> None:
        """Workers add lines too. Up to 0.2.0, a line held a digest without a name."""
        try:
            with (self.folder / LEDGER).open("rb") as ledger:
                ledger.seek(self._bytes_read)
                text = ledger.read()
        except (FileNotFoundError, NotADirectoryError):
            return
        whole_lines = text[: text.rfind(b"\n") + 1]
        self._bytes_read += len(whole_lines)
        for line in filter(None, whole_lines.decode(errors="replace").splitlines()):
            content, _, name = line.partition(" ")
            self._digests.setdefault(name, set()).add(content)


def mask_folder_ownership(registry: Registry, folder: Path) -> Ownership:
    """The ownership of a folder that `segment` writes to."""
    return Ownership(folder, "segment", lambda path: unchanged_mask(registry, path) is not None)


def run_folder_ownership(folder: Path) -> Ownership:
    """The ownership of a run folder's results and report.

    Up to 0.2.0 a run folder had no ledger. It gets one here, without the files that were saved long after their
    fellows, since somebody has edited those.
    """
    ownership = Ownership(folder)
    always_saved = [folder / "run.json", folder / "results.json"]
    if (folder / LEDGER).exists() or not all(map(Path.is_file, always_saved)):
        return ownership
    exports = [path for path in (folder / "predictions").rglob("*.xml") if path.with_suffix("").is_dir()]
    report = [path for path in (*report_files(folder), folder / "replicates.json") if path.is_file()]
    drawn = [path for path in report if path.name != "replicates.json"]
    for files, fellows in (([*always_saved, folder / "results.csv", *exports], always_saved), (report, drawn)):
        first_saved = min((path.stat().st_mtime for path in fellows), default=math.inf)
        for path in files:
            if path.is_file() and path.stat().st_mtime < first_saved + _SECONDS_TO_SAVE:
                ownership.record(path)
    return ownership


def report_files(folder: Path) -> list[Path]:
    """The files of a run folder that a report wrote, to judge by their names and first words."""
    found = []
    for path in [*folder.glob("report.html"), *sorted((folder / "report").rglob("*"))]:
        if not _REPORT_FILES.fullmatch(path.relative_to(folder).as_posix()):
            continue
        if path.parent.name != "tables" or (path.is_file() and path.read_bytes().startswith(b"% From segassay")):
            found.append(path)
    return found


def with_checksum(mask: Mask) -> Mask:
    """Add a checksum to a mask's provenance, by which `unchanged_mask` can tell whether it has been corrected."""
    return replace(mask, provenance={**mask.provenance, "checksum": _checksum(mask)})


def unchanged_mask(registry: Registry, path: Path) -> Mask | None:
    """Return the mask in this file if `segment` made it and nobody has changed it. Those of 0.2.0 have no checksum."""
    mask = _segmenters_mask(registry, path)
    if mask is not None and "checksum" in mask.provenance and mask.provenance["checksum"] != _checksum(mask):
        return None
    return mask


def made_by_segment(registry: Registry, path: Path) -> bool:
    """Whether a file is a mask of `segment`, even a corrected one, or one of its views or hierarchies."""
    if _segmenters_mask(registry, path) is not None:
        return True
    outputs = [path.parent] if path.suffix == ".npz" else []
    outputs += [folder.parent for folder in path.parents if folder.name == VIEWS]
    return any(Ownership(output).owns(path) for output in outputs)


def _segmenters_mask(registry: Registry, path: Path) -> Mask | None:
    try:
        found: Any = codecs.read(registry, path, "labels")
    except InputError:
        return None
    return found if isinstance(found, Mask) and "segmenter" in found.provenance else None


def _checksum(mask: Mask) -> str:
    """It depends on the labels and segments alone, and not on the type or the format that holds them."""
    low, high = int(mask.labels.min()), int(mask.labels.max())
    kind = "u1" if 0 <= low <= high < 2**8 else "<u2" if 0 <= low <= high < 2**16 else "<i8"
    objects = [(int(each.label), int(each.category), float(each.score or 0)) for each in mask.segments or ()]
    start = zlib.crc32(repr((mask.shape, objects)).encode())
    return f"{zlib.crc32(np.ascontiguousarray(mask.labels, kind).data, start):08x}"
