"""Putting a prediction on its truth's grid, and refusing masks whose pixels cannot be paired.

Masks that both say where they lie are paired by position, and others by the letters of their axes. Flips, swapped axes
and offsets of whole pixels are undone exactly. Anything else needs `resample` or `resize`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segassay.messages import log
from segassay.protocol.axis_order import in_order_of, permuted_shape
from segassay.protocol.moving import moved, resampling, resizing, shifting, turned
from segassay.protocol.placement import Field, Placement, fields_of, listed
from segassay.protocol.stage import around_part, check_states_position, grid_beside
from segassay.protocol.units import in_unit
from segassay_api import Grid, InputError, Mask, Protocol, Segmentation, in_blocks
from segassay_api.limits import MAX_PIXELS

_BY_INDEX = "If a header is wrong and the arrays correspond pixel for pixel, give --geometry ignore."


def align(mask: Mask, truth: Mask, protocol: Protocol, background: int, source: object) -> Mask:
    """Return the mask with its pixels in the truth's order. `background` fills what it does not cover.

    Both masks have only axes of space. If their shapes still differ afterwards, `check_same_shape` says why.
    """
    if mask.exif_orientation != truth.exif_orientation:
        log.warning(
            f"{source} has EXIF orientation {mask.exif_orientation} and its truth has {truth.exif_orientation}. "
            "Both are scored as a viewer shows them."
        )
    if mask.labels.dtype == np.bool_:
        background = 0
    if _is_placeholder(mask, background):
        return _blank_like(mask, truth, background)
    if protocol.geometry == "ignore":
        return _resized(
            in_order_of(mask, truth, protocol, background, source) if protocol.axes else mask, truth, protocol
        )
    if not protocol.spacing:
        mask = in_unit(mask, truth.unit, source)
    if mask.grid and mask.grid == truth.grid and mask.shape == truth.shape:
        return mask
    placed = around_part(mask, truth, protocol, source) if truth.fill_rule else truth
    if placement := _placement(mask, placed, protocol, source):
        return replace(_by_position(mask, placed, placement, protocol, background, source), grid=truth.grid)
    return _by_index(in_order_of(mask, truth, protocol, background, source), truth, protocol, background, source)


def cover(truth: Mask, other: Mask, protocol: Protocol, background: int, source: object) -> Mask:
    """Pad a truth whose file leaves out empty parts, such as DICOM-SEG, until it covers `other`, read from `source`.

    Any other truth is returned as it is, and so is one that `align` will refuse to pair with `other`.
    """
    background = 0 if truth.labels.dtype == np.bool_ else background
    if _is_placeholder(truth, background):
        return _blank_like(truth, other, background)
    if not truth.cropped or truth.grid is None or protocol.geometry == "ignore":
        return truth
    placement = _placement(other if protocol.spacing else in_unit(other, truth.unit, source), truth, protocol, source)
    if placement is None or not (placement.is_exact or protocol.resample):
        return truth
    field = placement.target
    start, stop = np.minimum(placement.box[0], 0), np.maximum(placement.box[1], field.shape)
    shape = tuple((stop - start).tolist())
    if shape == field.shape or math.prod(shape) > MAX_PIXELS:
        return truth
    # A mask of the whole image that lies beside all of the truth's objects has a wrong header.
    objects = np.count_nonzero(truth.labels != background)
    if not other.cropped and (not placement.overlaps or 0 < objects == _beyond(truth, placement.reversed, background)):
        return truth
    larger = Field(field.origin + start @ field.steps, field.steps, shape)
    kept = [axis for axis, side in enumerate(shape) if side > 1 or axis < truth.labels.ndim]
    grid = Grid(tuple(larger.origin.tolist()), tuple(map(tuple, larger.steps.tolist())), truth.grid.space).along(kept)
    padded = moved(truth, shifting(Placement(field, larger), tuple(shape[axis] for axis in kept)), background)
    if len(kept) == truth.labels.ndim:
        return replace(padded, grid=grid)
    return replace(padded, grid=grid, spacing=grid.spacing, orientation=grid.orientation, axes=None)


def align_truths(truths: Sequence[tuple[Mask, object]], protocol: Protocol) -> list[Mask]:
    """Put the masks of several annotators, each given with its name for messages, on the first one's grid."""
    if len(truths) < 2:
        return [mask for mask, _ in truths]
    (first, first_source), *others = truths
    background = protocol.background or 0
    for mask, source in others:
        first = cover(first, mask, protocol, background, source)
    aligned = [first]
    for mask, source in others:
        aligned.append(align(mask, first, replace(protocol, resize=False), background, source))
        if aligned[-1].shape != first.shape:
            raise InputError(
                f"{source} has shape {mask.shape}, but {first_source} has {first.shape}. "
                "All annotators must label the same image."
            )
    return aligned


def cover_all(truths: Sequence[Mask], other: Mask, protocol: Protocol, source: object) -> Sequence[Mask]:
    """Apply `cover` to truths that share one grid. If one of them is not cropped, it already spans the image."""
    if not truths or not all(truth.cropped for truth in truths):
        return truths
    return [cover(truth, other, protocol, protocol.background or 0, source) for truth in truths]


