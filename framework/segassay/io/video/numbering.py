"""The frame numbers of a folder's files."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from segassay.io import finding
from segassay_api import InputError
from segassay_api.errors import abbreviate


def frame_files(location: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """The one file of each frame in a folder or pattern, by name and in natural order."""
    found = finding.find(location, suffixes)
    for name, paths in found.items():
        if len(paths) > 1:
            raise InputError(f"{abbreviate(paths, 3)} are all frame {name!r}. Narrow the pattern to one sequence.")
    return {name: paths[0] for name, paths in found.items()}


def frame_name(position: int) -> str:
    """The name of the mask of a video file's frame, without its suffix."""
    return f"{position:05d}"


def frame_numbers(names: Collection[str]) -> Sequence[int]:
    """The last number in each name that rises from name to name, or else each name's position.

    >>> frame_numbers(["take2_0005_x2", "take2_0010_x2"]), list(frame_numbers(["left", "right"]))
    ([5, 10], [0, 1])
    """
    backwards = [re.findall(r"\d+", name)[::-1] for name in names]
    for column in zip(*backwards, strict=False):
        numbers = [int(digits) for digits in column]
        if all(earlier < later for earlier, later in pairwise(numbers)):
            return numbers
    return range(len(names))
