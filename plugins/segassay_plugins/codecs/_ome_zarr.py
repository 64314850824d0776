"""What OME-Zarr 0.4 and 0.5 say about an array: its axes, the size of a pixel, and its position."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segassay_api import Floats, FullImage, InputError, Mask, unit_ratio, unit_symbol
from segassay_plugins.codecs._placing import stage_geometry
from segassay_plugins.codecs._stored_array import StoredArray

_LETTERS = {"z": "d", "y": "h", "x": "w", "c": "c"}


def ome_attributes(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Version 0.5 keeps the keys of 0.4 under `ome`."""
    found: Mapping[str, Any] = attributes.get("ome", attributes)
    return found


def finest_level(attributes: Mapping[str, Any]) -> str:
    """The path of the array at full resolution. Some writers give it as a number."""
    return str(attributes["multiscales"][0]["datasets"][0]["path"])


def label_image(array: StoredArray, attributes: Mapping[str, Any], level: str, path: Path) -> Mask:
    """Return one level as a mask, without any axis of time or channels that has length 1."""
    axes, letters = _axes(attributes, array.shape, path)
    for axis, side in zip(axes, array.shape, strict=True):
        if side > 1 and (axis.get("type") == "time" or axis["name"] == "t"):
            raise InputError(f"{path} holds {side} time points. Save each as a label image of its own.")
    kept = [index for index, letter in enumerate(letters) if letter in "dhw" or array.shape[index] > 1]
    geometry = _geometry(attributes, level, array.shape, [index for index in kept if letters[index] in "dhw"], path)
    labels = array.as_labels().reshape([array.shape[index] for index in kept])
    return Mask(labels, axes="".join(letters[index] for index in kept), **geometry)


class Pyramid(NamedTuple):
    """A group that lists levels."""

    attributes: Mapping[str, Any]
    shape: tuple[int, ...]
    """That of its finest level."""
    path: Path


def in_its_image(mask: Mask, own: Pyramid | None, holder: Pyramid | None) -> Mask:
    """Place a level in its image at full resolution, which is the one that holds its `labels` or else its own top."""
    top = own and _finest(mask, own)
    image = _finest(mask, holder) if holder else None
    # Labels that state no size of a pixel count in those of their own top, even if their image is calibrated.
    if image is None or (top and not top.grid and top.shape == image.shape):
        image = top
    top_grid = _in_pixels(top, mask).grid if top else None
    if mask.grid and top_grid:
        mask = replace(mask, grid=mask.grid.moved(mask.grid.shift_onto(top_grid)))
    sides = dict(zip(mask.axes or "", mask.shape, strict=True))
    if image is None or image.shape == tuple(sides[letter] for letter in image.axes or ""):
        return mask
    image = _in_pixels(image, mask)
    start = top_grid or mask.grid
    if mask.grid and image.grid and start:
        ratio = unit_ratio(image.unit or "", mask.unit or "") or 1.0
        # Labels without a translation begin where their image does. It is the image that moves to them, so that they
        # still lie on other labels without one.
        place = image.grid if any(start.origin) else replace(image.grid, origin=start.origin)
        mask = replace(mask, grid=mask.grid.moved(start.shift_onto(place.scaled(ratio))))
        image = replace(image, grid=place)
    return replace(mask, full_image=image)


def _finest(mask: Mask, pyramid: Pyramid) -> FullImage | None:
    """Return a pyramid's finest level. Flat labels may belong to a stack, so only the labels' own axes count."""
    attributes, shape, path = pyramid
    own = [letter for letter, side in zip(mask.axes or "", mask.shape, strict=True) if letter in "dhw" and side > 1]
    letters = _axes(attributes, shape, path)[1]
    kept = [index for index, letter in enumerate(letters) if letter in own]
    if len(kept) < 2:
        return None
    geometry = _geometry(attributes, finest_level(attributes), shape, kept, path)
    return FullImage(tuple(shape[index] for index in kept), "".join(letters[index] for index in kept), **geometry)


def _in_pixels(image: FullImage, mask: Mask) -> FullImage:
    """An uncalibrated store places its labels in the image's pixels."""
    if image.grid or mask.unit or not mask.grid:
        return image
    ones = np.ones(len(image.shape))
    return replace(image, **stage_geometry(image.axes or "", ones, 0 * ones, None, Path()))


def _axes(attributes: Mapping[str, Any], shape: tuple[int, ...], path: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """Each axis as the file describes it, and its letter."""
    stated = attributes["multiscales"][0].get("axes", "tczyx")
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in stated]
    if len(axes) != len(shape):
        raise InputError(f"{path} names {len(axes)} axes, but its array has shape {shape}. Save it again.")
    letters = ["c" if axis.get("type") == "channel" else _LETTERS.get(str(axis["name"]).lower(), "?") for axis in axes]
    return axes, letters


def _geometry(
    attributes: Mapping[str, Any], level: str, shape: tuple[int, ...], in_space: list[int], path: Path
) -> dict[str, Any]:
    """The `grid`, `spacing` and `unit` of a level along these axes."""
    multiscales, (axes, letters) = attributes["multiscales"][0], _axes(attributes, shape, path)
    levels = {str(each["path"]): each.get("coordinateTransformations", ()) for each in multiscales["datasets"]}
    steps = list(levels[level])
    if not _composed(steps, len(shape))[1].any():  # A level without a translation has that of the finest.
        steps.append({"type": "translation", "translation": _composed(levels[finest_level(attributes)], len(shape))[1]})
    scale, shift = _composed([*steps, *multiscales.get("coordinateTransformations", ())], len(shape))
    units = [unit_symbol(axes[index].get("unit") or "") for index in in_space]
    if not (any(units) or (scale[in_space] != 1).any() or shift[in_space].any()):  # These are a writer's defaults.
        return {}
    # A flat image has a z without a unit as often as not.
    ratios = [unit_ratio(unit, units[-1]) if unit and units[-1] else 1.0 for unit in units]
    if None in ratios:
        raise InputError(f"{path} mixes the units {' and '.join(sorted({*units} - {''}))}. Give all axes one unit.")
    space, factors = "".join(letters[index] for index in in_space), np.array(ratios, float)
    return stage_geometry(space, scale[in_space] * factors, shift[in_space] * factors, units[-1], path)


def _composed(transformations: Sequence[Mapping[str, Any]], ndim: int) -> tuple[Floats, Floats]:
    """The step along each axis, and the centre of the first pixel."""
    scale, shift = np.ones(ndim), np.zeros(ndim)
    for step in transformations:
        if step["type"] == "scale":
            factors = np.array(step["scale"], float).reshape(ndim)
            with np.errstate(invalid="ignore"):  # `checked_grid` reports an infinite scale.
                scale, shift = scale * factors, shift * factors
        elif step["type"] == "translation":
            shift = shift + np.array(step["translation"], float).reshape(ndim)
        elif step["type"] != "identity":
            raise ValueError(f"it has a transformation of the unknown type {step['type']!r}")
    return scale, shift
