"""A run's report: one HTML page, and its tables and figures as files for a paper."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segassay.io.ownership import run_folder_ownership
from segassay.results.files import REPORT, as_saved, save_replicates

if TYPE_CHECKING:
    from segassay.registry.registry import Registry
    from segassay.report.writing import write_report
    from segassay.results.campaign import CampaignResults
    from segassay.results.scores import Scores

__all__ = ["ensure_report", "write_report"]


def ensure_report(
    folder: Path, results: Scores | CampaignResults, saved: Sequence[Mapping[str, Any]], registry: Registry
) -> None:
    """Write the report, unless `save_results` found the last one still current.

    `saved` is the content of results.json and run.json. Loading those of a million items would take gigabytes.
    """
    if run_folder_ownership(folder).owns(folder / REPORT):
        return
    from segassay.report.writing import write_run_report
    from segassay.results.campaign import pooled_replicates
    from segassay.results.runs import Run

    replicates = pooled_replicates(results)
    save_replicates(folder, replicates)
    document, record = map(as_saved, saved)
    write_run_report(Run.from_documents(document, record, as_saved(replicates), folder), registry)


def __getattr__(name: str) -> Any:
    """Import `write_report` on first use, so that a rerun which keeps its report does not load the writer."""
    if name != "write_report":
        raise AttributeError(f"module 'segassay.report' has no attribute {name!r}")
    from segassay.report.writing import write_report

    return write_report
