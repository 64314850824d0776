"""The one place that calls a segmenter: it copies the input, seeds the generators and checks the result.

Every entry point goes through it, so a segmenter gives the same mask in Python, in `segment`, in a campaign and in
the workbench.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from segassay.io.colour import ImageRange, label_shape, to_rgb
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.segmenting.checking import Wanted, check_result, placed, split_results
from segassay.segmenting.prompts import as_prompts, as_scribbles, check_prompts, mark_one_object
from segassay_api import (
    BACKGROUND,
    InputError,
    Item,
    Labels,
    Mask,
    Pixels,
    PluginError,
    Prompt,
    Scan,
    Segmentation,
    Segmenter,
    clock,
)
from segassay_api.plugin import arguments_of
from segassay_api.seeding import seed_globals, seeded

Guard: TypeAlias = Callable[[], AbstractContextManager[object]]
"""Makes a context that surrounds the segmenter's own work, so that its errors can be told from bad input."""
Guidance: TypeAlias = Labels | Sequence[Prompt]
"""What a user gives an interactive segmenter: an array of scribbles, or prompts. Each is converted to the other."""


def load_model(bound: Bound[Segmenter], seed: int | None = None) -> Any:
    """Run the segmenter's set-up and return its model, or None if it has no set-up."""
    if not bound.plugin.setup:
        return None
    with _seeded(seed):
        return bound.call(bound.plugin.setup)


def run_segmenter(
    bound: Bound[Segmenter],
    model: Any,
    image: Pixels | Scan,
    *,
    guidance: Guidance | None = None,
    wanted: Wanted = "mask",
    level: float | None = None,
    **options: Any,
) -> Segmentation:
    """Segment one image. For example, `run_segmenter(bound, load_model(bound), pixels)` returns a `Mask`.

    Args:
        image: As its file holds it. The segmenter gets a copy. The mask of a `Scan` gets its grid and spacing.
        guidance: For an interactive segmenter: prompts, or labels where the user drew and 0 elsewhere.
        wanted: The kind of result that the caller can use.
        level: The altitude at which to cut a hierarchy, in place of the segmenter's own choice.
        options: The `seed`, `source`, `item`, `any_shape` and `guard` of `PreparedImage`.
    """
    return PreparedImage(bound, model, image, **options).segment(guidance, wanted, level)


