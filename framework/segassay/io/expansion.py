"""Several truths are annotators, unless a shell made them out of a star or they are parts of one mask."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from segassay.io import evidence, finding
from segassay.io.discovery import suffixes_of
from segassay.io.sides import Side
from segassay.registry.registry import Registry
from segassay_api import InputError, Item, abbreviate, is_hidden
from segassay_api.pairing import match_names, tag

_LONGEST_LIST = 60
_BOUNDARY = re.compile(r"([_\-. /\\])")


def refuse_expanded(prediction: Side, truths: Sequence[Path]) -> None:
    """Stop if the truths are different items and not annotators, as after `score p/*.png t/*.png`."""
    if len(truths) < 2 or any(map(finding.is_pattern, truths)) or not all(path.exists() for path in truths):
        return
    if not (_are_other_items(prediction, truths) or _is_whole_folder(prediction.location, truths)):
        return
    sides = _meant_sides(prediction, truths)
    cure = "Give one file, folder or quoted pattern for each side"
    cure += f", as in: segassay score '{sides[0]}' '{sides[1]}'" if sides else "."
    raise InputError(
        f"Every path after the first is taken for one annotator's truth, but {abbreviate(truths, 4)} seem to be "
        f"different items or methods. Did the shell expand a star? {cure}\n"
        f"If they are annotators, say so with a pattern such as '{_naming_parts(truths, 'annotator')}'."
    )


def refuse_parts(registry: Registry, items: Iterable[Item], truths: Sequence[Path]) -> None:
    """Stop if what would be taken for annotators mark different areas, unless a pattern says `{annotator}`."""
    if any(map(finding.parts_in, truths)):
        return
    several = [[path for path in item.truths if isinstance(path, Path)] for item in items if len(item.truths) > 1]
    if not evidence.all_apart(registry, several):
        return
    cures = [
        f"'{_naming_parts(truths, kind)}' if there is one for each {kind}" for kind in ("class", "object", "annotator")
    ]
    raise InputError(
        f"{abbreviate(several[0], 4)} mark different areas, so they seem to be parts of one mask and not annotators. "
        "Give the truth as one of these patterns:\n  " + "\n  ".join(cures)
    )


def _are_other_items(prediction: Side, truths: Sequence[Path]) -> bool:
    """Return whether some truths, but not all, carry the name of a predicted item."""
    location = prediction.location
    if all(finding.is_folder(path) for path in truths):
        names = [finding.normal(path.name) for path in truths]
        if len(set(names)) == 1:
            return False
        if any(path.name == location.name and not _is_same(path, location) for path in truths):
            return True
        items = [*prediction.names, *(() if prediction.listing else prediction.folders)]
        # An annotator's folder holds items, where a case's folder is one.
        return bool(match_names(names, items)) and not any(_holds_items(prediction, path) for path in truths[:1])
    suffixes = suffixes_of(prediction.registry, "labels")
    files = [path for path in truths if path.name.lower().endswith(tuple(suffixes))]
    words = [_words(finding.stem(path, suffixes)) for path in files]
    if not files or any(_is_same(path, location) for path in files):
        return False
    predicted = {word for name in prediction.names for word in _words(name)}
    if not predicted.isdisjoint(set.union(*words) - set.intersection(*words)):
        return True
    # The items' names may be those of the folders, as in t/*/seg.png.
    folders = {path.parent for path in files}
    known = {*prediction.names, *([location.parent.name] if location.parent not in folders else [])}
    cases = {finding.normal(folder.name) for folder in folders}
    return len(cases) > 1 and not cases.isdisjoint({*known, *(name.removesuffix(tag(name)) for name in known)})


def _holds_items(prediction: Side, folder: Path) -> bool:
    return bool(match_names(Side(prediction.registry, folder).names, prediction.names))


def _is_whole_folder(prediction: Path, truths: Sequence[Path]) -> bool:
    """Return whether the paths begin with everything of one kind in the prediction's folder, as a star gives it."""
    if not prediction.exists():
        return False
    run = [prediction, *truths][: _count_neighbours([prediction, *truths])]
    if len(run) < 2:
        return False
    alike = [
        path.name
        for path in prediction.parent.iterdir()
        if not is_hidden(path.name)
        and finding.is_folder(path) == finding.is_folder(prediction)
        and (finding.is_folder(path) or path.suffix == prediction.suffix)
    ]
    if sorted(alike) != sorted(path.name for path in run) or prediction.name != min(alike, key=str.lower):
        return False
    # A prediction and its annotators may well be all that a folder holds, but then they are not one numbered series.
    return len(run) <= len(truths) or len({re.sub(r"\d+", "", name) for name in alike}) == 1


