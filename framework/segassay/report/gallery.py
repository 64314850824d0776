"""Each method's worst items as pictures: image, truth, prediction and error map."""

import base64
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import cv2

from segassay.messages import describe_error
from segassay.registry.registry import Registry, is_built_in
from segassay.report.blocks import Block, Example, Gallery, Legend, on
from segassay.report.earlier_pictures import EarlierPictures
from segassay.report.inputs import RunInputs
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import number
from segassay.results.method_results import MethodResults
from segassay.visuals.drawing import Side, Style, draw
from segassay.visuals.scored import Position, ScoredItem
from segassay.visuals.scored_large import PLACES, ScoredLarge
from segassay_api import Image, InputError

_WORST, _OPEN, _SIDE, _QUALITY = 3, 4, 280, 80
_MOST_METHODS = 40


class _View(NamedTuple):
    """The part of an item that an example shows."""

    scored: ScoredItem
    at: Position


def worst_items(dataset: DatasetResults, registry: Registry, earlier: EarlierPictures) -> Iterator[Block]:
    """A gallery for each method, from the best to the worst."""
    # Only a worker can survive a metric that hangs or crashes.
    inputs = RunInputs(registry, dataset, may_call=is_built_in)
    for place, method in enumerate(dataset.in_order()):
        result = dataset.result(method)
        gallery = Gallery(method.label + on(dataset), [], {}, place >= _OPEN)
        for item in _worst(method, result):
            add_example(gallery, inputs, method, item, result, earlier, pictured=place < _MOST_METHODS)
        if gallery.examples:
            yield gallery


def add_example(
    gallery: Gallery,
    inputs: RunInputs,
    method: MethodResults,
    item: str,
    result: str,
    earlier: EarlierPictures,
    *,
    kind: str | None = None,
    pictured: bool = True,
    named: bool = False,
    like: _View | None = None,
) -> _View | None:
    """Add one item's pictures to a gallery, and return what they show.

    Args:
        kind: With a kind of error, even an empty one, errors are coloured by kind.
        named: The title names the method.
        like: Another method's view of the item, whose slice or places this one shows too.
    """
    value = wording.decimal(number(method.items[item].get(result)))
    subject = f"{method.label} on {item}" if named else item
    title = wording.marked(f"{subject}: {result} {value}", method.optimistic(result))
    example, legend, view = Example(wording.printable(title)), Legend(), None
    try:
        if pictured:
            view = _view(inputs, method, item, result, kind, like)
            example, legend = _illustrated(example, view, result, kind)
    except Exception as error:  # No picture is worth a failed run.
        # An unusable prediction is refused once more here. Its recorded cause has the words of the campaign file.
        recorded = method.failures.get(item) if isinstance(error, InputError) else None
        example.remark = f"No picture: {recorded or describe_error(error)}"
    if not example.pictures or example.lacks_image:
        example, legend = earlier.find(gallery.title, example.title) or (example, legend)
    gallery.examples.append(example)
    gallery.legend |= legend
    return view


def add_comparison(
    gallery: Gallery,
    inputs: RunInputs,
    leader: MethodResults,
    rival: MethodResults,
    item: str,
    result: str,
    earlier: EarlierPictures,
) -> None:
    """Add the pictures of two methods for one item, the leader's first. Both show where the rival does worst."""
    view = add_example(gallery, inputs, rival, item, result, earlier, kind="", named=True)
    add_example(gallery, inputs, leader, item, result, earlier, kind="", named=True, like=view)
    gallery.examples.insert(-1, gallery.examples.pop())


def _worst(method: MethodResults, result: str) -> list[str]:
    """Failures have a table of their own."""
    ordered = method.worst_first(result) if result in method.results else []
    scored = (item for item, value in ordered if item not in method.failures and math.isfinite(value))
    return list(islice(scored, _WORST))


def _view(
    inputs: RunInputs, method: MethodResults, item: str, result: str, kind: str | None, like: _View | None
) -> _View:
    source = inputs.prediction(method, item)
    scored = inputs.scored(inputs.load(item), source, method, inputs.focus(method, item, result))
    if inputs.has_changed(scored, method, item, result):
        raise InputError("Its masks have changed since they were scored. Score them again.")
    # One prediction may be read in blocks and the other whole. Then they have no positions in common.
    if like is None or type(like.scored) is not type(scored):
        return _View(scored, scored.most_of(kind) if kind else scored.worst())
    if isinstance(scored, ScoredLarge) and isinstance(like.scored, ScoredLarge):
        scored.guide = like.scored
    return _View(scored, like.at)


