"""Why a campaign's scores are low, with the way to each example."""

from typing import Any

from fastapi import APIRouter, Response

from segassay.report import findings as reported
from segassay.results.dataset_results import DatasetResults
from segassay.results.findings.candidates import Finding
from segassay.results.findings.selecting import Diagnosis, diagnose
from segassay.workbench import campaigns
from segassay.workbench.routes.campaign import TheDataset
from segassay.workbench.state import State, answer
from segassay.workbench.tasks import suspecting

router = APIRouter(prefix="/campaign")


@router.get("/findings")
def findings(state: State, path: str = "") -> Response:
    """Each data set's findings and the tables behind them, as the report gives them."""
    diagnoses = diagnose(campaigns.open_run(state.paths.folder(path))).values()
    return answer(datasets=list(map(_described, diagnoses)), advice=reported.advice(diagnoses))


@router.get("/suspects")
def suspects(state: State, dataset: TheDataset) -> Response:
    """The items whose truths are suspect, each with its truth's file if that can be corrected here."""
    found = state.shots.run(suspecting.suspects, dataset.folder, dataset.name)  # This worker has no time limit.
    for suspect in found["items"]:
        truths = dataset.files(suspect["item"]).truths
        own = campaigns.correctable_masks(state.paths.registry, dataset, suspect["item"]) if suspect["is_flat"] else []
        suspect["truth"] = truths[0] if len(truths) == 1 and truths[0] in own else None
    best = dataset.in_order()[0]
    return answer(**found, method=best.full_label, metric=dataset.result(best))


def _described(diagnosis: Diagnosis) -> dict[str, Any]:
    dataset = diagnosis.dataset
    return {
        "name": dataset.name,
        "groups": [
            {"title": title, "findings": [_finding(dataset, finding) for finding in group]}
            for title, group in reported.by_title(diagnosis)
        ],
        "tables": list(map(vars, reported.tables(diagnosis))),
        "warnings": reported.unsorted_notes(diagnosis),
        "can_have_suspects": len(diagnosis.losses) > 1,
    }


def _finding(dataset: DatasetResults, finding: Finding) -> dict[str, Any]:
    return {
        "text": finding.text,
        "detail": finding.detail,
        "examples": finding.examples,
        "method": finding.method.full_label,
        "view": "errors" if finding.topic == "subgroup" else "kinds",
        "metric": reported.shown_result(dataset, finding),
    }
