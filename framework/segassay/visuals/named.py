"""The views that a user asks for by name, such as `--view region:label=3`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from segassay.registry.binding import parse_spec
from segassay.registry.registry import Registry
from segassay_api import Image, Item, Mask, Protocol
from segassay_api.errors import unknown_name
from segassay_api.parameters import Parameter, bind
from segassay_api.video import VIEWS

if TYPE_CHECKING:
    from segassay.visuals.drawing import Drawing

_SETTINGS: Mapping[str, list[Parameter]] = {
    "boundaries": [],
    "mean": [],
    "labels": [],
    "errors": [
        Parameter("task", Literal["partition", "binary", "semantic", "instance"], "partition"),
        Parameter("ignore", int | None, None),
    ],
    "region": [Parameter("label", int)],
}


@dataclass(frozen=True)
class View:
    """A view with its settings."""

    name: str
    values: Mapping[str, Any]
    folder: Path
    """Relative to the output folder."""


def bind_view(spec: str) -> View:
    """Check a spec such as `boundaries` or `region:label=3`."""
    name, written = parse_spec(spec)
    if name not in _SETTINGS:
        raise unknown_name("view", name, _SETTINGS)
    values = bind({each.name: each for each in _SETTINGS[name]}, written, f"the view {name}")
    return View(name, values, Path(VIEWS, re.sub(r"[\s:=,]+", "-", spec.strip())))


def draw_view(
    registry: Registry, view: View, image: Image, mask: Mask, truth: Mask | None, protocol: Protocol | None = None
) -> "Drawing | None":
    """Draw a view with one pixel for each of the image's. An error map without a truth gives None.

    Args:
        protocol: How the mask is scored. By default an error map follows its own settings.
    """
    from segassay import views
    from segassay.scoring.items import LoadedItem
    from segassay.visuals.drawing import Drawing, draw
    from segassay.visuals.focus import Focus
    from segassay.visuals.scored import Position, ScoredImage

    match view.name:
        case "boundaries":
            return Drawing(views.boundaries(image, mask.labels))
        case "mean":
            return Drawing(views.mean_colour(image, mask.labels))
        case "labels":
            return Drawing(views.label_colours(mask.labels))
        case "region":
            return Drawing(views.isolated(image, mask.labels, view.values["label"]))
    if truth is None:
        return None
    if protocol is None:
        protocol = Protocol(**view.values, prediction_background=mask.background or 0)
    mask, truth = (replace(each, spacing=None, grid=None) for each in (mask, truth))
    loaded = LoadedItem(registry, Item("the image", image, [truth]))
    scored = ScoredImage(registry, loaded, replace(mask, exact=True), replace(protocol, spacing=None), Focus())
    return draw(scored, Position(), "prediction", "errors", None)
