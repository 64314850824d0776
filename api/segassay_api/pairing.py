"""Pairing files with truths by name, and never by order."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from segassay_api.errors import InputError, some

_File = TypeVar("_File")
_TAG = re.compile(r"[_\-. ][A-Za-z]{2,}$")
_log = logging.getLogger("segassay")


def pair_by_name(
    truths: Collection[str], others: Collection[str], role: str, where: object, cure: str | None = "Add them."
) -> dict[str, str]:
    """For each truth's name, the name of its prediction or image. Missing ones are refused, unless `cure` is None.

    Where no name is shared, an ending such as `_mask` that all names of one side have is dropped, and that is said.
    """
    paired = _matches(truths, set(others), role, where)
    if cure and (missing := [name for name in truths if name not in paired]):
        raise InputError(f"{where} has no {role} for {len(missing)} of {len(truths)} truths: {some(missing)}. {cure}")
    used = set(paired.values())
    if surplus := [name for name in others if name not in used]:
        _log.warning(f"Left out, as nothing pairs with them: {some(surplus)} in {where}.")
    return paired


def merge_annotators(folders: Iterable[Mapping[str, Sequence[_File]]]) -> dict[str, list[_File]]:
    """Each item's files from several annotators' folders, which may have endings of their own, such as `_bob`."""
    merged: dict[str, list[_File]] = {}
    for found in folders:
        names = {}
        with suppress(InputError):  # This annotator labelled other images.
            names = _matches(found, merged, "first annotator's", "") if merged else {}
        for name, files in found.items():
            merged.setdefault(names.get(name, name), []).extend(files)
    return merged


def _matches(truths: Collection[str], others: Collection[str], role: str, where: object) -> dict[str, str]:
    for true_tag in _shared_endings(truths):
        for other_tag in _shared_endings(others):
            wanted = {name: name.removesuffix(true_tag) + other_tag for name in truths}
            if paired := {name: other for name, other in wanted.items() if other in others}:
                if true_tag != other_tag:
                    _log.warning(f"Pairing the {role} {{name}}{other_tag} with the truth {{name}}{true_tag}.")
                return paired
    message = f"No {role} in {where} ({some(sorted(others), 3)}) has the name of a truth ({some(truths, 3)})."
    for side, names in (("truths", truths), (f"{role}s", sorted(others))):
        tags = Counter(match[0] for name in names if (match := _TAG.search(name)))
        if len(tags) > 1:
            patterns = some(f"{{name}}{tag}" for tag, _ in tags.most_common())
            raise InputError(f"{message} The {side} follow several patterns: {patterns}. Give FOLDER/PATTERN.")
    raise InputError(f"{message} Say where the name is with a pattern, such as FOLDER/mask_{{name}}.png.")


def _shared_endings(names: Collection[str]) -> list[str]:
    endings = [""]
    rest = next(iter(names), "")
    while (match := _TAG.search(rest)) and all(name.endswith(match[0] + endings[-1]) for name in names):
        endings.append(match[0] + endings[-1])
        rest = rest[: match.start()]
    return endings
