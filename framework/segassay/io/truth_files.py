"""One digest of the files that a run's truths came from, by which `compare` knows that two runs shared them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from segassay.hashing import digest, file_digest, visible_children
from segassay.io import finding
from segassay.io.parts import Parts
from segassay_api import Item, Source

_HEADERS = (".mhd", ".nhdr")
"""Their pixels are in a second file."""
_MOST_BYTES = 2**27


class _UnknownError(Exception):
    """A truth's files do not tell what was scored."""


@dataclass
class TruthFiles:
    """The files are hashed only if the results are written out or compared. Make this before they are scored."""

    items: Iterable[Item]
    _made: int = field(default_factory=time.time_ns)
    _working_directory: Path = field(default_factory=Path.cwd)

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self | None:
        """Return None if the truths are arrays or functions, which the results should not keep alive."""
        truths = items[0].truths
        return cls(items) if truths and all(isinstance(truth, Path | Parts) for truth in truths) else None

    @cached_property
    def digest(self) -> str | None:
        """It depends on the items' names and their files' bytes, and not on their order, their folder or segassay.

        It is None if a truth is no file, is too large to hash, or has changed since it was scored.
        """
        try:
            parts = (digest(item.name, item.spacing, [*map(self._of_source, item.truths)]) for item in self.items)
            return f"{sum(int(part, 16) for part in parts) % 2**256:064x}"
        except (_UnknownError, OSError):
            return None

    def hashed(self) -> Self:
        """Return a copy that holds the digest alone, and so outlives the files."""
        alone = type(self)(())
        alone.digest = self.digest
        return alone

    def _of_source(self, source: Source) -> object:
        if isinstance(source, Parts):
            return list(self._of_files(source.files)), source.classes, source.class_names
        if not isinstance(source, Path) or finding.is_store(source := self._working_directory / source):
            raise _UnknownError
        if source.is_dir():
            frames = [child for child in visible_children(source) if child.is_file()]
            return [frame.name for frame in frames], list(self._of_files(frames))
        return list(self._of_files([source]))

    def _of_files(self, files: Iterable[Path]) -> Iterator[str]:
        for file in files:
            status = file.stat()
            has_changed = max(status.st_mtime_ns, status.st_ctime_ns) > self._made
            if has_changed or status.st_size > _MOST_BYTES or file.suffix.lower() in _HEADERS:
                raise _UnknownError
            yield file_digest(file)
