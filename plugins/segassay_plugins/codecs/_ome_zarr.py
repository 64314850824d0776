"""What OME-Zarr 0.4 and 0.5 say about an array: its axes, the size of a pixel, and its position."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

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


def full_image(mask: Mask, attributes: Mapping[str, Any], shape: tuple[int, ...], path: Path) -> FullImage | None:
    """Return the finest level of an image, which has this shape, unless the labels have as many pixels.

    Flat labels may belong to a stack, as those of its projection do. Only their own axes count.
    """
    own = {letter: side for letter, side in zip(mask.axes or "", mask.shape, strict=True) if letter in "dhw"}
    letters = _axes(attributes, shape, path)[1]
    kept = [index for index, letter in enumerate(letters) if own.get(letter, 1) > 1]
    if len(kept) < 2 or all(shape[index] == own[letters[index]] for index in kept):
        return None
    geometry = _geometry(attributes, finest_level(attributes), shape, kept, path)
    space = "".join(letters[index] for index in kept)
    if not geometry and mask.grid and not mask.unit:  # An uncalibrated store places its labels in the image's pixels.
        geometry = stage_geometry(space, np.ones(len(kept)), np.zeros(len(kept)), None, path)
    return FullImage(tuple(shape[index] for index in kept), space, **geometry)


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
    dataset = next(each for each in multiscales["datasets"] if str(each["path"]) == level)
    steps = [*dataset.get("coordinateTransformations", ()), *multiscales.get("coordinateTransformations", ())]
    scale, shift = _composed(steps, len(shape))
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
