"""Which result ranks methods, variants and items."""

from collections.abc import Mapping

from segassay.results.entries import MetricDefinition
from segassay_api import InputError, Metric


def ranking_result(
    metric_of: Mapping[str, str], metrics: Mapping[str, Metric | MetricDefinition], rank_by: str | None = None
) -> str:
    """Return the result that `rank_by` names, or the first result of the metric that it names.

    Without `rank_by`, a benchmark's own ranking metric decides, such as `davis_jf`. If there is none, the first metric
    that a useless segmentation cannot win does.

    Args:
        metric_of: The metric of each result, in their order.
    """
    if rank_by is None:
        primary = [name for name, metric in metric_of.items() if metrics[metric].primary]
        fair = [name for name, metric in metric_of.items() if metrics[metric].ranks]
        return next(iter(primary or fair or metric_of))
    if rank_by in metric_of:
        return rank_by
    for name, metric in metric_of.items():
        if metric == rank_by:
            return name
    raise InputError(f"rank_by names {rank_by!r}, but the results are {', '.join(metric_of)}.")
