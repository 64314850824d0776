"""Standard output holds the results and nothing else. Progress and messages go to standard error."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

import typer

from segassay.cli.options import Format
from segassay.messages import log_failures
from segassay.progress import Progress


@contextmanager
def working() -> Iterator[Progress | None]:
    """Keep what plugins print out of the results, and show progress bars on a terminal."""
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        bars: Any = None

        def show(doing: str, done: int, total: int) -> None:
            nonlocal bars
            bars = bars or stack.enter_context(_bars())
            if not done:
                bars.add_task(doing, total=total)
            bars.update(bars.task_ids[-1], completed=done)

        yield show if sys.stderr.isatty() else None


def _bars() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )


def print_results(form: Format, document: Callable[[], Mapping[str, Any]], table: Callable[[], None]) -> None:
    """Print results as a table, or their document as JSON or CSV. Only the form that is asked for is built."""
    from segassay.results.files import to_csv, to_json

    if form is Format.table:
        table()
    else:
        text = (to_json if form is Format.json else to_csv)(document())
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.flush()


def finish(failures: Mapping[str, Mapping[str, str]]) -> None:
    """Report each method's failed items by cause, and exit with status 1 if there are any."""
    log_failures(failures)
    if any(failures.values()):
        raise typer.Exit(1)
