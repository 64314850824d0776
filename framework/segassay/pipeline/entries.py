"""The items of a plan, and each one's place in it."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from segassay.compact import ByName, ComputedList, Names
from segassay.io.name_tables import ItemTable
from segassay.scoring.items import LoadedItem
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Item, abbreviate

_first_numbers = count(step=2**32)


class Entry(NamedTuple):
    """An item with a number that is unique in this process, by which a worker recognises it."""

    item: Item
    number: int
    position: int
    """Its place among the entries of its plan."""
    label: str
    """Its name in the results."""
    seed: int | None = None
    """Set where a campaign lists seeds. The item then has an entry for each."""
    is_video: bool = False
    scribbles: Path | None = None
    """For an interactive segmenter."""

    def open(self, workspace: Workspace) -> LoadedItem:
        """The item on this worker, which keeps it for the following steps."""
        item = workspace.recall("item", self.number, lambda: LoadedItem(workspace.registry, self.item))
        item.refresh()
        return item


@dataclass(frozen=True, eq=False, repr=False)
class Entries(ComputedList[Entry]):
    """An entry for each item and seed. Each is made when it is read."""

    items: ItemTable
    first_number: int
    seeds: Sequence[int | None] = (None,)
    videos: Container[str] = ()
    """The names of the items that are videos."""
    scribbles: Mapping[str, Path] = field(default_factory=dict)
    completions: Sequence[Callable[[Item], Item]] = ()
    """Each gives an item something that it lacks, such as the size at which to draw its shapes."""

    @classmethod
    def of(cls, items: Iterable[Item]) -> Self:
        """Number the items for this run. Refuse none at all, and two of one name."""
        table = ItemTable.of(items)
        if not table:
            raise InputError("The data set has no items. Check its path.")
        if len(set(table.names)) < len(table):
            repeated = [name for name, times in Counter(table.names).items() if times > 1]
            raise InputError(f"Several items are named {abbreviate(repeated)}. Each needs a name of its own.")
        return cls(table, next(_first_numbers))

    @cached_property
    def labels(self) -> Names:
        """Their names in the results. With several seeds, the item `cat` is `cat#1`, `cat#2` and so on."""
        names = self.items.names
        return Names([f"{name}#{seed}" for name in names for seed in self.seeds] if len(self.seeds) > 1 else names)

    @cached_property
    def groups(self) -> Mapping[str, str]:
        """The group of each entry that has one. The seeds of an item are not independent, and so form one."""
        groups, names, repeats = self.items.groups, self.items.names, len(self.seeds)
        if repeats == 1:
            return groups
        return ByName(self.labels, [groups.get(name) or name for name in names for _ in self.seeds])

    @cached_property
    def facts(self) -> Mapping[str, Mapping[str, str]]:
        """The facts of each entry that has any."""
        if not any(item.facts for item in self.items.examples):
            return {}
        return {entry.label: entry.item.facts for entry in self if entry.item.facts}

    def __len__(self) -> int:
        return len(self.items) * len(self.seeds)

    def at(self, position: int) -> Entry:
        index, turn = divmod(position, len(self.seeds))
        item = self.items.at(index)
        for complete in self.completions:
            item = complete(item)
        is_video, scribbles = item.name in self.videos, self.scribbles.get(item.name)
        label = self.labels.at(position)
        return Entry(item, self.first_number + index, position, label, self.seeds[turn], is_video, scribbles)
