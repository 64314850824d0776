"""Holding what a segmenter returned to its contract."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal, TypeAlias

from segassay.io.codecs import as_segmentation
from segassay_api import (
    BoundaryMap,
    Hierarchy,
    Mask,
    Pixels,
    PluginError,
    Probabilities,
    Scan,
    Segmentation,
    Stack,
    as_labels,
)

Wanted: TypeAlias = Literal["mask", "levels", "chosen", "mask_or_hierarchy"]
"""The kind of result that a caller can use.

- "mask": one `Mask`. A hierarchy is cut at the level that it has chosen.
- "levels": a hierarchy, a boundary map or a stack.
- "chosen": a `Mask` if the segmenter has chosen one level, and otherwise all its levels.
- "mask_or_hierarchy": whichever of the two the segmenter returned.
"""


def check_result(
    returned: Any, shape: tuple[int, ...] | None, wanted: Wanted, level: float | None = None
) -> Segmentation:
    """Return a segmenter's result as a segmentation of its own, or raise `PluginError` with what is wrong.

    Args:
        shape: The shape that it must have, if any.
        level: The altitude at which to cut a hierarchy, in place of the segmenter's own choice.
    """
    if returned is None:
        raise PluginError("It returned nothing. Return an array of labels, one for each pixel.")
    if level is not None:
        if not isinstance(returned, Hierarchy):
            raise PluginError("It returned no hierarchy, so there is no level to choose.")
        returned = replace(returned, level=level)
    if isinstance(returned, Hierarchy) and wanted in ("mask", "chosen") and returned.level is not None:
        returned = returned.cut(returned.level)
    result: Segmentation
    if isinstance(returned, Hierarchy | BoundaryMap | Stack):
        if wanted == "mask" or (wanted == "mask_or_hierarchy" and not isinstance(returned, Hierarchy)):
            raise PluginError("It returned many levels and chose none. Ask for them all with --hierarchy.")
        result = deepcopy(returned)  # A segmenter may write its next result to the same arrays.
    elif wanted == "levels":
        raise PluginError("It returned a single segmentation, not a hierarchy.")
    else:
        result = _as_mask(returned, shape)
    check_shape(result, shape)
    return result


def split_results(returned: Any, count: int) -> list[Any]:
    """Return the result for each image of a batch, from a list or from the first axis of what a segmenter returned."""
    if isinstance(returned, Probabilities):
        results = [returned.with_planes(planes if planes.ndim > 2 else planes[None]) for planes in returned.planes]
    elif isinstance(returned, list | tuple) or getattr(returned, "ndim", 0) > 2:
        results = list(returned)
    else:
        raise PluginError("It takes a batch, so it must return a list of results, or an array with a batch axis first.")
    if len(results) != count:
        raise PluginError(f"It was given a batch of {count}, but returned {len(results)} results.")
    return results


def check_shape(segmentation: Segmentation, shape: tuple[int, ...] | None) -> None:
    """Raise `PluginError` unless the segmentation has this shape. None allows any."""
    if shape is not None and segmentation.shape != shape:
        raise PluginError(f"It returned shape {segmentation.shape}, but must return {shape}: one label for each pixel.")


def placed(mask: Mask, image: Pixels | Scan) -> Mask:
    """Put a mask where its image lies, unless the segmenter has given it a place or another spacing itself."""
    if not isinstance(image, Scan) or image.axes is None:
        return mask
    if mask.grid is not None or mask.spacing not in (None, image.spacing):
        return mask
    return replace(image.place(mask), unit=mask.unit or image.unit)


def _as_mask(returned: Any, shape: tuple[int, ...] | None) -> Mask:
    """Keep what a `Mask` says about its objects and its place, but nothing that would choose how it is judged."""
    if isinstance(returned, Probabilities):
        returned = _with_class_axis_first(returned, shape)
    given = as_segmentation(returned)
    assert isinstance(given, Mask)
    try:
        labels = as_labels(given.labels, "Its result")
    except ValueError as error:
        cure = (
            "Return one array of integers or booleans. For a network's output, return "
            "Probabilities.from_logits(values), or Probabilities(values) after a softmax or a sigmoid."
        )
        raise PluginError(f"{str(error).partition(' For ')[0]} {cure}") from None
    boolean = labels.dtype == bool
    mask = Mask(
        labels.astype("uint8" if boolean else labels.dtype),  # A copy, as the segmenter may use its array again.
        spacing=None if given.spacing is None else tuple(map(float, given.spacing)),
        unit=given.unit,
        orientation=given.orientation,
        axes=given.axes,
        grid=given.grid,
        segments=None if given.segments is None else deepcopy(tuple(given.segments)),
        class_names=dict(given.class_names),
        members=dict(given.members),
        palette=dict(given.palette),
        background=given.background,
        probabilities=deepcopy(given.probabilities),
        exact=True,
        boolean=boolean or given.boolean,
    )
    mask = _without_padding_axes(mask, shape)
    if mask.probabilities:
        mask = replace(mask, probabilities=mask.probabilities.reshaped(mask.shape))
    if mask.spacing is not None and len(mask.spacing) != mask.labels.ndim:
        raise PluginError(f"Its mask has shape {mask.shape} but the spacing {mask.spacing}. Give one size an axis.")
    return mask


def _with_class_axis_first(probabilities: Probabilities, shape: tuple[int, ...] | None) -> Probabilities:
    """Drop the batch axis of 1 x C x H x W, and give one object's volume a class axis."""
    planes = probabilities.planes
    if shape is not None and planes.shape == shape:
        return probabilities.with_planes(planes[None])
    if len(planes) == 1 and planes.ndim == (2 if shape is None else len(shape)) + 2:
        return probabilities.with_planes(planes[0])
    return probabilities


def _without_padding_axes(mask: Mask, shape: tuple[int, ...] | None) -> Mask:
    """Drop the axes of length 1 that a network leaves at either end, as in (1, 1, H, W) and (H, W, 1)."""
    found = mask.shape
    if shape is None or len(found) == len(shape):
        return mask
    if shape == (*found, 1) and mask.spacing is None and mask.grid is None:  # A scan of one slice.
        return replace(mask, labels=mask.labels[..., None], axes=None)
    for first in range(len(found) - len(shape) + 1):
        kept = slice(first, first + len(shape))
        if found[kept] == shape and set(found[: kept.start] + found[kept.stop :]) == {1}:
            spacing, axes, grid = mask.spacing, mask.axes, mask.grid
            return replace(
                mask,
                labels=mask.labels.reshape(shape),
                spacing=spacing[kept] if spacing and len(spacing) == len(found) else spacing,
                axes=axes[kept] if axes and len(axes) == len(found) else axes,
                grid=grid.along(range(len(found))[kept]) if grid and len(grid.steps) == len(found) else grid,
            )
    return mask
