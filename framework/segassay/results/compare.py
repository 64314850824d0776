"""Two runs on the same items: did anything get worse?"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any, Literal

from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import MetricDefinition
from segassay.results.method_results import MethodResults
from segassay.results.notebook import html_table
from segassay.results.runs import Run
from segassay.statistics.comparisons import Comparison, holm
from segassay_api import InputError
from segassay_api.errors import abbreviate, unknown_name

Verdict = Literal["worse", "better", "no clear change", "same"]
_Inputs = Mapping[str, Mapping[str, Any]]
# The rest of a protocol says how to read a prediction, which is the method's own affair.
_SHARED_PROTOCOL = (
    "task",
    "ignore",
    "background",
    "classes",
    "label_groups",
    "consensus",
    "both_empty",
    "missed_distance",
    "things",
    "categories",
    "class_property",
    "levels",
    "spacing",
    "unit",
    "ids",
)


@dataclass(frozen=True)
class Change:
    """How one result of one method differs between two runs."""

    dataset: str
    method: str
    metric: str
    better: str
    before: float
    after: float
    optimistic: bool
    comparison: Comparison
    """Its p is adjusted over all the changes."""
    verdict: Verdict = "same"


@dataclass(frozen=True)
class Changes:
    """Everything that differs between two runs."""

    changes: list[Change]
    new_failures: dict[str, dict[str, str]]
    """For each method, the cause of each item that failed in the later run alone."""
    truths_checked: bool = True
    """False if a run has no record of its truths, as for arrays."""

    @property
    def regressed(self) -> bool:
        """Whether a score got worse, or an item fails that did not."""
        return bool(self.new_failures) or any(change.verdict == "worse" for change in self.changes)

    @property
    def conclusion(self) -> str:
        """`regressed`, in words."""
        verdict = "B is worse than A." if self.regressed else "No regression."
        if self.truths_checked:
            return verdict
        return f"{verdict} This holds if both used the same truths, which at least one of them does not record."

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The header and a row for each change, as text."""
        rows = [
            [
                change.dataset,
                change.method,
                wording.title(wording.marked(change.metric, change.optimistic), change.better),
                *map(wording.decimal, (change.before, change.after, change.comparison.gain)),
                wording.span(change.comparison.interval),
                wording.effect_size(change.comparison.effect),
                wording.p_value(change.comparison.p),
                change.verdict,
            ]
            for change in self.changes
        ]
        return ["data set", "method", "metric", "A", "B", "gain", "95% interval", "effect", "p (Holm)", ""], rows

    def _repr_html_(self) -> str:
        return html_table(*self.table(), self.conclusion)


def compare_runs(
    before: Run,
    after: Run,
    metrics: Collection[str] = (),
    methods: Collection[str] = (),
    tolerance: float = 0,
    alpha: float = 0.05,
) -> Changes:
    """Whatever `before` holds, `after` must hold too, unless `metrics` or `methods` narrow the comparison."""
    changes: list[Change] = []
    failures, truths_checked = {}, True
    for old in before.datasets.values():
        if old.name not in after.datasets:
            raise InputError(f"{after.folder} lacks the data set {old.name or '[dataset]'}. Compare like with like.")
        new = after.datasets[old.name]
        for first, second in _paired(old, new, methods):
            _check_alike(first, second)
            truths_checked &= _check_truths(first, second, old.inputs, new.inputs, before.versions != after.versions)
            changes += _changes(old, first, second, metrics)
            failed = {item: cause for item, cause in second.failures.items() if item not in first.failures}
            if failed:
                failures[f"{second.name} on {old.name}" if old.name else second.name] = failed
    adjusted = holm([change.comparison.p if change.comparison.gain else math.nan for change in changes])
    changes = [replace(c, comparison=replace(c.comparison, p=p)) for c, p in zip(changes, adjusted, strict=True)]
    changes = [replace(change, verdict=_verdict(change, tolerance, alpha)) for change in changes]
    return Changes(changes, failures, truths_checked)


def _verdict(change: Change, tolerance: float, alpha: float) -> Verdict:
    gain = change.comparison.gain
    if math.isnan(gain):  # A value is better than none.
        if not math.isnan(change.after):
            return "better"
        return "same" if math.isnan(change.before) else "worse"
    if not gain:
        return "same"
    if abs(gain) <= tolerance or change.comparison.p > alpha:  # Without a test, the tolerance alone decides.
        return "no clear change"
    return "better" if gain > 0 else "worse"


