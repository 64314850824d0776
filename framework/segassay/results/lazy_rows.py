"""A mapping whose values are made when read, so that a row for each of many items is never held all at once."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

_Row = TypeVar("_Row")


@dataclass(frozen=True, eq=False, repr=False)
class LazyRows(Mapping[str, _Row]):
    """A mapping whose rows are made when they are asked for, so that a large run need not hold them all."""

    names: Collection[str]
    make: Callable[[str], _Row]

    def __getitem__(self, name: str) -> _Row:
        if name not in self.names:
            raise KeyError(name)
        return self.make(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
