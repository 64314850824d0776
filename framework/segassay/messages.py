"""What segassay tells the user besides results. Unless logging is set up, it goes to standard error."""

import logging
import os
import re
import shlex
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from segassay_api import SegassayError, abbreviate

log = logging.getLogger("segassay")
_CAUSES_SHOWN = 10
_OTHERS_NAMED = 12
_PARTICULARS = re.compile(
    r"(?P<place>\([^()]+, line \d+\))"  # Errors from two lines of a plugin are two faults, so this is kept.
    r"|(?<!\w)'[^']*'|\"[^\"]*\""  # A quoted value.
    r"|(?<!\S)\S*[/\\]\S*"  # A path.
    r"|(?<![\w.+=-])[\w.+=-]*\d[\w+=-]*(?:\.[\w+-]+)*"  # A number, or a word with a digit.
)
_OBSERVER = str(Path(__file__).parent / "registry" / "observing.py")  # Its wrappers are never the cause.
_LONGEST_WINDOWS_PATH = 247  # That of a folder, unless long paths are enabled. A file's may have 259 characters.


def describe_error(error: BaseException) -> str:
    """One line for an exception from a plugin: what it was, and the last line of the user's code that it passed."""
    if isinstance(error, SegassayError):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ") + windows_cure(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != _OBSERVER]
    if isinstance(error, SyntaxError) or not frames:
        return text
    own = [frame for frame in frames if _is_the_users(Path(frame.filename))]
    last = (own or frames)[-1]
    return f"{text} ({Path(last.filename).name}, line {last.lineno})"


def _is_the_users(file: Path) -> bool:
    """A line of PyTorch's conv.py, say, does not show which call was wrong."""
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    is_shipped = any(file.is_relative_to(Path(anchor).parent) for anchor in (os.__file__, __file__))
    return file.is_absolute() and not is_installed and not is_shipped


@dataclass
class FailedAlike:
    """Items whose causes differ at most in names, paths and values."""

    cause: str
    """That of the first item."""
    items: list[str] = field(default_factory=list)
    is_exact: bool = True
    """Whether all have this very cause."""

    def described(self, most: int = 4) -> str:
        """Name the items, up to `most` of them in a row, and give the cause once."""
        if self.is_exact:
            return f"{abbreviate(self.items, most)}: {self.cause}"
        first, *others = self.items
        count = "1 more item" if len(others) == 1 else f"{len(others):,} more items"
        return f"{first}: {self.cause}\n  The same kind of error occurred on {count}: {abbreviate(others, most)}."


def by_cause(failures: Mapping[str, str]) -> list[FailedAlike]:
    """Group the failed items by the kind of their cause, given the cause of each item."""
    groups: dict[str, FailedAlike] = {}
    by_text: dict[str, FailedAlike] = {}
    for item, cause in failures.items():
        if cause not in by_text:
            by_text[cause] = groups.setdefault(_kind_of(cause, item), FailedAlike(cause))
        group = by_text[cause]
        group.items.append(item)
        group.is_exact &= cause == group.cause
    return list(groups.values())


def _kind_of(cause: str, item: str) -> str:
    """Return a cause with a 0 in place of all that is particular to its item."""
    name = item.rpartition("/")[2]
    if len(name) > 1:  # The item "a" is not meant by every "a".
        cause = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "0", cause)
    return re.sub(r"0(?:, 0)*(?: and 0 more)?", "0", _PARTICULARS.sub(lambda found: found["place"] or "0", cause))


def log_failures(failures: Mapping[str, Mapping[str, str]]) -> None:
    """Report the failed items of each method, with one cause of each kind."""
    for method, causes in failures.items():
        groups = by_cause(causes)
        for group in groups[:_CAUSES_SHOWN]:
            log.warning(f"{method} failed on {group.described(4 if group.is_exact else _OTHERS_NAMED)}")
        if len(groups) > _CAUSES_SHOWN:
            log.warning(f"{method} failed on {len(causes)} items in all.")


def shell_words(*words: object) -> str:
    """Join words for a command that the user is to paste, with quotes where this system's shells need them."""
    return " ".join(_quoted(str(word)) for word in words)


def _quoted(word: str) -> str:
    # Only double quotes keep `C:\R&D` or `O'Brien` whole in the Command Prompt.
    if sys.platform == "win32" and re.search("['&|<>^]", word):
        return f'"{word}"'
    return shlex.quote(word)


def windows_cure(error: BaseException) -> str:
    """Return what to add to an error about a file whose cause Windows leaves unsaid. For other errors it is empty."""
    if sys.platform == "win32" and isinstance(error, OSError):
        paths = [os.path.abspath(name) for name in (error.filename, error.filename2) if isinstance(name, str | Path)]
        if isinstance(error, PermissionError):
            return ". If another program, such as Excel, has the file open, close it there." if paths else ""
        if any(len(path) > _LONGEST_WINDOWS_PATH for path in paths):
            return ". The path may be too long for Windows. Use a folder with a shorter path, or enable long paths."
    return ""