def _illustrated(example: Example, view: _View, result: str, kind: str | None) -> tuple[Example, Legend]:
    """The example with its pictures, and the legend of its error map."""
    scored, at = view
    if isinstance(scored, ScoredLarge):
        return _in_places(example, scored)
    remarks = _remarks(scored, at, result)
    try:
        image, lacks_image = scored.image(at), False
    except InputError as error:
        image, lacks_image = None, True
        remarks.append(str(error))
    drawings = {}
    if image is not None:
        drawings["image"] = draw(scored, at, "prediction", "image", image, _SIDE)
    if scored.annotators:
        drawings["truth"] = draw(scored, at, "truth", "overlay", image, _SIDE)
    drawings["prediction"] = draw(scored, at, "prediction", "overlay", image, _SIDE)
    classes = {name: colour for drawing in drawings.values() for name, colour in drawing.legend.items()}
    legend = Legend()
    if scored.annotators:
        style: Style = "errors" if kind is None else "kinds"
        drawings["errors"] = errors = draw(scored, at, "prediction", style, None, _SIDE)
        legend.update(errors.legend)
        remarks.append(errors.remark)
    pictures = {name: _data_url(drawing.picture) for name, drawing in drawings.items()}
    remark = " ".join(filter(None, remarks))
    return replace(example, pictures=pictures, remark=remark, legend=classes, lacks_image=lacks_image), legend


def _in_places(example: Example, scored: ScoredLarge) -> tuple[Example, Legend]:
    """A large item has a row each for its errors, its truth and its prediction: the overview, then the worst places."""
    places = [Position(number, PLACES) for number in scored.axes[0].numbers[: _WORST + 1]]
    rows: dict[str, tuple[Side, Style]] = {
        "errors": ("prediction", "errors"),
        "truth": ("truth", "overlay"),
        "prediction": ("prediction", "overlay"),
    }
    remarks = ["The overview shows the whole item in tiles, and numbers the places with the most errors."]
    remarks += [f"{scored.caption(at).capitalize()}." for at in places[1:]]
    try:
        images = [scored.image(at) for at in places]
    except InputError as error:
        images = [None] * len(places)
        remarks.append(str(error))
    pictures, legend, classes = {}, Legend(), Legend()
    for name, (side, style) in rows.items():
        for at, image in zip(places, images, strict=True):
            drawing = draw(scored, at, side, style, image)
            pictures[f"{name} at place {at.number}" if at.number else f"{name}: overview"] = _data_url(drawing.picture)
            if at.number:
                (legend if name == "errors" else classes).update(drawing.legend)
            elif name == "errors":
                remarks.insert(1, f"Where it is darkest, {', '.join(drawing.legend)}.")
    remark = " ".join([*remarks, scored.errors(places[0]).remark]).strip()
    return replace(example, pictures=pictures, remark=remark, legend=classes), legend


def _remarks(scored: ScoredItem, at: Position, result: str) -> list[str]:
    """Which annotator, level, and slice or frame the pictures show."""
    remarks = []
    if scored.annotators > 1:
        remarks.append("The truth is the first annotator's.")
    if scored.level is not None:
        remarks.append(f"Shown at level {scored.level:.3g}.")
    for axis in (axis for axis in scored.axes if axis.axis == at.axis):
        place = f"frame {at.number}" if axis.axis is None else f"slice {at.number} along axis {axis.axis}"
        if axis.sides:
            place += f" ({axis.name})"
        value = scored.value(at)
        own = "" if math.isnan(value) else f", whose own {result} is {wording.decimal(value)}"
        remarks.append(f"This is {place}{own}.")
        if axis.sides:
            remarks.append(f"{axis.sides[0]} is on the left, and {axis.sides[2]} at the top.")
    return remarks


def _data_url(picture: Image) -> str:
    """Flat colours are smaller and sharper as PNG, and photographs as JPEG."""
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    if pixels.shape[1] == 1 or (pixels[:, 1:] == pixels[:, :-1]).mean() > 0.7:
        form, options = "png", [cv2.IMWRITE_PNG_COMPRESSION, 4]
    else:
        form, options = "jpeg", [cv2.IMWRITE_JPEG_QUALITY, _QUALITY]
    encoded = cv2.imencode(f".{form}", pixels, options)[1]
    return f"data:image/{form};base64,{base64.b64encode(encoded.tobytes()).decode()}"