def _meant_sides(prediction: Side, truths: Sequence[Path]) -> tuple[str, str] | None:
    """Return the two arguments that were probably meant, or None if the paths do not tell."""
    paths = [prediction.location, *truths]
    if _count_neighbours(paths) == len(paths) and len({re.sub(r"\d+", "", path.name) for path in paths}) == 1:
        return None  # They are one numbered series, so the other side is missing.
    count = _count_predictions(paths)
    predictions, others = paths[:count], paths[count:]
    if count == 1 and finding.is_file(prediction.location):
        return str(prediction.location), str(_own_truth(prediction, truths))
    if count == 1 or len(others) > 1 or finding.is_folder(others[0]) != finding.is_folder(paths[0]):
        return _pattern_of(predictions), _pattern_of(others)
    if evidence.counts_from_start([path.stem for path in predictions]) and finding.is_file(others[0]):
        return _pattern_of(predictions).replace("{name}", "{object}"), str(others[0])
    return None


def _count_neighbours(paths: Sequence[Path]) -> int:
    return next((index for index, path in enumerate(paths) if path.parent != paths[0].parent), len(paths))


def _count_predictions(paths: Sequence[Path]) -> int:
    """Guess how many of the paths came from the first star, for the sake of the advice."""
    half = len(paths) // 2
    if half > 1 and set(_split(paths[:half])[1]) == set(_split(paths[half:])[1]):
        return half
    neighbours = _count_neighbours(paths)
    return neighbours if neighbours < len(paths) else 1


def _own_truth(prediction: Side, truths: Sequence[Path]) -> Path:
    words = _words(f"{prediction.location.parent.name}/{prediction.names[0]}")
    return max(truths, key=lambda path: len(words & _words(f"{path.parent.name}/{path.name}")))


def _pattern_of(paths: Sequence[Path]) -> str:
    """Return one path or pattern that stands for all of these."""
    if len(paths) < 2:
        return str(paths[0]) if paths else ""
    if finding.is_folder(paths[0]):
        return str(paths[0].parent)
    start, _, end = _split(paths)
    return f"{start}{{name}}{end}"


def _naming_parts(truths: Sequence[Path], kind: str) -> str:
    """Return a pattern that finds the same files as `truths`, and says what they are."""
    if len(truths) == 1:
        before, star, after = str(truths[0]).rpartition("*")
        return f"{before}{{{kind}}}{after}" if star else str(truths[0] / "{name}" / f"{{{kind}}}")
    start, middles, end = _split([path / "{name}" if finding.is_folder(path) else path for path in truths])
    if any(os.sep in middle for middle in middles):
        return f"FOLDER/{{name}}/{{{kind}}}"
    listed = ",".join(middles)
    return f"{start}{{{kind}={listed}}}{end}" if len(listed) <= _LONGEST_LIST else f"{start}{{{kind}}}{end}"


def _split(paths: Sequence[Path]) -> tuple[str, list[str], str]:
    """Return what all paths begin with, where each differs, and what all end with. No word is cut."""
    pieces = [_BOUNDARY.split(str(path)) for path in paths]
    start = _shared_start([own[:-1] for own in pieces])
    end = _shared_start([own[len(start) + 1 :][::-1] for own in pieces])[::-1]
    return "".join(start), ["".join(own[len(start) : len(own) - len(end)]) for own in pieces], "".join(end)


def _shared_start(lists: Sequence[Sequence[str]]) -> list[str]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))]


def _words(name: str) -> set[str]:
    """Return the words of a name, and the numbers in them that are too long to count annotators."""
    return {*re.findall(r"[^\W_]+", name.lower()), *re.findall(r"\d{2,}", name)}


def _is_same(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()
