"""Short texts that change when a file, a folder's listing or an installed library does."""

import importlib.metadata
import os
import stat
from functools import cached_property
from pathlib import Path

from segassay.hashing import digest, file_digest
from segassay_api import is_hidden
from segassay_api._files import change_time_ns


def file_version(path: str) -> str:
    """Return a file's size and times, which tell without reading it that it has been written to. Empty if no file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    if not stat.S_ISREG(status.st_mode):
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{change_time_ns(path, status)}"


def file_content(path: str) -> str:
    """Return the digest of a file's bytes. Empty if there is no such file, or if it cannot be read."""
    try:
        return file_digest(Path(path)) if os.path.isfile(path) else ""
    except OSError:
        return ""


def file_time(path: str) -> str:
    """Return what a plugin sees that chooses the newest or the largest file."""
    return file_version(path).rpartition(":")[0]


def path_type(path: str) -> str:
    """Return "file" or "folder", or an empty text if there is neither."""
    if os.path.isdir(path):
        return "folder"
    return "file" if os.path.isfile(path) else ""


def folder_listing(path: str) -> str:
    """Return the digest of the names in a folder, without the hidden ones. Empty if there is no such folder."""
    try:
        names = os.listdir(path)
    except (OSError, ValueError):
        return ""
    return digest(*sorted(name for name in names if not is_hidden(name) and name != "__pycache__"))


class Libraries:
    """The installed libraries, by the name under which they are imported."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def version(self, name: str) -> str:
        """Return a digest of the library's version and files. Empty if none is installed under that name."""
        if name not in self._known:
            starts = (f"{name}/", f"{name}.")
            parts = []
            for distribution, record in self._records:
                if f"\n{name}" in record and any(f"\n{start}" in record for start in starts):
                    files = (line for line in record.splitlines() if line.startswith(starts) and ".pyc," not in line)
                    # The list of file hashes also tells two builds of one version apart.
                    parts.append(digest(record.partition("\n")[0], *sorted(files)))
                elif not record and name in _top_level_names(distribution):
                    parts.append(distribution.version)
            self._known[name] = digest(*sorted(set(parts))) if parts else ""
        return self._known[name]

    @cached_property
    def _records(self) -> list[tuple[importlib.metadata.Distribution, str]]:
        """Each distribution with its list of files, after a line that holds its version. Debian's have no list."""
        records = []
        for distribution in importlib.metadata.distributions():
            record = distribution.read_text("RECORD") or ""
            name_and_version = record.partition(".dist-info/")[0].rpartition("\n")[2]
            records.append((distribution, record and f"{name_and_version}\n{record}"))
        return records


def _top_level_names(distribution: importlib.metadata.Distribution) -> list[str]:
    listed = distribution.read_text("top_level.txt")
    return listed.split() if listed else [(distribution.metadata["Name"] or "").lower().replace("-", "_")]
