"""Files of drawn shapes: which ones in a folder are masks, and what gives them a size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io import codecs, finding
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import Drawing, InputError, Item, Listing, Mask, Source, abbreviate

_PHOTOGRAPHS = {".jpg", ".jpeg"}


def masks_among(registry: Registry, rasters: Sequence[Path], others: Sequence[Path]) -> Sequence[Path]:
    """Return a folder's masks: its `rasters`, or else those of its `others` that hold drawn shapes.

    Annotation tools save `cat.json` beside the photograph `cat.jpg`, which is then no mask. Beside any other raster,
    shapes are passed over, since they may be an export of it or one of a data set's side files.
    """
    by_stem = {path.stem: path for path in others}
    photographs = set(_PHOTOGRAPHS)
    namesakes = {path.suffix.lower(): path for path in rasters if path.stem in by_stem}
    for suffix, raster in namesakes.items():
        if _is_drawn_on(registry, by_stem[raster.stem], raster):
            photographs.add(suffix)
    if all(path.suffix.lower() in photographs for path in rasters) and (namesakes or not rasters):
        drawn = [path for path in others if codecs.shapes_reader(registry, path)]
        stems = {path.stem for path in rasters}
        return drawn if not rasters or any(path.stem in stems for path in drawn) else rasters
    unused = [by_stem[path.stem] for path in namesakes.values()]
    if unused := [path for path in unused if codecs.shapes_reader(registry, path)]:
        log.warning(
            f"Passing over shapes such as {abbreviate(unused, 2)}, and reading the rasters beside them. "
            f"To read the shapes, give the pattern '{unused[0].parent}/{{name}}{unused[0].suffix}'."
        )
    return rasters


def _is_drawn_on(registry: Registry, shapes: Path, raster: Path) -> bool:
    """Whether a file of shapes names this raster as its photograph, as LabelMe's `imagePath` does."""
    codec = codecs.shapes_reader(registry, shapes)
    photograph = codec.photograph(shapes) if codec and codec.photograph else None
    return photograph is not None and finding.normal(photograph) == finding.normal(raster.name)


def with_omitted_files(registry: Registry, predictions: Listing, items: Sequence[Item]) -> Listing:
    """Allow for tools that write no file for an image without objects, as YOLO does.

    A missing prediction then found nothing. A missing truth stops the run, since leaving its image out would hide the
    false objects there.
    """
    of_truths, place = _place_of_omitting(registry, items), _place_of_omitting(registry, predictions.items)
    if not (of_truths or place):
        return predictions
    names, predicted = {item.name for item in items}, {entry.name for entry in predictions.items}
    if of_truths and not names.isdisjoint(predicted):
        folder, suffix = of_truths
        if absent := [name for name in sorted(predicted - names) if not (folder / f"{name}{suffix}").exists()]:
            raise InputError(
                f"There are predictions for {abbreviate(absent, 3)}, but {folder} has no {absent[0]}{suffix}. "
                "Add an empty file for each image without objects, or remove the predictions that should not count."
            )
    if place is None:
        return predictions
    # A file that was not recognised is not missing. Its codec will say what is wrong with it.
    files = {name: place[0] / f"{name}{place[1]}" for name in sorted(names - predicted)}
    unread = [Item(name, truths=[file]) for name, file in files.items() if file.is_file()]
    return replace(predictions, items=[*predictions.items, *unread], omits_empty=True)


def _place_of_omitting(registry: Registry, items: Sequence[Item]) -> tuple[Path, str] | None:
    """The top folder and the suffix of these items' files, if their tool writes none for an image without objects."""
    name, first = next(((item.name, source) for item in items for source in item.truths), ("", None))
    codec = codecs.shapes_reader(registry, first) if isinstance(first, Path) else None
    if not isinstance(first, Path) or codec is None or not codec.omits_empty:
        return None
    return first.absolute().parents[min(name.count("/"), len(first.absolute().parents) - 1)], first.suffix


def with_canvas(item: Item, prediction: Source | None, options: Mapping[str, Any]) -> Item:
    """Let an item's truths take the given size, or else the prediction's, if they are shapes that state none.

    The item also takes the other options that bear on reading shapes.
    """
    if name := options.get("class_property"):
        item = replace(item, class_property=name)
    may_be_drawn = any(isinstance(truth, Path | Drawing) for truth in item.truths)
    if not may_be_drawn or item.canvas is not None:
        return item
    return replace(item, canvas=canvas_source(prediction, options.get("size")), axes=options.get("axes"))


def canvas_source(prediction: Source | None, size: Sequence[int] | None) -> Source | None:
    """Return a blank mask of the size that the user gave, or else the prediction."""
    if size and len(size) not in (2, 3):
        raise InputError("The size is a height and a width, as in --size 1024,2048, or a stack's depth and then those.")
    return partial(_blank, tuple(size)) if size else prediction


def _blank(size: tuple[int, ...]) -> Mask:
    return Mask(np.broadcast_to(np.uint8(0), size), axes="dhw"[-len(size) :], exact=True)
