"""The errors that reach users as a message and never as a traceback."""

import difflib
from collections.abc import Iterable


class SegassayError(Exception):
    """Base of every error that segassay raises on purpose."""


class InputError(SegassayError, ValueError):
    """A file, name or option is wrong or ambiguous. Say which, why, and what cures it."""


class PluginError(SegassayError):
    """A plugin is declared wrongly, or broke its contract."""


def unknown_name(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """Build the refusal of a mistyped name, offering the nearest valid one."""
    names = sorted(set(known))
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.4)
    message = f"Unknown {kind} {name!r}{f' in {where}' if where else ''}."
    if nearest:
        message += f" Did you mean {nearest[0]!r}?"
    return InputError(f"{message} Valid: {', '.join(names)}." if names else f"{message} There are none.")


def abbreviate(names: Iterable[object], most: int = 8) -> str:
    """List the first few of many names: `abbreviate("abcde", 2)` gives "a, b and 3 more"."""
    every = [str(name) for name in names]
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")
