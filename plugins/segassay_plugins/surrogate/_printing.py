"""Results as text."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def print_report(form: str, report: dict[str, Any], as_tables: Callable[[dict[str, Any]], None]) -> None:
    """Print a report with `as_tables`, or as JSON in which an undefined number is null."""
    if form == "table":
        as_tables(report)
    else:
        plain = json.loads(json.dumps({"schema_version": 1, **report}), parse_constant=lambda _: None)
        print(json.dumps(plain, indent=2))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a titled table, with names in its first column and numbers in the others."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    print(title)
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


def number(value: float, style: str = ".3f") -> str:
    """Format a number, or return "undefined" for NaN."""
    return "undefined" if math.isnan(value) else format(value, style)
