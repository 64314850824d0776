"""Pairing the axes of two masks by their letters, where no grids say where they lie.

NIfTI counts x first ("whd"), and pictures and TIFF stacks count it last ("dhw"). A bare array does not say.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np

from segassay.protocol.moving import moved
from segassay_api import InputError, Labels, Mask, Protocol

_SLOWEST_FIRST = "dhw"
_CLEARLY_BETTER = 4


def in_order_of(mask: Mask, truth: Mask, protocol: Protocol, background: int, source: object) -> Mask:
    """The mask with its axes in the truth's order, if both say what their axes are."""
    if mask.axes == truth.axes:
        return mask
    own, wanted = _ranked(mask), _ranked(truth)
    if {own, wanted} in ({"", "wh"}, {"", "whd"}) and mask.shape == truth.shape == truth.shape[::-1]:
        _check_bare_square(mask, truth, own or wanted, background, source)
    if not own or own == wanted or len(own) != len(wanted):
        return mask
    order = [own.index(letter) for letter in wanted]
    turned = mask.transposed(order)
    if mask.segments:
        turned = replace(turned, segments=moved(mask, lambda values, _: values.transpose(order), 0).segments)
    if mask.shape != truth.shape:
        return turned
    if turned.shape != truth.shape or (
        not protocol.axes and _fits_far_better(mask.labels, turned.labels, truth.labels, background)
    ):
        if_turned = f" If it is right as it is, confirm that with --axes {own}." if turned.shape == truth.shape else ""
        raise InputError(
            f"{source} seems to be transposed. Its file orders the axes as {own} and its truth's as {wanted}, but the "
            "two fit only if that is disregarded, as when one array is saved both with nibabel and as a picture. "
            f"To compare the arrays as they are stored, give --geometry ignore.{if_turned}"
        )
    return turned


def permuted_shape(mask: Mask, truth: Mask, source: object) -> InputError:
    """The refusal of a mask whose shape is its truth's in another order."""
    found = (
        f"{source} has shape {mask.shape}, but its truth has {truth.shape}: the same sides with the axes in another "
        "order, so one of them is transposed."
    )
    bare, known = (truth, mask) if _ranked(mask) else (mask, truth)
    letters = _ranked(known)
    if not letters or _ranked(bare):
        order = _orders(mask, truth)[0]
        return InputError(f"{found} Store both in the same axis order, for example as prediction.transpose{order}.")
    likely, *others = ("".join(letters[axis] for axis in order) for order in _orders(known, bare))
    unless = f" The shape would also fit {' or '.join(others)}." if others else ""
    return InputError(
        f"{found} The file with a header has the axes {letters} (w is x, h is y and d is z), and the bare array does "
        f"not say. State the array's axis order with --axes {likely}.{unless}"
    )


def _ranked(mask: Mask) -> str:
    """The mask's letters as a picture or volume would have them. The slice "wd" of a NIfTI volume gives "wh"."""
    axes = (mask.axes or "").replace("?", "d")
    present = [letter for letter in _SLOWEST_FIRST if letter in axes]
    if not len(present) == len(axes) == mask.labels.ndim:
        return ""
    return "".join(_SLOWEST_FIRST[present.index(letter) - len(present)] for letter in axes)


def _orders(mask: Mask, other: Mask) -> list[tuple[int, ...]]:
    """The transpositions that give `mask` the other's shape. Reversal, the usual one, comes first."""
    every = reversed(list(permutations(range(mask.labels.ndim))))
    return [order for order in every if tuple(mask.shape[axis] for axis in order) == other.shape]


def _check_bare_square(mask: Mask, truth: Mask, letters: str, background: int, source: object) -> None:
    """Refuse a bare array that has the shape of a NIfTI file in either order, and fits it only when transposed."""
    if _fits_far_better(mask.labels.T, mask.labels, truth.labels, background):
        raise InputError(
            f"{source} seems to be transposed: it fits its truth far better with the axes reversed. The file with a "
            f"header has the axes {letters} (w is x, h is y and d is z), and the bare array does not say. State the "
            f"array's axis order with --axes {letters[::-1]}, or with --axes {letters} if it is right as it is."
        )


def _fits_far_better(labels: Labels, rival: Labels, truth: Labels, background: int) -> bool:
    """Square masks have one shape either way, so only their contents can raise a doubt about the order of the axes."""
    true_foreground = truth != background

    def errors(candidate: Labels) -> tuple[int, int]:
        in_foreground = (candidate != background) != true_foreground
        return int(np.count_nonzero(in_foreground)), int(np.count_nonzero(candidate != truth))

    return any(_CLEARLY_BETTER * own < other for own, other in zip(errors(labels), errors(rival), strict=True))
