"""The findings that open a report, and the tables and pictures behind them."""

from collections.abc import Collection, Iterator
from itertools import count, groupby

import numpy as np

from segassay.registry.registry import Registry, is_built_in
from segassay.report.blocks import Block, Gallery, Note, Statement, Statements, Table, on
from segassay.report.earlier_pictures import EarlierPictures
from segassay.report.gallery import add_comparison, add_example
from segassay.report.inputs import RunInputs
from segassay.report.suspects import Suspects, find_suspects
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.files import LONE_METHOD
from segassay.results.findings.candidates import Finding
from segassay.results.findings.leads import Lead
from segassay.results.findings.losses import KIND_NAMES, Losses
from segassay.results.findings.selecting import MOST_METHODS, Diagnosis, diagnose
from segassay.results.runs import Run

_HOW_TO_READ = (
    "A cost is the score that is regained by mending that alone, with its 95% interval. "
    "Only what survives Holm's correction for multiple tests at the 5% level is listed, unless it says that it is not "
    "certain."
)
_NOTHING_CERTAIN = "No finding is certain enough to report. That takes more items, or an error that many of them share."
_NOTHING_WRONG = "There are no errors to explain."
_NOTHING_SORTED = (
    "These results hold no kinds of error. Binary, semantic, instance and panoptic tasks have them, except for "
    "ranked detections. If an earlier release wrote the results, run the same command again."
)
_BETWEEN = "Between methods"
_PICTURED, _PARTS_OF_A_LEAD = 1, 5
_SUSPECTS_PICTURED, _SUSPECTS_NAMED = 2, 5
_OF_CLASSES = (
    "Boundary errors lie along an outline that is nearly right. Extent errors are larger parts of a segment that was "
    "found. Segment errors are whole pieces that were missed or are false."
)
_OF_OBJECTS = (
    "A misdrawn object has one counterpart, with an IoU of 0.5 or less. Tangled objects are split and merged at once."
)


def findings_sections(run: Run, registry: Registry, earlier: EarlierPictures) -> tuple[list[Block], list[Block]]:
    """Return the report's first section, and the one with the evidence for it."""
    opening: list[Block] = []
    evidence: list[Block] = []
    anchors = (f"examples-{number}" for number in count(1))
    diagnoses = [each for each in diagnose(run).values() if each.losses or each.tested]
    for diagnosis in diagnoses:
        inputs = RunInputs(registry, diagnosis.dataset, may_call=is_built_in)
        evidence += tables(diagnosis)
        for title, findings in by_title(diagnosis):
            statements = []
            for finding in findings:
                gallery = _examples(finding, inputs, earlier, next(anchors))
                statements.append(Statement(finding.text, finding.detail, gallery.anchor, finding.examples))
                evidence.append(gallery)
            opening.append(Statements(title + on(diagnosis.dataset), statements))
        suspects = find_suspects(registry, inputs, diagnosis.losses)
        if suspects and suspects.items:
            gallery = _suspect_examples(suspects, inputs, earlier, next(anchors))
            opening.append(_suspect_statement(suspects, inputs, gallery.anchor))
            evidence += [gallery, _suspect_table(suspects, inputs)]
        elif suspects and suspects.unreadable:
            evidence.append(Note(suspects.caption))
        evidence += [Note(note, warning=True) for note in unsorted_notes(diagnosis)]
    if diagnoses:
        opening.append(Note(advice(diagnoses)))
    return opening, evidence


def advice(diagnoses: Collection[Diagnosis]) -> str:
    """Return how to read the findings, or why there are none."""
    if any(each.findings for each in diagnoses):
        return " ".join([_HOW_TO_READ, *_stand_ins(diagnoses)])
    losses = [own for each in diagnoses for own in each.losses]
    if losses and not any(own.kinds or own.unsorted for own in losses):
        return _NOTHING_WRONG
    return _NOTHING_CERTAIN if any(each.losses or each.tested for each in diagnoses) else _NOTHING_SORTED


def _stand_ins(diagnoses: Collection[Diagnosis]) -> Iterator[str]:
    """Say why costs are in a score that the run does not report."""
    unasked = set()
    for diagnosis in diagnoses:
        asked = {metric.name for metric in diagnosis.dataset.metrics.values()}
        for losses in diagnosis.losses:
            if losses.score not in asked:
                unasked.add((losses.score, diagnosis.dataset.ranking_metric))
    for score, ranking in sorted(unasked):
        yield f"Costs are in {score}, because {ranking} cannot be split into kinds of error."


def shown_result(dataset: DatasetResults, finding: Finding) -> str:
    """Return the result that titles a finding's examples: its own score if the run reports that."""
    return finding.score if finding.score in finding.method.results else dataset.result(finding.method)


def by_title(diagnosis: Diagnosis) -> Iterator[tuple[str, list[Finding]]]:
    """Yield the findings of each method under its name, and then those between methods."""

    def title(finding: Finding) -> str:
        if len(diagnosis.dataset.methods) == 1 and finding.method.name == LONE_METHOD:
            return "Why the score is not higher"
        return _BETWEEN if finding.topic == "lead" else finding.method.label

    for name, findings in groupby(diagnosis.statements, title):
        yield name, list(findings)


def tables(diagnosis: Diagnosis) -> Iterator[Table]:
    """Yield what each kind costs each method, its objects by size, and where the best method's lead comes from."""
    if any(losses.kinds for losses in diagnosis.losses):
        yield _cost_table(diagnosis)
    for losses in diagnosis.losses[:MOST_METHODS]:
        if losses.of_objects:
            yield _size_table(losses, on(diagnosis.dataset))
    for lead in diagnosis.leads:
        if any(lead.by_item.values()):
            yield _lead_table(lead, on(diagnosis.dataset))


