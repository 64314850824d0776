"""Reading the `classes` option, which selects classes, names them, or joins labels into groups."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from segassay_api import InputError

_LABELS = re.compile(r"-?\d+(\s*\+\s*-?\d+)*")
_EXAMPLE = "--classes 1=liver,2=spleen or --classes 1+2=organs,2=spleen"

_Entry = tuple[tuple[int, ...], str]
"""The labels of one class, and its name, which may be empty."""


def class_options(value: object) -> dict[str, Any]:
    """Turn the `classes` option into the protocol's `classes`, `class_names` and `label_groups`.

    All three are returned, so that a user's choice replaces the whole of a data set's.

    >>> class_options("1=liver,2")["classes"]
    {1: 'liver', 2: '2'}
    >>> class_options("background,liver")["class_names"]
    {0: 'background', 1: 'liver'}
    >>> class_options("1+2=whole,2=core")["label_groups"]
    {'whole': (1, 2), 'core': (2,)}
    >>> class_options({"whole": [1, 2], "core": 2})["label_groups"]
    {'whole': (1, 2), 'core': (2,)}
    """
    options: dict[str, Any] = {"classes": {}, "class_names": {}, "label_groups": {}}
    if isinstance(value, Mapping):
        entries = [_from_table(key, entry) for key, entry in value.items()]
    else:
        texts = _texts(value)
        if texts and not any("=" in text or _LABELS.fullmatch(text) for text in texts):
            return options | {"class_names": _names_from_zero(texts)}
        entries = [_from_text(text, place) for place, text in enumerate(texts)]

    if any(len(labels) > 1 for labels, _ in entries):
        options["label_groups"] = _groups(entries)
        options["classes"] = _members(entries)
        return options
    for (label,), name in entries:
        name = name or str(label)
        if options["classes"].setdefault(label, name) != name:
            raise InputError(f"classes calls {label} both {options['classes'][label]!r} and {name!r}. Keep one name.")
    return options


def label_names(options: Mapping[str, Any]) -> dict[int, str]:
    """The names that these options give to single labels."""
    listed = {label: name for label, name in options.get("classes", {}).items() if name != str(label)}
    return {**options.get("class_names", {}), **listed}


def with_given(stated: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the given options over those that a data set or preset states.

    Classes that are chosen or joined by number alone keep the stated names, by which named files are paired.
    """
    options = {**stated, **given}
    if given.get("classes") and not label_names(given):
        options["class_names"] = label_names(stated)
    task = stated.get("task")
    if task and given.get("task", task) != task and "labels" not in given:
        options.pop("labels", None)  # Under another task, a prediction may number its objects or regions freely.
    return options


def _texts(value: object) -> list[str]:
    """The entries of "1,2+3" or of [1, [2, 3]], each as text."""
    if isinstance(value, str):
        return [entry.strip() for entry in value.strip(", ").split(",")]
    return [_as_text(entry) for entry in (value if isinstance(value, Iterable) else [value])]


def _as_text(entry: object) -> str:
    if hasattr(entry, "tolist"):
        entry = entry.tolist()
    if isinstance(entry, list | tuple | set | frozenset | range):
        return "+".join(map(_as_text, entry))
    if isinstance(entry, float) and entry.is_integer():
        entry = int(entry)
    return str(entry).strip()


def _names_from_zero(names: list[str]) -> dict[int, str]:
    for name in names:
        _refuse_broken_sum(name)
    if len(names) == 1:
        raise InputError(f"Say which label the class {names[0]!r} has, as in --classes 1={names[0]}.")
    return dict(enumerate(names))


def _from_text(text: str, place: int) -> _Entry:
    left, equals, right = text.partition("=")
    if equals:
        return _from_table(left, right)
    if _LABELS.fullmatch(text):
        return _labels(text), ""
    _refuse_broken_sum(text)
    return (place,), text


def _from_table(key: object, entry: object) -> _Entry:
    """Labels and a name, in either order: `1+4=TC`, or `TC = [1, 4]` as nnU-Net writes it."""
    left, right = _as_text(key), _as_text(entry)
    if _LABELS.fullmatch(left):
        return _labels(left), right
    if _LABELS.fullmatch(right):
        return _labels(right), left
    raise InputError(f"Cannot read '{left}={right}' in classes. Labels are whole numbers, as in {_EXAMPLE}.")


def _refuse_broken_sum(name: str) -> None:
    if re.fullmatch(r"[\d\s+.]*", name):
        raise InputError(f"Cannot read {name!r} in classes. Write them as in {_EXAMPLE}.")


def _labels(text: str) -> tuple[int, ...]:
    return tuple(sorted({int(label) for label in text.split("+")}))


def _members(entries: list[_Entry]) -> dict[int, str]:
    """The labels in the groups. If each is also a class of its own, it has that name, by which files can pair."""
    numbers = {label: str(label) for labels, _ in entries for label in labels}
    names = {labels[0]: name for labels, name in entries if name and len(labels) == 1}
    return names if names.keys() == numbers.keys() else numbers


def _groups(entries: list[_Entry]) -> dict[str, tuple[int, ...]]:
    groups: dict[str, tuple[int, ...]] = {}
    for labels, name in entries:
        name = name or "+".join(map(str, labels))
        if groups.setdefault(name, labels) != labels:
            raise InputError(f"classes has two groups called {name!r}. Rename one.")
    return groups
