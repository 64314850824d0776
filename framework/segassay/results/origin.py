"""Finding a run's inputs again, after its project has been renamed, moved or copied."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any, Self


@dataclass(frozen=True)
class Origin:
    """Where a run is now, and where it was made."""

    folder: Path
    made_in: str | None = None
    """The run folder's path at that time. 0.2.0 did not record it."""
    base: str | None = None
    """What relative paths started from: the campaign file's folder, or the working directory."""
    truths: Sequence[str] = ()
    """The truths that `score` was given."""

    @classmethod
    def from_json(cls, folder: Path, entry: Mapping[str, Any]) -> Self:
        """Read `origin` of run.json."""
        return cls(folder, entry.get("folder"), entry.get("base"), entry.get("truths", ()))

    @property
    def has_moved(self) -> bool:
        """Whether the run folder is no longer where it was written."""
        return self.made_in is not None and os.path.realpath(self.made_in) != os.path.realpath(self.folder)

    def locate(self, recorded: str | Path) -> Path:
        """Return where a recorded file or folder is now.

        If `old/results` has become `new/results`, then `old/truth/cat.png` is looked for at `new/truth/cat.png`
        first. What did not move along, such as a data set on another disk, is found at its old path.
        """
        then = self._as_written(recorded)
        if not then.is_absolute():
            return self.folder.joinpath(*then.parts)
        here, unmoved = Path(os.path.abspath(self.folder)), Path(recorded)
        if self.made_in is None:
            tails = (then.parts[start:] for start in range(1, len(then.parts) - 1))
            candidates = [unmoved, *(parent.joinpath(*tail) for tail in tails for parent in here.parents[:3])]
        elif self.has_moved:
            old = type(then)(self.made_in).parts
            shared = max(length for length in range(len(old) + 1) if old[:length] == then.parts[:length])
            up = [os.pardir] * (len(old) - shared)
            candidates = [Path(os.path.normpath(here.joinpath(*up, *then.parts[shared:]))), unmoved]
        else:
            return unmoved
        return next((path for path in candidates if _exists(path)), unmoved)

    def _as_written(self, recorded: str | Path) -> PurePath:
        """Read a path by the rules of the system that made the run, which may be Linux while this one is Windows."""
        if PureWindowsPath(recorded).drive or PureWindowsPath(self.made_in or "").drive:
            return PureWindowsPath(recorded)
        return PurePosixPath(Path(recorded).as_posix())


def _exists(path: Path) -> bool:
    """A pattern such as `masks/{name}_gt.png` counts if its folder exists."""
    fixed = takewhile(lambda part: not {"{", "*"} & set(part), path.parts)
    return os.path.exists(path) or os.path.exists(Path(*fixed))
