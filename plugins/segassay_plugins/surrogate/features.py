"""Simple measures of the error between two masks, which surrogates combine. Each is also a metric of its own."""

import math

import numpy as np

from segassay_api import Bools, Floats, Integers, Pair, intermediate, metric


def _pixels(pair: Pair) -> float:
    return math.prod(pair.shape)


def _diagonal(pair: Pair) -> float:
    return pair.diagonal


_in_pixels = metric(better="lower", range=(0, math.inf), unit="pixels", binary=True, worst=_pixels, ranks=False)
_in_length = metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal, ranks=False)


@intermediate
def _component_sizes(pair: Pair) -> Integers:
    error = np.atleast_2d(pair.prediction != pair.truth)
    if error.ndim == 2:
        import cv2

        labels = cv2.connectedComponents(error.view(np.uint8), connectivity=8)[1]
    else:
        from scipy import ndimage

        labels = ndimage.label(error, np.ones((3, 3, 3)))[0]
    return np.bincount(labels[error])[1:]


def _moments(mask: Bools, spacing: tuple[float, ...]) -> tuple[int, Floats, float]:
    """A mask's area, its centroid, and the mean squared distance of its pixels from there."""
    axes = set(range(mask.ndim))
    profiles = [mask.sum(axis=tuple(axes - {axis}), dtype=np.uint32) for axis in range(mask.ndim)]
    area = int(profiles[0].sum())
    centroid, spread = np.zeros(mask.ndim), 0.0
    for axis, profile in enumerate(profiles):
        places, shares = np.arange(len(profile)) * spacing[axis], profile / max(area, 1)
        centroid[axis] = shares.dot(places)
        spread += shares.dot((places - centroid[axis]) ** 2)
    return area, centroid, spread


@intermediate
def _true_moments(pair: Pair) -> tuple[int, Floats, float]:
    return _moments(pair.truth, pair.spacing)


@metric(better="lower", range=(0, math.inf), unit="pixels", binary=True, worst=_pixels)
def statistical_error(pair: Pair) -> float:
    """The number of pixels on the wrong side of the foreground.

    Formula: FP + FN.
    Empty: one empty mask counts as all pixels of the image.
    Source: Minervini, Rusu and Tsaftaris.
    Verified: a count with NumPy.
    """
    return pair.overlap.false_positives + pair.overlap.false_negatives


@metric(better="lower", range=(0, math.inf), binary=True, worst=_pixels, ranks=False)
def cc_count(pair: Pair) -> float:
    """The number of separate errors.

    Formula: the connected components of S xor G. Pixels that touch at a corner are connected.
    Empty: one empty mask counts as the number of pixels in the image.
    Source: Minervini, Rusu and Tsaftaris, who do not state the connectivity.
    Verified: scikit-image's `label`.
    """
    return len(_component_sizes(pair))


@_in_pixels
def cc_max(pair: Pair) -> float:
    """The size of the largest error.

    Formula: the largest of the components that `cc_count` counts; 0 if there is none.
    Empty: one empty mask counts as all pixels of the image.
    Source: Minervini, Rusu and Tsaftaris.
    Verified: scikit-image's `label`.
    """
    return int(_component_sizes(pair).max(initial=0))


@_in_pixels
def cc_mean(pair: Pair) -> float:
    """The mean size of the errors.

    Formula: the mean size of the components that `cc_count` counts; 0 if there is none.
    Empty: one empty mask counts as all pixels of the image.
    Source: Minervini, Rusu and Tsaftaris.
    Verified: scikit-image's `label`.
    """
    sizes = _component_sizes(pair)
    return float(sizes.mean()) if len(sizes) else 0.0


@_in_pixels
def cc_std(pair: Pair) -> float:
    """How much the errors differ in size.

    Formula: the sample standard deviation of the sizes of the components that `cc_count` counts; 0 for fewer than two.
    Empty: one empty mask counts as all pixels of the image.
    Source: Minervini, Rusu and Tsaftaris.
    Verified: scikit-image's `label`.
    """
    sizes = _component_sizes(pair)
    return float(sizes.std(ddof=1)) if len(sizes) > 1 else 0.0


@_in_length
def centroid_shift(pair: Pair) -> float:
    """The distance between the centres of the two masks.

    Formula: ‖mean of S - mean of G‖.
    Empty: one empty mask counts as the image's diagonal.
    Source: common use.
    Verified: a computation from pixel coordinates.
    """
    return math.dist(_moments(pair.prediction, pair.spacing)[1], _true_moments(pair)[1])


@_in_length
def error_moment(pair: Pair) -> float:
    """The size of the error, weighed by how far out it lies.

    Formula: |E| / |S ∪ G| × the root mean square distance of E = S xor G from the centroid of G.
    Empty: one empty mask counts as the image's diagonal.
    Source: defined here.
    Verified: a computation from pixel coordinates.
    """
    area, centroid, spread = _moments(pair.prediction != pair.truth, pair.spacing)
    union = int(np.count_nonzero(pair.prediction | pair.truth))
    return area / union * math.sqrt(spread + math.dist(centroid, _true_moments(pair)[1]) ** 2)
