"""Results as tables for the terminal. Names are plain text, and a narrow window never cuts a number."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from segassay.scoring.columns import Column
from segassay.scoring.scores import Scores
from segassay_api import Protocol

if TYPE_CHECKING:
    from segassay.campaign.results import CampaignResults

_BASELINE_NAMES = {"human": "(human)", "mismatched": "(mismatched)", "one_region": "(one region)"}
_BASELINE_NOTES = {
    "human": "each annotator against the others",
    "mismatched": "the truth of a different scene",
    "one_region": "the whole image as one region",
}
_ARROWS = {"higher": "↑", "lower": "↓", "near zero": "→0"}


def print_scores(scores: Scores, per_item: bool) -> None:
    print(f"{_items(scores)}; {_protocol(scores.protocol)}")
    columns = scores.columns
    if len(scores.per_item) == 1:
        rows = [[_title(scores, name), _number(c.value), _counts(c, "ok")] for name, c in columns.items()]
        print_table(["metric", "value", ""], rows)
    else:
        rows = [[_title(scores, name), *_statistics(column)] for name, column in columns.items()]
        print_table(["metric", *_STATISTICS], rows)
    by_class = {name: column.classes for name, column in columns.items() if column.classes}
    if labels := sorted({label for classes in by_class.values() for label in classes}):
        rows = [[scores.class_name(label), *(_class_cell(c.get(label)) for c in by_class.values())] for label in labels]
        print_table(["class", *by_class], rows)
    if per_item:
        print_table(["item", *columns], [[item, *map(_number, row.values())] for item, row in scores.per_item.items()])
    _print_details(scores)


def print_campaign(results: "CampaignResults") -> None:
    for dataset in next(iter(results.values())).datasets:
        methods = {name: method.datasets[dataset] for name, method in results.items()}
        baselines = {name: b.datasets[dataset].best for name, b in results.baselines.items() if dataset in b.datasets}
        entrants = [
            (f"{name} {label}{' *' * (label == variants.chosen != '')}".strip(), scores)
            for name, variants in methods.items()
            for label, scores in variants.scores.items()
        ]
        entrants += [(_BASELINE_NAMES[name], scores) for name, scores in baselines.items()]
        first = entrants[0][1]
        print(f"{dataset and f'{dataset}: '}{_items(first)}; {_protocol(first.protocol)}")
        several = any(name.endswith(".best") for _, scores in entrants for name in scores)
        header = ["metric", "method", *_STATISTICS[:3], *["best match"] * several, *_STATISTICS[3:]]
        print_table(header, _campaign_rows(entrants, several), text_columns=2)
        for name, variants in methods.items():
            if variants.chosen:
                print(f"* The best of {name} by {variants.chosen_by} on these same items, so it is optimistic.")
        for name in baselines:
            print(f"{_BASELINE_NAMES[name]} is {_BASELINE_NOTES[name]}.")
        _print_details(first, parameters_only=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str] | None], text_columns: int = 1) -> None:
    """A row of None is a gap. Columns without any content are left out."""
    body = list(rows)
    shown = [index for index in range(len(header)) if any(row and row[index] for row in body)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index in shown:
        table.add_column(header[index], justify="left" if index < text_columns else "right", no_wrap=True)
    for row in body:
        table.add_row(*(_printable(row[index]) for index in shown) if row else ())
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


_STATISTICS = ("mean", "95% interval", "variance", "median", "items")


def _campaign_rows(entrants: Sequence[tuple[str, Scores]], several: bool) -> Iterator[list[str] | None]:
    names = dict.fromkeys(name for _, scores in entrants for name in scores if not name.endswith(".best"))
    for index, name in enumerate(names):
        if index:
            yield None
        having = [(label, scores) for label, scores in entrants if name in scores.columns]
        for position, (label, scores) in enumerate(having):
            cells, best = _statistics(scores.columns[name]), scores.columns.get(f"{name}.best")
            title = "" if position else _title(scores, name)
            yield [title, label, *cells[:3], *[_number(best.value) if best else ""] * several, *cells[3:]]


def _statistics(column: Column) -> list[str]:
    if column.pooled:
        return [_number(column.value), "pooled", "", "", _counts(column)]
    low, high = column.interval
    unbounded = math.isinf(column.metric.plugin.range[1])
    return [
        _number(column.value),
        "" if math.isnan(low) else f"± {_number((high - low) / 2)}",
        "" if math.isnan(low) else _number(column.variance),
        _number(column.median) if unbounded else "",
        _counts(column),
    ]


def _counts(column: Column, omit: str = "") -> str:
    return ", ".join(f"{count} {status}" for status, count in column.counts.items() if count and status != omit)


def _class_cell(column: Column | None) -> str:
    if column is None:
        return ""
    counts = column.counts
    worst = ", ".join(f"{counts[status]} {status}" for status in ("missed", "failed") if counts[status])
    return f"({worst}) {_number(column.value)}" if worst else _number(column.value)


def _number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:.4f}" if value == 0 or 5e-5 <= abs(value) < 1e7 else f"{value:.1e}"


def _title(scores: Scores, name: str) -> str:
    bound = scores.columns[name].metric
    unit = scores.units.get(bound.text)
    return f"{name} {_ARROWS[bound.plugin.better]}{f' ({unit})' if unit else ''}"


def _items(scores: Scores) -> str:
    return f"{len(scores.per_item):,} item{'s' * (len(scores.per_item) != 1)}"


def _protocol(protocol: Protocol) -> str:
    usual = Protocol().to_dict()
    stated = {name: value for name, value in protocol.to_dict().items() if name == "task" or value != usual[name]}
    for name in ("classes", "things", "colours"):
        if len(stated.get(name) or ()) > 6:
            stated[name] = f"({len(stated[name])} listed)"
    return ", ".join(f"{name} {value}" for name, value in stated.items())


def _print_details(scores: Scores, parameters_only: bool = False) -> None:
    """The settings behind each number, and the single figures among its details, such as the best threshold."""
    lines: dict[str, list[str]] = {}
    for column in scores.columns.values():
        bound = column.metric
        if not any(bound.text in texts for texts in lines.values()):
            facts = {**bound.values, **({} if parameters_only else column.details)}
            plain = {key: value for key, value in facts.items() if isinstance(value, int | float | str)}
            text = ", ".join(f"{key}={f'{v:g}' if isinstance(v, float) else v}" for key, v in plain.items())
            lines.setdefault(text, []).append(bound.text)
    for text, metrics in lines.items():
        if text:
            print(f"{', '.join(metrics)}: {text}")


def _printable(text: str) -> str:
    return text if text.isprintable() else text.encode("unicode_escape").decode()
