"""Stored results, found by the content that they came from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from segassay.hashing import digest
from segassay.pipeline import steps
from segassay.pipeline.digests import Digests
from segassay.pipeline.entries import Entry
from segassay.pipeline.steps import Lookups
from segassay.pipeline.store import Store, Table
from segassay.workers.tasks import Job, Task
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Source


class InputDigests:
    """The digests of each item's image and truths, computed once in a run."""

    def __init__(self, digests: Digests) -> None:
        self.digests = digests
        self._truths: dict[int, str] = {}
        self._images: dict[int, str] = {}

    def truths(self, entry: Entry) -> Job[str]:
        if entry.number not in self._truths:
            parts = []
            for source in entry.item.truths:
                parts.append((yield from self.source(entry, "truth", source)))
            self._truths[entry.number] = digest(parts, entry.item.spacing)
        return self._truths[entry.number]

    def image(self, entry: Entry) -> Job[str]:
        if entry.number not in self._images:
            self._images[entry.number] = yield from self.source(entry, "image", entry.item.image)
        return self._images[entry.number]

    def known(self, entry: Entry) -> dict[str, str | None]:
        """The digests of an item's inputs, as far as this run needed them."""
        return {"image_hash": self._images.get(entry.number), "truth_hash": self._truths.get(entry.number)}

    def source(self, entry: Entry, role: str, source: Source | None) -> Job[str]:
        """A source's digest. If it cannot be read, the step that needs it will say so."""
        try:
            if isinstance(source, Path):
                return self.digests.input_file(source, "image" if role == "image" else "labels")
            if callable(source):  # Only its result can tell what a function depends on.
                return str((yield Task(_digest_of_result, (entry, role, source))))
        except InputError as error:
            return str(error)
        return digest(source)


class Cache(InputDigests):
    """The scores and facts of a run folder."""

    def __init__(self, store: Store, digests: Digests) -> None:
        super().__init__(digests)
        self.store = store

    def get(self, table: Table, key: str) -> Any:
        """The stored value, unless something that its plugin looked up has changed since."""
        value, lookups = self.store.get(table, self._versioned(table, key)) or (None, ())
        return value if self.digests.unchanged(lookups) else None

    def put(self, table: Table, rows: Iterable[tuple[str, Any, Lookups]]) -> None:
        stamp = self.digests.stamp
        self.store.put(table, ((self._versioned(table, key), value, stamp(used)) for key, value, used in rows))

    def _versioned(self, table: Table, key: str) -> str:
        """Scores and facts also depend on the code that reads masks and applies the protocol."""
        return key + self.digests.scoring_code[:16]


def _digest_of_result(workspace: Workspace, entry: Entry, role: str, source: Source) -> str:
    return digest(steps.fetch(workspace, entry, role, source))
