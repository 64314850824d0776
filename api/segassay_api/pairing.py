"""Pairing files with truths by name, and never by order."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import product, starmap, takewhile
from typing import NamedTuple, TypeVar

from segassay_api.errors import InputError, abbreviate

_File = TypeVar("_File")
_SEPARATOR = re.compile(r"[_\-. ]")
_TAG = f"{_SEPARATOR.pattern}[A-Za-z]{{2,}}"
_AFTER_START = re.compile(rf"{_SEPARATOR.pattern}|(?<=[A-Za-z]{{2}})(?=\d)")
_log = logging.getLogger("segassay")


class _Form(NamedTuple):
    """What stands before and after the name in every file of one side."""

    start: str
    end: str

    def core(self, name: str) -> str:
        return name.removeprefix(self.start).removesuffix(self.end)

    def __str__(self) -> str:
        return f"{self.start}{{name}}{self.end}"


class _Doubt(IntEnum):
    NONE = 0
    SLIGHT = 1
    """The forms are taken only if they pair every truth."""
    GRAVE = 2
    """The forms are shown to the user as patterns, and never applied."""


def pair_by_name(
    truths: Collection[str],
    others: Collection[str],
    role: str,
    where: object,
    cure: str | None = "Add them.",
    own_role: str = "truth",
) -> dict[str, str]:
    """Return the name of each truth's prediction or image. Missing ones are refused, unless `cure` is None.

    `cat_mask` pairs with `cat`: if no names match, a prefix or suffix that all names on one side share is removed, and
    a note says so. In messages, `role` and `where` describe the other side, and `own_role` says what the first names
    are if there are no truths.

    >>> pair_by_name(["cat", "dog"], ["dog_mask", "cat_mask"], "prediction", "masks")
    {'cat': 'cat_mask', 'dog': 'dog_mask'}
    """
    paired = _matches(truths, set(others), role, where, own_role)
    if cure and (missing := [name for name in truths if name not in paired]):
        lacking = f"{where} has no {role} for {len(missing)} of {len(truths)} {own_role}s: {abbreviate(missing)}."
        if _are_other_kinds(missing, paired):
            kinds = _several_kinds(f"{own_role}s", truths)
            raise InputError(f"{lacking} {kinds} If all of them are {own_role}s: {cure}")
        raise InputError(f"{lacking} {cure}")
    used = set(paired.values())
    if surplus := [name for name in others if name not in used]:
        _log.warning(f"Left out, as nothing pairs with them: {abbreviate(surplus)} in {where}.")
    return paired


def match_names(names: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Return the pairs that `pair_by_name` would find, without its notes and errors. There may be none."""
    paired, true, other = _best_forms(names, set(others))
    return {} if _doubt(true, other) == _Doubt.GRAVE else paired


def merge_annotators(folders: Iterable[Mapping[str, Sequence[_File]]]) -> dict[str, list[_File]]:
    """Join several annotators' files by item. Each annotator's names may have an ending of their own, as `_bob`."""
    merged: dict[str, list[_File]] = {}
    for found in folders:
        names = {}
        with suppress(InputError):  # This annotator labelled other images.
            names = _matches(found, merged, "first annotator's", "") if merged else {}
        for name, files in found.items():
            merged.setdefault(names.get(name, name), []).extend(files)
    return merged


def _best_forms(truths: Collection[str], others: Collection[str]) -> tuple[dict[str, str], _Form, _Form]:
    """Return the pairs under the least doubtful forms that give any, with the truths' form and the others'."""
    if exact := {name: name for name in truths if name in others}:
        return exact, _Form("", ""), _Form("", "")
    for true, other in sorted(product(_forms(truths), _forms(others)), key=lambda forms: _doubt(*forms)):
        wanted = {name: other.start + true.core(name) + other.end for name in truths}
        paired = {name: match for name, match in wanted.items() if match in others}
        if paired and (_doubt(true, other) == _Doubt.NONE or len(paired) == len(truths)):
            return paired, true, other
    return {}, _Form("", ""), _Form("", "")


def _matches(
    truths: Collection[str], others: Collection[str], role: str, where: object, own_role: str = "truth"
) -> dict[str, str]:
    paired, true, other = _best_forms(truths, others)
    if paired and _doubt(true, other) != _Doubt.GRAVE:
        if true != other:
            _log.warning(f"Pairing the {role} {other} with the {own_role} {true}.")
        return paired
    article = "an" if own_role[0] in "aeiou" else "a"
    message = (
        f"No {role} in {where} ({abbreviate(sorted(others), 3)}) has the name of {article} {own_role} "
        f"({abbreviate(truths, 3)})."
    )
    if paired:
        raise InputError(
            f"{message} If the {role} {other} belongs to the {own_role} {true}, give FOLDER/{other} and FOLDER/{true}."
        )
    for side, names in ((f"{own_role}s", truths), (f"{role}s", sorted(others))):
        if len({tag(name) for name in names} - {""}) > 1:
            raise InputError(f"{message} {_several_kinds(side, names)}")
    raise InputError(f"{message} Say where the name is with a pattern, such as FOLDER/mask_{{name}}.png.")


def _forms(names: Collection[str]) -> list[_Form]:
    """The ways to cut off what all the names share, least first. No cut goes through a word or a number."""
    first = next(iter(names), "")
    start, end = _shared_length(names), _shared_length([name[::-1] for name in names])
    starts = [first[: cut.end()] for cut in _AFTER_START.finditer(first) if cut.end() <= start]
    ends = [first[cut.start() :] for cut in _SEPARATOR.finditer(first) if len(first) - cut.start() <= end]
    forms = starmap(_Form, product(["", *starts], ["", *ends[::-1]]))
    return [form for form in forms if len(form.start) + len(form.end) < len(first)]


def _shared_length(names: Collection[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))


def _doubt(true: _Form, other: _Form) -> _Doubt:
    """Judge how risky it is to remove these affixes.

    A last word such as `_mask` only says what a file holds. Anything else may be part of the item's name: train_01 is
    not test_01, and a_t1 is not a_t2.
    """
    odd_end = not all(re.fullmatch(f"({_TAG})*", form.end) for form in (true, other))
    if (true.start and other.start) or (odd_end and true.end and other.end):
        return _Doubt.GRAVE
    return _Doubt.SLIGHT if true.start or other.start or odd_end else _Doubt.NONE


def tag(name: str) -> str:
    """Return the last word of a name, such as `_mask`, which says what kind of file it is."""
    return match[0] if (match := re.search(f"{_TAG}$", name)) else ""


def _are_other_kinds(missing: Collection[str], paired: Collection[str]) -> bool:
    """Whether the files without a partner show the same things as those with one, as a photograph and its mask do."""
    tags, things = {tag(name) for name in paired}, {name.removesuffix(tag(name)) for name in paired}
    return len(tags) == 1 and any(name.removesuffix(tag(name)) in things for name in missing)


def _several_kinds(side: str, names: Iterable[str]) -> str:
    patterns = abbreviate(f"{{name}}{each}" for each, _ in Counter(map(tag, names)).most_common())
    return f"The {side} follow several patterns: {patterns}. Give the right one, as FOLDER/PATTERN."
