"""The state of all files in some folders, and what has changed between two such states."""

import hashlib
import os
import re
import tempfile
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from segassay.pipeline.evidence import STATE_FOLDER
from segassay.registry.fingerprints import file_content, file_version
from segassay_api._imports import is_library

MOST_FILES = 100_000
"""Beyond this many files, looking at each would take longer than a spot check."""
_MOST_HASHED_FILES, _MOST_HASHED_BYTES = 1000, 256 * 1024
_MOST_FILES_IN_A_SPELLED_FOLDER = 1000
_TOOL_FOLDERS = (".git", ".hg", ".svn", ".ipynb_checkpoints", "__pycache__")
# A folder with one of these is an environment, a tool's cache or an output folder of segassay's.
_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "results.sqlite", ".segassay-origins", STATE_FOLDER}


@dataclass
class Snapshot:
    """Files by their stored names. A small file's state is `size:digest`, and another's is its size and times."""

    files: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    """Files that were written while plugins ran, and are taken for their logs or caches."""
    unsure: list[str] = field(default_factory=list)
    """Files that changed while plugins ran, and may be their inputs. Their state is the earlier one."""
    complete: bool = True


def file_state(path: str, by_content: bool = True) -> str:
    """Return a file's state in a snapshot, or an empty text if there is no such file."""
    version = file_version(path)
    size = version.partition(":")[0]
    return (
        f"{size}:{file_content(path)[:32]}" if version and by_content and int(size) <= _MOST_HASHED_BYTES else version
    )


def take_snapshot(roots: Iterable[str], skipped: Container[str], portable: Callable[[str], str]) -> Snapshot:
    """Look at every file under the roots, nearest first. `skipped` holds the stored names of files and folders."""
    snapshot, printed_to = Snapshot(), _redirected_output()
    for entry in _files_under(roots, lambda path: portable(path) in skipped):
        if len(snapshot.files) >= MOST_FILES:
            snapshot.complete = False
            break
        if _is_one_of(entry, printed_to):
            snapshot.outputs.append(portable(entry.path))
        else:
            snapshot.files[portable(entry.path)] = file_state(entry.path, len(snapshot.files) < _MOST_HASHED_FILES)
    return snapshot


def files_in_spelled_folders(paths: Iterable[str]) -> Iterator[str]:
    """Yield the nearest files under each of these paths that is a folder.

    A plugin that spells "/data/models" may read any file there, as in `MODELS / f"{name}.onnx"`. Folders that all
    programs write to, such as the home folder, are left out.
    """
    busy = [os.path.join(folder, "") for folder in (os.path.expanduser("~"), tempfile.gettempdir(), "/dev", "/var")]
    for path in filter(os.path.isdir, paths):
        is_busy = any(folder.startswith(os.path.join(path, "")) for folder in busy)
        if not is_busy and not any(os.path.exists(os.path.join(path, marker)) for marker in _MARKERS):
            entries = islice(_files_under([path], lambda _: False), _MOST_FILES_IN_A_SPELLED_FOLDER)
            yield from (entry.path for entry in entries)


def changed_files(before: Snapshot, now: Snapshot, absolute: Callable[[str], str]) -> set[str]:
    """Return the files that differ. A log that has only grown, or has been emptied or deleted, does not count."""
    changed = {name for name, _ in before.files.items() ^ now.files.items()}
    changed.difference_update(now.outputs)
    for name in changed.intersection(before.outputs):
        is_gone = now.files.get(name, "0:").startswith("0:")
        if is_gone or name not in before.files or _has_grown(absolute(name), before.files[name]):
            changed.remove(name)
    return changed


def after_a_run(start: Snapshot, end: Snapshot, absolute: Callable[[str], str]) -> Snapshot:
    """Return the state to remember for results that were computed between two snapshots.

    A file that changed meanwhile is either the plugin's output, or an input that somebody else saved, such as new
    weights. It is taken for output if it was appended to, if it is new and unlike any earlier file, or if files like
    it are known outputs. Otherwise its earlier state is kept, so that the next run makes a spot check.
    """
    settled = Snapshot(dict(start.files), [*start.outputs, *end.outputs], [], start.complete and end.complete)
    known_outputs = set(map(_without_numbers, start.outputs))
    earlier = set(map(_without_numbers, start.files))
    for name in {name for name, _ in start.files.items() ^ end.files.items()}:
        if name in start.files:
            is_output = _has_grown(absolute(name), start.files[name])
        else:
            is_output = _without_numbers(name) not in earlier
        if is_output or _without_numbers(name) in known_outputs:
            settled.outputs.append(name)
            settled.files.pop(name, None)
            if name in end.files:
                settled.files[name] = end.files[name]
        else:
            settled.unsure.append(name)
    settled.outputs, settled.unsure = sorted(set(settled.outputs)), sorted(settled.unsure)
    return settled


def _files_under(roots: Iterable[str], is_skipped: Callable[[str], bool]) -> Iterator[os.DirEntry[str]]:
    roots = list(roots)
    pending, visited = deque(roots), set()
    while pending:
        folder = pending.popleft()
        try:
            status = os.stat(folder)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:  # What we may not list, a plugin may not list either.
            continue
        is_foreign = folder not in roots and not _MARKERS.isdisjoint(entry.name for entry in entries)
        # Some of Windows' network and cloud drives give every folder the number 0.
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)
        if is_foreign or identity in visited or is_library(folder):
            continue
        visited.add(identity)
        for entry in entries:
            if entry.name in _TOOL_FOLDERS or entry.name.startswith(".segassay-") or is_skipped(entry.path):
                continue
            with suppress(OSError):  # Links that lead in a circle.
                if entry.is_dir():
                    pending.append(entry.path)
                elif entry.is_file():
                    yield entry


def _redirected_output() -> dict[int, os.stat_result]:
    """The files of `segassay run ... > log.txt`, which are still written to after the last snapshot."""
    found = {}
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if status.st_ino:
                found[status.st_ino] = status
    return found


def _is_one_of(entry: os.DirEntry[str], files: dict[int, os.stat_result]) -> bool:
    """On Windows `entry.stat()` lacks the file's number, and `entry.inode()` fails if the file has gone."""
    with suppress(OSError):
        return entry.inode() in files and os.path.samestat(os.stat(entry.path), files[entry.inode()])
    return False


def _has_grown(path: str, earlier_state: str) -> bool:
    """Whether a small file still begins with all that it held."""
    size, _, content = earlier_state.partition(":")
    if ":" in content:
        return False
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read(int(size))).hexdigest()[:32] == content
    except OSError:
        return False


def _without_numbers(name: str) -> str:
    """`ckpt/epoch9.pt` and `ckpt/epoch10.pt` are files of one kind."""
    return re.sub(r"\d+", "", name)
