"""The measures of the DAVIS benchmark for video object segmentation."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, Literal, TypeAlias

from segassay_api import Clip, Metric, Score, metric

_Rows: TypeAlias = list[dict[str, Any]]
_Measure: TypeAlias = Literal["j", "f"]


def _statistics(values: Sequence[float]) -> dict[str, float]:
    ends = [(quarter * (len(values) - 1) + 2) // 4 for quarter in range(5)]
    decay = fmean(values[: ends[1] + 1]) - fmean(values[ends[3] :])
    return {"mean": fmean(values), "recall": fmean(value > 0.5 for value in values), "decay": decay}


def _rows(clip: Clip, measures: Sequence[_Measure], failed: bool = False) -> _Rows:
    from segassay_plugins.metrics._davis.tracks import lost_tracks, tracks_of

    rows = []
    for track in lost_tracks(clip) if failed else tracks_of(clip):
        row: dict[str, Any] = {"true": track.true, "predicted": track.predicted, "frames": len(track.j)}
        values = map(fmean, zip(*(getattr(track, measure) for measure in measures), strict=True))
        row["by_frame"] = list(zip(track.numbers, values, strict=True))
        if len(measures) == 1:
            rows.append(row | _statistics(getattr(track, measures[0])))
        else:
            rows.append(row | {"mean": fmean(track.j + track.f), "j": fmean(track.j), "f": fmean(track.f)})
    return rows


def _clip_details(rows: _Rows) -> dict[str, Any]:
    """One clip's objects and frames. A frame's `cost` is what the clip's score would gain if the frame were right."""
    values: defaultdict[int, list[float]] = defaultdict(list)
    costs: defaultdict[int, float] = defaultdict(float)
    for row in rows:
        for number, value in row["by_frame"]:
            values[number].append(value)
            costs[number] += (1 - value) / row["frames"] / len(rows)
    return {
        "rows": [{name: value for name, value in row.items() if name != "by_frame"} for row in rows],
        "frames": [
            {"frame": number, "value": fmean(values[number]), "cost": costs[number]} for number in sorted(values)
        ],
    }


def _davis_metric(*measures: _Measure) -> Callable[[Callable[..., Any]], Metric]:
    parts = ("recall", "decay") if len(measures) == 1 else ()

    def pool(clips: Sequence[_Rows]) -> Score:
        rows = [row for rows in clips for row in rows]
        means = {name: fmean(row[name] for row in rows) if rows else math.nan for name in ("mean", *parts)}
        details = {"objects": len(rows)} | (_clip_details(rows) if len(clips) == 1 else {})
        return Score(means.pop("mean"), means, details=details)

    def worst(clip: Clip) -> _Rows:
        return _rows(clip, measures, failed=True)

    return metric(
        better="higher",
        range=(0, 1),
        tasks=["video"],
        default_for=["video"],
        pool=pool,
        worst=worst,
        lower_parts=["decay"],
        part_ranges={"decay": (-1, 1)},
        primary=len(measures) > 1,
    )


@_davis_metric("j", "f")
def davis_jf(clip: Clip) -> _Rows:
    """J&F, by which DAVIS ranks methods.

    Formula: the mean of `davis_j` and `davis_f`.
    Source: Pont-Tuset et al., 2017.
    Verified: vos-benchmark on a sequence with three objects.
    """
    return _rows(clip, ("j", "f"))


@_davis_metric("j")
def davis_j(clip: Clip) -> _Rows:
    """DAVIS's region similarity J, with its `.recall` and `.decay`. The JSON output has a row for each object.

    Formula: an object's IoU in each frame, averaged over its frames and then over the objects of all clips. Recall
    is the share of frames above 0.5. Decay is the first quarter's mean minus the last's, so lower is better. With
    given ids the first and last frames are left out. With matched ids all count, and labels are paired once a clip
    for the highest J + F.
    Empty: a frame in which both masks lack the object scores 1.
    Void: label 255, unless another is named. It is background with given ids, and left out with matched ones.
    Source: Perazzi et al., 2016; Pont-Tuset et al., 2017; Caelles et al., 2019.
    Verified: the published scores of 724 frames and of OSVOS on DAVIS 2017, vos-benchmark, and a naive
    implementation of both protocols.
    """
    return _rows(clip, ("j",))


@_davis_metric("f")
def davis_f(clip: Clip) -> _Rows:
    """DAVIS's contour accuracy F, with its `.recall` and `.decay`. The JSON output has a row for each object.

    Formula: the harmonic mean of the shares of predicted and of true boundary pixels that lie within
    ⌈0.008 × diagonal⌉ pixels of the other boundary. Frames, objects and protocols are as for `davis_j`.
    Empty: a frame in which neither mask has a boundary scores 1, and one in which only one has scores 0.
    Void: as for `davis_j`.
    Source: Perazzi et al., 2016; Pont-Tuset et al., 2017; Caelles et al., 2019.
    Verified: as `davis_j`.
    """
    return _rows(clip, ("f",))
