"""The methods paragraph of a paper, and what it takes to repeat the run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from segassay.report.blocks import Block, Listing, Note, Table, on
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import MetricDefinition, Selection
from segassay.results.method_results import MethodResults
from segassay.results.runs import Run
from segassay.statistics.pooled import POOLED_DRAWS
from segassay.statistics.units import DRAWS, MOST_FOLDS
from segassay_api.errors import abbreviate

_CONSENSUS = {"majority": "majority vote", "staple": "STAPLE consensus"}
_SOURCE = re.compile(r"^Source: (.*?)\.?(?=\n[A-Z]\w+:|\Z)", re.MULTILINE | re.DOTALL)


def paragraph(run: Run) -> str:
    """Return a paragraph that states the data, the protocol, the metrics, the averaging and the statistics."""
    program = f"segassay {run.versions.get('segassay', '')}".strip()
    methods = [method for dataset in run.datasets.values() for method in dataset.methods]
    sentences = [
        f"Scores were computed with {program} on {'; and on '.join(map(scope, run.datasets.values()))}.",
        *_truths(methods),
        *_alignment(methods),
        f"The metrics are {'; '.join(_metric(text, definition) for text, definition in _metrics(run).items())}.",
        *_averaging(methods),
        *_statuses(methods),
    ]
    if len(run.seeds) > 1:
        sentences.append(f"Each item was segmented with the seeds {', '.join(map(str, run.seeds))}.")
    for dataset in run.datasets.values():
        sentences += _selections(dataset)
    return " ".join([*sentences, *_statistics(run, methods)])


def scope(dataset: DatasetResults) -> str:
    """Return what was scored, as in `20 items of bsds (split test; task partition)`."""
    first = dataset.methods[0]
    items = wording.counted(len(first.items), "item")
    groups = f" in {wording.counted(first.units.count, 'group')}" if first.groups else ""
    # A published data set is known by its name and split, whatever folder it lies in.
    stated = {key: dataset.table[key] for key in ("split", "include", "exclude") if key in dataset.table}
    names = dict.fromkeys(name for name in (dataset.name, dataset.table.get("name")) if name and name != "folder")
    options = wording.stated_protocols((method.name, method.protocol) for method in dataset.methods)
    facts = "; ".join(filter(None, [_keys(stated), options]))
    return f"{items}{''.join(f' of {name}' for name in names)}{groups} ({facts})"


def chosen_on(dataset: DatasetResults, selection: Selection) -> str:
    """Return the items that chose among a method's variants, as in `the tuning items (split train)`."""
    differing = _keys(dataset.table.get("tuning", {}))
    return f"{selection.on} ({differing})" if differing else selection.on


def methods_section(run: Run) -> Iterator[Block]:
    """Yield the notes of the run, and its metrics, parameters, campaign file and versions."""
    methods = [(method, dataset) for dataset in run.datasets.values() for method in dataset.methods]
    for note in dict.fromkeys(note for method, _ in methods for note in method.notes):
        yield Note(note)
    yield Listing("The metrics", "\n\n".join(f"{text}\n{each.description}" for text, each in _metrics(run).items()))
    rows = [
        [each.name, dataset.name, wording.settings(wording.with_typed_label_map(each.parameters))]
        for each, dataset in methods
        if each.parameters
    ]
    if rows:
        header = ["method", "data set", "parameters"]
        yield Table("parameters", "The parameters of each method.", header, rows, 3, "Parameters")
    if run.campaign:
        yield Listing("The campaign file", run.campaign)
    if run.versions:
        yield Listing("Versions", "\n".join(f"{name} {version}" for name, version in run.versions.items()))


def _metrics(run: Run) -> dict[str, MetricDefinition]:
    return {text: definition for dataset in run.datasets.values() for text, definition in dataset.metrics.items()}


def _metric(text: str, definition: MetricDefinition) -> str:
    facts = [wording.settings(wording.by_class(definition.parameters))]
    if definition.unit:
        facts.append("an estimate" if definition.unit == "estimate" else f"in {definition.unit}")
    if source := _SOURCE.search(definition.description):
        facts.append(source[1])
    stated = " ".join("; ".join(filter(None, facts)).split())
    return f"{text} ({stated})" if stated else text


def _alignment(methods: Sequence[MethodResults]) -> Iterator[str]:
    """State each way in which predictions were fitted to their truths, which may differ between methods."""
    ways = {
        ("resize", True): "were resized by nearest neighbour where their shape differed from the truth's",
        ("resample", True): "were resampled by nearest neighbour where their grid differed from the truth's",
        ("geometry", "ignore"): "were paired with the truth by array index, whatever their headers say",
    }
    for (option, value), way in ways.items():
        names = dict.fromkeys(method.name for method in methods if method.protocol.get(option) == value)
        if len(names) == len({method.name for method in methods}):
            yield f"Predictions {way}."
        elif names:
            yield f"The predictions of {', '.join(names)} {way}."


