"""Finding the workbench's histories of strokes, for the commands that go on from a corrected mask."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from segassay.io import finding
from segassay_api import is_hidden

TRUTH, STROKES = "truth", ".strokes"


def histories_in(folder: Path, suffixes: Collection[str]) -> dict[Path, Path]:
    """Return the history of each mask in this folder that has one.

    That of `out/cat.png` is `out/.strokes/cat.png.json`. The masks in a folder `truth` have theirs beside that folder:
    `.strokes/cat.json` for `truth/cat.png`, and `.strokes/clip/00005.json` for `truth/clip/00005.png`.
    """
    found = {folder / path.stem: path for path in (folder / STROKES).glob("*.json")}
    real = folder.resolve()
    for truth in (real, real.parent):
        if truth.name == TRUTH:
            histories = truth.with_name(STROKES) / real.relative_to(truth)
            found |= {folder / f"{path.stem}.png": path for path in histories.glob("*.json")}
    endings = tuple(suffixes)
    return {mask: path for mask, path in found.items() if mask.name.lower().endswith(endings) and mask.is_file()}


def with_unsaved_strokes(location: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the masks at a file, a folder or a pattern that do not hold all that was drawn on them."""
    if finding.is_folder(location):
        histories = {
            mask: path for folder in _folders(location) for mask, path in histories_in(folder, suffixes).items()
        }
    else:
        is_pattern = finding.is_pattern(location)
        masks = {match.path for match in finding.matches(location, suffixes)} if is_pattern else {location}
        histories = {}
        for folder in {mask.parent for mask in masks}:
            histories |= {mask: path for mask, path in histories_in(folder, suffixes).items() if mask in masks}
    return sorted(mask for mask, path in histories.items() if _is_pending(path))


def _folders(top: Path) -> Iterator[Path]:
    for folder, inner, _ in os.walk(top):
        inner[:] = [name for name in inner if not is_hidden(name) and finding.is_folder(Path(folder, name))]
        yield Path(folder)


def _is_pending(path: Path) -> bool:
    try:
        history = json.loads(path.read_bytes())
        # Without strokes, a mask is behind only if it still holds some that were undone.
        return bool(history["pending"] and (history["drawing"]["strokes"] or history["digests"]))
    except (OSError, ValueError, LookupError, TypeError):  # The workbench names a damaged history when it is opened.
        return False
