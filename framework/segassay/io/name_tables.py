"""Holding the files of very many items in little memory.

A `Path` takes 300 bytes, but the paths of a data set differ mostly in the item's name. So each is kept as its *form*:
the text around that name. All files like `truth/cat_mask.png` then share the form `("truth/", "_mask.png")`.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar, cast

from segassay.compact import ComputedList
from segassay_api import Item, Source

Form: TypeAlias = tuple[str, ...]
_Source = TypeVar("_Source", bound=Source, covariant=True)
_LOCAL_PATH = type(Path())
_OWN_FIELDS = ("name", "image", "truths", "group", "aliases")
_SHARED_FIELDS = [each.name for each in fields(Item) if each.name not in _OWN_FIELDS]
_shared_values = attrgetter(*(name for name in _SHARED_FIELDS if name != "facts"))


def form_of(text: str, name: str) -> Form:
    """Return the text around an item's name. Of a name such as `1998/cat`, only the last part counts."""
    own = name.rpartition("/")[2]
    return tuple(text.split(own)) if own else (text,)


def filled(form: Form, name: str) -> str:
    """Undo `form_of`."""
    return name.rpartition("/")[2].join(form)


class SourcesByName(MutableMapping[str, Sequence[_Source]]):
    """A dict from names to lists of sources, such as the files of a folder."""

    def __init__(self, sources: Iterable[tuple[str, Sequence[_Source]]] = ()) -> None:
        self._rows: dict[str, tuple[Form, ...] | list[Any]] = {}
        """A list holds sources that are no paths."""
        self._forms: dict[tuple[Form, ...], tuple[Form, ...]] = {}
        self.update(sources)

    def add_file(self, name: str, path: str) -> None:
        """Give a name one more file."""
        self._set_forms(name, (*self._rows.get(name, ()), form_of(path, name)))

    def include(self, other: Mapping[str, Sequence[_Source]], folder: str = "") -> None:
        """Add the entries of another mapping. With a `folder`, `cat` is added as `folder/cat`."""
        start = f"{folder}/" if folder else ""
        if isinstance(other, SourcesByName):
            self._rows.update((start + name, row) for name, row in other._rows.items())
        else:
            self.update((start + name, sources) for name, sources in other.items())

    def several(self) -> list[str]:
        """Return the names that have more than one source."""
        return [name for name, row in self._rows.items() if len(row) > 1]

    def order(self, names: Iterable[str]) -> None:
        """Put the entries in the order of these names."""
        self._rows = {name: self._rows[name] for name in names}

    def __getitem__(self, name: str) -> Sequence[_Source]:
        row = self._rows[name]
        return row if isinstance(row, list) else cast(list[_Source], _paths(row, name))

    def __setitem__(self, name: str, sources: Sequence[_Source]) -> None:
        if _are_paths(sources):
            self._set_forms(name, _forms(sources, name))
        else:
            self._rows[name] = list(sources)

    def __delitem__(self, name: str) -> None:
        del self._rows[name]

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _set_forms(self, name: str, forms: tuple[Form, ...]) -> None:
        self._rows[name] = self._forms.setdefault(forms, forms)


@dataclass(frozen=True, slots=True)
class _Template:
    """All that some items have in common: everything but their names and groups."""

    images: tuple[Form, ...]
    truths: tuple[Form, ...]
    aliases: tuple[Form, ...]
    shared: Mapping[str, Any]

    def item(self, name: str, group: str | None) -> Item:
        image = _paths(self.images, name)[0] if self.images else None
        aliases = tuple([filled(form, name) for form in self.aliases])
        return Item(name, image, _paths(self.truths, name), group=group, aliases=aliases, **self.shared)


class ItemTable(ComputedList[Item]):
    """A list of items. Those whose sources are paths are made anew each time that they are read."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.names: list[str] = []
        self.groups: dict[str, str] = {}
        """The group of each item that has one."""
        self.examples: list[Item] = []
        """The first of all items that differ only by their names and groups. What holds for these holds for all."""
        self._rows: list[_Template | Item] = []
        templates: dict[Hashable, _Template] = {}
        for item in items:
            self.names.append(item.name)
            self._rows.append(self._row(item, templates))
            if item.group is not None:
                self.groups[item.name] = item.group

    @classmethod
    def of(cls, items: Iterable[Item]) -> Self:
        """Return the items as a table, which they may be already."""
        return items if isinstance(items, cls) else cls(items)

    def __len__(self) -> int:
        return len(self.names)

    def at(self, position: int) -> Item:
        row, name = self._rows[position], self.names[position]
        return row.item(name, self.groups.get(name)) if isinstance(row, _Template) else row

    def _row(self, item: Item, templates: dict[Hashable, _Template]) -> _Template | Item:
        images = () if item.image is None else (item.image,)
        if item.canvas is not None or not _are_paths((*images, *item.truths)):
            self.examples.append(item)
            return item
        forms = _forms(images, item.name), _forms(item.truths, item.name), _forms(item.aliases, item.name)
        key = forms, repr(_shared_values(item)), repr(item.facts)
        if key not in templates:
            templates[key] = _Template(*forms, {name: getattr(item, name) for name in _SHARED_FIELDS})
            self.examples.append(item)
        return templates[key]


def _are_paths(sources: Iterable[object]) -> bool:
    return set(map(type, sources)) <= {_LOCAL_PATH}


def _forms(texts: Iterable[object], name: str) -> tuple[Form, ...]:
    return tuple([form_of(str(text), name) for text in texts])


def _paths(forms: Iterable[Form], name: str) -> list[Path]:
    return [Path(filled(form, name)) for form in forms]