def _averaged_over_classes(methods: Sequence[MethodResults]) -> list[str]:
    return list(dict.fromkeys(name for method in methods for name in method.classes if not method.pooled(name)))


def _averaging(methods: Sequence[MethodResults]) -> Iterator[str]:
    results = {name: result for method in methods for name, result in method.results.items()}
    pooled = []
    for metric in dict.fromkeys(result.metric for result in results.values() if result.pooled):
        pooled.append(metric if metric in results and results[metric].pooled else f"{metric} over levels")
    if pooled:
        yield f"For {', '.join(pooled)}, results are pooled over the data set before the score is taken."
    if not all(result.pooled for result in results.values()):
        yield "Every other score is a mean over items." if pooled else "Each score is a mean over items."
    if by_class := _averaged_over_classes(methods):
        yield f"For {', '.join(by_class)}, each class is scored alone, and an item's score is averaged over classes."
    parts = {name.removeprefix(result.metric) for name, result in results.items()}
    if ".best" in parts:
        yield "An item's score is the mean over its annotators; .best takes its best match."
    if ".ods" in parts:
        yield "ODS uses the one level that is best for the reported items, and OIS each item's own."


def _statuses(methods: Sequence[MethodResults]) -> Iterator[str]:
    """State what empty masks and failures count as. Each rule is only told where it can apply."""
    by_class = _averaged_over_classes(methods)
    plain = [result for method in methods for name, result in method.results.items() if name not in method.classes]
    missed = any(result.counts["missed"] and not result.pooled for result in plain)
    if by_class:
        yield (
            "A class that only the truth or only the prediction holds is missed: it counts as the metric's worst "
            "value, while the item's other classes keep theirs."
        )
    if missed:
        yield "Where only one of two masks is empty, that comparison is missed and counts as the metric's worst value."
    for distance in dict.fromkeys(filter(None, (method.protocol["missed_distance"] for method in methods))):
        yield f"The distance to an empty mask counts as {distance:g}."
    subject = "A class that neither side holds" if by_class else "A pair of empty masks"
    rules = {method.protocol["both_empty"] for method in methods}
    if rules == {"best"}:
        yield f"{subject} counts as the metric's best value."
    elif "best" in rules:
        yield f"{subject} counts as the metric's best value where both_empty says so, and is left out elsewhere."
    elif by_class:
        yield f"{subject} is left out."
    own = dict.fromkeys(text for method in methods for text, each in method.metrics.items() if each.handles_empty)
    if own:
        yield f"For {', '.join(own)}, empty masks follow the metric's own definition instead."
    yield "A failed item counts as the metric's worst value, and an undefined one is left out."


def _truths(methods: Sequence[MethodResults]) -> Iterator[str]:
    """State how the truths and their classes were made."""
    for consensus in dict.fromkeys(filter(None, (method.protocol["consensus"] for method in methods))):
        yield f"The truth is the {_CONSENSUS[consensus]} of the annotators, decided for each class alone."
    if any(method.protocol["label_groups"] for method in methods):
        yield "The classes are label groups: each is the union of its labels, and they may overlap."


def _selections(dataset: DatasetResults) -> Iterator[str]:
    for method in dataset.methods:
        if selection := method.selection:
            caveat = ", so its scores are optimistic" if selection.optimistic else ""
            tried = wording.counted(len(method.sweep), "variant")
            reason = f"the best of {tried} by {selection.by} on {chosen_on(dataset, selection)}"
            yield f"{method.name}{on(dataset)} uses {wording.variant(selection.variant)}, {reason}{caveat}."


def _statistics(run: Run, methods: Sequence[MethodResults]) -> Iterator[str]:
    pooled = any(result.pooled for method in methods for result in method.results.values())
    folds = f" (over at most {MOST_FOLDS} folds for pooled scores)" if pooled else ""
    draws = f" ({POOLED_DRAWS} for pooled scores)" if pooled else ""
    yield "The unit of resampling is the item, or its group where it has one."
    yield f"Normal 95% intervals use Student's t with the jackknife's standard error{folds}, cut to the metric's range."
    yield f"Bootstrap intervals are expanded percentile intervals of {DRAWS:,} replicates{draws}."
    if any(len(dataset.methods) > 1 for dataset in run.datasets.values()):
        yield (
            "Methods are compared by two-sided paired t-tests on the jackknife, with Holm's correction for each "
            "metric and data set."
        )


def _keys(table: Mapping[str, Any]) -> str:
    return "; ".join(f"{key} {abbreviate(value) if isinstance(value, list) else value}" for key, value in table.items())
