"""Lists and mappings that hold a value for each of a million items without holding a million objects.

A value is either made when it is read (`LazyList`), or kept compressed (`PackedList`). `ByName` turns either into a
mapping. All three are quickest when they are read in order.
"""

import os
import pickle
import threading
import weakref
import zlib
from abc import abstractmethod
from array import array
from bisect import bisect_left
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import cached_property
from typing import Any, TypeVar, overload

from segassay_api import Integers

_Value = TypeVar("_Value")
_Other = TypeVar("_Other")
_BLOCK, _OPEN_BLOCKS = 256, 4
_BYTES_IN_MEMORY = 2**22


class ComputedList(Sequence[_Value]):
    """A sequence that compares, prints and pickles as a `list` does. A subclass gives `at` and `__len__`."""

    @overload
    def __getitem__(self, index: int) -> _Value: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[_Value]: ...
    def __getitem__(self, index: int | slice) -> _Value | Sequence[_Value]:
        chosen = range(len(self))[index]
        return self.at(chosen) if isinstance(chosen, int) else LazyList(chosen, self.at)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | ComputedList) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __iter__(self) -> Iterator[_Value]:
        return map(self.at, range(len(self)))

    @abstractmethod
    def at(self, position: int) -> _Value:
        """Return the value at a position from 0 on."""


class LazyList(ComputedList[_Value]):
    """The list of `make(key)` for each of `keys`. A value is made each time that it is read."""

    def __init__(self, keys: Sequence[Any] | Integers, make: Callable[[Any], _Value]) -> None:
        self._keys, self._make = keys, make

    def __iter__(self) -> Iterator[_Value]:
        return map(self._make, self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def at(self, position: int) -> _Value:
        return self._make(self._keys[position])


class PackedList(ComputedList[_Value]):
    """A list that can be filled in any order, and keeps all but its latest thousand values pickled and compressed.

    A value must not be changed once it is in the list. A place that was never filled holds None.
    """

    def __init__(self, values: Iterable[_Value] = ()) -> None:
        self._open: dict[int, dict[int, Any]] = {}
        self._packed: dict[int, tuple[int, int]] = {}
        """Where each other block lies in the spool."""
        self._last_read: tuple[object, dict[int, Any]] = None, {}
        self._length = 0
        for value in values:
            self.append(value)

    def append(self, value: _Value) -> None:
        """Add a value at the end."""
        self[self._length] = value

    def get(self, position: int) -> _Value | None:
        """Return a value, or None, also beyond the end."""
        return self.at(position)

    def __setitem__(self, position: int, value: _Value) -> None:
        number, place = divmod(position, _BLOCK)
        if number not in self._open:
            self._open[number] = dict(self._block(number))
            if len(self._open) > _OPEN_BLOCKS:
                oldest = next(iter(self._open))
                self._packed[oldest] = self._spool.add(self._open[oldest])
                del self._open[oldest]
        self._open[number][place] = value
        if position >= self._length:
            self._length = position + 1

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, self._length, _BLOCK):
            yield from map(self._block(start // _BLOCK).get, range(min(_BLOCK, self._length - start)))

    def __len__(self) -> int:
        return self._length

    def at(self, position: int) -> _Value:
        return self._block(position // _BLOCK).get(position % _BLOCK)  # type: ignore[return-value]

    def _block(self, number: int) -> dict[int, Any]:
        if block := self._open.get(number):
            return block
        place, (last, block) = self._packed.get(number), self._last_read
        if place != last:
            block = self._spool.read(*place) if place else {}
            self._last_read = place, block
        return block

    @cached_property
    def _spool(self) -> "_Spool":
        return _Spool()


class _Spool:
    """Compressed pickles. They are in memory until they fill a few megabytes, and then in a temporary file."""

    def __init__(self) -> None:
        from tempfile import SpooledTemporaryFile

        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115  It lives as long as its list.
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, value: object) -> tuple[int, int]:
        """Keep a value, and return the arguments for `read`."""
        packed = zlib.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), 1)
        with self._lock:
            return self._file.seek(0, os.SEEK_END), self._file.write(packed)

    def read(self, start: int, size: int) -> Any:
        with self._lock:
            self._file.seek(start)
            packed = self._file.read(size)
        return pickle.loads(zlib.decompress(packed))


class Names(ComputedList[str]):
    """Distinct names, in order. Finding one takes 8 bytes a name, where a dict would take 70."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._last_found = names, -1

    def find(self, name: object) -> int | None:
        """Return a name's position, or None."""
        names, position = self._names, self._last_found + 1
        if position == len(names) or names[position] != name:  # Most callers ask for one after the other.
            if not isinstance(name, str):
                return None
            rank = bisect_left(self._alphabetical, name, key=names.__getitem__)
            if rank == len(names) or names[position := self._alphabetical[rank]] != name:
                return None
        self._last_found = position
        return position

    def __contains__(self, name: object) -> bool:
        return self.find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def at(self, position: int) -> str:
        return self._names[position]

    @cached_property
    def _alphabetical(self) -> Sequence[int]:
        return array("q", sorted(range(len(self._names)), key=self._names.__getitem__))


class ByName(Mapping[str, _Value]):
    """The mapping from each name to the value at the same position. It prints and pickles as a dict."""

    def __init__(self, names: Sequence[str], values: Sequence[_Value]) -> None:
        self.names = names if isinstance(names, Names) else Names(names)
        self.in_order = values

    @classmethod
    def packed(cls, pairs: Iterable[tuple[str, _Value]]) -> "ByName[_Value]":
        """Return what `dict(pairs)` would, with the values in a `PackedList`. The names must be distinct."""
        names, values = list[str](), PackedList[_Value]()
        for name, value in pairs:
            names.append(name)
            values.append(value)
        return cls(names, values)

    def mapped(self, function: Callable[[_Value], _Other]) -> "ByName[_Other]":
        """Return the mapping to `function(value)`, which is called each time that a value is read."""
        return ByName(self.names, LazyList(self.in_order, function))

    def __getitem__(self, name: str) -> _Value:
        position = self.names.find(name)
        if position is None:
            raise KeyError(name)
        return self.in_order[position]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    def values(self) -> ValuesView[_Value]:
        """Return the values, in the order of the names."""
        return _Values(self)

    def items(self) -> ItemsView[str, _Value]:
        """Return each name with its value."""
        return _Items(self)


class _Values(ValuesView[_Value]):
    """The usual views would look up each name that they have just read."""

    _mapping: ByName[_Value]

    def __iter__(self) -> Iterator[_Value]:
        return iter(self._mapping.in_order)


class _Items(ItemsView[str, _Value]):
    _mapping: ByName[_Value]

    def __iter__(self) -> Iterator[tuple[str, _Value]]:
        return zip(self._mapping.names, self._mapping.in_order, strict=True)
