"""Guarding against what cannot be observed: the files that native libraries and child processes read.

For each of the user's own methods and metrics, the output folder remembers the state of the files around it, under a
tag that its results carry. In a later run, the results with that tag are

- current, if no file has changed;
- stale, if a file has changed that its text names, or an environment variable that it was seen to read;
- otherwise unsure, until a spot check confirms or refutes them (see `spot_checks.py`).
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from segassay.hashing import digest
from segassay.pipeline.evidence import STATE_FOLDER, Evidence, Witness
from segassay.pipeline.mentions import Mentions
from segassay.pipeline.snapshots import (
    Snapshot,
    after_a_run,
    changed_files,
    file_state,
    files_in_spelled_folders,
    take_snapshot,
)
from segassay.pipeline.state_files import SavedByContent, read_state, write_state
from segassay.pipeline.store import FILE_NAME, RESULT_NAMES

# The output folder may be the campaign's own.
_RUN_FILES = (*RESULT_NAMES, "cache", FILE_NAME, f"{FILE_NAME}-wal")
# A job that is queued again gets other values for these. They are unlikely to matter, so a spot check decides.
_JOB_VARIABLES = ("SLURM", "PBS_", "LSB_", "JOB_ID", "CUDA_VISIBLE_DEVICES", "HOSTNAME", "TMPDIR")


@dataclass(frozen=True)
class Code:
    """Where a plugin or a command lies, and what it says."""

    folders: tuple[str, ...]
    files: tuple[str, ...]
    """Files and folders elsewhere whose paths its text may spell."""
    text: str
    is_command: bool = False


@dataclass
class _Record:
    """The surroundings in which the results with one tag were computed, or last confirmed."""

    files: str
    """The name of a saved table of file states."""
    named: dict[str, str]
    """The digest of each file that the text names."""
    libraries: str
    variables: str
    elsewhere: str = ""
    """A table like `files`, of what any plugin read in other folders. Plugins may share what one has loaded."""
    outputs: list[str] = field(default_factory=list)
    unsure: list[str] = field(default_factory=list)
    variables_read: dict[str, str] = field(default_factory=dict)
    """A digest of each environment variable that the plugin was seen to read."""
    is_open: bool = False
    """A run is computing under this tag, or was killed while it did."""


class Surroundings:
    """The files around all of one run's plugins. Nothing is looked at until a `watch` is asked for."""

    def __init__(self, witness: Witness, output: Path, fingerprint: Callable[[str, str], str]) -> None:
        self.witness, self.fingerprint, self.folder = witness, fingerprint, output / STATE_FOLDER
        self.read_files: set[str] = set()
        """Absolute paths that plugins are known to read, or that lie beside a parameter's file and share its stem."""
        self._ignored: list[Iterable[object]] = [[output, *(output / name for name in _RUN_FILES)]]
        self._skipped: set[str] = set()
        self._watches: dict[str, Watch] = {}
        self._views: dict[tuple[tuple[str, ...], ...], _View] = {}
        self._snapshots: dict[tuple[tuple[str, ...], bool], Snapshot] = {}
        self.tables = SavedByContent[dict[str, str]](self.folder, "files")
        """Saved file states, which the variants of a sweep share."""

    def ignore(self, sources: Iterable[object]) -> None:
        """Leave out the paths among these. They are the run's own inputs, which its keys cover one by one."""
        self._ignored.append(sources)

    def watch(self, key: str, code: Code) -> "Watch":
        """Return the watch over a method or metric, by its digest. Ask for it before computing anything with it."""
        if key not in self._watches:
            place = code.folders, code.files
            if place not in self._views:
                self._views[place] = _View(self, *place)
            self._watches[key] = Watch(self, self._views[place], key, code)
        return self._watches[key]

    def close(self) -> None:
        """Account for the files that changed during the run."""
        if any(watch.open_tag for watch in self._watches.values()):
            for watch in self._watches.values():  # One method's log is a changed file to all the others.
                watch.close()
            self._delete_unused_tables()

    def skipped(self) -> set[str]:
        """Return the stored names of all that is ignored."""
        while self._ignored:
            paths = (source for source in self._ignored.pop() if isinstance(source, Path))
            self._skipped.update(self.witness.portable(os.path.abspath(path)) for path in paths)
        return self._skipped

    def snapshot(self, folders: tuple[str, ...], at_end: bool) -> Snapshot:
        """Return the state of some folders before or after this run's work. Each is looked through only once."""
        if (folders, at_end) not in self._snapshots:
            self._snapshots[folders, at_end] = take_snapshot(folders, self.skipped(), self.witness.portable)
        return self._snapshots[folders, at_end]

    def states_of(self, names: Iterable[str]) -> dict[str, str]:
        """Return the present state of those of these files that exist."""
        states = ((name, file_state(self.witness.absolute(name))) for name in names)
        return {name: state for name, state in states if state}

    def _delete_unused_tables(self) -> None:
        records = [record for path in self.folder.glob("tags-*.json") for record in _read_records(path)[1].values()]
        used = {self.tables.path(name) for record in records for name in (record.files, record.elsewhere)}
        for path in self.folder.glob(self.tables.path("*").name):
            if path not in used:
                path.unlink(missing_ok=True)


