"""Calling metrics: once for each annotator, class and level, under the rules for empty masks and failures."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from segassay.messages import describe_error
from segassay.protocol.conforming import prediction_kind
from segassay.protocol.label_counts import count_labels
from segassay.registry.binding import Bound
from segassay.scoring.classes import check_class_parameters, for_class, is_by_class, over_classes, pool_counts
from segassay.scoring.records import Record, gravest, over_annotators, plain
from segassay.scoring.units import unit_of
from segassay_api import ClassKey, Clip, InputError, Mask, Metric, Pair, Panel, PluginError, Score, in_blocks
from segassay_api.passes import WholeArrayNeeded, is_in_session

_ROUNDING = 1e-9
_NUMBERS = (float, int, np.number, np.bool_)


def measure(panel: Panel, metrics: Sequence[Bound[Metric]]) -> list[Record]:
    """Each metric's record. A metric that raises gets its worst value; bad input stops them all."""
    kind = prediction_kind(panel.segmentation)
    for bound in metrics:
        if kind not in bound.plugin.accepts:
            raise InputError(f"{bound.text} cannot score {_KIND_NAMES[kind]}. Leave it out.")
    if kind != "labels":
        return _measure_levels(panel, metrics)
    records = _measure_labels(panel, metrics)
    if isinstance(panel.segmentation, Mask) and panel.segmentation.cropped:
        for bound, record in zip(metrics, records, strict=True):
            if record.status == "missed":
                _check_diagonal_is_known(bound, panel)
    if panel.truths and panel.protocol.task in ("semantic", "instance", "panoptic"):
        counts = count_labels(panel.pairs[0])
        for record in records:
            record.labels = counts
    return records


_KIND_NAMES = {"labels": "a single label map", "levels": "a hierarchy or stack", "boundaries": "a soft boundary map"}


def failure(bound: Bound[Metric], panel: Panel, cause: str) -> Record:
    """The worst record that this item could have had."""
    _check_diagonal_is_known(bound, panel)
    blank, metric = panel.without_prediction(), bound.plugin
    if metric.takes_panel:
        records = [worst_record(bound, blank)]
    else:
        records = [_failed_pair(bound, pair) for pair in blank.pairs]
    record = over_annotators(records, metric.better)
    record.status, record.cause, record.unit = "failed", cause, unit_of(metric, blank)
    if metric.levels and metric.levels.extra:
        record.extra = plain(bound.call(metric.levels.extra, blank))
    return record


def _check_diagonal_is_known(bound: Bound[Metric], panel: Panel) -> None:
    """A miss costs the image's diagonal. If no file spans the image, a smaller prediction would pay less for it."""
    metric = bound.plugin
    uses_diagonal = _is_distance(metric) and not metric.handles_empty
    is_unknown = bool(panel.truths) and all(truth.cropped for truth in panel.truths)
    if uses_diagonal and is_unknown and panel.protocol.missed_distance is None:
        raise InputError(
            f"Where a class is missed, {bound.text} counts the image's diagonal. But DICOM-SEG and Slicer files may "
            "leave out the empty parts of the image, so its size is unknown. State the distance, for example with "
            "--missed-distance 374 for a brain scan in millimetres."
        )


def _failed_pair(bound: Bound[Metric], pair: Pair) -> Record:
    protocol = pair.protocol
    if not bound.plugin.binary:
        return worst_record(bound, pair)
    # Selecting a class takes two sides, so the truth stands in for the prediction.
    truth = Pair(pair.truth_mask, pair.truth_mask, protocol)
    if not is_by_class(bound.plugin, protocol):
        return _failed_masks(bound, truth.foreground)
    records = {key: _failed_masks(for_class(bound, key, protocol), truth.of_class(key)) for key in truth.classes}
    if records or bound.plugin.pool:
        return over_classes(records, protocol)
    # Even a truth without classes has a worst value, or leaving it out could help.
    return _failed_masks(for_class(bound, None, protocol), truth.foreground)


def _failed_masks(bound: Bound[Metric], pair: Pair) -> Record:
    record = worst_record(bound, pair)
    if (distance := _missed_distance(bound.plugin, pair)) is not None:
        record.value = max(record.value, distance)
    return record


def value_of(bound: Bound[Metric], pair: Pair) -> float:
    """One metric on one pair, as a number."""
    panel = Panel(pair.prediction_mask, [pair.truth_mask], pair.protocol)
    vars(panel)["pairs"] = (pair,)  # Keeps the intermediates that the caller has already paid for.
    record = _record(bound, panel)
    if not bound.plugin.pool or not record.counts:
        return record.value
    value = pool_counts(bound, record.counts).value
    return math.nan if value is None else float(value)


