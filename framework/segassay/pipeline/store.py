"""The SQLite file of a run folder."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

from segassay_api import InputError

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
_WRITTEN = ("results.json", "results.csv", "run.json", "report.html", "report", "predictions")
_APPLICATION_ID = 0x53454741  # "SEGA"
Table: TypeAlias = Literal["predictions", "scores", "facts"]
_SCHEMA = f"""
BEGIN;
CREATE TABLE predictions (key TEXT PRIMARY KEY, value TEXT NOT NULL, lookups TEXT NOT NULL);
CREATE TABLE scores (key TEXT PRIMARY KEY, value TEXT NOT NULL, lookups TEXT NOT NULL);
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL, lookups TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """JSON values under content keys. It holds the file's lock while open, so it is the only writer."""

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / FILE_NAME
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, but the output is a folder. Choose another name.")
        if not path.exists() and (taken := [name for name in _WRITTEN if (folder / name).exists()]):
            raise InputError(f"{folder} is no run folder, and its {taken[0]} would be overwritten. Choose another.")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._connection = sqlite3.connect(path, timeout=0.2)
        except sqlite3.Error as error:
            raise InputError(f"Cannot open {path}: {error}. Choose an output folder that can be written.") from None
        try:
            self._open(path)
        except BaseException:
            self._connection.close()
            raise

    def get(self, table: Table, key: str) -> tuple[Any, Any] | None:
        with self._explaining_errors():
            row = self._connection.execute(f"SELECT value, lookups FROM {table} WHERE key = ?", (key,)).fetchone()
        return (json.loads(row[0]), json.loads(row[1])) if row else None

    def put(self, table: Table, rows: Iterable[tuple[str, Any, Any]]) -> None:
        encoded = [(key, json.dumps(value), json.dumps(lookups)) for key, value, lookups in rows]
        with self._explaining_errors(), self._connection:
            self._connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", encoded)

    def close(self) -> None:
        self._connection.close()

    def _open(self, path: Path) -> None:
        def pragma(statement: str) -> Any:
            return next(iter(self._connection.execute(f"PRAGMA {statement}").fetchone() or ()), None)

        with self._explaining_errors():
            # An exclusive write-ahead log needs no shared memory, so it also works on a network drive.
            pragma("locking_mode = EXCLUSIVE")
            owner, version, fresh = pragma("application_id"), pragma("user_version"), not pragma("schema_version")
            if owner != _APPLICATION_ID and not fresh:
                raise InputError(f"{path} is not segassay's. Choose another output folder.")
            if version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer segassay (format {version}). Upgrade to open it.")
            pragma("journal_mode = WAL")
            pragma("synchronous = NORMAL")
            pragma("wal_autocheckpoint = 10000")  # Each checkpoint waits for the disk.
            self._connection.executescript(_SCHEMA if fresh else "BEGIN EXCLUSIVE; COMMIT;")

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                message = f"Another run is using {self.folder}. Wait for it, or choose another folder."
            else:
                cure = "Check the disk" if isinstance(error, sqlite3.OperationalError) else "Move it away"
                message = f"Cannot use {self.folder / FILE_NAME}: {error}. {cure}, or choose another output folder."
            raise InputError(message) from None
