"""Results as the HTML tables that a notebook shows."""

from collections.abc import Iterable, Sequence
from html import escape

from segassay.results import wording
from segassay.results.method_results import MethodResults
from segassay.results.runs import Run


def run_as_html(run: Run) -> str:
    """A table for each data set, with a row for each result and a column for each method and baseline."""
    parts = []
    for dataset in run.datasets.values():
        methods = dataset.with_baselines
        titles = {
            name: wording.title(name, result.better, method.metrics[result.metric].unit)
            for method in methods
            for name, result in method.results.items()
        }
        rows = [[title, *(_cell(method, name) for method in methods)] for name, title in titles.items()]
        caption = wording.counted(len(methods[0].items), "item")
        if len(methods[0].items) > 1:
            caption += ", with 95% intervals"
        header = ["", *(method.label for method in methods)]
        parts.append(html_table(header, rows, f"{dataset.name}: {caption}" if dataset.name else caption))
        notes = dict.fromkeys(note for method in dataset.methods for note in method.notes)
        if any(method.optimistic(name) for method in methods for name in method.results):
            notes[wording.PICKED_NOTE] = None
        parts += [f"<p>{escape(note)}</p>" for note in notes]
    return "".join(parts)


def _cell(method: MethodResults, name: str) -> str:
    if name not in method.results:
        return ""
    result = method.results[name]
    value = wording.marked(wording.with_interval(result.value, result.interval), method.optimistic(name))
    return f"{value} {wording.losses(result.counts)}".strip()


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> str:
    """A table of plain texts, without the columns that are empty throughout."""
    body = list(rows)
    shown = [index for index in range(len(header)) if any(row[index] for row in body)]

    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cells[index])}</{tag}>" for index in shown) + "</tr>"

    lines = "".join(line(row, "td") for row in body)
    # These classes keep Jupyter from reading the text between two dollar signs as a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead>{line(header, 'th')}</thead><tbody>{lines}</tbody></table>"
    )
