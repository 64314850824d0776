"""Calling metrics: once for each annotator, class and level, under the rules for empty masks and failures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segassay.messages import describe_error
from segassay.registry.binding import Bound
from segassay.scoring.records import Record, Status, gravest, mean, over_annotators, plain
from segassay_api import BoundaryMap, Clip, InputError, Mask, Metric, Pair, Panel, PluginError, Score

_ROUNDING = 1e-9
_NUMBERS = (float, int, np.number, np.bool_)
_LABELS_KEPT = {"semantic": 300, "instance": 3}


def measure(panel: Panel, metrics: Sequence[Bound[Metric]]) -> list[Record]:
    """Each metric's record. A metric that raises gets its worst value; bad input stops them all."""
    kind = prediction_kind(panel.segmentation)
    for bound in metrics:
        if kind not in bound.plugin.accepts:
            raise InputError(f"{bound.text} cannot score {_KIND_NAMES[kind]}. Leave it out.")
    if kind != "labels":
        return _measure_levels(panel, metrics)
    records = [_guarded(bound, panel) for bound in metrics]
    if panel.truths and panel.truths[0].segments is None and (kept := _LABELS_KEPT.get(panel.protocol.task)):
        table = panel.pairs[0].contingency
        for record in records:
            record.labels = [table.row_labels[:kept].tolist(), table.column_labels[:kept].tolist()]
    return records


def prediction_kind(segmentation: object) -> str:
    if isinstance(segmentation, Mask):
        return "labels"
    return "boundaries" if isinstance(segmentation, BoundaryMap) else "levels"


_KIND_NAMES = {"labels": "a single label map", "levels": "a hierarchy or stack", "boundaries": "a soft boundary map"}


def failure(bound: Bound[Metric], panel: Panel, cause: str) -> Record:
    """The worst record that this item could have had."""
    blank, metric = panel.without_prediction(), bound.plugin
    records = []
    for subject in [blank] if metric.takes_panel else blank.pairs:
        record = worst_record(bound, subject)
        if isinstance(subject, Pair) and _by_class(metric, subject):
            truth = Pair(subject.truth_mask, subject.truth_mask, subject.protocol)
            record.classes = [(label, record.value, "failed") for label in _classes(truth)]
        records.append(record)
    record = over_annotators(records, metric.better)
    record.status, record.cause, record.unit = "failed", cause, _unit(metric, blank)
    if metric.levels and metric.levels.extra:
        record.extra = plain(bound.call(metric.levels.extra, blank))
    return record


def value_of(bound: Bound[Metric], pair: Pair) -> float:
    """One metric on one pair, as a number."""
    panel = Panel(pair.prediction_mask, [pair.truth_mask], pair.protocol)
    vars(panel)["pairs"] = (pair,)  # Keeps the intermediates that the caller has already paid for.
    record = _record(bound, panel)
    if not bound.plugin.pool or not record.counts:
        return record.value
    pooled = bound.call(bound.plugin.pool, record.counts)
    value = pooled.value if isinstance(pooled, Score) else pooled
    return math.nan if value is None else float(value)


def _guarded(bound: Bound[Metric], panel: Panel) -> Record:
    try:
        return _record(bound, panel)
    except InputError:
        raise
    except Exception as error:
        return failure(bound, panel, f"{bound.text}: {describe_error(error)}")


def _measure_levels(panel: Panel, metrics: Sequence[Bound[Metric]]) -> list[Record]:
    rows: list[list[Record]] = [[] for _ in metrics]
    for level in panel.levels():
        for bound, row in zip(metrics, rows, strict=True):
            if not row or row[-1].status != "failed":
                row.append(_guarded(bound, level))
    records = []
    for bound, row in zip(metrics, rows, strict=True):
        if row[-1].status == "failed":
            records.append(row[-1])
            continue
        metric = bound.plugin
        records.append(
            Record(
                "undefined" if gravest(level.status for level in row) == "undefined" else "ok",
                thresholds=panel.thresholds.tolist(),
                levels=[level.counts if metric.pool else level.value for level in row],
                extra=plain(bound.call(metric.levels.extra, panel)) if metric.levels and metric.levels.extra else None,
                unit=row[0].unit,
            )
        )
    return records