def unsorted_notes(diagnosis: Diagnosis) -> list[str]:
    """Return a warning for each method whose costs leave items out."""
    return [
        f"The costs of {each.method.label} leave out {wording.counted(len(each.unsorted), 'item')} whose errors could "
        f"not be sorted, such as {each.unsorted[0]}."
        for each in diagnosis.losses
        if each.unsorted
    ]


def _cost_table(diagnosis: Diagnosis) -> Table:
    first, where = diagnosis.losses[0], on(diagnosis.dataset)
    kinds = [kind for kind in KIND_NAMES if any(kind in each.kinds for each in diagnosis.losses)]
    rows = []
    for losses in diagnosis.losses:
        costs = [wording.decimal(losses.cost(losses.of_kind(kind)).gain) for kind in kinds]
        rows.append([losses.method.label, wording.decimal(losses.estimate.value), *costs])
    caption = (
        f"The {first.score} that is regained{where} by mending one kind of error alone, whether or not that is "
        f"certain. {_OF_OBJECTS if first.of_objects else _OF_CLASSES}"
    )
    return Table(f"error-costs{where}", caption, ["method", first.score, *map(_column, kinds)], rows)


def _size_table(losses: Losses, where: str) -> Table:
    kinds = [kind for kind in losses.kinds if kind != "outline"]
    rows = []
    for size in np.unique(losses.sizes).tolist():
        of_size = losses.sizes == size
        counts = [losses.true[of_size & losses.of_kind(kind)].sum() for kind in kinds]
        if "false" in kinds:  # A false object has no true one, and weighs a half.
            counts[kinds.index("false")] = 2 * losses.weights[of_size & losses.of_kind("false")].sum()
        numbers = [f"{number:,.0f}" for number in (losses.true[of_size].sum(), *counts)]
        rows.append([f"{size:,}–{2 * size - 1:,}" if size > 1 else "1", *numbers])
    title = f"Errors of {losses.method.label} by object size{where}"
    caption = f"{title}: the true objects that are in each kind of error, and the false objects."
    return Table(title, caption, ["pixels", "true objects", *map(_column, kinds)], rows, folded=title)


def _lead_table(lead: Lead, where: str) -> Table:
    rows = [["all", "", wording.decimal(lead.total.gain), wording.span(lead.total.interval)]]
    for kind, part in lead.by_kind.items():
        rows.append(["kind", KIND_NAMES[kind], wording.decimal(part.gain), wording.span(part.interval)])
    for title, parts in (("class", lead.by_class), ("item", lead.by_item)):
        largest = sorted(parts, key=lambda name: -abs(parts[name]))[:_PARTS_OF_A_LEAD]
        rows += [[title, name, wording.decimal(part), ""] for name, part in parts.items() if name in largest]
        if others := [part for name, part in parts.items() if name not in largest]:
            rows.append([title, f"({len(others):,} more)", wording.decimal(sum(others)), ""])
    title = f"Where the lead of {lead.leader.method.label} over {lead.rival.method.label} comes from{where}"
    caption = f"{title}. Each breakdown adds up to the whole lead. A negative part is where the leader loses more."
    return Table(title, caption, ["by", "part", lead.leader.score, "95% interval"], rows, 2, folded=title)


def _column(kind: str) -> str:
    return kind.replace("_", " ")


def _examples(finding: Finding, inputs: RunInputs, earlier: EarlierPictures, anchor: str) -> Gallery:
    method, dataset = finding.method, inputs.dataset
    subject = _BETWEEN if finding.leader else method.label
    gallery = Gallery(f"{subject}{on(dataset)}: {finding.text}", [], {}, anchor=anchor)
    result = shown_result(dataset, finding)
    kind = None if finding.topic == "subgroup" else finding.kind  # Any task has subgroups, but not all have kinds.
    for item in finding.examples[:_PICTURED]:
        if finding.leader:
            add_comparison(gallery, inputs, finding.leader, method, item, result, earlier)
        else:
            add_example(gallery, inputs, method, item, result, earlier, kind=kind)
    return gallery


def _suspect_examples(suspects: Suspects, inputs: RunInputs, earlier: EarlierPictures, anchor: str) -> Gallery:
    method, dataset = suspects.methods[0].method, inputs.dataset
    gallery = Gallery(f"Suspect truths{on(dataset)}, beside the predictions of {method.label}", [], {}, anchor=anchor)
    for suspect in suspects.items[:_SUSPECTS_PICTURED]:
        add_example(gallery, inputs, method, suspect.item, dataset.result(method), earlier)
    return gallery


def _suspect_statement(suspects: Suspects, inputs: RunInputs, anchor: str) -> Statements:
    number = f"{suspects.count:,} of the {wording.counted(suspects.compared, 'item')} with the lowest scores"
    text = f"The methods agree with each other, and not with the truth, on {number}."
    detail = "Either the truth is wrong, or they share a mistake."
    if any(each.is_flat for each in suspects.items):  # The workbench cannot paint on volumes.
        detail += " To correct it, open Findings in segassay view."
    else:
        detail += " Check it in the program that it was drawn in."
    items = [each.item for each in suspects.items[:_SUSPECTS_NAMED]]
    return Statements(f"Suspect truths{on(inputs.dataset)}", [Statement(text, detail, anchor, items)])


def _suspect_table(suspects: Suspects, inputs: RunInputs) -> Table:
    rows = []
    for each in suspects.items:
        files = ", ".join(path.name for path in inputs.dataset.files(each.item).truths)
        rows.append([each.item, files, wording.decimal(each.agreement), wording.decimal(each.score)])
    header = ["item", "truth", "against each other", "against the truth"]
    return Table(f"suspect-truths{on(inputs.dataset)}", suspects.caption, header, rows, 2)