def _measure_labels(panel: Panel, metrics: Sequence[Bound[Metric]]) -> list[Record]:
    """Score one label map. All metrics finish with a class before the next, so only one class's masks are held."""
    for bound in metrics:
        check_class_parameters(bound, panel.protocol)
    by_class = [bound for bound in metrics if is_by_class(bound.plugin, panel.protocol)]
    if len(by_class) < 2:
        return [_guarded(bound, panel) for bound in metrics]
    try:
        annotators = [_on_classes(by_class, pair) for pair in panel.pairs]
    except InputError:
        raise
    except Exception:  # One at a time, to find which of them fails.
        return [_guarded(bound, panel) for bound in metrics]
    done = {}
    for bound, records in zip(by_class, zip(*annotators, strict=True), strict=True):
        done[bound] = over_annotators(records, bound.plugin.better)
        done[bound].unit = unit_of(bound.plugin, panel)
    return [done.get(bound) or _guarded(bound, panel) for bound in metrics]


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
        record = _on_pair(bound, panel.pairs[0]) if len(panel.pairs) == 1 else _on_annotators(bound, panel)
    elif "truth" in metric.needs and all(map(_all_void, panel.pairs)):
        record = Record("undefined")
    else:
        record = called(bound, panel)
    if metric.unit:
        record.unit = unit_of(metric, panel)
    return record


def _on_annotators(bound: Bound[Metric], panel: Panel) -> Record:
    return over_annotators([_on_pair(bound, pair) for pair in panel.pairs], bound.plugin.better)


def _on_pair(bound: Bound[Metric], pair: Pair) -> Record:
    if is_by_class(bound.plugin, pair.protocol):
        return _on_classes([bound], pair)[0]
    if _all_void(pair):
        return Record("undefined")
    return _on_masks(bound, pair.foreground) if bound.plugin.binary else called(bound, pair)


def _on_classes(metrics: Sequence[Bound[Metric]], pair: Pair) -> list[Record]:
    """Each binary metric's record over the classes of one pair."""
    if _all_void(pair):
        return [Record("undefined") for _ in metrics]
    results: list[dict[ClassKey, Record]] = [{} for _ in metrics]
    for key in pair.classes:
        masks = pair.of_class(key)
        for bound, records in zip(metrics, results, strict=True):
            records[key] = _on_masks(for_class(bound, key, pair.protocol), masks)
    return [over_classes(records, pair.protocol) for records in results]


def _on_masks(bound: Bound[Metric], pair: Pair) -> Record:
    """A binary metric on two boolean masks, under the rules for empty ones."""
    metric = bound.plugin
    predicted, true = pair.occupied
    if predicted and true:
        return called(bound, pair)
    if metric.pool or metric.handles_empty:
        record = called(bound, pair)
        if (predicted or true) and record.status == "ok":
            record.status = "missed"
        return record
    if predicted or true:
        return Record("missed", _missed_distance(metric, pair) or float(_worst(bound, pair)))
    best = {"higher": metric.range[1], "lower": metric.range[0], "near zero": 0}[metric.better]
    if pair.protocol.both_empty == "best" and math.isfinite(best):
        return Record("ok", float(best))
    return Record("undefined")


def _missed_distance(metric: Metric, pair: Pair) -> float | None:
    return pair.protocol.missed_distance if _is_distance(metric) else None


def _is_distance(metric: Metric) -> bool:
    return metric.binary and metric.unit == "length" and not metric.pool


def called(bound: Bound[Metric], subject: Pair | Panel | Clip) -> Record:
    """Call a metric, and check what it returns against the range that it declared."""
    metric = bound.plugin
    result = _main_in_blocks(bound, subject) if is_in_session() and _is_in_blocks(subject) else bound.main(subject)
    if metric.pool:
        return Record(counts=[plain(result)])
    if isinstance(result, Score) and not result.parts and not result.classes:
        record = _checked(result.value, metric)
        record.rows = plain(result.details.get("rows")) or ()
        return record
    return _checked(result, metric)


def _is_in_blocks(subject: Pair | Panel | Clip) -> bool:
    if isinstance(subject, Panel):
        return isinstance(subject.segmentation, Mask) and bool(in_blocks(subject.segmentation.labels))
    return isinstance(subject, Pair) and subject.is_in_blocks


def _main_in_blocks(bound: Bound[Metric], subject: Any) -> Any:
    """Call a metric on a large item. If it needs the whole arrays, say that it does."""
    try:
        return bound.main(subject)
    except WholeArrayNeeded as need:
        need.metric = bound.text
        raise
    except InputError:
        raise
    except Exception as error:  # Compiled code takes only NumPy's own arrays, and says so in many ways.
        whole = WholeArrayNeeded(subject.shape if isinstance(subject, Pair) else subject.prediction.shape)
        whole.metric = f"{bound.text} (in blocks it fails with {describe_error(error)})"
        raise whole from error


def _checked(result: object, metric: Metric) -> Record:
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
    """A failed record with the metric's worst value, or its worst counts."""
    worst = _worst(bound, subject)
    return Record("failed", counts=[plain(worst)]) if bound.plugin.pool else Record("failed", float(worst))


def _worst(bound: Bound[Metric], subject: Pair | Panel | Clip) -> Any:
    worst = bound.plugin.worst
    return bound.call(worst, subject) if callable(worst) else worst


def _all_void(pair: Pair) -> bool:
    mask, ignore = pair.truth_mask, pair.protocol.ignore
    if ignore is None and mask.void is None:
        return False
    if not in_blocks(mask.labels):  # The first pixel settles it for nearly every mask.
        is_ignored = ignore is not None and mask.labels.flat[0] == ignore
        if not is_ignored and (mask.void is None or not mask.void.flat[0]):
            return False
    return pair.void is not None and bool(pair.void.all())
