"""When each label of a shot is visible."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby


class Appearances:
    """The stretches of frames in which each label is visible. They are kept on disk, as a shot may be long."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("")
        self._store.execute("PRAGMA cache_size = -256")
        self._store.execute("CREATE TABLE runs (label, first, stop, PRIMARY KEY (label, first)) WITHOUT ROWID")
        self._since: dict[int, int] = {}
        self._frames = 0

    def add_frame(self, labels: Iterable[int]) -> None:
        """Note which labels the next frame holds."""
        visible = {label: self._since.pop(label, self._frames) for label in labels}
        ended = [(label, first, self._frames) for label, first in self._since.items()]
        self._store.executemany("INSERT INTO runs VALUES (?, ?, ?)", ended)
        self._since = visible
        self._frames += 1

    def finish(self) -> Iterator[tuple[int, list[slice]]]:
        """Each label in rising order, with the stretches of the added frames that hold it."""
        self.add_frame(())
        rows = self._store.execute("SELECT label, first, stop FROM runs ORDER BY label, first")
        for label, runs in groupby(rows, lambda row: row[0]):
            yield label, [slice(first, stop) for _, first, stop in runs]

    def close(self) -> None:
        """Delete the temporary store."""
        self._store.close()
