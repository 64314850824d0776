"""Binary metrics on a semantic task: each class has its own parameters and result, and the item has their mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from segassay.messages import describe_error
from segassay.registry.binding import Bound, ByClass
from segassay.scoring.records import Record, gravest, mean
from segassay_api import ClassKey, Counts, InputError, Metric, PluginError, Protocol, Score, unknown_name

_BY_CLASS = "counts by class"
"""The key under which a pooled binary metric's counts are stored, as a list of each class's key, name and counts."""


def is_by_class(metric: Metric, protocol: Protocol) -> bool:
    """Whether the metric is called once for each class."""
    return metric.binary and protocol.task == "semantic"


def for_class(bound: Bound[Metric], key: ClassKey | None, protocol: Protocol) -> Bound[Metric]:
    """The metric with the parameters of one class, which a spec may give by its name or by its label."""
    if ByClass not in map(type, bound.values.values()):
        return bound
    return _with_values_of(bound, () if key is None else (protocol.class_name(key), str(key)))


def _with_values_of(bound: Bound[Metric], names: Sequence[str]) -> Bound[Metric]:
    own = {}
    for parameter, value in bound.values.items():
        if isinstance(value, ByClass):
            own[parameter] = value[next((name for name in names if name in value), ByClass.OTHERS)]
    return replace(bound, values={**bound.values, **own}) if own else bound


def check_class_parameters(bound: Bound[Metric], protocol: Protocol) -> None:
    """Refuse a parameter for a class that is not scored, since it would silently have no effect."""
    for parameter, value in bound.values.items():
        if not isinstance(value, ByClass):
            continue
        if protocol.task != "semantic":
            raise InputError(f"{bound.text} sets {parameter} by class, which needs --task semantic.")
        keys = [*(protocol.label_groups or protocol.classes or protocol.class_names)]
        known = [name for key in keys for name in dict.fromkeys((protocol.class_name(key), str(key)))]
        if keys and all(protocol.class_name(key) in value for key in keys):
            continue  # No class can have missed its value, as when only one of a preset's groups is scored.
        for name in value.keys() - {ByClass.OTHERS, *known}:
            if protocol.label_groups or protocol.classes or (known and not name.isdecimal()):
                raise unknown_name("class", name, known, bound.text)
            if not name.isdecimal():
                raise InputError(f"No class is called {name!r}, as in {bound.text}. Name it, as in --classes 1={name}.")


def over_classes(records: Mapping[ClassKey, Record], protocol: Protocol) -> Record:
    """One record for all classes of a pair: the mean of their values, or all of their counts."""
    status = gravest(record.status for record in records.values())
    if any(record.counts for record in records.values()):
        counts = [[key, protocol.class_name(key), record.counts[0]] for key, record in records.items()]
        return Record(status, counts=[{_BY_CLASS: counts}])
    classes = [(key, record.value, record.status) for key, record in records.items()]
    rows = [{"class": protocol.class_name(key), **row} for key, record in records.items() for row in record.rows]
    return Record(status, mean(record.value for record in records.values()), classes=classes, rows=rows or ())


def pool_counts(bound: Bound[Metric], counts: Sequence[Counts]) -> Score:
    """Pool a metric's counts. Where they are by class, pool each class alone and take the mean of the classes."""
    pool = bound.plugin.pool
    assert pool is not None
    if not bound.plugin.binary or not any(isinstance(each, dict) and _BY_CLASS in each for each in counts):
        return call_pool(bound, pool, counts) if counts or not bound.plugin.binary else Score(mean(()))
    by_class: dict[tuple[ClassKey, str], list[Counts]] = {}
    for each in counts:
        for key, name, class_counts in each[_BY_CLASS]:
            by_class.setdefault((key, name), []).append(class_counts)
    scores = {
        key: call_pool(_with_values_of(bound, (name, str(key))), pool, listed)
        for (key, name), listed in by_class.items()
    }
    values = {key: score.value for key, score in scores.items() if score.value is not None}
    parts = dict.fromkeys(part for score in scores.values() for part in score.parts)
    details = {name: scores[key].details for key, name in by_class if scores[key].details}
    return Score(
        mean(values.values()) if values else None,
        {part: mean(score.parts[part] for score in scores.values() if part in score.parts) for part in parts},
        values,
        {"classes": details} if details else {},
    )


def call_pool(bound: Bound[Metric], pool: Callable[..., Any], results: object) -> Score:
    """Call one of a metric's pooling functions, and blame the metric if that fails."""
    try:
        pooled = bound.call(pool, results)
        return pooled if isinstance(pooled, Score) else Score(float(pooled))
    except InputError:
        raise
    except Exception as error:
        raise PluginError(f"{bound.text} failed while pooling its counts: {describe_error(error)}") from error
