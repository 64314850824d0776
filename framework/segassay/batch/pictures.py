"""The views that `segment` saves, by name."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from segassay.io import codecs
from segassay.io.colour import to_rgb
from segassay.io.ownership import Ownership
from segassay.io.video.opening import frame_of, open_source
from segassay.io.video.sequences import read_sequence
from segassay.registry.binding import parse_spec
from segassay.workers.workspace import Workspace
from segassay_api import Hierarchy, Image, InputError, Labels, Mask, Segmentation, Stack, as_labels
from segassay_api.errors import unknown_name
from segassay_api.parameters import bind, parameters_of
from segassay_api.video import VIEWS


@dataclass(frozen=True)
class View:
    name: str
    values: Mapping[str, Any]
    folder: Path
    """Relative to the output folder."""


def _errors(
    labels: Labels,
    truth: Mask,
    background: int,
    *,
    task: Literal["partition", "binary", "semantic"] = "partition",
    ignore: int | None = None,
) -> Image:
    from segassay import views

    void = truth.void
    if ignore is not None:
        void = truth.labels == ignore if void is None else void | (truth.labels == ignore)
    if task == "binary":
        return views.class_errors(labels != background, truth.labels != 0, void)
    return (views.class_errors if task == "semantic" else views.partition_errors)(labels, truth.labels, void)


def _region(image: Image, labels: Labels, *, label: int) -> Image:
    from segassay import views

    return views.isolated(image, labels, label)


_WITH_SETTINGS: dict[str, Callable[..., Image]] = {"errors": _errors, "region": _region}
_NAMES = ("boundaries", "mean", "labels", *_WITH_SETTINGS)


def bind_view(spec: str) -> View:
    """Check a spec such as `boundaries` or `region:label=3`."""
    name, written = parse_spec(spec)
    if name not in _NAMES:
        raise unknown_name("view", name, _NAMES)
    values = bind(parameters_of(_WITH_SETTINGS[name]) if name in _WITH_SETTINGS else {}, written, f"the view {name}")
    return View(name, values, Path(VIEWS, re.sub(r"[\s:=,]+", "-", spec.strip())))


def draw(view: View, image: Image, labels: Labels, truth: Mask | None, background: int = 0) -> Image | None:
    """None for an error map without a truth. `background` is that of `labels`, for a binary error map."""
    from segassay import views

    match view.name:
        case "boundaries":
            return views.boundaries(image, labels)
        case "mean":
            return views.mean_colour(image, labels)
        case "labels":
            return views.label_colours(labels)
        case "region":
            return _region(image, labels, **view.values)
    return None if truth is None else _errors(labels, truth, background, **view.values)


def draw_image(
    workspace: Workspace, views: Sequence[View], output: Path, name: str, source: Path, saved: Path, truth: Path | None
) -> None:
    registry = workspace.registry
    image = to_rgb(codecs.read(registry, source, "image"), source)
    found = codecs.read_segmentation(registry, saved)
    labels = _one_mask(found, saved).labels
    background = found.provenance.get("background", 0) if isinstance(found, Mask) else 0
    true = _one_mask(codecs.read_segmentation(registry, truth), truth) if truth else None
    for view in views:
        picture = draw(view, image, labels, true, background)
        _save(workspace, output, output / view.folder / f"{name}.png", picture)


def draw_video(
    workspace: Workspace, views: Sequence[View], output: Path, name: str, source: Path, saved: Path, truth: Path | None
) -> None:
    registry, ownership = workspace.registry, _ownership(workspace, output)
    sequence, truths = read_sequence(registry, saved), read_sequence(registry, truth) if truth else None
    annotated = set(truths.numbers if truths else ())
    if truths and annotated.isdisjoint(sequence.numbers):
        raise InputError(f"{truth} has no mask for any frame that was segmented. Number the masks as the frames are.")
    for view in views:
        folder = output / view.folder / name
        ownership.check(folder / f"{file.stem}.png" for file in sequence.files.values())
        for earlier in filter(ownership.owns, list(folder.glob("*.png"))):  # They may show another range.
            earlier.unlink()
    with closing(open_source(registry, source)) as video:
        for number in sequence.numbers:
            image, labels = frame_of(video, number), sequence.read(number).labels
            true = _one_mask(truths.read(number), truth) if truths and number in annotated else None
            for view in views:
                if (picture := draw(view, image, labels, true)) is not None:
                    _save(
                        workspace, output, output / view.folder / name / f"{sequence.files[number].stem}.png", picture
                    )


def _ownership(workspace: Workspace, output: Path) -> Ownership:
    """A worker reads the ledger once, and not for each picture."""
    return workspace.recall("ownership", output, lambda: Ownership(output, "segment"))


def _save(workspace: Workspace, output: Path, path: Path, picture: Image | None) -> None:
    with _ownership(workspace, output).writing(path) as draft:
        codecs.write(workspace.registry, draft, picture, "image")


def _one_mask(found: Segmentation, source: object) -> Mask:
    """A hierarchy at its chosen level, or the first of several annotators."""
    if isinstance(found, Hierarchy) and found.level is not None:
        return Mask(found.cut(found.level))
    mask = found.masks[0] if isinstance(found, Stack) else found
    if not isinstance(mask, Mask) or mask.lossy:
        raise InputError(f"{source} holds no exact labels to show. Use a PNG mask, or choose a --level.")
    return Mask(as_labels(mask.labels, source), void=mask.void)
