"""`segassay report` and `segassay compare`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from segassay.arguments import as_specs
from segassay.cli.options import Plugins
from segassay.cli.terminal import finish
from segassay.messages import log


class Shown(StrEnum):
    """How the command prints its results."""

    table = "table"
    json = "json"


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `run -o` or `score -o` wrote.")], plugin: Plugins = None
) -> None:
    """Write a run's report as one HTML file, with its tables as LaTeX and Markdown and its figures as PDF and SVG."""
    from segassay.report.writing import write_report

    page = write_report(folder, pdf=True, plugins=plugin or ())
    log.warning(f"Wrote {page}. Tables and figures are in {page.with_suffix('')}.")


def compare(
    first: Annotated[Path, Argument(metavar="A", help="The earlier run: its folder, or its results as JSON.")],
    second: Annotated[Path, Argument(metavar="B", help="The new run.")],
    metric: Annotated[list[str] | None, Option("--metric", "-m", metavar="METRIC", help="[default: all of A]")] = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable, as -m is. [default: all of A]")
    ] = None,
    tolerance: Annotated[float, Option(min=0, metavar="X", help="Let a score get worse by this much.")] = 0,
    alpha: Annotated[
        float, Option(min=0, max=1, metavar="P", help="The level of the test. 1 counts every change, however noisy.")
    ] = 0.05,
    form: Annotated[Shown, Option("--format", case_sensitive=False)] = Shown.table,
) -> None:
    """Compare two runs item by item. Exit with status 1 if B is significantly worse than A, or fails on new items."""
    from segassay.api import comparing
    from segassay.cli.tables import print_changes
    from segassay.results.files import to_json

    metrics = [name for text in metric or () for name in as_specs(text)]
    found = comparing.compare(first, second, metrics, methods=method or (), tolerance=tolerance, alpha=alpha)
    if form is Shown.json:
        print(to_json({"regressed": found.regressed, **asdict(found)}), end="")
    else:
        print_changes(found)
    finish(found.new_failures)
    raise Exit(int(found.regressed))
