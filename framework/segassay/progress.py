"""How the pipeline reports progress to whichever interface called it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the items done and their total."""
_Value = TypeVar("_Value")


def tracked(values: Iterable[_Value], total: int, doing: str, progress: Progress | None) -> Iterator[_Value]:
    """Yield the values, and report each to `progress`. A single value gets no progress bar."""
    if progress is None or total < 2:
        yield from values
        return
    progress(doing, 0, total)
    for done, value in enumerate(values, 1):
        progress(doing, done, total)
        yield value
