"""The findings of a run: the few statements that matter and survive a correction for multiple tests."""

from dataclasses import dataclass, field
from itertools import chain

from segassay.results.dataset_results import DatasetResults
from segassay.results.findings import candidates
from segassay.results.findings.candidates import Finding
from segassay.results.findings.leads import Lead, lead_between
from segassay.results.findings.losses import Losses, losses_of
from segassay.results.runs import Run
from segassay.statistics.comparisons import holm

LEVEL = 0.05
MOST_METHODS, MOST_FOR_A_METHOD = 4, 4
_SMALLEST_COST = 0.001
"""As a share of the score. With many items even a smaller cost is certain, but nobody would act on it."""


@dataclass
class Diagnosis:
    """Why the scores on one data set are not higher."""

    dataset: DatasetResults
    losses: list[Losses]
    """Of each method whose errors were sorted, from the best to the worst."""
    leads: list[Lead]
    """Between the best method and each of the next."""
    tested: list[Finding]
    """Every statement that was considered."""
    findings: list[Finding] = field(default_factory=list)
    """Those that are reported: each method's from the most costly, and then the leads."""
    statements: list[Finding] = field(default_factory=list)
    """What a reader is shown: the findings, and before a method's own any larger cost that has failed its test."""


def diagnose(run: Run) -> dict[str, Diagnosis]:
    """Return the diagnosis of each data set. Holm's correction spans all tests of the run.

    Example:
        for finding in diagnose(read_run(Path("out")))[""].findings:
            print(finding.method.name, finding.text, finding.examples)
    """
    diagnoses = {name: _tested(dataset) for name, dataset in run.datasets.items()}
    adjusted = iter(holm([each.p for diagnosis in diagnoses.values() for each in diagnosis.tested]))
    for diagnosis in diagnoses.values():
        certain = [each for each, p in zip(diagnosis.tested, adjusted, strict=False) if p <= LEVEL]
        kept = sorted(filter(_matters, certain), key=lambda each: -_share_of_score(each) * each.reach)
        for method in diagnosis.dataset.in_order():
            own = [each for each in kept if each.method is method and each.topic != "lead"]
            few = _few(own)
            diagnosis.findings += few
            diagnosis.statements += [*_larger_cost(few, diagnosis), *few]
        leads = [each for each in certain if each.topic == "lead"]
        diagnosis.findings += leads
        diagnosis.statements += leads
    return diagnoses


def _tested(dataset: DatasetResults) -> Diagnosis:
    losses = {method: losses_of(method) for method in dataset.in_order()}
    best = list(losses)[:MOST_METHODS]
    whole = [each for method in best if (each := losses[method]) and not each.unsorted]
    leads = [lead_between(whole[0], other) for other in whole[1:]]
    tested = [candidates.of_lead(dataset, lead) for lead in leads if lead.total.gain > 0]
    for method in best:
        if own := losses[method]:
            tested += chain(candidates.of_kinds(dataset, own), candidates.of_sizes(dataset, own))
        tested += candidates.of_subgroups(dataset, method, own if own and not own.unsorted else None)
    return Diagnosis(dataset, [each for each in losses.values() if each], leads, tested)


def _matters(finding: Finding) -> bool:
    return _share_of_score(finding) > _SMALLEST_COST


def _share_of_score(finding: Finding) -> float:
    """A cost without its unit, so that a subgroup's gap in `hd95` can be set beside a kind's cost in `dice`."""
    value = abs(finding.method.value(finding.score))
    return finding.cost / (value if value > 0 else 1)


def _few(findings: list[Finding]) -> list[Finding]:
    """Keep the most costly. The worst subgroup and the small objects stay too, since no table gives their tests."""
    first_of_topics = {each.topic: each for each in reversed(findings)}.values()
    others = [each for each in findings if each not in first_of_topics]
    kept = [*first_of_topics, *others][:MOST_FOR_A_METHOD]
    return [each for each in findings if each in kept]


def _larger_cost(findings: list[Finding], diagnosis: Diagnosis) -> list[Finding]:
    """A reader takes the first kind for the most costly, so a more costly one goes first although it is uncertain."""
    first = next((each for each in findings if each.topic == "kind"), None)
    if first is None:
        return []
    kinds = [each for each in diagnosis.tested if each.topic == "kind" and each.method is first.method]
    largest = max(kinds, key=lambda each: each.cost)
    if largest.cost <= first.cost:
        return []
    losses = next(each for each in diagnosis.losses if each.method is first.method)
    return [candidates.as_uncertain(largest, losses)]
