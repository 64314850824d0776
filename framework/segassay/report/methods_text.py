"""The methods paragraph of a paper, and what it takes to repeat the run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from segassay.report.blocks import Block, Listing, Note, Table, on
from segassay.results import wording
from segassay.results.method_results import MethodResults
from segassay.results.runs import DatasetResults, Run
from segassay.statistics.pooled import POOLED_DRAWS
from segassay.statistics.units import DRAWS, MOST_FOLDS
from segassay_api.errors import abbreviate


def paragraph(run: Run) -> str:
    version = run.record.get("versions", {}).get("segassay", "")
    metrics = {name: entry for contest in run.contests for name, entry in contest.metrics.items()}
    statistics = {name: own for c in run.contests for method in c.methods for name, own in method.statistics.items()}
    pooled = [
        name if statistics.get(name, {}).get("pooled") else f"{name} over levels"
        for name in dict.fromkeys(own["metric"] for own in statistics.values() if own["pooled"])
    ]
    parts = {name.removeprefix(own["metric"]) for name, own in statistics.items()}
    several = any(len(contest.methods) > 1 for contest in run.contests)
    seeds = run.record.get("seeds", ())
    sentences = [
        f"Scores were computed with {f'segassay {version}'.strip()} on {'; and on '.join(map(scope, run.contests))}.",
        f"The metrics are {'; '.join(_variant(name, entry) for name, entry in metrics.items())}.",
        f"For {', '.join(pooled)}, results are pooled over the data set before the score is taken." * bool(pooled),
        "Every other score is a mean over items." if pooled else "Each score is a mean over items.",
        "An item's score is the mean over its annotators; .best takes its best match." * (".best" in parts),
        "ODS uses the one level that is best for the reported items, and OIS each item's own." * (".ods" in parts),
        "A failed or missed item counts as the metric's worst value, and an undefined one is left out.",
        f"Each item was segmented with the seeds {', '.join(map(str, seeds))}." * (len(seeds) > 1),
        *(sentence for contest in run.contests for sentence in _selections(contest)),
        "The unit of resampling is the item, or its group where it has one. Normal 95% intervals use Student's t with "
        "the jackknife's standard error" + f" (over at most {MOST_FOLDS} folds for pooled scores)" * bool(pooled) + ".",
        f"Bootstrap intervals are expanded percentile intervals of {DRAWS:,} replicates"
        + f" ({POOLED_DRAWS} for pooled scores)" * bool(pooled)
        + ".",
        "Methods are compared by two-sided paired t-tests on the jackknife, with Holm's correction for each metric "
        "and data set." * several,
    ]
    return " ".join(filter(None, sentences))


def scope(contest: DatasetResults) -> str:
    first = contest.methods[0]
    items = wording.counted(len(first.scores["items"]), "item")
    groups = f" in {wording.counted(first.units.count, 'group')}" if first.scores["groups"] else ""
    # A published data set is known by its name and split, whatever folder it lies in.
    stated = {key: contest.table[key] for key in ("split", "include", "exclude") if key in contest.table}
    names = dict.fromkeys(name for name in (contest.name, contest.table.get("name")) if name and name != "folder")
    facts = "; ".join(filter(None, [_keys(stated), wording.stated_protocol(first.scores["protocol"])]))
    return f"{items}{''.join(f' of {name}' for name in names)}{groups} ({facts})"


def chosen_on(contest: DatasetResults, method: MethodResults) -> str:
    """The items that chose among a method's variants."""
    differing = _keys(contest.table.get("tuning", {}))
    return f"{method.selection['on']}{differing and f' ({differing})'}"


def methods_section(run: Run) -> Iterator[Block]:
    yield Note(paragraph(run))
    for note in dict.fromkeys(n for contest in run.contests for each in contest.methods for n in each.scores["notes"]):
        yield Note(note)
    metrics = {name: entry for contest in run.contests for name, entry in contest.metrics.items()}
    yield Listing("The metrics", "\n\n".join(f"{name}\n{entry['description']}" for name, entry in metrics.items()))
    rows = [
        [method.name, contest.name, wording.settings(parameters)]
        for contest in run.contests
        for method in contest.methods
        if (parameters := _parameters(run, method.name).get(method.selection.get("variant", "")))
    ]
    if rows:
        header = ["method", "data set", "parameters"]
        yield Table("parameters", "The parameters of each method.", header, rows, 3, "Parameters")
    if text := run.record.get("campaign"):
        yield Listing("The campaign file", text)
    if versions := run.record.get("versions"):
        yield Listing("Versions", "\n".join(f"{name} {version}" for name, version in versions.items()))


def _parameters(run: Run, method: str) -> Mapping[str, Mapping[str, Any]]:
    return run.record.get("methods", {}).get(method, {}).get("parameters") or {}


def _variant(text: str, entry: Mapping[str, Any]) -> str:
    source = re.search(r"^Source: (.*?)\.?(?=\n[A-Z]\w+:|\Z)", entry["description"], re.MULTILINE | re.DOTALL)
    unit = "an estimate" if entry["unit"] == "estimate" else entry["unit"] and f"in {entry['unit']}"
    facts = [wording.settings(entry["parameters"]), unit, source and source[1]]
    stated = " ".join("; ".join(filter(None, facts)).split())
    return f"{text} ({stated})" if stated else text


def _keys(table: Mapping[str, Any]) -> str:
    return "; ".join(f"{key} {abbreviate(value) if isinstance(value, list) else value}" for key, value in table.items())


def _selections(contest: DatasetResults) -> Iterator[str]:
    for method in contest.methods:
        if choice := method.selection:
            caveat = ", so its scores are optimistic" * choice["optimistic"]
            tried = wording.counted(len(method.variants), "variant")
            reason = f"the best of {tried} by {choice['by']} on {chosen_on(contest, method)}"
            yield f"{method.name}{on(contest)} uses {wording.variant(choice['variant'])}, {reason}{caveat}."
