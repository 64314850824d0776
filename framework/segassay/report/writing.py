"""Putting a report together, and writing its files."""

import base64
import gc
import io
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from segassay.report.blocks import Best, Block, Plot, Table
from segassay.report.markup import TABULAR_MARK, to_latex, to_markdown, to_tabular
from segassay.report.methods_text import methods_section, paragraph, scope
from segassay.results.runs import DatasetResults, Run, read_run, save_replicates
from segassay.results.wording import printable
from segassay_api.atomic import atomic_write

if TYPE_CHECKING:
    from segassay.results.runs import Results

_FIGURE_FILE = re.compile(r"figure-\d+-.*\.(svg|pdf)")
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_PIXELS_AN_INCH = 100


@contextmanager
def _without_collection() -> Iterator[None]:
    """Matplotlib makes many objects that all last to the end. Searching them for garbage takes a fifth of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_collection()
def write_report(folder: str | os.PathLike[str], results: "Results | None" = None, *, pdf: bool = False) -> Path:
    """Write report.html into a run folder, with tables and figures in report/, and return the page's path.

    Args:
        results: What the run has just saved there. Pooled scores get their bootstrap from it, which is kept for
            later reports.
        pdf: Save the figures as PDF as well as SVG. Once they have been, later reports keep them current.
    """
    from matplotlib import style

    from segassay.report.canvas import STYLE

    if results is not None:
        save_replicates(Path(folder), results)
    run = read_run(Path(folder), just_saved=results is not None)
    files = run.folder / "report"
    pdf = pdf or any(_FIGURE_FILE.fullmatch(path.name) for path in files.glob("*.pdf"))
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        sections = _sections(run)
        blocks = [block for section in sections.values() for block in section]
        images = _save_figures([block for block in blocks if isinstance(block, Plot)], files, pdf)
    tables, methods = [block for block in blocks if isinstance(block, Table)], paragraph(run)
    _save(files / "tables.tex", to_latex(tables, methods).encode())
    _save(files / "tables.md", to_markdown(tables, methods).encode())
    _save_tabulars(tables, files / "tables")
    _save(page := run.folder / "report.html", _page(run, sections, images).encode(errors="backslashreplace"))
    return page


def _sections(run: Run) -> dict[str, list[Block]]:
    from segassay.report import costs, distributions, gallery, precision_recall, ranking, score_tables, sweeps

    def each(blocks: Callable[[DatasetResults], Iterable[Block]]) -> list[Block]:
        return [block for contest in run.contests for block in blocks(contest)]

    sections = {
        "Ranking": each(ranking.ranking),
        "Scores": [*each(score_tables.overview), *score_tables.in_full(run.contests)],
        "Paired comparisons": each(ranking.paired),
        "Classes": each(score_tables.classes),
        "Item by item": each(distributions.distributions),
        "Correlations": list(distributions.correlations(run.contests)),
        "Precision and recall": each(precision_recall.precision_recall),
        "Sweeps": each(sweeps.sweeps),
        "Time": each(costs.costs),
        "Failures": each(score_tables.failures),
        "Worst items": each(lambda contest: gallery.worst_items(contest, run.folder)),
        "Methods": list(methods_section(run)),
    }
    return {title: blocks for title, blocks in sections.items() if blocks}


def _save_figures(plots: Sequence[Plot], folder: Path, pdf: bool) -> list[tuple[str, int]]:
    """Return each as a data URL, with its width. Figures of an earlier report go, so that none is out of date."""
    images, written = [], set()
    for number, plot in enumerate(plots, 1):
        stem = f"figure-{number:02}-{_slug(plot.name)}"
        for form in ("svg", "pdf") if pdf else ("svg",):
            plot.figure.savefig(buffer := io.BytesIO(), format=form, metadata=_NO_DATE[form])
            _save(folder / f"{stem}.{form}", buffer.getvalue())
            written.add(f"{stem}.{form}")
            if form == "svg":
                url = f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
                images.append((url, round(plot.figure.get_figwidth() * _PIXELS_AN_INCH)))
    for path in folder.glob("figure-*"):
        if _FIGURE_FILE.fullmatch(path.name) and path.name not in written:
            path.unlink()
    return images


def _save_tabulars(tables: Sequence[Table], folder: Path) -> None:
    """Their names hold no running number, so that a paper finds them again after the campaign has grown."""
    written: set[Path] = set()
    for table in tables:
        paths = (folder / f"{_slug(table.name)}{f'-{n}' * (n > 1)}.tex" for n in count(1))
        written.add(path := next(path for path in paths if path not in written))
        _save(path, to_tabular(table).encode())
    for path in set(folder.glob("*.tex")) - written:
        if path.read_bytes().startswith(TABULAR_MARK.encode()):
            path.unlink()


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name.lower())[:60].strip("-")


def _page(run: Run, sections: dict[str, list[Block]], images: Sequence[tuple[str, int]]) -> str:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    template = environment.from_string((resources.files(__package__) / "page.html").read_text(encoding="utf-8"))
    return template.render(sections=sections, images=images, scopes=[scope(contest) for contest in run.contests])


def _save(path: Path, content: bytes) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(content)
