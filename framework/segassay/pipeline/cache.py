"""Stored results, found by the content that they came from."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from segassay.compact import PackedList
from segassay.hashing import digest
from segassay.io.parts import Parts
from segassay.pipeline import steps
from segassay.pipeline.digests import Digests
from segassay.pipeline.entries import Entry
from segassay.pipeline.evidence import Evidence
from segassay.pipeline.freshness import Freshness
from segassay.pipeline.large_items import without_loading
from segassay.pipeline.store import Store, Table
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import InputError, Source
from segassay_api.codecs import Reads


class InputDigests:
    """The digests of each item's image and truths, computed once in a run."""

    def __init__(self, digests: Digests) -> None:
        self.digests = digests
        self._truths, self._images = PackedList[str](), PackedList[str]()
        self._decoded: dict[tuple[Path, bool], str] = {}

    def truths(self, entry: Entry) -> Job[str]:
        """Return the digest of all of an item's truths."""
        if (found := self._truths.get(entry.number)) is None:
            parts = []
            for source in entry.item.truths:
                parts.append((yield from self.source(entry, "truth", source)))
            found = self._truths[entry.number] = digest(parts, entry.item.spacing)
        return found

    def image(self, entry: Entry) -> Job[str]:
        """Return the digest of an item's image or video."""
        if (found := self._images.get(entry.number)) is None:
            found = self._images[entry.number] = yield from self.source(entry, "image", entry.item.image)
        return found

    def known(self, number: int) -> dict[str, str | None]:
        """The digests of the inputs of the item with this number, as far as this run needed them."""
        return {"image_hash": self._images.get(number), "truth_hash": self._truths.get(number)}

    def unknown_files(self, entry: Entry, with_image: bool) -> Iterator[tuple[object, Reads]]:
        """Yield the sources that `truths` and `image` have yet to hash, each with what it is read as."""
        if self._truths.get(entry.number) is None:
            yield from ((truth, "labels") for truth in entry.item.truths)
        if with_image and self._images.get(entry.number) is None:
            yield entry.item.image, "image"

    def source(self, entry: Entry, role: str, source: Source | None) -> Job[str]:
        """Return a source's digest. If it cannot be read, the step that needs it will say so.

        Only decoding tells what a function gives, or a file whose codec may read others, as a .mhd reads its .raw.
        """
        if isinstance(source, Parts):
            with suppress(InputError):
                files = []
                for path in source.files:
                    files.append((yield from self.digests.input_file(path, "labels")))
                if all(is_whole for _, is_whole in files):
                    return digest(files, source.classes, source.class_names)
        if callable(source):
            return (yield from self._decode(entry, role, source))
        if not isinstance(source, Path):
            return digest(source)
        try:
            content, is_whole = yield from self.digests.input_file(source, "image" if role == "image" else "labels")
        except InputError:  # It may be a pattern, which stands for a mask's parts or a video's frames.
            content, is_whole = "", False
        if is_whole:
            return content
        key = source, role == "image"
        if key not in self._decoded:
            self._decoded[key] = yield from self._decode(entry, role, source)
        # Unreadable files must not share a key, or what is stored for one would answer for another.
        return digest(content, self._decoded[key] or str(source))

    def _decode(self, entry: Entry, role: str, source: Source) -> Job[str]:
        try:
            return str((yield without_loading(Task(steps.decoded_digest, (entry, role, source)))))
        except (InputError, TaskFailed):
            return ""


class Cache(InputDigests):
    """The scores and facts of a run folder."""

    def __init__(self, store: Store, freshness: Freshness) -> None:
        super().__init__(freshness.digests)
        self.store, self.freshness = store, freshness

    def find(self, table: Table, key: str) -> tuple[Any, Evidence]:
        """Return a stored value, or None, with its evidence. Whether a score is current is for `freshness` to say."""
        return self.store.get(table, self._versioned(key)) or (None, ())

    def find_all(self, table: Table, keys: Sequence[str]) -> dict[int, tuple[Any, Evidence]]:
        """Return the values that are stored under any of these keys, with their evidence, by the key's position."""
        versioned = list(map(self._versioned, keys))
        found = self.store.get_all(table, versioned)
        return {index: found[key] for index, key in enumerate(versioned) if key in found}

    def get(self, table: Table, key: str) -> Any:
        """Return a stored fact, or None."""
        return self.find(table, key)[0]

    def put(self, table: Table, rows: Iterable[tuple[str, Any, Evidence]]) -> None:
        """Store each value with its evidence under its key."""
        self.store.put(table, ((self._versioned(key), value, evidence) for key, value, evidence in rows))

    def _versioned(self, key: str) -> str:
        """Scores and facts also depend on the code that reads masks and applies the protocol."""
        return key + self.digests.application[:16]