@dataclass
class PreparedImage:
    """An image that can be segmented again and again with other prompts. The segmenter's `prepare` runs once."""

    bound: Bound[Segmenter]
    model: Any
    image: Pixels | Scan
    _: KW_ONLY
    seed: int | None = None
    """By default 0, or the seed of the segmenter that is calling this one."""
    source: object = "The image"
    """Names the image in messages."""
    item: Item | None = None
    """Gives the name, spacing and facts. By default, they come from the image's file."""
    any_shape: bool = False
    """Accept a result of another size, which the protocol will resize."""
    image_range: ImageRange | None = None
    """What the images of a run share, if they do not have 8 bits."""
    guard: Guard = nullcontext
    _prepared: list[Any] = field(default_factory=list)
    _copy: Pixels | None = None
    _state: dict[Any, Any] = field(default_factory=dict)
    _last_prompts: tuple[Prompt, ...] = ()

    def prepare(self) -> Any:
        """Return the segmenter's input: a fresh copy of the image, or what its `prepare` has made of one."""
        plugin = self.bound.plugin
        if not self._prepared:
            self._copy = _private_copy(plugin, self.image, self.source, self.image_range)
            if not plugin.prepare:
                return self._copy
            with _seeded(self.seed), self.guard():
                about = self.item_inputs(plugin.prepare)
                self._prepared.append(self.bound.call(plugin.prepare, self._copy, self.model, **about))
        return self._prepared[0]

    def item_inputs(self, function: Callable[..., Any]) -> dict[str, Any]:
        """Those of `name`, `spacing` and `facts` that one of the segmenter's functions takes."""
        item = self.item or Item(name_of(self.source))
        if item.spacing is None and isinstance(self.image, Scan):
            item = replace(item, spacing=self.image.spacing)
        return item_inputs(self.bound.plugin, function, item)

    def input_was_changed(self) -> bool:
        """Whether the segmenter has written to its copy of the image."""
        original = _private_copy(self.bound.plugin, self.image, self.source, self.image_range)
        return self._copy is not None and self._copy.tobytes() != original.tobytes()

    def segment(
        self, guidance: Guidance | None = None, wanted: Wanted = "mask", level: float | None = None
    ) -> Segmentation:
        """Call the segmenter, and return its checked result. The arguments are those of `run_segmenter`."""
        if self.bound.plugin.batch and guidance is None:
            return run_on_batch([self], wanted, level)[0]
        shape = label_shape(self.image)
        _check_guidance(self.bound.plugin, guidance, shape)
        inputs = {} if guidance is None else self._guiding_inputs(guidance, shape)
        one_object = "scribbles" in inputs and mark_one_object(inputs["scribbles"])
        subject = self.prepare()
        with _seeded(self.seed), self.guard():
            returned = self._call(subject, inputs | self.item_inputs(self.bound.plugin.function))
            result = self._checked(returned, wanted, level)
        if one_object and isinstance(result, Mask) and result.background is None:
            return replace(result, background=BACKGROUND)
        return result

    def _checked(self, returned: Any, wanted: Wanted, level: float | None) -> Segmentation:
        result = check_result(returned, None if self.any_shape else label_shape(self.image), wanted, level)
        return placed(result, self.image) if isinstance(result, Mask) else result

    def _guiding_inputs(self, guidance: Guidance, shape: tuple[int, ...]) -> dict[str, Any]:
        """Those of `scribbles`, `prompts` and `state` that the segmenter takes."""
        plugin = self.bound.plugin
        inputs: dict[str, Any] = {}
        if "scribbles" in arguments_of(plugin.function)[0]:
            inputs["scribbles"] = guidance.copy() if isinstance(guidance, np.ndarray) else as_scribbles(guidance, shape)
        if plugin.prompt_inputs:
            prompts = as_prompts(guidance) if isinstance(guidance, np.ndarray) else tuple(guidance)
            if prompts[: len(self._last_prompts)] != self._last_prompts:  # Nothing may remain of an undone click.
                self._state = {}
            self._last_prompts = prompts
            offered = {"prompts": prompts, "state": self._state}
            inputs |= {name: offered[name] for name in plugin.prompt_inputs}
        return inputs

    def _call(self, subject: Any, named: dict[str, Any]) -> Any:
        bound, plugin = self.bound, self.bound.plugin
        if plugin.video:
            return next(bound.call(plugin.function, iter([subject]), self.model, **named), None)
        image = "images" if plugin.batch else "image"
        if plugin.setup and image in arguments_of(plugin.function)[0]:  # Then the model may come first.
            return bound.call(plugin.function, self.model, **{image: subject}, **named)
        return bound.call(plugin.function, subject, self.model, **named)


def name_of(source: object) -> str:
    """The name of an image outside any data set: `liver` for `scans/liver.nii.gz`, and empty for an array."""
    return Path(source.name.removesuffix(".gz")).stem if isinstance(source, Path) else ""


def item_inputs(segmenter: Segmenter, function: Callable[..., Any], item: Item) -> dict[str, Any]:
    """Those of an item's `name`, `spacing` and `facts` that one of a segmenter's functions takes."""
    offered = {"name": item.name, "spacing": item.spacing, "facts": dict(item.facts)}
    return {name: offered[name] for name in segmenter.item_inputs(function)}


