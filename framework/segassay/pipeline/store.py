"""The SQLite file of a run folder."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

from segassay.io.locking import has_record_locks, in_use
from segassay.io.ownership import RESULT_FILES, Ownership, report_files, run_folder_ownership
from segassay.workers.pace import Pace
from segassay_api import InputError

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
RESULT_NAMES = ("results.json", "results.csv", "run.json", "report.html", "report", "predictions")
_APPLICATION_ID = 0x53454741  # "SEGA"
_HEAD_OF_RECORD = 2**20
_STEPS_IN_A_COMMIT = 50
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
        self._pace, self._uncommitted = Pace(), 0
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, but the output is a folder. Choose another name.")
        if not path.exists() and (taken := [name for name in RESULT_NAMES if (folder / name).exists()]):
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

    @cached_property
    def ownership(self) -> Ownership:
        """Which of the folder's results, report files and exports are ours."""
        return run_folder_ownership(self.folder)

    def check_results(self, command: Literal["run", "score"], report: bool = True) -> None:
        """Stop before any work if the folder holds the other command's results, or files that the user has changed."""
        earlier = self._earlier_command()
        if earlier not in (None, command):
            whose = "a campaign" if earlier == "run" else "`score`"
            raise InputError(
                f"{self.folder} holds the results of {whose}, and {self.folder / 'results.json'} would be overwritten. "
                "Choose another output folder (-o)."
            )
        self.ownership.check(self.folder / name for name in RESULT_FILES)
        self.ownership.check(report_files(self.folder) if report else [])

    def get(self, table: Table, key: str) -> tuple[Any, Any] | None:
        """The value under a key, with the evidence of what its plugin used."""
        return self.get_all(table, [key]).get(key)

    def get_all(self, table: Table, keys: Sequence[str]) -> dict[str, tuple[Any, Any]]:
        """The value and evidence under each of these keys that has any.

        It is quick for keys with a common beginning. It reads their range, since SQLite builds a table for each `IN`.
        """
        query = f"SELECT key, value, lookups FROM {table} WHERE key BETWEEN ? AND ?"
        with self._explaining_errors():
            rows = self._connection.execute(query, (min(keys), max(keys))).fetchall() if keys else []
        wanted = (row for row in rows if row[0] in keys)
        return {key: (json.loads(value), [] if used == "[]" else json.loads(used)) for key, value, used in wanted}

    def put(self, table: Table, rows: Iterable[tuple[str, Any, Any]]) -> None:
        """Store each key, value and evidence, all or none.

        While hundreds of steps finish in a second, their scores and facts share a commit, and a kill loses the last
        few. A prediction is always committed at once, since only its row tells its file from one of the user's.
        """
        encoded = [(key, json.dumps(value), json.dumps(used) if used else "[]") for key, value, used in rows]
        self._pace.count()
        self._uncommitted += 1
        with self._explaining_errors():
            try:
                self._connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", encoded)
            except BaseException:
                self._connection.rollback()
                raise
            is_quick = self._pace.recent() > _STEPS_IN_A_COMMIT
            if table == "predictions" or not is_quick or self._uncommitted >= _STEPS_IN_A_COMMIT:
                self._connection.commit()
                self._uncommitted = 0

    def values(self, table: Table) -> Iterator[Any]:
        """Every value in a table."""
        with self._explaining_errors():
            for (value,) in self._connection.execute(f"SELECT value FROM {table}"):
                yield json.loads(value)

    def close(self) -> None:
        """Commit what is left and close the file, which frees its lock."""
        with suppress(sqlite3.Error):  # On a full disk, the next run computes those few rows again.
            self._connection.commit()
        self._connection.close()

    def _earlier_command(self) -> str | None:
        """Only a campaign has a text in run.json, where it stands before the items."""
        record = self.folder / "run.json"
        if not record.is_file():
            return "run" if (self.folder / "cache").is_dir() and (self.folder / "predictions").is_dir() else None
        with record.open("rb") as file:
            found = re.search(rb'"campaign": (null|")', file.read(_HEAD_OF_RECORD))
        if found is None:
            return None
        return "score" if found[1] == b"null" else "run"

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
            name = getattr(error, "sqlite_errorname", "")
            if ("BUSY" in name or "LOCK" in name) and not has_record_locks(self.folder):
                raise InputError(
                    f"The file system of {self.folder} has no file locks, which the results' database needs. "
                    "Choose an output folder on a local disk (-o), or mount this one with locks."
                ) from None
            if name == "SQLITE_BUSY":
                raise in_use(self.folder) from None
            cure = "Check the disk" if isinstance(error, sqlite3.OperationalError) else "Move it away"
            raise InputError(
                f"Cannot use {self.folder / FILE_NAME}: {error}. {cure}, or choose another output folder."
            ) from None
