"""The small files in which an output folder remembers what the user's own plugins and commands have used."""

import json
from pathlib import Path
from typing import Generic, TypeVar

from segassay.hashing import digest
from segassay_api.atomic import atomic_write

_Value = TypeVar("_Value")


class SavedByContent(Generic[_Value]):
    """JSON values in files that are named after their content, so that equal ones are shared and damage shows."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self._folder, self._prefix = folder, prefix
        self._loaded: dict[str, _Value | None] = {}

    def path(self, name: str) -> Path:
        """Return the file of the value with this name."""
        return self._folder / f"{self._prefix}-{name}.json"

    def save(self, value: _Value) -> str:
        """Save a value, which must not change afterwards, and return its name."""
        text = json.dumps(value, sort_keys=True)
        name = digest(text)[:32]
        if self.load(name) is None:
            write_state(self.path(name), text)
            self._loaded[name] = value
        return name

    def load(self, name: str) -> _Value | None:
        """Return a saved value, or None if it is lost or damaged."""
        if name not in self._loaded:
            text = read_state(self.path(name))
            self._loaded[name] = json.loads(text) if digest(text)[:32] == name else None
        return self._loaded[name]


def read_state(path: Path) -> str:
    """Return a file's text, which is empty if the file cannot be read."""
    try:
        return path.read_text("ascii")
    except (OSError, ValueError):
        return ""


def write_state(path: Path, text: str) -> None:
    """Replace a file in one step."""
    with atomic_write(path) as draft:
        draft.write_text(text, "ascii")
