"""A network's probability of each class at each pixel."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segassay_api.arrays import Floats, Labels, as_array
from segassay_api.errors import InputError

SUM_TOLERANCE = 0.02
"""Probabilities in 16-bit floats add up to 1 only roughly."""
_ROUNDING = 1e-5
_TELLING_SIZE = 256
"""Fewer logits than this may look like probabilities by chance."""
_CLASS_AXES = (0, 1, -1)
"""As in C x H x W, B x C x H x W and H x W x C."""
_CURE = (
    "If they come from a softmax or a sigmoid, use Probabilities(values) in place of from_logits. "
    "For files or an ONNX model, say probabilities in place of logits."
)


class Probabilities:
    """The probability of each class at each pixel, as C x H x W or C x D x H x W. Plane k belongs to class k.

    A single plane, 1 x H x W or H x W, is the probability of the object. Metrics on labels get each pixel's likeliest
    class. Any array or PyTorch tensor will do, and it is not copied.

    >>> Probabilities([[[0.9, 0.2]], [[0.1, 0.8]]]).labels().tolist()
    [[0, 1]]
    >>> Probabilities.from_logits([[0.0, 800.0]]).of([1]).tolist()
    [[0.5, 1.0]]
    """

    planes: NDArray[Any]
    """The numbers as they were given, which are logits if `logits` is true."""
    logits: bool
    classes: tuple[int, ...] | None = None
    """The class of each plane, once a label map has changed them. A single plane has two: background and object."""
    class_names: Mapping[int, str]
    _likeliest: Labels | None = None

    def __init__(
        self, values: ArrayLike, class_names: Mapping[int, str] | Sequence[str] = (), *, logits: bool = False
    ) -> None:
        planes = as_array(values)
        if planes.dtype.kind not in "biuf" or planes.ndim < 2 or not planes.size:
            raise InputError(
                f"Probabilities are numbers of shape C x H x W or C x D x H x W, not {planes.dtype} of {planes.shape}."
            )
        planes = planes.astype(np.float64 if planes.itemsize >= 8 else np.float32, copy=False)
        self._highest = _checked_highest(planes, logits)
        self.planes = planes[None] if planes.ndim == 2 else planes
        self.logits = logits
        self.class_names = dict(class_names if isinstance(class_names, Mapping) else enumerate(class_names))

    @classmethod
    def from_logits(cls, values: ArrayLike, class_names: Mapping[int, str] | Sequence[str] = ()) -> "Probabilities":
        """The softmax of a network's raw output over its classes, or the sigmoid of a single plane.

        Values that are plainly probabilities already are refused. `Probabilities(values, logits=True)` takes any.
        """
        found = cls(values, class_names, logits=True)
        if 0 < found._highest <= 1 + _ROUNDING:  # Nearly all true logits end here, without another pass.
            _check_not_probabilities(found.planes, found._highest)
        return found

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the image, without the class axis."""
        return self.planes.shape[1:]

    @property
    def class_labels(self) -> tuple[int, ...]:
        """The class of each plane of `values`."""
        return self.classes or tuple(range(max(len(self.planes), 2)))

    @property
    def is_of_one_object(self) -> bool:
        """Whether a single plane gives the probability of the object, whichever label the background has."""
        return len(self.planes) == 1 and self.classes is None

    @property
    def values(self) -> NDArray[Any]:
        """The probabilities, with a plane for each class. The object's single plane is joined by the background's."""
        if len(self.planes) == 1:
            return np.stack([self.of(self.class_labels[:1]), self.of(self.class_labels[1:])])
        if not self.logits:
            return self.planes
        powers = np.exp(self.planes - self.planes.max(axis=0))
        return np.asarray(powers / powers.sum(axis=0))

    def of(self, classes: Sequence[int]) -> Floats:
        """The probability that each pixel belongs to any of these classes, in float64."""
        total = np.zeros(self.shape)
        for index, label in enumerate(self.class_labels):
            if label in classes:
                total += self._plane(index)
        return total

    def labels(self) -> Labels:
        """The likeliest class of each pixel, and the first among equals. An object needs a probability of 0.5."""
        best = self.likeliest_planes()
        return best if self.classes is None else np.take(self.classes, best)

    def with_planes(self, planes: NDArray[Any]) -> "Probabilities":
        """The same kind of numbers for the same classes, such as a crop of these. They are not checked again."""
        changed = copy(self)
        changed.planes, changed._likeliest = planes, None
        vars(changed).pop("_log_sums", None)
        return changed

    def settled(self) -> "Probabilities":
        """The same, with each pixel's likeliest class worked out once. Their array must not change afterwards."""
        changed = self.with_planes(self.planes)
        changed._likeliest = changed.likeliest_planes()
        return changed

    def reshaped(self, shape: Sequence[int]) -> "Probabilities":
        """The same probabilities for an image of this shape, as when an axis of length 1 is dropped."""
        if tuple(shape) == self.shape:
            return self
        return self.with_planes(self.planes.reshape(len(self.planes), *shape))

    def renumbered(self, new_label: Callable[[int], int]) -> "Probabilities":
        """Give each class another number. Classes that get the same one have their probabilities added."""
        labels = tuple(map(new_label, self.class_labels))
        if labels == self.class_labels:
            return self
        distinct = tuple(dict.fromkeys(labels))
        changed = copy(self)
        changed.classes = labels
        if 1 < len(distinct) < len(labels):
            changed = changed.with_planes(np.stack([changed.of([label]) for label in distinct]))
            changed.classes, changed.logits = distinct, False
        return changed

    def __repr__(self) -> str:
        return f"Probabilities({len(self.class_labels)} classes, shape {self.shape})"

    def _plane(self, index: int) -> Floats:
        if len(self.planes) == 1:
            single = self.planes[0].astype(np.float64)
            if self.logits:
                return np.asarray(np.exp(-np.logaddexp(0, -single if index else single)))
            return np.asarray(single if index else 1 - single)
        if not self.logits:
            return np.asarray(self.planes[index], np.float64)
        if "_log_sums" not in vars(self):
            top = self.planes.max(axis=0).astype(np.float64)
            self._log_sums = top + np.log(sum(np.exp(plane - top) for plane in self.planes))
        return np.asarray(np.exp(self.planes[index] - self._log_sums))

    def likeliest_planes(self) -> Labels:
        """For each pixel, the place of its likeliest class in `class_labels`."""
        if self._likeliest is not None:
            return self._likeliest
        if len(self.planes) == 1:
            return np.asarray(self.planes[0] >= (0 if self.logits else 0.5)).view(np.uint8)
        from segassay_api._probability_kernels import argmax

        # A NIfTI volume lies in memory with its first axis fastest, and is read in that order.
        is_reversed = self.planes[0].flags.f_contiguous and not self.planes[0].flags.c_contiguous
        planes = self.planes.T.transpose(-1, *range(len(self.shape))) if is_reversed else self.planes
        best = np.empty(planes.shape[1:], np.uint8 if len(planes) <= 256 else np.int32)
        table = np.ascontiguousarray(planes).reshape(len(planes), -1)
        faulty = argmax(table, best.reshape(-1), self.logits, SUM_TOLERANCE)
        if faulty and self.logits:
            raise InputError("All logits of a pixel are minus infinity, so it has no class.")
        if faulty:
            raise InputError(
                f"The probabilities of shape {self.planes.shape} do not add up to 1 along the first axis. Put the "
                "class axis first, or name the axes, as in axes='bchw'. Give one object's volume as values[None], and "
                "classes that may overlap as a plain array with axes='lhw' and a threshold."
            )
        return best.T if is_reversed else best


