"""Reading a CSV table as people and spreadsheets save it."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from segassay_api import InputError, read_text

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class CsvTable:
    """A table of text. Cells have no spaces around them, and every row has one cell for each column."""

    path: Path
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    """The line of each row in the file, for messages."""

    def find(self, names: Sequence[str]) -> int | None:
        """Return the position of the first of these columns that the table has, whatever its capitals."""
        folded = [column.casefold() for column in self.columns]
        return next((folded.index(name.casefold()) for name in names if name.casefold() in folded), None)


def read_csv_table(path: Path, required: Sequence[Sequence[str]]) -> CsvTable:
    """Read a table whose cells are separated by commas, semicolons, tabs or bars.

    Titles above the header, empty rows, repeats of the header and columns without a name are left out.

    Args:
        required: For each column that must be there, the names that it may have, as in `[("case", "item")]`.
            If there is none, the header is the first row with two names.
    """
    text = read_text(path)
    try:
        for delimiter in _DELIMITERS:
            rows = _rows(text, delimiter)
            for _, cells in islice(rows, _MOST_TITLE_ROWS + 1):
                found = {cell.casefold() for cell in cells}
                if all(found.intersection(names) for names in required) and (required or len(found - {""}) > 1):
                    return _table(path, delimiter, cells, rows)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV: {error}. Check that each quotation mark is closed.") from None
    wanted = " and ".join(f"a column named {' or '.join(names)}" for names in required) or "two or more columns"
    raise InputError(f"{path} needs a header with {wanted}. Its first line is {text.partition(chr(10))[0][:80]!r}.")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _table(path: Path, delimiter: str, header: list[str], body: Iterator[tuple[int, list[str]]]) -> CsvTable:
    named = [position for position, name in enumerate(header) if name]
    _refuse_repeats(path, [header[position] for position in named])
    rows, lines = [], []
    for line, cells in body:
        if any(cells[named[-1] + 1 :]):
            raise InputError(
                f"{path}, line {line}, has more cells than the header has names. "
                f"Put a cell that holds a {delimiter!r} in quotation marks, or name its column."
            )
        if cells != header:
            rows.append([cells[position] if position < len(cells) else "" for position in named])
            lines.append(line)
    return CsvTable(path, [header[position] for position in named], rows, lines)


def _refuse_repeats(path: Path, columns: Collection[str]) -> None:
    seen = set()
    for column in columns:
        if column.casefold() in seen:
            raise InputError(f"{path} has two columns named {column}. Rename one.")
        seen.add(column.casefold())
