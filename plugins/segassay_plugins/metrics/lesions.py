"""Measures that count each lesion once, however large it is."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from segassay_api import Pair, Range, Score, intermediate, metric, unit_ratio

if TYPE_CHECKING:
    from segassay_plugins.metrics._pieces.lesions import Lesion

Dilations: TypeAlias = Annotated[
    int, Range(0, 50), "How often the truth is dilated to find the zones. BraTS takes 1 for meningioma and metastases."
]
IgnoredVolume: TypeAlias = Annotated[
    float,
    Range(0),
    "True lesions up to this volume are left out: in mm³, or in the spacing's own units if they are unknown. "
    "BraTS takes 2 for metastases.",
]
Penalty: TypeAlias = Annotated[
    float, Range(0), "The distance of a missed or false lesion: in mm, or in the spacing's units if they are unknown."
]
_ROUNDING = 1e-6  # Headers hold the spacing in single precision.


@metric(better="higher", range=(0, 1), binary=True, handles_empty=True)
def lesion_dice(pair: Pair, *, dilations: Dilations = 3, ignored_volume: IgnoredVolume = 50) -> Score:
    """Lesion-wise Dice of BraTS 2023, with its settings for glioma. The JSON output has a row for each lesion.

    Formula: dilate the truth with the 18-neighbourhood; each 26-connected piece of the result is a zone, and the
    truth in it one lesion. A lesion scores its Dice with all 26-connected predicted pieces that enter its zone. A
    piece that enters no zone is false and scores 0, however small. The value is the mean over the lesions above
    `ignored_volume` and the false pieces.
    Empty: 1 if there is nothing to average.
    Source: Kazerooni et al., 2023; Moawad et al., 2023.
    Verified: BraTS-2023-Metrics, and an implementation with SciPy.
    """
    rows = []
    for lesion, row in _lesion_rows(pair, dilations, ignored_volume):
        rows.append({**row, "dice": 2 * lesion.shared_pixels / (lesion.true_pixels + lesion.predicted_pixels)})
    return _mean_of(rows, "dice", 1.0)


def _farthest(pair: Pair, *, penalty: Penalty = 374) -> float:
    return max(penalty / _millimetres(pair), pair.diagonal)


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, handles_empty=True, worst=_farthest)
def lesion_hd95(
    pair: Pair, *, dilations: Dilations = 3, ignored_volume: IgnoredVolume = 50, penalty: Penalty = 374
) -> Score:
    """Lesion-wise HD95 of BraTS 2023, with its settings for glioma. The JSON output has a row for each lesion.

    Formula: as `lesion_dice`, with the `hd95` of each lesion, and `penalty` for each missed lesion and false piece.
    Empty: 0 if there is nothing to average.
    Void: cleared from both masks, with a warning. Its rim counts as surface, and distances run across it.
    Source: Kazerooni et al., 2023; Moawad et al., 2023.
    Verified: BraTS-2023-Metrics, and an implementation with SciPy and surface-distance 0.1.
    """
    from segassay_plugins.metrics._distances.quantile import covering_value
    from segassay_plugins.metrics._distances.run_surfaces import surfaces_of_runs

    rows, missed = [], penalty / _millimetres(pair)
    for lesion, row in _lesion_rows(pair, dilations, ignored_volume):
        distance = None if row["status"] == "ignored" else missed
        if row["status"] == "found":
            surfaces = surfaces_of_runs(lesion.cut_from(pair.runs), between_pixels=True)
            distance = max(covering_value(*surface, 0.95) for surface in surfaces)
        rows.append({**row, "hd95": distance})
    return _mean_of(rows, "hd95", 0.0)


@metric(better="higher", range=(0, 1), binary=True, handles_empty=True)
def lesion_f1(pair: Pair) -> Score:
    """Lesion F1 of ISLES 2022: a lesion is found if one pixel of it is. The JSON output has a row for each lesion.

    Formula: 2TP / (2TP + FP + FN) over 26-connected pieces. TP counts the true pieces that share a pixel with the
    prediction, FN the other true pieces, and FP the predicted pieces that share none with the truth.
    Empty: 1 if both masks are empty.
    Source: Hernandez Petzsche et al., 2022.
    Verified: the ISLES 2022 code, and an implementation with SciPy.
    """
    from segassay_plugins.metrics._pieces.lesions import lesions

    rows = [_row(pair, lesion) for lesion in _in_order(list(lesions(pair, 0)))]
    found = sum(row["status"] == "found" for row in rows)
    return Score(2 * found / (found + len(rows)) if rows else 1.0, details={"rows": rows})


def _true_count(pair: Pair) -> float:
    from segassay_plugins.metrics._pieces.lesions import pieces

    return max(len(pieces(pair, 3)[1].sizes), 1)


@metric(
    better="lower",
    range=(0, math.inf),
    unit="lesions",
    binary=True,
    handles_empty=True,
    worst=_true_count,
    ranks=False,
)
def lesion_count_difference(pair: Pair) -> float:
    """How far the number of predicted lesions is from the true number.

    Formula: the absolute difference of the numbers of 26-connected pieces. A failed item counts as the true
    number, and at least 1.
    Empty: an empty mask has no pieces.
    Source: Hernandez Petzsche et al., 2022.
    Verified: the ISLES 2022 code.
    """
    from segassay_plugins.metrics._pieces.lesions import pieces

    predicted, true = pieces(pair, 3)
    return abs(len(predicted.sizes) - len(true.sizes))


def _millimetres(pair: Pair) -> float:
    """How many millimetres one unit of the spacing is. Without a known unit, settings are in the spacing's own."""
    return (pair.unit and unit_ratio(pair.unit, "mm")) or 1.0


@intermediate
def _lesion_rows(pair: Pair, dilations: int, ignored_volume: float) -> list[tuple["Lesion", dict[str, Any]]]:
    from segassay_plugins.metrics._pieces.lesions import lesions

    pixel = math.prod(step * _millimetres(pair) for step in pair.spacing)
    rows = []
    for lesion in _in_order(list(lesions(pair, dilations))):
        row = _row(pair, lesion)
        if 0 < lesion.true_pixels * pixel <= ignored_volume * (1 + _ROUNDING):
            row["status"] = "ignored"
        rows.append((lesion, row))
    return rows


def _in_order(found: list["Lesion"]) -> list["Lesion"]:
    return sorted(found, key=lambda lesion: (-lesion.true_pixels, -lesion.predicted_pixels))


def _row(pair: Pair, lesion: "Lesion") -> dict[str, Any]:
    """What every lesion's row has. `centre` is the index of the middle of its box, along each array axis."""
    centre = [(low + high - 1) // 2 for low, high in zip(lesion.low, lesion.high, strict=True)]
    if len(pair.shape) < 3:
        centre = centre[::2][-len(pair.shape) :]
    status = "found" if lesion.predicted_rows else "missed" if lesion.true_pixels else "false"
    return {
        "status": status,
        "centre": centre[::-1] if pair.runs.transposed else centre,
        "true_pixels": lesion.true_pixels,
        "predicted_pixels": lesion.predicted_pixels,
    }


def _mean_of(rows: Sequence[dict[str, Any]], column: str, without_lesions: float) -> Score:
    values = [row[column] for row in rows if row["status"] != "ignored"]
    return Score(math.fsum(values) / len(values) if values else without_lesions, details={"rows": rows})
