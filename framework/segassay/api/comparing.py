"""`compare`: is one set of results better than another on the same items?"""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from segassay.arguments import as_list
from segassay.io import Location
from segassay.results.campaign import CampaignResults, MethodScores
from segassay.results.compare import Changes, compare_runs
from segassay.results.runs import Run, read_run
from segassay.results.scores import Scores
from segassay_api import InputError

Results: TypeAlias = Scores | MethodScores | CampaignResults | Location


def compare(
    before: Results,
    after: Results,
    metrics: str | Iterable[str] = (),
    *,
    methods: str | Iterable[str] = (),
    tolerance: float = 0,
    alpha: float = 0.05,
) -> Changes:
    """Compare two results item by item with a paired test, as in `compare(old, new).regressed`.

    Args:
        before, after: What `score`, `Accumulator.compute` or `run` returned, one method of a run such as
            `results["srm"]`, a run's folder, or results as JSON.
        metrics: Metrics, or single results such as "boundary_f.ois". By default, all that `before` has.
        methods: The methods of a run to compare. By default, all that `before` has.
        tolerance: A score may get worse by this much, in its own unit.
        alpha: The level of the test. 1 counts every change, however noisy.
    """
    if math.isnan(tolerance + alpha):
        raise InputError("--tolerance and --alpha must be numbers.")
    if tolerance < 0 or not 0 <= alpha <= 1:
        raise InputError("The tolerance must be at least 0, and alpha from 0 to 1.")
    return compare_runs(_as_run(before), _as_run(after), as_list(metrics), as_list(methods), tolerance, alpha)


def _as_run(results: Results) -> Run:
    if isinstance(results, str | os.PathLike):
        return read_run(Path(results))
    if not isinstance(results, Scores | MethodScores | CampaignResults):
        raise InputError(
            f"compare cannot take {type(results).__name__}. Give what score, run or Accumulator.compute returned, "
            "or a run's folder."
        )
    return results.to_run()
