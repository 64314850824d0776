"""Drawing one slice or frame of a scored item, and saying what lies at a point of that picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import cv2
import numpy as np

from segassay import views
from segassay.io.colour import to_rgb
from segassay.visuals.errors import PartitionErrors, blank_labels, looked_up
from segassay.visuals.scored import Position, ScoredItem
from segassay_api import Bools, BoundaryMap, Image, InputError, Integers, Labels, Mask, Pair, Protocol

Side: TypeAlias = Literal["truth", "prediction"]
Style: TypeAlias = Literal["image", "overlay", "boundaries", "mean", "labels", "errors", "kinds"]

_GREY = 128
_LONGEST_STRETCH = 4096
_MOST_LISTED = 40
_TINT = 0.55
_BOUNDARY_LEGEND = {"true boundary": views.BLUE, "predicted boundary": views.VERMILION, "both": (0, 0, 0)}


@dataclass(frozen=True)
class Drawing:
    """A picture with the meaning of its colours."""

    picture: Image
    legend: Mapping[str, views.Colour] = field(default_factory=dict)
    remark: str = ""


class Canvas:
    """The size at which a slice is shown: true to its spacing, and with the given longest side if there is one."""

    def __init__(self, shape: tuple[int, ...], spacing: tuple[float, ...] | None, longest: int | None) -> None:
        if len(shape) != 2:
            raise InputError(f"A picture has two axes, but these masks have shape {shape}.")
        steps = np.array(spacing or (1, 1), np.float64)
        lengths = np.array(shape) * steps / steps.min()
        longest = longest or min(round(lengths.max()), max(_LONGEST_STRETCH, *shape))
        self.height, self.width = (max(1, round(length * longest / lengths.max())) for length in lengths)
        self._shape = shape

    def pixel(self, x: int, y: int) -> tuple[int, int]:
        """The row and column of the mask that a point of the picture shows."""
        if not (0 <= x < self.width and 0 <= y < self.height):
            raise InputError(f"The picture has no pixel at {x}, {y}.")
        return y * self._shape[0] // self.height, x * self._shape[1] // self.width

    def enlarged(self, array: Labels) -> Labels:
        """Repeat pixels along the axes that the canvas stretches. No pixel is dropped."""
        for axis, (old, new) in enumerate(zip(array.shape, (self.height, self.width), strict=False)):
            if new > old:
                array = array.take(np.arange(new) * old // new, axis)
        return array

    def fitted(self, picture: Image) -> Image:
        """Reducing takes the mean of pixels, so that thin things fade and do not break up."""
        picture = np.asarray(self.enlarged(picture), np.uint8)
        if picture.shape[:2] == (self.height, self.width):
            return picture
        return np.asarray(cv2.resize(picture, (self.width, self.height), interpolation=cv2.INTER_AREA), np.uint8)

    def backdrop(self, image: Image | None) -> Image:
        """An image at this size, or plain grey."""
        if image is None:
            return np.full((self.height, self.width, 3), _GREY, np.uint8)
        way = cv2.INTER_AREA if self.height < image.shape[0] else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(image, (self.width, self.height), interpolation=way), np.uint8)

    def lines(self, line: Bools) -> Bools:
        """The pixels of the canvas that a line touches, so that a reduced line has no gaps."""
        line = np.asarray(self.enlarged(line), bool)
        if line.shape == (self.height, self.width):
            return line
        rows, columns = np.nonzero(line)
        reduced = np.zeros((self.height, self.width), bool)
        reduced[rows * self.height // line.shape[0], columns * self.width // line.shape[1]] = True
        return reduced

    def edges(self, labels: Labels) -> Bools:
        """The boundaries between labels, one pixel of the canvas wide."""
        return self.lines(views.edges(self.enlarged(labels)))


def draw(
    scored: ScoredItem, at: Position, side: Side, style: Style, image: Image | None, longest: int | None = None
) -> Drawing:
    """Draw the truth or the prediction of one slice or frame.

    Args:
        style: "errors" is the prediction's error map, and "kinds" colours it by the kinds of error where the task has
            them. For the truth both are "overlay".
        image: What `scored.image(at)` gave, or None to draw without it.
        longest: The length of the picture's longer side. By default no pixel is lost.
    """
    if overview := scored.overview(at):
        return Drawing(*overview.picture("errors" if side == "prediction" and style in ("errors", "kinds") else side))
    shown = scored.truth(at) if side == "truth" else scored.prediction(at)
    canvas = _canvas(scored, at, shown, longest)
    if style == "image":
        return Drawing(canvas.backdrop(image))
    if isinstance(shown, BoundaryMap):
        return _soft(scored, at, shown, "errors" if style == "kinds" else style, image, canvas)
    if style == "kinds" and side == "prediction" and (kinds := scored.kinds(at)):
        return Drawing(canvas.fitted(views.painted(kinds.codes, kinds.legend)), kinds.used_legend, kinds.remark)
    if style in ("errors", "kinds") and side == "prediction":
        return _errors(scored, at, shown, canvas)
    if style == "mean":
        behind = Canvas(shown.shape, None, None).backdrop(image)
        return Drawing(canvas.fitted(views.mean_colour(behind, shown.labels)))
    if style == "boundaries" or (style != "labels" and image is not None and scored.is_partition):
        return Drawing(views.outlined(canvas.backdrop(image), canvas.edges(shown.labels)))
    return _coloured(scored, at, side, shown, None if style == "labels" else image, canvas)


def point_at(scored: ScoredItem, at: Position, side: Side, x: int, y: int, by_kind: bool = False) -> dict[str, str]:
    """What the truth has at a point of a picture, and for a prediction what that has and how it counts."""
    if overview := scored.overview(at):
        return overview.describe("truth" if side == "truth" else "errors", x, y)
    shown = scored.truth(at) if side == "truth" else scored.prediction(at)
    pixel, found = _canvas(scored, at, shown, None).pixel(x, y), {}
    truth = scored.truth(at) if scored.annotators else None
    if truth:
        void = truth.void is not None and truth.void[pixel]
        found["truth"] = "void" if void else _label_name(truth, int(truth.labels[pixel]), scored, "truth")
    if isinstance(shown, BoundaryMap):
        found["prediction"] = f"strength {shown.strength[pixel]:.2f}"
    elif side == "prediction":
        found["prediction"] = _label_name(shown, int(shown.labels[pixel]), scored, side)
        if truth and by_kind and (kinds := scored.kinds(at)):
            found["kind"] = list(kinds.legend)[kinds.codes[pixel]]
        elif truth:
            errors = scored.errors(at)
            found["counts as"] = list(errors.legend)[errors.codes(shown, truth)[pixel]]
    return found


def _canvas(scored: ScoredItem, at: Position, shown: Mask | BoundaryMap, longest: int | None) -> Canvas:
    if isinstance(shown, Mask):
        return Canvas(shown.shape, shown.spacing, longest)
    return Canvas(shown.shape, scored.truth(at).spacing if scored.annotators else None, longest)


def _errors(scored: ScoredItem, at: Position, prediction: Mask, canvas: Canvas) -> Drawing:
    errors, truth = scored.errors(at), scored.truth(at)
    picture = canvas.fitted(views.painted(errors.codes(prediction, truth), errors.legend))
    if isinstance(errors, PartitionErrors):
        picture[canvas.edges(truth.labels)] = 0
    return Drawing(picture, errors.legend, errors.remark)


def _soft(
    scored: ScoredItem, at: Position, shown: BoundaryMap, style: Style, image: Image | None, canvas: Canvas
) -> Drawing:
    """A soft boundary map in greys or on its image. For its errors, what passes the threshold lies on the truth."""
    if style == "errors":
        assert scored.level is not None
        true, predicted = canvas.edges(scored.truth(at).labels), canvas.lines(shown.strength >= scored.level)
        picture = views.painted((true + 2 * predicted).astype(np.uint8), {"": (255, 255, 255), **_BOUNDARY_LEGEND})
        return Drawing(picture, _BOUNDARY_LEGEND, "Boundaries that lie near each other count as right.")
    strength = canvas.fitted(to_rgb(np.rint(255 * shown.strength).astype(np.uint8), "The prediction"))
    if style == "labels" or image is None:
        return Drawing(255 - strength)
    weight = strength / np.float32(255)
    return Drawing((canvas.backdrop(image) * 0.6 * (1 - weight) + weight * views.YELLOW).astype(np.uint8))


def _coloured(scored: ScoredItem, at: Position, side: Side, mask: Mask, image: Image | None, canvas: Canvas) -> Drawing:
    """Each class in its colour, or each object in the colour of its match. On an image the colours are a tint."""
    flat = mask.labels.ravel()
    starts = views.run_starts(flat)
    labels, label_of_run = np.unique(flat[starts].astype(np.int64), return_inverse=True)
    keys, names = _colour_keys(scored, at, side, mask, labels)
    shown = _are_shown(scored, side, mask, labels, keys)
    colours = views.label_colours(np.where(keys == 0, views.COLOUR_OF_ZERO, keys)[None])[0] * shown[:, None]
    legend = {name: tuple(colour) for name, colour in zip(names, colours.tolist(), strict=False) if any(colour)}
    lengths = np.diff(starts, append=flat.size)
    filled = colours[label_of_run].repeat(lengths, axis=0).reshape(*mask.shape, 3)
    covered = shown[label_of_run].repeat(lengths).reshape(mask.shape)
    if mask.void is not None:
        filled[mask.void] = legend["void"] = views.VOID_ON_BLACK
        covered |= mask.void
    picture = canvas.fitted(filled)
    if image is not None:
        picture = _tinted(canvas.backdrop(image), picture, canvas.fitted(covered * np.uint8(255)))
    if mask.segments is not None:  # Objects of one class share a colour.
        picture[canvas.edges(np.where(covered, mask.labels, 0))] = 255
    return Drawing(picture, legend if len(legend) <= _MOST_LISTED else {})


def _tinted(image: Image, colours: Image, cover: Image) -> Image:
    """`colours` is black, and the grey `cover` is 0, where the image stays as it is."""
    hidden = cv2.multiply(image, cv2.cvtColor(cover, cv2.COLOR_GRAY2RGB), scale=_TINT / 255)
    return np.asarray(cv2.addWeighted(cv2.subtract(image, hidden), 1, colours, _TINT, 0), np.uint8)


def _are_shown(scored: ScoredItem, side: Side, mask: Mask, labels: Integers, keys: Integers) -> Bools:
    """Which labels get a colour: those of the class in focus, or else all but the background."""
    protocol, label = scored.protocol, scored.focus.label
    if label is not None and protocol.task == "semantic":
        return np.isin(labels, Pair(mask, mask, protocol).labels_of(label)[0])
    objects = ~np.isin(labels, _blanks(mask, protocol, side))
    return objects if label is None or mask.segments is None else objects & (keys == label)


def _colour_keys(
    scored: ScoredItem, at: Position, side: Side, mask: Mask, labels: Integers
) -> tuple[Integers, list[str]]:
    """For each label the number that picks its colour, and where colours stand for classes, its class's name."""
    protocol = scored.protocol
    if mask.segments is not None:
        categories = looked_up({segment.label: segment.category for segment in mask.segments}, labels)
        return categories, [_class_name(mask, category, protocol) for category in categories.tolist()]
    if protocol.task == "semantic":
        return labels, [_class_name(mask, label, protocol) for label in labels.tolist()]
    matched = protocol.task in ("instance", "panoptic") or (protocol.task == "video" and protocol.ids == "matched")
    if side == "prediction" and matched and scored.annotators and not scored.is_partition:
        partners = scored.errors(at).partners
        if partners is not None:
            # A false object must not take the colour of a true one that happens to have its number.
            return np.where(np.isin(labels, list(partners)), looked_up(partners, labels), -1 - labels), []
    return labels, []


