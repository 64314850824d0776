"""Error maps whose colours are the kinds of error, as the metrics `iou_errors` and `pq_errors` sort them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from segassay import views
from segassay.registry.binding import bind_spec
from segassay.registry.registry import Registry
from segassay.scoring.error_kinds import EXPLAINING_METRICS, OBJECT_SCORE, OF_CLASSES, OF_OBJECTS
from segassay.visuals.object_errors import whole_objects
from segassay_api import Bools, ClassKey, Labels, Mask, Metric, Pair

_GREEN, _PURPLE = (0, 158, 115), (90, 50, 130)
_RIGHT = {name: views.CLASS_LEGEND[name] for name in ("right background", "right", "void")}
_CLASS_LEGEND = {
    **_RIGHT,
    "boundary": _GREEN,
    "missed extent": views.SKY,
    "false extent": views.PEACH,
    "missed segment": views.BLUE,
    "false segment": views.VERMILION,
}
_OBJECT_LEGEND = {
    **_RIGHT,
    "outline": views.SKY,
    "misdrawn": views.PEACH,
    "split": _GREEN,
    "merged": views.PINK,
    "tangled": _PURPLE,
    "wrong class": views.YELLOW,
    "missed": views.BLUE,
    "false": views.VERMILION,
}
_Places = Sequence[Mapping[str, Any]]


class KindMap(NamedTuple):
    """The kind of error at each pixel of an item, or of one of its slices."""

    codes: Labels
    """Each pixel's position in the legend."""
    legend: Mapping[str, views.Colour]
    remark: str

    @property
    def used_legend(self) -> dict[str, views.Colour]:
        """The entries of the legend that occur."""
        return {name: colour for code, (name, colour) in enumerate(self.legend.items()) if code in self.codes}

    def of_kind(self, kind: str) -> Bools:
        """Return the pixels of a kind. Those of `extent` are both its missed and its false ones."""
        return np.array([name.endswith(kind.replace("_", " ")) for name in self.legend])[self.codes]


def kind_map(registry: Registry, pair: Pair, label: ClassKey | None, costed_in: str | None = None) -> KindMap | None:
    """Sort the errors of a pair, or of the class `label` alone. Return None if the task has no kinds of error.

    If the findings are `costed_in` a score of pixels, such as "dice", objects count as one foreground.
    """
    name = EXPLAINING_METRICS.get(pair.protocol.task)
    if name is None:
        return None
    if name == OF_OBJECTS and costed_in not in (None, OBJECT_SCORE):
        name, label = OF_CLASSES, None
    settings = {"locate": True}
    if name != OF_OBJECTS:  # Unless it is asked for, the background is left out: its errors would hide the others.
        settings["background"] = label is not None and label not in pair.classes
    places = bind_spec(registry, Metric, name, settings).main(pair)["places"]
    found = _of_objects(pair, places, label) if name == OF_OBJECTS else _of_classes(pair, places, label)
    if pair.void is not None:
        found.codes[pair.void] = list(found.legend).index("void")
    return found


def _of_classes(pair: Pair, places: _Places, label: ClassKey | None) -> KindMap:
    """A pixel of the wrong class is an error of two classes, and shows the graver kind."""
    if label is not None:
        places = [place for place in places if place["class"] == label]
        is_true = np.isin(pair.truth, pair.labels_of(label)[1])
    else:
        is_true = pair.foreground.truth
    order: Literal["C", "F"] = places[0]["order"] if places else "C"
    flat = is_true.astype(np.uint8).ravel(order)
    for code, name in enumerate(_CLASS_LEGEND):
        for place in places:
            if name in (place["kind"], f"{place['side']} {place['kind']}"):
                starts, lengths = place["runs"][:, 0], place["runs"][:, 1] - place["runs"][:, 0]
                flat[np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())] = code
    return KindMap(flat.reshape(pair.shape, order=order), _CLASS_LEGEND, "")


def _of_objects(pair: Pair, places: _Places, label: ClassKey | None) -> KindMap:
    """An object is coloured whole, except that a matched one shows where its outline is off."""
    names = list(_OBJECT_LEGEND)
    true, predicted = (
        _painted(mask, {names.index(place["kind"].replace("_", " ")): place[side] for place in places}, label)
        for side, mask in (("true", pair.truth_mask), ("predicted", pair.prediction_mask))
    )
    codes, outline = np.maximum(true, predicted), names.index("outline")
    codes[(true == outline) & (predicted == outline)] = names.index("right")
    return KindMap(codes, _OBJECT_LEGEND, "Objects match above an IoU of 0.5.")


def _painted(mask: Mask, objects: Mapping[int, Labels], label: ClassKey | None) -> Labels:
    """Give the pixels of the objects that are listed under each code that code."""
    code_of = {each: code for code, labels in sorted(objects.items()) for each in labels.tolist()}
    if label is not None and mask.segments is not None:
        in_class = {segment.label for segment in mask.segments if segment.category == label}
        code_of = {each: code for each, code in code_of.items() if each in in_class}
    if not any(segment.rle for segment in mask.segments or ()):
        return views.for_each_pixel(
            lambda labels, _: np.array([code_of.get(each, 0) for each in labels.tolist()]), mask.labels, mask.labels
        )
    codes = np.zeros(mask.shape, np.uint8)
    for code, pixels in zip(code_of.values(), whole_objects(mask, list(code_of)), strict=True):
        codes[pixels] = code
    return codes
