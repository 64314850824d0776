"""A run's report: one HTML page, and its tables and figures as files for a paper."""

from segassay.report.writing import ensure_report, write_report

__all__ = ["ensure_report", "write_report"]