def _blanks(mask: Mask, protocol: Protocol, side: Side) -> list[int]:
    if protocol.task == "partition":
        return []
    own = side == "prediction" and protocol.task != "semantic"
    return blank_labels(mask, protocol.prediction_background if own else protocol.background, protocol.ignore)


def _class_name(mask: Mask, label: int, protocol: Protocol) -> str:
    """A label's class, or its classes where they overlap, with the label groups that hold it."""
    classes = [each for each, members in mask.members.items() if label in members] or [label]
    names = []
    for each in classes:
        name = protocol.class_name(each)
        names.append(name if name != str(each) else mask.class_names.get(each, f"class {each}"))
    groups = [name for name, members in protocol.label_groups.items() if not set(members).isdisjoint(classes)]
    return " and ".join(names) + (f" ({', '.join(groups)})" if groups else "")


def _label_name(mask: Mask, label: int, scored: ScoredItem, side: Side) -> str:
    protocol = scored.protocol
    if scored.is_partition:
        return f"region {label}"
    if protocol.task == "semantic" and label != protocol.ignore:
        named = label != protocol.background or label in protocol.classes
        return _class_name(mask, label, protocol) if named else "background"
    if label in _blanks(mask, protocol, side):
        return "void" if label == protocol.ignore and mask.labels.dtype != np.bool_ else "background"
    for segment in mask.segments or ():
        if segment.label == label:
            confidence = "" if segment.score is None else f", confidence {segment.score:.2f}"
            kind = "crowd" if segment.crowd else "object"
            return f"{_class_name(mask, segment.category, protocol)} ({kind} {label}{confidence})"
    return "foreground" if protocol.task == "binary" else f"object {label}"
