"""Calling a segmenter, and holding it to its contract."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from segassay.io.colour import to_rgb
from segassay.registry.binding import Bound
from segassay_api import BoundaryMap, Hierarchy, InputError, Labels, Mask, Pixels, PluginError, Segmenter, as_labels
from segassay_api.levels import Segmentation, Stack
from segassay_api.plugin import arguments_of


def load_model(bound: Bound[Segmenter]) -> Any:
    return bound.call(bound.plugin.setup) if bound.plugin.setup else None


def segmenter_input(segmenter: Segmenter, pixels: Pixels, source: object = "The image") -> Pixels:
    """A private copy, so that a segmenter which writes to its input harms no other."""
    return pixels.copy() if segmenter.raw else to_rgb(pixels, source)


def start(bound: Bound[Segmenter], model: Any, image: Pixels) -> Callable[[Labels | None], Any]:
    """Prepare an image. The result segments it, given the scribbles if the segmenter takes any."""
    plugin = bound.plugin
    subject = bound.call(plugin.prepare, image) if plugin.prepare else image

    def segment(scribbles: Labels | None) -> Any:
        if plugin.video:
            return next(bound.call(plugin.function, iter([subject]), model), None)
        if plugin.setup and "image" in arguments_of(plugin.function)[0]:  # Then the model may come first.
            return bound.call(plugin.function, model, image=subject, scribbles=scribbles)
        return bound.call(plugin.function, subject, model, scribbles=scribbles)

    return segment


def segment_pixels(
    bound: Bound[Segmenter], model: Any, pixels: Pixels, levels: bool | None, scribbles: Labels | None = None
) -> Segmentation:
    check_scribbles(bound, scribbles, pixels)
    result = start(bound, model, segmenter_input(bound.plugin, pixels))(scribbles)
    return checked(result, pixels.shape, levels)


def check_scribbles(bound: Bound[Segmenter], scribbles: Labels | None, pixels: Pixels) -> None:
    if bound.plugin.interactive != (scribbles is not None):
        verb = "needs" if scribbles is None else "does not take"
        raise InputError(f"{bound.plugin.name} {verb} scribbles (--scribbles).")
    if scribbles is not None and scribbles.shape != _label_shape(pixels.shape):
        raise InputError(f"The scribbles have shape {scribbles.shape}, but the image has {pixels.shape[:2]}.")


def checked(result: Any, image_shape: tuple[int, ...] | None, levels: bool | None) -> Segmentation:
    """What a method returned, as a segmentation.

    With `levels` True it must hold many levels; with False, one; with None, a hierarchy is cut if it says where.
    """
    if result is None:
        raise PluginError("It returned nothing. Return an array of labels, one for each pixel.")
    if isinstance(result, Hierarchy) and not levels and result.level is not None:
        result = result.cut(result.level)
    if isinstance(result, Hierarchy | BoundaryMap | Stack):
        if levels is False:
            raise PluginError("It returned many levels and chose none. Ask for them all with --hierarchy.")
        segmentation: Segmentation = result
    elif levels:
        raise PluginError("It returned a single segmentation, not a hierarchy.")
    else:
        segmentation = _mask(result.labels if isinstance(result, Mask) else result)
    return with_shape(deepcopy(segmentation), image_shape)  # A segmenter may write its next result to the same array.


def with_shape(segmentation: Segmentation, image_shape: tuple[int, ...] | None) -> Segmentation:
    if image_shape is not None and segmentation.shape != _label_shape(image_shape):
        raise PluginError(
            f"It returned shape {segmentation.shape}, but must return {_label_shape(image_shape)}: "
            "one label for each pixel."
        )
    return segmentation


def _label_shape(image_shape: tuple[int, ...]) -> tuple[int, ...]:
    in_colour = len(image_shape) == 4 or (len(image_shape) == 3 and image_shape[2] <= 4)
    return image_shape[:-1] if in_colour else image_shape


def _mask(result: Any) -> Mask:
    try:
        labels = as_labels(result, "Its result")
    except ValueError as error:
        raise PluginError(f"{str(error).partition(' For ')[0]} Return one array of integers or booleans.") from None
    return Mask(labels.view("uint8"), provenance={"boolean": True}) if labels.dtype == bool else Mask(labels)
