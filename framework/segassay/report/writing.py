"""Putting a report together, and writing its files."""

import base64
import io
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from importlib import resources
from itertools import count
from pathlib import Path

from segassay.io.ownership import report_files, run_folder_ownership
from segassay.registry.registry import Extra, Registry, load_registry
from segassay.report.blocks import Best, Block, Note, Plot, Table
from segassay.report.earlier_pictures import EarlierPictures
from segassay.report.markup import to_latex, to_markdown, to_tabular
from segassay.report.methods_text import methods_section, paragraph, scope
from segassay.results.dataset_results import DatasetResults
from segassay.results.files import REPORT
from segassay.results.runs import Run, read_run
from segassay.results.wording import printable
from segassay_api import without_collection

_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_PIXELS_AN_INCH = 100


def write_report(folder: str | os.PathLike[str], *, pdf: bool = False, plugins: Iterable[Extra] = ()) -> Path:
    """Write report.html into a run folder, with tables and figures in report/, and return the page's path.

    Args:
        pdf: Save the figures as PDF as well as SVG. Once they have been, later reports keep them current.
        plugins: Plugin files or functions that the pictures need, such as a data set that makes its own truths.
    """
    return write_run_report(read_run(Path(folder)), load_registry(plugins), pdf)


@without_collection()  # Searching Matplotlib's many objects for garbage would take a fifth of the time.
def write_run_report(run: Run, registry: Registry, pdf: bool = False) -> Path:
    """Do as `write_report` does, for results that need not be read from their folder."""
    from matplotlib import style

    from segassay.report.canvas import STYLE

    ownership = run_folder_ownership(run.folder)
    ownership.check([run.folder / REPORT])
    earlier = report_files(run.folder)
    forms = ("svg", "pdf") if pdf or any(path.suffix == ".pdf" for path in earlier) else ("svg",)
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        sections, methods = _sections(run, registry)
        blocks = [block for section in sections.values() for block in section]
        figures, images = _figure_files([block for block in blocks if isinstance(block, Plot)], forms)
    tables = _table_files([block for block in blocks if isinstance(block, Table)], methods)
    contents = {run.folder / "report" / name: content for name, content in (figures | tables).items()}
    contents[run.folder / REPORT] = _page(run, sections, images).encode(errors="backslashreplace")
    ownership.check(contents)
    for path in set(earlier) - contents.keys():  # No figure or table may be out of date.
        ownership.remove(path)
    for path, content in contents.items():
        with ownership.writing(path) as draft:
            draft.write_bytes(content)
    return run.folder / REPORT


def _sections(run: Run, registry: Registry) -> tuple[dict[str, list[Block]], str]:
    """Return the sections that have content, and the methods paragraph."""
    from segassay.report import (
        costs,
        distributions,
        findings,
        gallery,
        leaderboard,
        precision_recall,
        ranking,
        reliability,
        score_tables,
        subgroups,
        sweeps,
    )

    datasets, earlier = list(run.datasets.values()), EarlierPictures(run.folder / REPORT)

    def each(blocks: Callable[[DatasetResults], Iterable[Block]]) -> list[Block]:
        return [block for dataset in datasets for block in blocks(dataset)]

    board, rules = leaderboard.leaderboard_section(run)
    methods = f"{paragraph(run)} {rules}".strip()
    if run.leaderboard is None:
        rankings = {"Ranking": each(ranking.ranking), "Leaderboard": board}
    else:
        rankings = {"Leaderboard": board, "Ranking by one metric": each(ranking.ranking)}
    opening, evidence = findings.findings_sections(run, registry, earlier)
    sections = {
        "Findings": opening,
        **rankings,
        "Scores": [*each(score_tables.overview), *score_tables.in_full(datasets)],
        "Paired comparisons": each(ranking.paired),
        "Classes": each(score_tables.classes),
        "Subgroups": each(subgroups.subgroups),
        "Item by item": each(distributions.distributions),
        "Correlations": list(distributions.correlations(datasets)),
        "Precision and recall": each(precision_recall.precision_recall),
        "Calibration": each(reliability.reliability),
        "Sweeps": each(sweeps.sweeps),
        "Time": each(costs.costs),
        "Failures": each(score_tables.failures),
        "Behind the findings": evidence,
        "Worst items": each(lambda dataset: gallery.worst_items(dataset, registry, earlier)),
        "Methods": [Note(methods), *methods_section(run)],
    }
    return {title: blocks for title, blocks in sections.items() if blocks}, methods


def _figure_files(plots: Sequence[Plot], forms: Sequence[str]) -> tuple[dict[str, bytes], list[tuple[str, int]]]:
    """Return the content of each figure's files by name, and for the page each figure's data URL and width."""
    files, images = {}, []
    for number, plot in enumerate(plots, 1):
        stem = f"figure-{number:02}-{_slug(plot.name)}"
        for form in forms:
            buffer = io.BytesIO()
            plot.figure.savefig(buffer, format=form, metadata=_NO_DATE[form])
            files[f"{stem}.{form}"] = buffer.getvalue()
        url = f"data:image/svg+xml;base64,{base64.b64encode(files[f'{stem}.svg']).decode()}"
        images.append((url, round(plot.figure.get_figwidth() * _PIXELS_AN_INCH)))
    return files, images


def _table_files(tables: Sequence[Table], methods: str) -> dict[str, bytes]:
    """A table's file name holds no running number, so that a paper finds it again after the campaign has grown."""
    texts = {"tables.tex": to_latex(tables, methods), "tables.md": to_markdown(tables, methods)}
    for table in tables:
        stem = f"tables/{_slug(table.name)}"
        names = (f"{stem}-{number}.tex" if number > 1 else f"{stem}.tex" for number in count(1))
        texts[next(name for name in names if name not in texts)] = to_tabular(table)
    return {name: text.encode() for name, text in texts.items()}


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name.lower())[:60].strip("-")


def _page(run: Run, sections: dict[str, list[Block]], images: Sequence[tuple[str, int]]) -> str:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    template = environment.from_string((resources.files(__package__) / "page.html").read_text(encoding="utf-8"))
    return template.render(
        sections=sections, images=images, scopes=[scope(dataset) for dataset in run.datasets.values()]
    )
