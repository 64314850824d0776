"""Reading a TOML file that a person wrote."""

import re
from pathlib import Path
from typing import Any

from segassay_api import InputError, read_text

# The first pattern that the faulty line holds says what to do.
_CURES = {
    r"[“”‘’]": "Use straight quotes.",
    r"[^\S \t]|\u200b": "It holds an unusual space. Type the line again.",
    r'"[^"]*\\': "A path with \\ needs 'single quotes'.",
    r"=[^\"']*\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=[^\"']*\b(None|null)\b": 'Leave the key out, or write "none" in quotes.',
    r"=\s*-?\d+,\d": "A number takes a decimal point, and a list [square brackets].",
    r"=[^\"']*(\d\.(?!\d)|(?<!\d)\.\d)": "A decimal point needs a digit on each side.",
    r"=\s*(\(|range\b)": "Write a list in full, in [square brackets].",
    r"=\s*[\[{]?\s*(\w+\s*=\s*)?(?!true|false)[A-Za-z./~][^=]*$": 'Text needs "quotes".',
    r"^\s*[\w-]+\s*:": "Write key = value.",
}


def read_toml(path: Path, role: str) -> dict[str, Any]:
    """Read a TOML file. `role` says in messages what it is for, such as "campaign"."""
    import tomllib

    try:
        text = read_text(path)
    except OSError as error:
        raise InputError(f"Cannot open the {role} {path}: {error.strerror}.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_fault(text, str(error))}") from None


def _fault(text: str, error: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1 if place else -1][:200]
    if not line.strip():
        return " Check that every quote and bracket is closed."
    cure = next((cure for pattern, cure in _CURES.items() if re.search(pattern, line)), "")
    cure = "Give each key and table once." if re.search("overwrite|twice", error) else cure
    return f" {cure}".rstrip() + f"\n  {line.strip()}"
