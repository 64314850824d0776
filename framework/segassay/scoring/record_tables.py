"""The records of one method, for many items and metrics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Self

from segassay.compact import ByName, Names, PackedList
from segassay.scoring.records import Record

_FIELDS = set(Record.__slots__)


@dataclass
class RecordTable:
    """A row for each item and a column for each metric. Few of its records are in memory at any time."""

    items: Names
    columns: list[PackedList[Record] | list[Record]] = field(default_factory=list)
    filled: set[str] = field(default_factory=set)
    """The fields that a record may have. A search for another field need not unpack them all."""

    @classmethod
    def of(cls, rows: Mapping[str, Sequence[Record]]) -> Self:
        """Return the table of these records, which each item has for the same metrics."""
        return cls(Names(list(rows)), list(map(list, zip(*rows.values(), strict=True))), _FIELDS.copy())

    def put(self, position: int, row: Sequence[Record]) -> None:
        """Fill in the row of the item at this position."""
        while len(self.columns) < len(row):
            self.columns.append(PackedList())
        for column, record in zip(self.columns, row, strict=True):
            column[position] = record
            self.filled.update(record.to_dict())

    def only(self, items: Sequence[str]) -> "RecordTable":
        """Return the table of some of the items."""
        tables = (ByName(self.items, column) for column in self.columns)
        return RecordTable(Names(items), [PackedList(map(each.__getitem__, items)) for each in tables], self.filled)

    def of_metric(self, index: int) -> ByName[Record]:
        """Return each item's record for one metric."""
        return ByName(self.items, self.columns[index] if self.items else ())

    def has(self, name: str) -> bool:
        """Return whether any record has this field."""
        return name in self.filled and any(map(attrgetter(name), chain.from_iterable(self.columns)))

    def rows(self, needing: str = "") -> Iterator[tuple[str, Sequence[Record]]]:
        """Yield each item with its records, unless no record at all has the field that the caller is `needing`."""
        if self.columns and (not needing or needing in self.filled):
            yield from zip(self.items, zip(*self.columns, strict=True), strict=True)
