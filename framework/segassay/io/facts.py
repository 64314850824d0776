"""A CSV table of facts about a data set's items, such as each one's site, scanner and subject."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from segassay.io.csv_tables import CsvTable, read_csv_table
from segassay.io.finding import normal
from segassay.io.written_numbers import NO_VALUE
from segassay.messages import log
from segassay_api import InputError, Item, Listing, abbreviate, unknown_name
from segassay_api.pairing import match_names

_ITEM_COLUMNS = ("item", "case", "name", "image", "file", "filename", "case_id", "image_id", "id")
_SUFFIX = re.compile(r"(\.nii|\.seg|\.ome)?\.[a-z]\w{1,4}$", re.IGNORECASE)


def with_facts(listing: Listing, path: Path | None, resample_by: str | None) -> Listing:
    """Give each item the facts in its row of the table.

    The column `resample_by` names each item's group, such as its subject, and is no fact: intervals resample whole
    groups. Every item needs a row, but its other cells may be empty.
    """
    if path is None:
        if resample_by is not None:
            raise InputError("--resample-by names a column of the table of facts. Give that table with --facts.")
        return listing
    table = _read(path)
    key, rows = _rows_by_item(table, listing.items)
    unit = None if resample_by is None else table.find([resample_by])
    if resample_by is not None and unit is None:
        raise unknown_name("column", resample_by, table.columns, str(path))
    if missing := [item.name for item in listing.items if item.name not in rows]:
        raise InputError(
            f"{path} has no row for {len(missing)} of the {len(listing.items)} items: {abbreviate(missing)}. "
            f"Add a row for each, with its name under {table.columns[key]}. Its other cells may be empty."
        )
    columns = zip(table.columns, zip(*rows.values(), strict=True), strict=True)
    spellings = [
        _spellings(cells, f"{name} in {path}" if index != key else None) for index, (name, cells) in enumerate(columns)
    ]
    items = []
    for item in listing.items:
        row = [usual[cell] for usual, cell in zip(spellings, rows[item.name], strict=True)]
        # All items whose subject is `NA` would otherwise count as one subject.
        if unit is not None and row[unit].casefold() in NO_VALUE:
            raise InputError(f"{path} gives {item.name} no {table.columns[unit]}, which is resampled. Fill it in.")
        facts = {
            name: row[index] for index, name in enumerate(table.columns) if row[index] and index not in (key, unit)
        }
        items.append(replace(item, facts={**item.facts, **facts}, group=item.group if unit is None else row[unit]))
    return replace(listing, items=items)


def _spellings(cells: Sequence[str], column: str | None) -> dict[str, str]:
    """Return the commonest spelling of each value, so that `oslo` and `Oslo` are one subgroup, and say so."""
    texts = {cell: " ".join(normal(cell).split()) for cell in cells}
    counts = Counter(texts[cell] for cell in cells)
    keys = {text: unicodedata.normalize("NFKC", text).casefold() for text in counts}
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        first = usual.setdefault(keys[text], text)
        if column and first != text:
            log.warning(f"Under {column}, {text!r} is taken for {first!r}.")
    return {cell: usual[keys[text]] for cell, text in texts.items()}


def _read(path: Path) -> CsvTable:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a CSV table with a row of facts for each item (--facts).")
    try:
        return read_csv_table(path, [_ITEM_COLUMNS])
    except InputError:  # The items' column may have any name.
        return read_csv_table(path, [])


def _rows_by_item(table: CsvTable, items: Sequence[Item]) -> tuple[int, dict[str, Sequence[str]]]:
    """Return the position of the column that names the items, and each item's row."""
    named = [index for name in _ITEM_COLUMNS if (index := table.find([name])) is not None]
    owners = {index: _items_of([row[index] for row in table.rows], items) for index in (*named, 0)}
    key = max(owners, key=lambda index: len(set(owners[index].values())))
    if not owners[key]:
        raise InputError(
            f"{table.path} names none of the items, which are called {abbreviate((item.name for item in items), 3)}. "
            "Put their names in a column called item."
        )
    rows: dict[str, Sequence[str]] = {}
    for row, line in zip(table.rows, table.lines, strict=True):
        name = owners[key].get(row[key])
        if name is not None and rows.setdefault(name, row) != row:
            raise InputError(f"{table.path}, line {line}, is a second row for {name}. Keep one row for each item.")
    if unknown := [row[key] or "a row without a name" for row in table.rows if row[key] not in owners[key]]:
        log.warning(f"{table.path} also lists {abbreviate(unknown, 4)}, which are not among the items.")
    return key, rows


def _items_of(cells: Sequence[str], items: Sequence[Item]) -> Mapping[str, str]:
    """Return the item that each cell names: by its name, its file's name, or its number without leading zeros."""
    names = {alias: item.name for item in items for alias in item.aliases} | {item.name: item.name for item in items}
    numbers = {item.name: item.name.lstrip("0") for item in items if item.name.isdigit()}
    uses = Counter(numbers.values())
    by_number = {number: name for name, number in numbers.items() if uses[number] == 1}
    texts = {cell: normal(cell).replace("\\", "/") for cell in cells if cell}
    texts = {cell: text if text in names else _SUFFIX.sub("", text) for cell, text in texts.items()}
    found = {cell: names[text] for cell, text in texts.items() if text in names}
    unclaimed = {item.name for item in items} - set(found.values())
    for cell, text in texts.items():
        if cell not in found and text.isdigit() and by_number.get(text.lstrip("0")) in unclaimed:
            found[cell] = by_number[text.lstrip("0")]
    if found:
        return found
    paired = match_names([item.name for item in items], list(texts.values()))
    owner_of = {text: name for name, text in paired.items()}
    return {cell: owner_of[text] for cell, text in texts.items() if text in owner_of}
