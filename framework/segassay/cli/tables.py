"""Results as tables for the terminal. Names are plain text, and a narrow window never cuts a number."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from segassay.results import wording
from segassay.results.columns import Column
from segassay.results.scores import Scores
from segassay.results.wording import BASELINE_NOTES, PICKED, baseline_label, decimal

if TYPE_CHECKING:
    from segassay.results.campaign import CampaignResults, Variants
    from segassay.results.compare import Changes

_WORST_SHOWN = 5
_STATISTICS = ("mean", "95% interval", "variance", "median", "items")


def print_scores(scores: Scores, per_item: bool) -> None:
    print(_scope(scores))
    columns = scores.columns
    if len(scores.rows) == 1:
        rows = [[_title(scores, name), decimal(c.value), wording.tally(c.counts, "ok")] for name, c in columns.items()]
        print_table(["metric", "value", ""], rows)
    else:
        rows = [[_title(scores, name), *_statistics(column)] for name, column in columns.items()]
        print_table(["metric", *_STATISTICS], rows)
    by_class = {name: column.classes for name, column in columns.items() if column.classes}
    if labels := scores.protocol.sorted_classes(label for classes in by_class.values() for label in classes):
        rows = [[scores.class_name(label), *(_class_cell(c.get(label)) for c in by_class.values())] for label in labels]
        print_table(["class", *by_class], rows)
    if per_item:
        items = scores.worst_first()
        print_table(["item", *columns], [[item, *map(decimal, scores.rows[item].values())] for item in items])
    elif len(scores.rows) > _WORST_SHOWN:
        name, items = scores.ranking_name, scores.worst_first()[:_WORST_SHOWN]
        print_table(["worst items", name], [[item, decimal(columns[name].values[item])] for item in items])
    _print_picked([scores])
    _print_details(scores)


def print_campaign(results: "CampaignResults") -> None:
    for dataset in next(iter(results.values())).datasets:
        methods = {name: method.datasets[dataset] for name, method in results.items()}
        baselines = {name: b.datasets[dataset].best for name, b in results.baselines.items() if dataset in b.datasets}
        entrants = [
            (f"{name} {label}{' *' * (label == variants.chosen != '' and not variants.tuning)}".strip(), scores)
            for name, variants in methods.items()
            for label, scores in variants.scores.items()
        ]
        entrants += [(baseline_label(name), scores) for name, scores in baselines.items()]
        first = entrants[0][1]
        print(f"{dataset and f'{dataset}: '}{_scope(first)}")
        several = any(name.endswith(".best") for _, scores in entrants for name in scores)
        header = ["metric", "method", *_STATISTICS[:3], *[f"best match {PICKED}"] * several, *_STATISTICS[3:]]
        print_table(header, _campaign_rows(entrants, several), text_columns=2)
        for name, variants in methods.items():
            if variants.tuning:
                print(f"{name} {variants.chosen} is the best by {variants.chosen_by} on the tuning items.")
            elif variants.chosen:
                print(f"* The best of {name} by {variants.chosen_by} on these same items, so it is optimistic.")
        _print_picked(scores for _, scores in entrants)
        for name in baselines:
            print(f"{baseline_label(name)} is {BASELINE_NOTES[name]}.")
        _print_details(first, parameters_only=True)
        if "one_region" in baselines:
            _print_one_region(methods, baselines["one_region"], results.rank_by)


def print_changes(found: "Changes") -> None:
    rows = [
        [
            change.dataset,
            change.method,
            wording.title(change.metric + f" {PICKED}" * change.optimistic, change.better),
            *map(decimal, (change.before, change.after, change.comparison.gain)),
            wording.span(change.comparison.interval),
            wording.effect_size(change.comparison.effect),
            wording.p_value(change.comparison.p),
            change.verdict,
        ]
        for change in found.changes
    ]
    print_table(["data set", "method", "metric", "A", "B", "gain", "95% interval", "effect", "p (Holm)", ""], rows, 3)
    if any(change.optimistic for change in found.changes):
        print(f"{PICKED} Optimistic: a variant, level or annotator is picked on these same items.")
    if any(change.verdict == "no clear change" and change.comparison.gain < 0 for change in found.changes):
        print("Some scores fell, but within the tolerance or the noise. To count every fall, give --alpha 1.")
    print("B is worse than A." if found.regressed else "No regression.")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str] | None], text_columns: int = 1) -> None:
    """A row of None is a gap. Columns without any content are left out."""
    body = list(rows)
    shown = [index for index in range(len(header)) if any(row and row[index] for row in body)]
    # Importing Rich's own table would take a tenth of a short command.
    cells = [[wording.printable(row[index]) if row else "" for index in shown] for row in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(index: int, text: str, width: int) -> str:
        gap = " " * (width - cell_len(text))
        return text + gap if index < text_columns else gap + text

    lines = [f" {'  '.join(map(padded, shown, row, widths))}".rstrip() for row in cells]
    print("", lines[0], f" {'─' * (sum(widths) + 2 * len(widths) - 2)}", *lines[1:], "", sep="\n")


def _campaign_rows(entrants: Sequence[tuple[str, Scores]], several: bool) -> Iterator[list[str] | None]:
    names = dict.fromkeys(name for _, scores in entrants for name in scores if not name.endswith(".best"))
    for index, name in enumerate(names):
        if index:
            yield None
        having = [(label, scores) for label, scores in entrants if name in scores.columns]
        for position, (label, scores) in enumerate(having):
            cells, best = _statistics(scores.columns[name]), scores.columns.get(f"{name}.best")
            title = "" if position else _title(scores, name)
            yield [title, label, *cells[:3], *[decimal(best.value) if best else ""] * several, *cells[3:]]


def _statistics(column: Column) -> list[str]:
    unbounded = math.isinf(column.metric.plugin.range[1])
    return [
        decimal(column.value),
        wording.margin(column.interval),
        "pooled" if column.pooled else decimal(column.variance, ""),
        decimal(column.median, "") if unbounded else "",
        wording.tally(column.counts),
    ]


def _class_cell(column: Column | None) -> str:
    if column is None:
        return ""
    counts = column.counts
    worst = ", ".join(f"{counts[status]} {status}" for status in ("missed", "failed") if counts[status])
    return f"({worst}) {decimal(column.value)}" if worst else decimal(column.value)


def _title(scores: Scores, name: str) -> str:
    column = scores.columns[name]
    bound, marked = column.metric, f"{name} {PICKED}" if column.optimistic else name
    return wording.title(marked, column.better, scores.units.get(bound.text, ""))


def _scope(scores: Scores) -> str:
    units = next(iter(scores.columns.values())).units
    groups = f" in {wording.counted(units.count, 'independent group')}" if scores.groups else ""
    return f"{wording.counted(len(units.items), 'item')}{groups}; {wording.stated_protocol(scores.protocol.to_dict())}"


def _print_picked(entrants: Iterable[Scores]) -> None:
    picked = (f".{column.part}" for scores in entrants for column in scores.columns.values() if column.optimistic)
    if parts := ", ".join(dict.fromkeys(picked)):
        print(f"{PICKED} Optimistic: the level or annotator behind {parts} is picked on these same items.")


def _print_one_region(methods: Mapping[str, "Variants"], baseline: Scores, rank_by: str | None) -> None:
    name = next((each.chosen_by for each in methods.values() if each.chosen_by), rank_by)
    first = next(iter(methods.values())).best
    columns = first.columns
    column = columns.get(name or "") or columns.get(f"{name}.ods") or columns[first.ranking_name]
    bound = column.metric

    def value(scores: Scores) -> float:
        own = (each.value for each in scores.columns.values() if each.metric.text == bound.text)
        return scores.get(f"{bound.text}.{column.part}" if column.part else bound.text, next(own, math.nan))

    values = {name: value(variants.best) for name, variants in methods.items()}
    better = column.better
    if better != "neither" and (note := wording.one_region_note(bound.text, better, value(baseline), values)):
        print(note)


def _print_details(scores: Scores, parameters_only: bool = False) -> None:
    """The settings behind each number, and the single figures among its details, such as the best threshold."""
    lines: dict[str, list[str]] = {}
    for column in scores.columns.values():
        bound = column.metric
        if not any(bound.text in texts for texts in lines.values()):
            facts = {**bound.values, **({} if parameters_only else column.details)}
            plain = {key: value for key, value in facts.items() if isinstance(value, int | float | str)}
            lines.setdefault(wording.settings(plain), []).append(bound.text)
    for text, metrics in lines.items():
        if text:
            print(f"{', '.join(metrics)}: {text}")
