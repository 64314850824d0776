"""Errors of volume, in millilitres."""

import math
from functools import partial

from segassay_api import InputError, Pair, metric, unit_ratio

_in_ml = partial(metric, unit="ml", binary=True, handles_empty=True, ranks=False)


def _voxel_ml(pair: Pair) -> float:
    if len(pair.shape) != 3:
        raise InputError(f"Millilitres need a volume, but the masks have shape {pair.shape}. Leave out that metric.")
    centimetres = pair.unit and unit_ratio(pair.unit, "cm")
    if not centimetres:
        spacing = ",".join(f"{step:g}" for step in pair.spacing)
        raise InputError(
            f"Millilitres need the size of a voxel in a known unit. Give both, as in --spacing {spacing} --unit mm."
        )
    return math.prod(pair.spacing) * centimetres**3


def _true_volume(pair: Pair) -> float:
    return int(pair.truth.sum()) * _voxel_ml(pair)


def _other_volume(pair: Pair) -> float:
    return math.prod(pair.shape) * _voxel_ml(pair) - _true_volume(pair)


def _largest_difference(pair: Pair) -> float:
    return max(_true_volume(pair), _other_volume(pair))


def _untouched_volume(pair: Pair, side: int) -> float:
    from segassay_plugins.metrics._pieces.lesions import pieces, touched

    voxel = _voxel_ml(pair)
    return int(pieces(pair, 2)[side].sizes[~touched(pair, 2)[side]].sum()) * voxel


@_in_ml(better="lower", range=(0, math.inf), worst=_other_volume)
def false_positive_volume(pair: Pair) -> float:
    """The volume of the predicted lesions that touch no true one, as in autoPET.

    Formula: the volume of the 18-connected predicted pieces that share no voxel with the truth. It is not that of
    the false positive voxels. A failed item counts as the whole image outside the truth.
    Empty: 0 if the prediction is empty.
    Source: Gatidis et al., 2024.
    Verified: the autoPET code, and an implementation with SciPy.
    """
    return _untouched_volume(pair, 0)


@_in_ml(better="lower", range=(0, math.inf), worst=_true_volume)
def false_negative_volume(pair: Pair) -> float:
    """The volume of the true lesions that the prediction does not touch, as in autoPET.

    Formula: the volume of the 18-connected true pieces that share no voxel with the prediction. It is not that of
    the false negative voxels. A failed item counts as the whole truth.
    Empty: 0 if the truth is empty.
    Source: Gatidis et al., 2024.
    Verified: the autoPET code, and an implementation with SciPy.
    """
    return _untouched_volume(pair, 1)


@_in_ml(better="near zero", worst=_largest_difference)
def volume_difference(pair: Pair) -> float:
    """The predicted volume less the true one. Its mean shows a bias, since errors in both directions cancel.

    Formula: (FP - FN) × the volume of a voxel. A failed item counts as the largest difference that fits the image.
    Empty: an empty mask has no volume.
    Source: common use.
    Verified: counts by NumPy.
    """
    return (pair.overlap.false_positives - pair.overlap.false_negatives) * _voxel_ml(pair)


@_in_ml(better="lower", range=(0, math.inf), worst=_largest_difference)
def absolute_volume_difference(pair: Pair) -> float:
    """How far the predicted volume is from the true one, as in ISLES 2022.

    Formula: the absolute value of `volume_difference`.
    Empty: an empty mask has no volume.
    Source: Hernandez Petzsche et al., 2022.
    Verified: the ISLES 2022 code.
    """
    return abs(float(volume_difference(pair)))
