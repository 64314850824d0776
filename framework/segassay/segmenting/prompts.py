"""Checking prompts, and converting between them and scribbles, so that any interactive segmenter takes either."""

from collections.abc import Sequence

import numpy as np

from segassay_api import BACKGROUND, OBJECT, Box, InputError, Labels, Point, Prompt, Scribble


def mark_one_object(scribbles: Labels) -> bool:
    """Scribbles of 1 and 2 alone mark an object and its background. Any others mark regions."""
    return bool(scribbles.min() >= 0 and scribbles.max() <= max(OBJECT, BACKGROUND))


def check_prompts(prompts: Sequence[Prompt], shape: tuple[int, ...]) -> None:
    """Raise `InputError` unless there is a prompt, and each lies in an image of this shape."""
    if not prompts:
        raise InputError("There are no prompts. Give at least one Point, Box or Scribble.")
    for prompt in prompts:
        if not isinstance(prompt, Prompt):
            raise InputError(f"{prompt!r} is no prompt. Give a Point, Box or Scribble, such as Point((row, column)).")
        name = "A scribble" if isinstance(prompt, Scribble) else repr(prompt)
        pixels = np.array(_outermost_pixels(prompt))
        if pixels.dtype.kind not in "iu" or pixels.shape[1:] != (len(shape),):
            raise InputError(f"{name} needs {len(shape)} whole numbers for each position, as array indices.")
        if (pixels < 0).any() or (pixels >= shape).any():
            raise InputError(f"{name} is not inside the image of shape {shape}. Positions are (row, column).")
        if isinstance(prompt, Box) and (pixels[0] > pixels[1]).any():
            raise InputError(f"{name} is empty. Its stop must be greater than its start along each axis.")
        if prompt.label < 0:
            raise InputError(f"{name} has a negative label. Use 0 for the background, and 1 or more for objects.")


def as_prompts(scribbles: Labels) -> tuple[Prompt, ...]:
    """Return a `Scribble` for each connected stroke. An array holds no order, so the background's come last."""
    from skimage import measure

    background = BACKGROUND if mark_one_object(scribbles) else None
    strokes = []
    for piece in measure.regionprops(measure.label(scribbles)):  # type: ignore[no-untyped-call, unused-ignore]
        positions = tuple(map(tuple, piece.coords.tolist()))
        label = int(scribbles[positions[0]])
        strokes.append(Scribble(positions, 0 if label == background else label))
    if not strokes:
        raise InputError("The scribbles are all 0, which means unmarked. Mark each region with a label from 1.")
    return tuple(sorted(strokes, key=lambda stroke: stroke.label == 0))


def as_scribbles(prompts: Sequence[Prompt], shape: tuple[int, ...]) -> Labels:
    """Paint the prompts for one object as 1 and 2. As in GrabCut, all that lies outside the boxes is background."""
    if any(prompt.label > OBJECT for prompt in prompts):
        raise InputError("This segmenter takes prompts for one object only. For more labels, give it scribbles.")
    scribbles = np.zeros(shape, np.uint8)
    boxes = [prompt for prompt in prompts if isinstance(prompt, Box) and prompt.label]
    if boxes:
        scribbles[...] = BACKGROUND
    for box in boxes:
        scribbles[box.slices] = 0
    for prompt in prompts:
        if prompt not in boxes:
            paint(scribbles, prompt, OBJECT if prompt.label else BACKGROUND)
    return scribbles


def paint(canvas: Labels, prompt: Prompt, value: int) -> None:
    """Set the pixels of a point's disc, a box or a scribble."""
    if isinstance(prompt, Box):
        canvas[prompt.slices] = value
    elif isinstance(prompt, Scribble):
        canvas[tuple(np.transpose(prompt.positions))] = value
    else:
        reach = int(prompt.radius)
        window = tuple(
            slice(max(middle - reach, 0), min(middle + reach + 1, size))
            for middle, size in zip(prompt.position, canvas.shape, strict=True)
        )
        squares = sum((axis - middle) ** 2 for axis, middle in zip(np.ogrid[window], prompt.position, strict=True))
        canvas[window][np.sqrt(squares) <= prompt.radius] = value


def _outermost_pixels(prompt: Prompt) -> Sequence[Sequence[int]]:
    if isinstance(prompt, Point):
        return [prompt.position]
    if isinstance(prompt, Scribble):
        return prompt.positions
    return [prompt.start, [end - 1 for end in prompt.stop]] if len(prompt.start) == len(prompt.stop) else []
