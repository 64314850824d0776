"""What segassay tells the user besides results. Unless logging is set up, it goes to standard error."""

import logging
import os
import re
import shlex
import sys
import traceback
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from segassay_api import SegassayError, abbreviate

log = logging.getLogger("segassay")
_CAUSES_SHOWN = 10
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


def by_cause(failures: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the items that failed with each cause, given the cause of each item."""
    items = defaultdict(list)
    for item, cause in failures.items():
        items[cause].append(item)
    return items


def log_failures(failures: Mapping[str, Mapping[str, str]]) -> None:
    """Report the failed items of each method, grouped by their cause."""
    for method, causes in failures.items():
        items_by_cause = by_cause(causes)
        for cause, items in list(items_by_cause.items())[:_CAUSES_SHOWN]:
            log.warning(f"{method} failed on {abbreviate(items, 4)}: {cause}")
        if len(items_by_cause) > _CAUSES_SHOWN:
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