def check_same_shape(prediction: Segmentation, truth: Mask, source: object) -> None:
    """Refuse a prediction whose shape is not its truth's."""
    if truth.shape == prediction.shape:
        return
    message = f"{source} has shape {prediction.shape}, but its truth has {truth.shape}."
    if isinstance(prediction, Mask) and (prediction.cropped or truth.cropped):
        message += (
            " One of them may leave out empty parts of the image, so they can be paired only by position. Save both "
            "in a format that keeps it, such as NIfTI or NRRD, and leave out --geometry ignore."
        )
    elif isinstance(prediction, Mask) and (cure := _misread_probabilities(prediction, truth)):
        message += cure
    elif sorted(prediction.shape) == sorted(truth.shape):
        if isinstance(prediction, Mask):
            raise permuted_shape(prediction, truth, source)
        message += " One of them is transposed. Store both in the same axis order."
    elif isinstance(prediction, Mask) and len(truth.shape) == len(prediction.shape):
        message += " To resize it by nearest neighbour, give --resize."
    raise InputError(message)


def _misread_probabilities(prediction: Mask, truth: Mask) -> str:
    """The cure, if the first axis of the probabilities was taken for classes but belongs to the truth's shape."""
    if prediction.probabilities is None:
        return ""
    shape = prediction.probabilities.planes.shape
    if shape[:-1] == truth.shape:
        return " If the classes are its last axis, say so, as in --axes hwc, or --axes bhwc for a batch."
    if shape == truth.shape:
        return (
            " Its first axis was read as the classes. For one object's probabilities, give --axes bhw if they are "
            "a batch, or --axes dhw if they are a volume."
        )
    return ""


def _is_placeholder(mask: Mask, background: int) -> bool:
    """Slicer saves a segmentation with no voxels as one voxel of background, in no particular place."""
    return mask.cropped and mask.labels.size == 1 and mask.labels.item() == background


def _blank_like(mask: Mask, other: Mask, background: int) -> Mask:
    return _in_place_of(moved(mask, lambda values, fill: np.full(other.shape, fill, values.dtype), background), other)


def _placement(mask: Mask, truth: Mask, protocol: Protocol, source: object) -> Placement | None:
    """Where the mask lies in the truth, if both say where they lie."""
    own, other = mask.grid, truth.grid
    # A microscope's stage has no known relation to a patient or a map.
    if own is None or other is None or (own.space == "stage") != (other.space == "stage"):
        return None
    if len(own.origin) != len(other.origin) or (own.space != other.space and "map" not in (own.space, other.space)):
        raise InputError(
            f"{source} lies in the coordinate system (CRS) {own.space}, but its truth in {other.space}. Reproject it "
            f"to its truth's, for example with gdalwarp -r near. {_BY_INDEX}"
        )
    if (len(own.steps), len(other.steps)) != (mask.labels.ndim, truth.labels.ndim):
        return None
    placement = Placement(*fields_of(own, mask.shape, other, truth.shape))
    if protocol.spacing and placement.is_scaled and not protocol.resample and mask.shape == truth.shape:
        # The given spacing replaces what both headers say.
        lengths = np.linalg.norm(placement.target.steps, axis=1)[np.argsort(placement.order)]
        own = own.with_spacing(lengths[: len(own.steps)].tolist())
        return Placement(*fields_of(own, mask.shape, other, truth.shape))
    if (grid := grid_beside(mask, truth)) and grid != own:
        return Placement(*fields_of(grid, mask.shape, other, truth.shape))
    return placement


def _by_position(
    mask: Mask, truth: Mask, placement: Placement, protocol: Protocol, background: int, source: object
) -> Mask:
    if not placement.overlaps:
        raise InputError(
            f"{source} and its truth lie in different places and share no pixel: "
            f"{'; '.join(placement.differences(truth.unit))}. Check that they belong together. {_BY_INDEX}"
        )
    sides = tuple(placement.source.shape[axis] for axis in placement.order)
    may_resize = protocol.resize and not (protocol.resample or placement.is_rotated or mask.cropped or truth.cropped)
    if may_resize and sides != placement.target.shape:
        upright = moved(mask, lambda values, _: turned(values, placement), background)
        return _in_place_of(moved(upright, resizing(placement.target.shape, truth.shape), background), truth)
    if placement.is_scaled:
        check_states_position(
            mask, truth, source, " Or give --resize, without --resample, to stretch it over its truth."
        )
    if not placement.is_exact and not protocol.resample:
        raise InputError(
            f"{source} does not lie on its truth's grid: {'; '.join(placement.differences(truth.unit))}. "
            f"To put it on that grid by nearest neighbour, give --resample. {_BY_INDEX}"
        )
    _check_fields(mask, truth, placement, protocol, background, source)
    if placement.is_exact:
        return _in_place_of(moved(mask, shifting(placement, truth.shape), background), truth)
    return _in_place_of(moved(mask, resampling(placement, truth.shape), background), truth)


