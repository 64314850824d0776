"""What OME-Zarr 0.4 and 0.5 say about an array: its axes, the size of a pixel, and its position."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import Floats, InputError, Mask, unit_ratio, unit_symbol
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
    multiscales = attributes["multiscales"][0]
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in multiscales.get("axes", "tczyx")]
    if len(axes) != array.ndim:
        raise InputError(f"{path} names {len(axes)} axes, but its array has shape {array.shape}. Save it again.")
    letters = ["c" if axis.get("type") == "channel" else _LETTERS.get(str(axis["name"]).lower(), "?") for axis in axes]
    for axis, side in zip(axes, array.shape, strict=True):
        if side > 1 and (axis.get("type") == "time" or axis["name"] == "t"):
            raise InputError(f"{path} holds {side} time points. Save each as a label image of its own.")
    kept = [index for index, letter in enumerate(letters) if letter in "dhw" or array.shape[index] > 1]
    in_space = [index for index in kept if letters[index] in "dhw"]

    dataset = next(each for each in multiscales["datasets"] if str(each["path"]) == level)
    steps = [*dataset.get("coordinateTransformations", ()), *multiscales.get("coordinateTransformations", ())]
    scale, shift = _composed(steps, array.ndim)
    units = [unit_symbol(axes[index].get("unit") or "") for index in in_space]
    # A flat image has a z without a unit as often as not.
    ratios = np.array([unit_ratio(unit, units[-1]) or 1.0 for unit in units])
    geometry = {}
    if any(units) or (scale[in_space] != 1).any() or shift[in_space].any():  # Otherwise they are a writer's defaults.
        space = "".join(letters[index] for index in in_space)
        geometry = stage_geometry(space, scale[in_space] * ratios, shift[in_space] * ratios, units[-1], path)
    labels = array.as_labels().reshape([array.shape[index] for index in kept])
    return Mask(labels, axes="".join(letters[index] for index in kept), **geometry)


def _composed(transformations: Sequence[Mapping[str, Any]], ndim: int) -> tuple[Floats, Floats]:
    """The step along each axis, and the centre of the first pixel."""
    scale, shift = np.ones(ndim), np.zeros(ndim)
    for step in transformations:
        if step["type"] == "scale":
            factors = np.array(step["scale"], float).reshape(ndim)
            scale, shift = scale * factors, shift * factors
        elif step["type"] == "translation":
            shift = shift + np.array(step["translation"], float).reshape(ndim)
        elif step["type"] != "identity":
            raise ValueError(f"it has a transformation of the unknown type {step['type']!r}")
    return scale, shift
