"""Which result ranks methods, variants and items."""

from collections.abc import Container, Mapping

from segassay_api import InputError


def ranking_result(metric_of: Mapping[str, str], fair: Container[str], rank_by: str | None = None) -> str:
    """The result or metric that `rank_by` names, or else the first that a useless segmentation cannot win.

    `metric_of` holds each result's metric, whose first result stands for it. `fair` holds those that can rank.
    """
    if rank_by is None:
        return next((name for name, metric in metric_of.items() if metric in fair), next(iter(metric_of)))
    if rank_by in metric_of:
        return rank_by
    for name, metric in metric_of.items():
        if metric == rank_by:
            return name
    raise InputError(f"rank_by names {rank_by!r}, but the results are {', '.join(metric_of)}.")