class _View:
    """Some folders as they were before this run computed anything, and as they are after it."""

    def __init__(self, surroundings: Surroundings, folders: tuple[str, ...], files: tuple[str, ...]) -> None:
        self._surroundings, self._folders, self._files = surroundings, folders, files
        self.start = self._look(at_end=False)
        self.mentions = Mentions(self.start.files, surroundings.witness.absolute)
        self._settled: dict[tuple[str, ...], tuple[str, Snapshot]] = {}

    @cached_property
    def start_table(self) -> str:
        return self._surroundings.tables.save(self.start.files)

    @cached_property
    def elsewhere_table(self) -> str:
        surroundings = self._surroundings
        names = set(map(surroundings.witness.portable, surroundings.read_files))
        names -= self._end.files.keys() | surroundings.skipped()
        return surroundings.tables.save(surroundings.states_of(names))

    def settle(self, outputs: list[str]) -> tuple[str, Snapshot]:
        """Return the state to remember after this run, and the name of its table."""
        if tuple(outputs) not in self._settled:
            settled = after_a_run(replace(self.start, outputs=outputs), self._end, self._surroundings.witness.absolute)
            self._settled[tuple(outputs)] = self._surroundings.tables.save(settled.files), settled
        return self._settled[tuple(outputs)]

    @cached_property
    def _end(self) -> Snapshot:
        return self._look(at_end=True)

    def _look(self, at_end: bool) -> Snapshot:
        surroundings = self._surroundings
        shared = surroundings.snapshot(self._folders, at_end)
        files = [*self._files, *files_in_spelled_folders(self._files)]
        others = surroundings.states_of(set(map(surroundings.witness.portable, files)) - surroundings.skipped())
        return replace(shared, files=shared.files | others) if others else shared