def run_on_batch(images: Sequence[PreparedImage], wanted: Wanted, level: float | None = None) -> list[Segmentation]:
    """Segment images with their segmenter, which takes batches. Each call gets inputs of one shape, which stack."""
    subjects = [image.prepare() for image in images]
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for index, subject in enumerate(subjects):
        by_shape.setdefault(tuple(getattr(subject, "shape", ())), []).append(index)
    first, results = images[0], {}
    for indices in by_shape.values():
        about = [images[index].item_inputs(first.bound.plugin.function) for index in indices]
        named = {name: [each[name] for each in about] for name in about[0]}
        with _seeded(first.seed), first.guard():
            returned = first._call([subjects[index] for index in indices], named)
            for index, result in zip(indices, split_results(returned, len(indices)), strict=True):
                results[index] = images[index]._checked(result, wanted, level)
    return [results[index] for index in range(len(images))]


def run_on_shot(
    bound: Bound[Segmenter],
    model: Any,
    frames: Iterable[Pixels],
    *,
    level: float | None = None,
    seed: int | None = None,
    item: Item | None = None,
) -> Generator[Mask, None, None]:
    """Yield a mask for each frame of one shot. Take no more masks than there are frames, and close the iterator.

    An image segmenter gets each frame as it would get an image. A video segmenter gets them all as one stream, and
    is seeded once, at the start of the shot.
    """
    plugin, item = bound.plugin, item or Item("")
    if not plugin.video:
        for frame in _read_aside(frames):
            mask = run_segmenter(bound, model, frame, level=level, seed=seed, item=item)
            assert isinstance(mask, Mask)
            yield replace(mask, probabilities=None)
        return
    shape: tuple[int, ...] = ()

    def inputs() -> Iterator[Any]:
        nonlocal shape
        for frame in _read_aside(frames):
            shape, image = label_shape(frame), _private_copy(plugin, frame, "The frame")
            if plugin.prepare:
                image = bound.call(plugin.prepare, image, model, **item_inputs(plugin, plugin.prepare, item))
            yield image

    with _seeded(seed):
        results = bound.call(plugin.function, inputs(), model, **item_inputs(plugin, plugin.function, item))
        while True:
            returned = next(results, None)
            if returned is None:
                raise PluginError("It yielded nothing. Yield one array of labels for each frame.")
            mask = check_result(returned, shape, "mask", level)
            assert isinstance(mask, Mask)
            yield replace(mask, probabilities=None)


def _read_aside(frames: Iterable[Pixels]) -> Iterator[Pixels]:
    """Reading a frame is not the segmenter's doing, so it is not timed."""
    remaining = iter(frames)
    while True:
        with clock.untimed():
            frame = next(remaining, None)
        if frame is None:
            return
        yield frame


def _seeded(seed: int | None) -> AbstractContextManager[None]:
    if Registry.of_this_worker and seed is not None:  # No caller has drawn here, so there is no state to restore.
        seed_globals(seed)
        return nullcontext()
    return seeded(seed)


def _private_copy(
    segmenter: Segmenter, image: Pixels | Scan, source: object, image_range: ImageRange | None = None
) -> Pixels:
    """A segmenter that writes to its input must harm no other."""
    pixels = image.pixels if isinstance(image, Scan) else image
    is_volume = isinstance(image, Scan) and image.axes and math.prod(label_shape(image)[2:]) > 1
    if is_volume and not segmenter.raw:  # Three slices would otherwise pass for three colours.
        raise InputError(f"{source} is a volume of shape {pixels.shape}. It needs a segmenter declared with raw=True.")
    with clock.untimed():
        return pixels.copy() if segmenter.raw else to_rgb(pixels, source, image_range)


def _check_guidance(segmenter: Segmenter, guidance: Guidance | None, shape: tuple[int, ...]) -> None:
    if segmenter.interactive != (guidance is not None):
        verb = "needs" if guidance is None else "does not take"
        raise InputError(f"{segmenter.name} {verb} scribbles (--scribbles).")
    if isinstance(guidance, np.ndarray):
        if guidance.shape != shape:
            raise InputError(f"The scribbles have shape {guidance.shape}, but the image has {shape}.")
    elif guidance is not None:
        check_prompts(guidance, shape)
