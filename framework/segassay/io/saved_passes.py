"""What passes over large items have found, kept in a run's folder.

Each batch of blocks has a file. A run that was killed goes on from them, and the report draws from them.
"""

import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from segassay_api import BlockPass, Columns, atomic_write
from segassay_api.passes import joined

FOLDER = ".segassay-blocks"


class SavedPasses:
    """The findings in an output folder. They can be deleted at any time, and are then computed again."""

    def __init__(self, output: Path) -> None:
        self._folder = output / FOLDER

    def load(self, work: BlockPass, batch: int) -> Columns | None:
        """Return one batch's findings, unless their file is missing or damaged."""
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), self._path(work, batch).open("rb") as file:
            return tuple(np.load(file).values())
        return None

    def save(self, work: BlockPass, batch: int, found: Columns) -> None:
        """Keep one batch's findings."""
        with atomic_write(self._path(work, batch)) as draft, draft.open("wb") as file:
            np.savez(file, *found)

    def complete(self, work: BlockPass) -> Columns:
        """Return the findings of a whole pass. What was not saved is computed in this thread."""
        return joined(self.load(work, k) or work.scan_batch(blocks) for k, blocks in enumerate(work.batches()))

    def _path(self, work: BlockPass, batch: int) -> Path:
        return self._folder / work.key / f"{batch}.npz"