class Watch:
    """Which stored results of one method or metric can be trusted, as far as its surroundings go."""

    def __init__(self, surroundings: Surroundings, view: _View, key: str, code: Code) -> None:
        self._surroundings, self._view = surroundings, view
        self._path = surroundings.folder / f"tags-{key[:32]}.json"
        self._describe(code)
        self.open_tag: str | None = None
        self._tags_made, self._records = _read_records(self._path)
        self._outputs = {name for record in self._records.values() for name in record.outputs}
        self._variables_read = {name for record in self._records.values() for name in record.variables_read}
        self._noticed_lists: set[str] = set()
        self._unsure: dict[str, set[str]] = {}
        """The tags that wait for a spot check, each with what has changed."""
        for tag, record in list(self._records.items()):
            changed = self._changes_since(record)
            if changed is None:
                del self._records[tag]
            elif changed:
                self._unsure[tag] = changed

    @property
    def changed(self) -> set[str]:
        """The files whose change makes some results unsure. If there are none, no spot check is needed."""
        return set().union(*self._unsure.values())

    def notice(self, evidence: Evidence) -> None:
        """Learn from a result's evidence which files and environment variables the plugin uses."""
        witness = self._surroundings.witness
        for kind, name in witness.uses_in(evidence, self._noticed_lists):
            if kind in ("file", "own", "passed"):
                self._surroundings.read_files.add(witness.absolute(name))
            elif kind == "variable" and name not in self._variables_read:
                self._variables_read.add(name)
                if self.open_tag:  # The run may yet be killed.
                    self._records[self.open_tag].variables_read[name] = _variable_digest(name)
                    self._save()

    def changes_of(self, sample: Iterable[Evidence]) -> set[str]:
        """Return the files whose change makes these results unsure."""
        return {name for evidence in sample for tag in _tags_in(evidence) for name in self._unsure.get(tag, ())}

    def trusts(self, evidence: Evidence) -> bool:
        """Return whether the result with this evidence is current."""
        tags = _tags_in(evidence)
        return bool(tags) and all(tag in self._records and tag not in self._unsure for tag in tags)

    def doubts(self, evidence: Evidence) -> bool:
        """Return whether the result with this evidence is unsure."""
        tags = _tags_in(evidence)
        return all(tag in self._records for tag in tags) and any(tag in self._unsure for tag in tags)

    def confirm(self, sample: Iterable[Evidence]) -> None:
        """Trust from now on the results that share a tag with these, which a spot check has reproduced."""
        for tag in {tag for evidence in sample for tag in _tags_in(evidence) if tag in self._unsure}:
            record = self._records[tag]
            self._outputs.update(record.unsure)  # They changed during a run, and it made no difference.
            self._records[tag] = self._present(record.elsewhere)
            del self._unsure[tag]
        self._save()
        self.entry()  # The check may have written to its logs, which closing accounts for.

    def refute(self) -> None:
        """Drop all unsure results, since a spot check has differed from one."""
        self._outputs -= self.changed
        for tag in self._unsure:
            del self._records[tag]
        self._unsure.clear()
        self._save()

    def entry(self) -> list[str]:
        """Return the entry to add to the evidence of a result that is about to be computed."""
        if not self.open_tag:
            trusted = [tag for tag in self._records if tag not in self._unsure]
            record = self._present(self._records[trusted[0]].elsewhere if trusted else "")
            self.open_tag = trusted[0] if trusted else self._new_tag(record)
            self._records[self.open_tag] = replace(record, is_open=True)
            self._save()
        return ["surroundings", "", self.open_tag]

    def close(self) -> None:
        """Remember the files as they are after the run, for every tag that was trusted in it."""
        table, settled = self._view.settle(sorted(self._outputs | set(self._view.start.outputs)))
        for tag in self._records.keys() - self._unsure.keys():
            self._records[tag] = replace(
                self._present(),
                files=table,
                elsewhere=self._view.elsewhere_table,
                outputs=settled.outputs,
                unsure=settled.unsure,
            )
        self.open_tag = None
        self._save()

    def _describe(self, code: Code) -> None:
        fingerprint, absolute = self._surroundings.fingerprint, self._surroundings.witness.absolute
        named, words = self._view.mentions.follow(code.text)
        self._named = {name: fingerprint("file", absolute(name)) for name in sorted(named)}
        variables = words.intersection(os.environ) - {"_"}  # Shells set `_` to the name of each program.
        self._variables = digest([(name, os.environ[name]) for name in sorted(variables)])
        # A plugin's imports are observed. A command's can only be read from its scripts.
        modules = sorted(word.removesuffix(".py") for word in words if word.endswith(".py") and code.is_command)
        self._libraries = digest(*filter(None, (fingerprint("library", module) for module in modules)))

    def _present(self, elsewhere: str = "") -> _Record:
        surroundings, outputs = self._surroundings, sorted(self._outputs | set(self._view.start.outputs))
        if elsewhere:
            elsewhere = surroundings.tables.save(surroundings.states_of(surroundings.tables.load(elsewhere) or ()))
        record = _Record(self._view.start_table, self._named, self._libraries, self._variables, elsewhere, outputs)
        return replace(record, variables_read={name: _variable_digest(name) for name in self._variables_read})

    def _new_tag(self, record: _Record) -> str:
        """The count keeps it apart from refuted tags, and the files from those of a record that has been lost."""
        self._tags_made += 1
        return f"{self._tags_made}-{record.files[:12]}"

    def _changes_since(self, record: _Record) -> set[str] | None:
        """Return what may have changed the results of a record, or None if they are stale without a check."""
        surroundings, now, absolute = self._surroundings, self._view.start, self._surroundings.witness.absolute
        files = surroundings.tables.load(record.files)
        if files is None or record.libraries != self._libraries:
            return None
        variables = {name for name, then in record.variables_read.items() if _variable_digest(name) != then}
        if not record.is_open and not all(name.startswith(_JOB_VARIABLES) for name in variables):
            return None
        before = Snapshot(files, record.outputs, record.unsure)
        if record.is_open:
            before = after_a_run(before, now, absolute)
            self._outputs.update(before.outputs)
        changed = changed_files(before, now, absolute) - surroundings.skipped()
        for name in changed & (record.named.keys() | self._named.keys()):
            if record.named.get(name) == self._named.get(name):  # A large file was touched or copied.
                changed.remove(name)
            elif name not in before.outputs and name not in before.unsure:
                return None
        elsewhere = surroundings.tables.load(record.elsewhere) or {}
        then = Snapshot(elsewhere, outputs=list(elsewhere))
        changed |= changed_files(then, Snapshot(surroundings.states_of(elsewhere)), absolute)
        if variables or record.variables != self._variables:
            changed.add("an environment variable")
        if not now.complete:
            changed.add("a folder too large to look through")
        return changed

    def _save(self) -> None:
        records = {tag: asdict(record) for tag, record in self._records.items()}
        write_state(self._path, json.dumps({"tags_made": self._tags_made, "records": records}))


def _variable_digest(name: str) -> str:
    return digest(name, os.environ[name])[:16] if name in os.environ else ""


def _tags_in(evidence: Evidence) -> list[str]:
    return [tag for kind, _, tag in evidence if kind == "surroundings"]


def _read_records(path: Path) -> tuple[int, dict[str, _Record]]:
    """Return how many tags were ever made, and the live ones. A lost or damaged file has none."""
    with suppress(ValueError, TypeError, AttributeError, KeyError):
        stored: Mapping[str, Any] = json.loads(read_state(path))
        return int(stored["tags_made"]), {tag: _Record(**record) for tag, record in stored["records"].items()}
    return 0, {}
