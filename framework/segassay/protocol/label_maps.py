"""Reading the option `label_map`: pairs of labels or names, an offset, a file of pairs, or none."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from segassay.protocol.names import name_key
from segassay_api import InputError, read_text

_NUMBER = r"[+-]?\d+(?:\.0*)?"
_PAIR = re.compile(rf'"?({_NUMBER})"?\s*(?:->|[=:,;\s])\s*"?({_NUMBER})"?[,;\s]*')
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # A spreadsheet's #N/A or #REF! is a faulty cell, and no comment.
_LETTER = re.compile(r"[^\W\d_]")
_EXAMPLES = "pairs such as 0=7,13=26 or liver=1, an offset such as +1, a file with one pair on each line, or none"


def read_label_map(value: object, base: Path | None = None) -> dict[str, Any]:
    """Return the fields of the protocol that a `label_map` sets. A file's path is relative to `base`.

    >>> read_label_map("0=7,13=26")["label_map"]
    {0: 7, 13: 26}
    >>> read_label_map("+1")["label_offset"]
    1
    >>> read_label_map("Edema=2,Whole=WT")["name_map"]
    {'Edema': '2', 'Whole': 'WT'}
    """
    fields: dict[str, Any] = {"label_map": {}, "label_offset": 0, "by_name": False, "name_map": {}}
    text = str(value).strip()
    if isinstance(value, Mapping):
        fields |= _pairs([f"{old}={new}" for old, new in value.items()])
    elif isinstance(value, list | tuple):
        fields |= _pairs(list(map(str, value)))
    elif re.fullmatch(r"[+-]?\d+", text):
        fields["label_offset"] = int(text)
    elif os.path.isfile(path := (base or Path()) / os.path.expanduser(text)):
        fields["label_map"] = _read_file(path)
    elif "=" in text:
        fields |= _pairs(text.split(","))
    elif text.lower() != "none":
        raise InputError(f"label_map must be {_EXAMPLES}. There is no file {text!r}.")
    return fields


def write_label_map(pairs: Mapping[int, int]) -> str:
    """The option that applies these pairs, such as `--label-map 0=7,13=26`."""
    return "--label-map " + ",".join(f"{old}={new}" for old, new in sorted(pairs.items()) if old != new)


def _pairs(entries: Sequence[str]) -> dict[str, Any]:
    """The fields for pairs that start either all with a number or all with a name."""
    if not any(_LETTER.search(entry.rpartition("=")[0]) for entry in entries):
        return {"label_map": _table(entries, "label_map")}
    table: dict[str, str] = {}
    targets: dict[str, str] = {}
    for entry in entries:
        name, _, target = (part.strip() for part in entry.rpartition("="))
        is_label = re.fullmatch(r"-?[0-9]{1,18}", target)
        if not _LETTER.search(name) or not (is_label or _LETTER.search(target)):
            raise InputError(
                f"label_map holds {entry!r}. If one pair starts with the name of a predicted class, all must. "
                "Write the name and then the true label, as in liver=1."
            )
        if targets.setdefault(name_key(name), target) != target:
            raise InputError(f"label_map maps {name} to both {targets[name_key(name)]} and {target}. Keep one.")
        table[name] = target
    return {"name_map": table, "by_name": True}


def _read_file(path: Path) -> dict[int, int]:
    text = read_text(path)
    if text.lstrip().startswith("{"):
        try:
            return _table((f"{old}={new}" for old, new in json.loads(text, object_pairs_hook=list)), path)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON: {error}.") from None
    lines = [_COMMENT.sub("", line).strip(" \t,;") for line in text.splitlines()]
    lines = [line for line in lines if line]
    if lines and not re.search(r"\d", lines[0]):
        _check_heading(lines.pop(0), path)
    if not lines:
        raise InputError(f"{path} holds no pair. Write the predicted label and then the true one, as in 0,7.")
    return _table(lines, path)


def _check_heading(heading: str, path: Path) -> None:
    """A heading that puts the true label first would otherwise have the map applied backwards."""
    if re.match(r'"?(true|truth|gt|ground|target|ref|new|to)(\b|_)', heading, re.IGNORECASE):
        raise InputError(f"{path} starts with {heading!r}. Put the predicted label first and the true one second.")


def _table(entries: Iterable[str], where: object) -> dict[int, int]:
    table: dict[int, int] = {}
    for entry in entries:
        pair = _PAIR.fullmatch(entry.strip())
        if not pair:
            raise InputError(f"{where} holds {entry!r}. Write the predicted label and then the true one, as in 0=7.")
        old, new = (int(number.partition(".")[0]) for number in pair.groups())
        if max(abs(old), abs(new)) >= 2**63:
            raise InputError(f"{where} holds {entry!r}, but a label is below 2**63.")
        if table.setdefault(old, new) != new:
            raise InputError(f"{where} maps {old} to both {table[old]} and {new}. Keep one.")
    return table