def _checked_highest(planes: NDArray[Any], logits: bool) -> float:
    highest = float(planes.max())
    if math.isnan(highest) or highest == math.inf:
        kind = "logits" if logits else "probabilities"
        raise InputError(f"The {kind} hold {'NaN' if math.isnan(highest) else 'infinity'}. Check the model's output.")
    if not logits and ((lowest := float(planes.min())) < 0 or highest > 1 + _ROUNDING):
        raise InputError(
            f"Probabilities lie between 0 and 1, but these run from {lowest:g} to {highest:g}. "
            "For a network's raw output, use Probabilities.from_logits, or --class-scores logits."
        )
    return highest


def _check_not_probabilities(planes: NDArray[Any], highest: float) -> None:
    """Refuse logits, none of them above 1, that are almost surely probabilities, and warn of those that may be."""
    if planes.size < _TELLING_SIZE or (lowest := float(planes.min())) < 0:
        return
    # There are fewer classes than pixels.
    readings = [np.moveaxis(planes, axis, 0) for axis in _CLASS_AXES if planes.shape[axis] ** 2 < planes.size]
    if any(all(plane.min() == plane.max() for plane in by_class) for by_class in readings):
        return  # Every pixel is alike, as in a placeholder.
    is_single = planes.shape[0 if planes.ndim == 3 else 1] == 1
    if any(np.abs(by_class.sum(axis=0) - 1).max() <= SUM_TOLERANCE for by_class in readings if len(by_class) > 1):
        sign = "are never negative and add up to 1 at every pixel"
    # The logits of an untrained network may all lie near 0.1, say, but they do not fill most of the range.
    elif is_single and highest - lowest > 0.5:
        sign = f"all lie between 0 and 1 (from {lowest:.3g} to {highest:.3g}), which would make every pixel object"
    else:
        _warn_of_probabilities()
        return
    raise InputError(f"The logits {sign}, so they are almost surely probabilities. {_CURE}")


@cache  # A validation loop says it once.
def _warn_of_probabilities() -> None:
    logging.getLogger("segassay").warning(f"The logits of a prediction all lie between 0 and 1. {_CURE}")
