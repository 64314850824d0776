"""A run's report: one HTML page, and its tables and figures as files for a paper."""

from segassay.report.writing import write_report

__all__ = ["write_report"]
