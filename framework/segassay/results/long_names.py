"""Shortening long names so that they can still be told apart."""

import re
from collections.abc import Iterable
from itertools import groupby

from segassay.results.wording import printable

_LONGEST = 36
_WORD = re.compile(r"[^\W_]+(?:\.\d+)?")


def shorten(names: Iterable[str], longest: int = _LONGEST) -> dict[str, str]:
    """Map each name to a printable one of about `longest` characters. Names that differ stay different.

    A long name keeps its start, its end, and each word at which it first differs from another name.

    Example:
        >>> names = ["unet_with_many_layers_fold1_final_run", "unet_with_many_layers_fold2_final_run"]
        >>> list(shorten(names, 20).values())
        ['unet_wi…fold1…nal_run', 'unet_wi…fold2…nal_run']
    """
    whole = {name: printable(name) for name in names}
    short = {name: _shortened(text, whole.values(), longest) for name, text in whole.items()}
    return short if len(set(short.values())) == len(set(whole.values())) else whole


def _shortened(text: str, others: Iterable[str], longest: int) -> str:
    if len(text) <= longest:
        return text
    kept: set[int] = set()
    for fork in {_first_difference(text, other) for other in others if other != text}:
        kept.update(_word_at(text, min(fork, len(text) - 1), longest // 4))
    end = max((longest - len(kept)) // 2, longest // 3)
    kept.update(range(end), range(len(text) - end, len(text)))
    pieces = []
    for is_kept, run in groupby(range(len(text)), kept.__contains__):
        piece = "".join(text[position] for position in run)
        pieces.append(piece if is_kept or len(piece) == 1 else "…")
    return "".join(pieces)


def _first_difference(text: str, other: str) -> int:
    differing = (position for position, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(text), len(other)))


def _word_at(text: str, position: int, reach: int) -> range:
    """Return the positions of the word around this one, as far as `reach` to either side."""
    word = next((match for match in _WORD.finditer(text) if match.end() > position), None)
    start, end = (min(word.start(), position), word.end()) if word else (position, len(text))
    return range(max(start, position - reach), min(end, position + reach + 1))
