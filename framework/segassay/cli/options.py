"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    """How a command prints its results."""

    table = "table"
    json = "json"
    csv = "csv"


Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE.py", help="Load a plugin file. Repeatable.")
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Workers. [default: one a core]")]
Formats = Annotated[Format, typer.Option("--format", case_sensitive=False, help="What to print to standard output.")]