def _check_fields(
    mask: Mask, truth: Mask, placement: Placement, protocol: Protocol, background: int, source: object
) -> None:
    """Nothing is known of the truth beyond its array, so what is predicted there is neither right nor wrong."""
    outside = _beyond(mask, placement, background)
    if outside and not protocol.resample:
        raise InputError(
            f"{source} has {outside:,} labelled pixels outside the area that its truth covers: it has shape "
            f"{mask.shape} for {truth.shape}, and {'; '.join(placement.differences(truth.unit))}. To score only "
            f"what lies inside, give --resample. To count the rest as errors, pad the truth with background. "
            + _BY_INDEX
        )
    if outside:
        log.warning(f"{source} has {outside:,} labelled pixels outside its truth's area. They are not scored.")
    true_background = 0 if truth.labels.dtype == np.bool_ else protocol.background or 0
    if not mask.cropped and (missed := _beyond(truth, placement.reversed, true_background)):
        log.warning(f"{source} does not reach {missed:,} labelled pixels of its truth. It counts as background there.")


def _beyond(mask: Mask, placement: Placement, background: int) -> int:
    """The number of the mask's labelled pixels that lie outside the target of its placement."""
    start, stop = placement.box
    if placement.is_exact and (start >= 0).all() and (stop <= placement.target.shape).all():
        return 0
    labelled = mask.labels != background
    if mask.void is not None:
        labelled &= ~mask.void
    if placement.is_exact:
        inside = shifting(placement, placement.target.shape)(labelled, 0)
        return int(np.count_nonzero(labelled) - np.count_nonzero(inside))
    if (nearest := placement.reversed.nearest) is not None:  # The target then covers a box of the mask.
        sides = [placement.target.shape[axis] for axis in placement.reversed.order]
        kept = [np.flatnonzero((own >= 0) & (own < side)) for own, side in zip(nearest, sides, strict=True)]
        if tuple(map(len, kept)) == placement.source.shape:
            return 0
        labelled = labelled.reshape(placement.source.shape)
        if not all(map(len, kept)):
            return int(np.count_nonzero(labelled))
        blocks = in_blocks(labelled)
        inside = blocks.taken(kept, False) if blocks else labelled[tuple(slice(own[0], own[-1] + 1) for own in kept)]
        return int(np.count_nonzero(labelled) - np.count_nonzero(inside))
    labelled = np.asarray(labelled)
    inside = placement.reversed.sampled(np.broadcast_to(True, placement.target.shape), False)
    return int(np.count_nonzero(labelled & ~inside.reshape(mask.shape)))


def _by_index(mask: Mask, truth: Mask, protocol: Protocol, background: int, source: object) -> Mask:
    """Pair masks of which at least one does not say where it lies, if nothing else in their headers disagrees."""
    if mask.orientation and truth.orientation and mask.orientation != truth.orientation:
        raise InputError(
            f"{source} has the axes {mask.orientation}, but its truth has {truth.orientation}, and one of them does "
            f"not say where it lies. Reorient it to the truth. {_BY_INDEX}"
        )
    own, other = mask.spacing, truth.spacing
    if protocol.resize and mask.shape != truth.shape:
        return _resized(mask, truth, protocol)
    if not own or not other or not len(own) == len(other) == mask.labels.ndim == truth.labels.ndim:
        return mask
    if own == other or np.allclose(own, other, 1e-3, 0) or (protocol.spacing and mask.shape == truth.shape):
        return mask
    if mask.shape != truth.shape and sorted(mask.shape) == sorted(truth.shape):
        raise permuted_shape(mask, truth, source)
    # Without positions, only masks of one size in the world can be laid over each other.
    gaps = np.abs(np.multiply(own, mask.shape) - np.multiply(other, truth.shape))
    can_resample = mask.shape != truth.shape and (gaps < np.maximum(own, other)).all()
    if can_resample and protocol.resample:
        fields = (
            Field(np.divide(each.spacing or (), 2), np.diag(each.spacing or ()), each.shape) for each in (mask, truth)
        )
        return _in_place_of(moved(mask, resampling(Placement(*fields), truth.shape), background), truth)
    if can_resample:
        cure = "To put it on its truth's grid by nearest neighbour, give --resample."
    elif mask.shape == truth.shape:
        cure = "If a header is wrong, give the right spacing with --spacing."
    else:
        cure = "They cover areas of different size, and do not both say where. Save both with their positions."
    raise InputError(f"{source} has the spacing {listed(own)}, but its truth has {listed(other)}. {cure}")


def _resized(mask: Mask, truth: Mask, protocol: Protocol) -> Mask:
    if not protocol.resize or mask.labels.ndim != truth.labels.ndim:
        return mask
    # Resizing a transposed or cropped mask would give a number, and a wrong one.
    if sorted(mask.shape) == sorted(truth.shape) or mask.cropped or truth.cropped:
        return mask
    return _in_place_of(moved(mask, resizing(truth.shape, truth.shape), 0), truth)


def _in_place_of(mask: Mask, truth: Mask) -> Mask:
    return replace(
        mask, axes=truth.axes, grid=truth.grid, spacing=truth.spacing, unit=truth.unit, orientation=truth.orientation
    )
