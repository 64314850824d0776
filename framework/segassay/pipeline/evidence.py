"""What a plugin was seen to use for a result, in the form that is stored with that result.

Evidence is a list of `[kind, name, fingerprint]`. A result is current while every fingerprint still holds. The kinds
are those of `Use`, and two more:

- `earlier` names a file of older entries, so that a row stays short however many files the plugin has read;
- `surroundings` names the state of the folders around the plugin (see `surroundings.py`).
"""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from segassay.pipeline.state_files import SavedByContent
from segassay.registry.fingerprints import file_time, file_version, folder_listing, path_type
from segassay.registry.observing import was_written
from segassay.registry.usage import Usage, Use

Evidence: TypeAlias = Sequence[Sequence[str]]
STATE_FOLDER = ".segassay-usage"
"""In an output folder, it holds what is known about the user's own plugins and commands."""
_LONGEST_LIST = 16
_NEVER_CURRENT = "changed"
_CHEAP_FINGERPRINTS = {"type": path_type, "time": file_time, "listing": folder_listing}
_PATH_KINDS = ("file", "own", "passed", *_CHEAP_FINGERPRINTS)
_JUDGED_BY_SURROUNDINGS = ("own", "passed", "variable", "surroundings")


@dataclass
class _Stamped:
    """How much of a `Usage` has been turned into evidence."""

    taken: dict[Usage, int] = field(default_factory=dict)
    entries: list[list[str]] = field(default_factory=list)


class Witness:
    """Writes evidence where a plugin runs, and checks it in a later run.

    Args:
        folder: Paths inside it are stored as relative ones, so that a copy of the folder checks its own files.
        fingerprint: Gives the present digest of a `file`, `library`, `metric` or `segmenter`, from kind and name.
    """

    def __init__(self, folder: Path, output: Path, fingerprint: Callable[[str, str], str]) -> None:
        self._fingerprint = fingerprint
        self._prefixes = tuple(os.path.join(spelling, "") for spelling in (folder.absolute(), folder.resolve()))
        self._stamped: dict[Usage, _Stamped] = {}
        self._holds: dict[tuple[str, ...], bool] = {}
        self._lists = SavedByContent[Evidence](output / STATE_FOLDER, "used")
        """The results that name a lost or damaged list are computed again."""

    def stamp(self, usage: Usage) -> list[list[str]]:
        """Return the evidence of all that has been used so far."""
        stamped = self._stamped.setdefault(usage, _Stamped())
        new = (self._entry(use) for use in usage.new_uses(stamped.taken))
        stamped.entries += sorted(entry for entry in new if entry)
        if len(stamped.entries) > _LONGEST_LIST:
            stamped.entries = [["earlier", self._lists.save(stamped.entries), ""]]
        return list(stamped.entries)

    def unchanged(self, evidence: Evidence) -> bool:
        """Return whether all that was observed is as it was. The surroundings are not judged here."""
        return all(map(self._entry_holds, evidence))

    def uses_in(self, evidence: Evidence, visited: set[str]) -> Iterable[tuple[str, str]]:
        """Yield the kind and name of each entry. Earlier lists in `visited` are skipped, and others are added to it."""
        pending = list(evidence)
        while pending:
            kind, name, _ = pending.pop()
            if kind != "earlier":
                yield kind, name
            elif name not in visited:
                visited.add(name)
                pending += self._lists.load(name) or ()

    def portable(self, path: str) -> str:
        """Return the name under which an absolute path is stored."""
        for prefix in self._prefixes:
            if f"{path}{os.sep}".startswith(prefix):
                return path[len(prefix) :] or os.curdir
        return path

    def absolute(self, name: str) -> str:
        """Undo `portable`."""
        return os.path.normpath(os.path.join(self._prefixes[1], name))

    def _entry(self, use: Use) -> list[str] | None:
        kind, name, seen = use
        if kind == "variable":  # A worker's environment need not be the user's, whose values are compared.
            return [kind, name, ""]
        if kind not in _PATH_KINDS:
            return [kind, name, self._fingerprint(kind, name)]
        if kind in ("type", "time") and was_written(name):
            return None
        if kind != "file":
            return [kind, self.portable(name), seen or ""]
        # The content is that which the plugin read only if nothing has been written to the file since.
        content = self._fingerprint(kind, name)
        if seen is None or file_version(name) == seen:
            return [kind, self.portable(name), content if seen != "" else ""]
        if was_written(name):  # It keeps a log or a cache there.
            return ["own", self.portable(name), ""]
        return [kind, self.portable(name), _NEVER_CURRENT]

    def _entry_holds(self, entry: Sequence[str]) -> bool:
        key = tuple(entry)
        if key not in self._holds:
            kind, name, then = key
            if kind == "earlier":
                self._check_lists(name)
            elif kind in _CHEAP_FINGERPRINTS:
                self._holds[key] = _CHEAP_FINGERPRINTS[kind](self.absolute(name)) == then
            elif kind in _JUDGED_BY_SURROUNDINGS:
                self._holds[key] = True
            else:
                self._holds[key] = self._fingerprint(kind, self.absolute(name) if kind == "file" else name) == then
        return self._holds.get(key, False)

    def _check_lists(self, name: str) -> None:
        """Each list begins by naming the one before it. They are checked from the oldest, without recursion."""
        chain: dict[str, Evidence | None] = {}
        while ("earlier", name, "") not in self._holds and name not in chain:
            entries = chain[name] = self._lists.load(name)
            if not entries or entries[0][0] != "earlier":
                break
            name = entries[0][1]
        for name, entries in reversed(chain.items()):
            self._holds["earlier", name, ""] = entries is not None and self.unchanged(entries)
