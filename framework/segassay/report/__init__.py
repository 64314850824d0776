"""A run's report: one HTML page, and its tables and figures as files for a paper."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from segassay.io.ownership import run_folder_ownership
from segassay.results.files import REPORT

if TYPE_CHECKING:
    from segassay.registry.registry import Registry
    from segassay.report.writing import write_report
    from segassay.results.campaign import CampaignResults
    from segassay.results.scores import Scores

__all__ = ["ensure_report", "write_report"]


def ensure_report(folder: Path, results: Scores | CampaignResults, registry: Registry) -> None:
    """Write the report, unless `save_results` found the last one still current."""
    if not run_folder_ownership(folder).owns(folder / REPORT):
        from segassay.report.writing import write_report

        write_report(folder, results, plugins=registry)


def __getattr__(name: str) -> Any:
    """Import `write_report` on first use, so that a rerun which keeps its report does not load the writer."""
    if name != "write_report":
        raise AttributeError(f"module 'segassay.report' has no attribute {name!r}")
    from segassay.report.writing import write_report

    return write_report
