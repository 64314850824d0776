"""Renaming several files as one step: either all of them move, or none does."""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from segassay_api import atomic_write
from segassay_api._files import when_free


def move_together(moves: Sequence[tuple[Path, Path]], journal: Path) -> None:
    """Rename each source to its target, in order. No target may exist when its turn comes.

    If one fails, the others are moved back. If the process dies, `roll_back(journal)` does that later.
    """
    listed = [[os.path.relpath(path, journal.parent) for path in move] for move in moves]
    with atomic_write(journal) as draft:
        draft.write_text(json.dumps(listed))
    try:
        for source, target in moves:
            when_free(partial(os.rename, source, target))
    except BaseException:
        roll_back(journal)
        raise
    journal.unlink()


def roll_back(journal: Path) -> None:
    """Undo the moves of an interrupted `move_together`, if there was one."""
    if not journal.exists():
        return
    for source, target in reversed(json.loads(journal.read_bytes())):
        if os.path.lexists(journal.parent / target) and not os.path.lexists(journal.parent / source):
            when_free(partial(os.rename, journal.parent / target, journal.parent / source))
    journal.unlink()
