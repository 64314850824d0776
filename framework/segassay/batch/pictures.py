"""Saving the views that `segment` is asked for."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from segassay.io import codecs
from segassay.io.colour import ImageRange, to_rgb
from segassay.io.ownership import Ownership
from segassay.io.parts import read_file_or_parts
from segassay.io.video.opening import frame_of, open_source
from segassay.io.video.sequences import read_sequence
from segassay.visuals.named import View, draw_view
from segassay.workers.workspace import Workspace
from segassay_api import Hierarchy, Image, InputError, Mask, Segmentation, Stack, as_labels


def draw_image(
    workspace: Workspace,
    views: Sequence[View],
    output: Path,
    name: str,
    source: Path,
    saved: Path,
    truth: Path | None,
    image_range: ImageRange | None,
) -> None:
    """Save each view of the mask in `saved`, on the image in `source`."""
    registry = workspace.registry
    image = to_rgb(codecs.read(registry, source, "image"), source, image_range)
    mask = _one_mask(codecs.read_segmentation(registry, saved), saved)
    true = _one_mask(codecs.as_segmentation(read_file_or_parts(registry, truth)), truth) if truth else None
    for view in views:
        if drawing := draw_view(registry, view, image, mask, true):
            _save(workspace, output, output / view.folder / f"{name}.png", drawing.picture)


def draw_video(
    workspace: Workspace,
    views: Sequence[View],
    output: Path,
    name: str,
    source: Path,
    saved: Path,
    truth: Path | None,
    image_range: ImageRange | None,
) -> None:
    """Save each view of each frame that was segmented. An error map needs a truth for its frame."""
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
    with closing(open_source(registry, source, image_range=image_range)) as video:
        for number in sequence.numbers:
            image, mask = frame_of(video, number), sequence.read(number)
            true = _one_mask(truths.read(number), truth) if truths and number in annotated else None
            for view in views:
                if drawing := draw_view(registry, view, image, mask, true):
                    path = output / view.folder / name / f"{sequence.files[number].stem}.png"
                    _save(workspace, output, path, drawing.picture)


def _ownership(workspace: Workspace, output: Path) -> Ownership:
    """A worker reads the ledger once, and not for each picture."""
    return workspace.recall("ownership", output, lambda: Ownership(output, "segment"))


def _save(workspace: Workspace, output: Path, path: Path, picture: Image) -> None:
    with _ownership(workspace, output).writing(path) as draft:
        codecs.write(workspace.registry, draft, picture, "image")


def _one_mask(found: Segmentation, source: object) -> Mask:
    """A hierarchy at its chosen level, or the first of several annotators."""
    if isinstance(found, Hierarchy) and found.level is not None:
        return Mask(found.cut(found.level))
    mask = found.masks[0] if isinstance(found, Stack) else found
    if not isinstance(mask, Mask) or mask.lossy:
        raise InputError(f"{source} holds no exact labels to show. Use a PNG mask, or choose a --level.")
    return replace(mask, labels=as_labels(mask.labels, source))