def _record(bound: Bound[Metric], panel: Panel) -> Record:
    metric = bound.plugin
    if not metric.takes_panel:
        pairs = panel.pairs
        record = (
            over_annotators([_on_pair(bound, p) for p in pairs], metric.better)
            if pairs[1:]
            else _on_pair(bound, *pairs)
        )
    elif "truth" in metric.needs and all(map(_all_void, panel.pairs)):
        record = Record("undefined")
    else:
        record = called(bound, panel)
    if metric.unit:
        record.unit = _unit(metric, panel)
    return record


def _on_pair(bound: Bound[Metric], pair: Pair) -> Record:
    metric = bound.plugin
    if _all_void(pair):
        return Record("undefined")
    if not metric.binary:
        return called(bound, pair)
    if metric.pool:
        record = called(bound, pair.foreground)
        return replace(record, status="missed") if sum(pair.occupied) == 1 else record
    if not _by_class(metric, pair):
        return Record(*_on_masks(bound, pair.foreground))
    classes = [(label, *_on_masks(bound, pair.of_class(label))[::-1]) for label in _classes(pair)]
    return Record(gravest(row[2] for row in classes), mean(row[1] for row in classes), classes=classes)


def _on_masks(bound: Bound[Metric], pair: Pair) -> tuple[Status, float]:
    predicted, true = pair.occupied
    if predicted and true:
        record = called(bound, pair)
        return record.status, record.value
    return ("missed", float(_worst(bound, pair))) if predicted or true else ("undefined", math.nan)


def called(bound: Bound[Metric], subject: Pair | Panel | Clip) -> Record:
    metric = bound.plugin
    result = bound.main(subject)
    if metric.pool:
        return Record(counts=[plain(result)])
    if not isinstance(result, _NUMBERS):
        raise PluginError(f"It returned {type(result).__name__}, but a metric returns a number (NaN if undefined).")
    value, (low, high) = float(result), metric.range
    if value != value:
        return Record("undefined")
    if low < value < high:
        return Record("ok", value)
    if math.isinf(value) or not low - _ROUNDING <= value <= high + _ROUNDING:
        raise PluginError(f"It returned {value:g}, but must return a finite number in its range, {low:g} to {high:g}.")
    return Record("ok", float(min(max(value, low), high)))


def worst_record(bound: Bound[Metric], subject: Pair | Panel | Clip) -> Record:
    worst = _worst(bound, subject)
    return Record("failed", counts=[plain(worst)]) if bound.plugin.pool else Record("failed", float(worst))


def _worst(bound: Bound[Metric], subject: Pair | Panel | Clip) -> Any:
    worst = bound.plugin.worst
    return bound.call(worst, subject) if callable(worst) else worst


def _all_void(pair: Pair) -> bool:
    mask, ignore = pair.truth_mask, pair.protocol.ignore
    if (ignore is None or mask.labels.flat[0] != ignore) and (mask.void is None or not mask.void.flat[0]):
        return False
    return pair.void is not None and bool(pair.void.all())


def _by_class(metric: Metric, pair: Pair) -> bool:
    return metric.binary and not metric.pool and pair.protocol.task == "semantic"


def _classes(pair: Pair) -> list[int]:
    protocol, table = pair.protocol, pair.contingency
    present = {*table.row_labels.tolist(), *table.column_labels.tolist()}
    return sorted(
        present & set(protocol.classes) if protocol.classes else present - {protocol.background, protocol.ignore}
    )


def _unit(metric: Metric, panel: Panel) -> str:
    if metric.unit != "length":
        return metric.unit
    protocol, truth = panel.protocol, panel.truths[0] if panel.truths else None
    if protocol.spacing:
        return protocol.unit or "spacing units"
    if truth and truth.spacing:
        return protocol.unit or truth.unit or "spacing units"
    return "pixels"