def _paired(
    old: DatasetResults, new: DatasetResults, chosen: Collection[str]
) -> Sequence[tuple[MethodResults, MethodResults]]:
    earlier, later = ({each.name: each for each in dataset.methods} for dataset in (old, new))
    for name in chosen:
        if name not in earlier:
            raise unknown_name("method", name, earlier, "the first run")
    names = list(dict.fromkeys(chosen or earlier))
    if len(names) == len(later) == 1:
        return [(earlier[names[0]], new.methods[0])]
    if missing := [name for name in names if name not in later]:
        raise InputError(
            f"The second run lacks the methods {abbreviate(missing)}. Name those to compare with --method."
        )
    return [(earlier[name], later[name]) for name in names]


def _check_alike(first: MethodResults, second: MethodResults) -> None:
    if odd := sorted(first.items.keys() ^ second.items.keys()):
        raise InputError(
            f"Only one of the runs scored {abbreviate(odd)}. A paired comparison needs the same items in both."
        )
    if first.groups != second.groups:
        raise InputError("The runs group their items differently. Give both the same groups.")
    _check_same("The runs", _shared_options(first.protocol), _shared_options(second.protocol))


def _check_truths(first: MethodResults, second: MethodResults, old: _Inputs, new: _Inputs, upgraded: bool) -> bool:
    """Stop if the truths differ, and return whether the runs record enough to tell."""
    hashes = ((item, known.get("truth_hash"), new.get(item, {})) for item, known in old.items())
    odd = [item for item, was, now in hashes if was and (now.get("truth_hash") or was) != was]
    digests = {each.document.get("truths_digest") for each in (first, second)}
    # The hash of an item's truth covers the code and the libraries that read it, so an upgrade may change it.
    hashes_differ = bool(odd) and not upgraded
    if hashes_differ or len(digests - {None}) > 1:
        subject = f"The truth of {abbreviate(odd)} differs" if hashes_differ else "The truths' files differ"
        raise InputError(f"{subject} between the runs. Score both against the same truth.")
    return None not in digests or bool(old and new and not odd)


def _shared_options(protocol: Mapping[str, Any]) -> dict[str, object]:
    """Return the options that say what the truths mean and how predictions are judged."""
    options = {name: protocol[name] for name in _SHARED_PROTOCOL}
    if protocol["no_void"]:
        options["ignore"] = "none"
    for name in ("threshold", "components"):
        options[f"the truths' {name}"] = protocol[name] if protocol[f"{name}_on"] in ("truth", "both") else None
    return options


def _check_same_metric(text: str, first: MetricDefinition, second: MetricDefinition) -> None:
    """One text can stand for different parameters, since a preset fills in those that it leaves out."""
    own, others = (
        {
            name: value
            for name, value in wording.by_class(each.parameters).items()
            if isinstance(value, int | float | str) and not PureWindowsPath(str(value)).anchor  # Files may move.
        }
        for each in (first, second)
    )
    # A parameter that only one side has is a class's own value, or else is newer than the other run.
    names = [name for name in own | others if "@" in name or (name in own and name in others)]
    _check_same(
        f"The values of {text}",
        {"unit": first.unit} | {name: own.get(name) for name in names},
        {"unit": second.unit} | others,
    )


def _check_same(subject: str, first: Mapping[str, object], second: Mapping[str, object]) -> None:
    for key, value in first.items():
        if second.get(key) != value:
            one, other = ("not given" if each is None else each for each in (value, second.get(key)))
            raise InputError(f"{subject} differ in {key}: {one} against {other}. Score both alike.")


def _changes(
    old: DatasetResults, first: MethodResults, second: MethodResults, chosen: Collection[str]
) -> Iterator[Change]:
    own, others = first.metrics, second.metrics
    for asked in dict.fromkeys(chosen or own):
        metric = first.results[asked].metric if asked in first.results else asked
        if metric not in own:
            raise unknown_name("metric", asked, [*own, *first.results], "the first run")
        if asked in first.results and first.results[asked].better == "neither":
            raise InputError(f"{asked} only describes a prediction, so it cannot get worse. Name another with -m.")
        if metric not in others or (asked != metric and asked not in second.results):
            raise InputError(f"The second run lacks {asked}. Name the metrics to compare with -m.")
        _check_same_metric(metric, own[metric], others[metric])
        was, now = (each.result_of(metric, asked) for each in (first, second))
        yield Change(
            old.name,
            first.name if first.name == second.name else f"{first.name} → {second.name}",
            was if was == now else f"{was} → {now}",
            first.better(metric, asked),
            first.value(was),
            second.value(now),
            first.optimistic(was) or second.optimistic(now),
            second.against(first, metric, asked),
        )
