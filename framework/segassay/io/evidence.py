"""What the names and pixels of an item's several files say: are they annotators, classes, objects or frames?

Each side is judged by its own files. How well it agrees with the other side plays no part.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from segassay.io.parts import is_binary, read_part
from segassay.registry.registry import Registry
from segassay_api import InputError, Mask
from segassay_api.planes import lie_apart, shared_areas

_MOST_READ, _MOST_JUDGED, _MOST_FILES = 20, 3, 8
_AGREEMENT = 0.25
_ANNOTATOR = re.compile(r"annot|rater|reader|expert|observer|grader|labell?er|radiologist|human", re.IGNORECASE)
_OBJECT = re.compile(r"\W*|_*(masks?|obj(ect)?|inst(ance)?|cell|nucleus|leaf|lesion|roi|seg(ment)?)[\W_]*")
_WHOLE_MASK = re.compile(r"seg\w*|masks?|labels?|gt|truth|pred\w*|out(put)?|results?|ref(erence)?")
_SCAN = re.compile(r"im(g|ages?|aging)?|photo|rgb|scan|vol(ume)?|ct|mri?|pet|suv|t[12](ce|gd|[cnwf])?|flair|adc|dwi")


@dataclass(frozen=True)
class Overlap:
    """How the foregrounds of one item's files lie."""

    shares: Sequence[float]
    """For each, the part of the whole marked area that it shares with another."""
    binary: bool

    @property
    def apart(self) -> bool:
        """Whether they lie apart, as parts of one mask do."""
        return lie_apart(self.shares)

    @property
    def agreed(self) -> bool:
        """Whether all mark much the same area, as annotators do."""
        return min(self.shares) >= _AGREEMENT


def overlaps(registry: Registry, items: Iterable[Sequence[Path]]) -> Iterator[Overlap]:
    """Yield the overlap in the first few items that have two files of one shape with something marked in them."""

    def measured() -> Iterator[Overlap]:
        for files in islice((files for files in items if len(files) > 1), _MOST_READ):
            binary: list[bool] = []
            with suppress(InputError):  # Scoring will name a file that cannot be read.
                shares = shared_areas(_noting_binary(registry, _largest(files), binary))
                if len(shares) > 1:
                    yield Overlap(shares, all(binary))

    return islice(measured(), _MOST_JUDGED)


def all_apart(registry: Registry, items: Iterable[Sequence[Path]], binary: bool = False) -> bool:
    """Return whether the files lie apart in every item that can tell, and at least one can."""
    judged = False
    for overlap in overlaps(registry, items):
        if not overlap.apart or (binary and not overlap.binary):
            return False
        judged = True
    return judged


def are_binary(registry: Registry, files: Sequence[Path]) -> bool:
    """Return whether the files can be read as binary masks."""
    try:
        return all(is_binary(read_part(registry, path)) for path in _largest(files))
    except InputError:
        return False


def names_annotators(names: Collection[str]) -> bool:
    """Return whether names such as `rater1` and `rater2` say that the files are annotators."""
    return all(map(_ANNOTATOR.search, names))


def names_classes(names: Collection[str]) -> bool:
    """Return whether the names are different words, such as `liver` and `rib_left_1`, and not one that is numbered."""
    words = all(re.search(r"[^\W\d_]{2}", name) and not re.search(r"\d{3}|[0-9a-f]{16}", name) for name in names)
    return words and len(_without_numbers(names)) > 1


def names_objects(names: Collection[str]) -> bool:
    """Return whether the names only count the files, as `0`, `cell_12` and random identifiers do."""
    forms = _without_numbers(names)
    return all(map(_OBJECT.fullmatch, forms)) or all(re.search(r"[0-9a-f-]{16}", name) for name in names)


def names_whole_mask(name: str) -> bool:
    """Return whether a word of the name, such as `seg` or `prediction`, says that the file is an item's mask."""
    return any(map(_WHOLE_MASK.fullmatch, _words(name)))


def names_scan(name: str) -> bool:
    """Return whether a name such as `imaging` or `t1ce` says that the file is a picture and no mask."""
    words = _words(name)
    return bool(words) and bool(_SCAN.fullmatch(words[-1])) and not names_whole_mask(name)


def counts_from_start(names: Collection[str]) -> bool:
    """Return whether the names are 0, 1, 2 or 1, 2, 3 and so on, without the leading zeros of a video's frames."""
    return any(set(names) == set(map(str, range(first, first + len(names)))) for first in (0, 1))


def _largest(files: Sequence[Path]) -> Sequence[Path]:
    """Return a few of many files: the largest, which are the least likely to be empty."""
    if len(files) <= _MOST_FILES or not all(path.is_file() for path in files):
        return files
    return sorted(files, key=lambda path: -path.stat().st_size)[:_MOST_FILES]


def _noting_binary(registry: Registry, files: Iterable[Path], binary: list[bool]) -> Iterator[Mask]:
    for path in files:
        mask = read_part(registry, path)
        binary.append(is_binary(mask))
        yield mask


def _without_numbers(names: Iterable[str]) -> set[str]:
    return {re.sub(r"\d+", "", name.lower()) for name in names}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
