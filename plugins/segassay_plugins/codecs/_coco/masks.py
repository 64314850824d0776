"""One image's annotations as a `Mask`. Workers call these functions."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import InputError, Mask, Segment, check_size
from segassay_plugins._rle import Rle, pycocotools, rles_from_spans, spans_of
from segassay_plugins.codecs._raster import packed_colours

Annotation = Mapping[str, Any]
Names = Mapping[int, str]


def instance_mask(
    source: str,
    image_id: int | str,
    shape: tuple[int, int],
    annotations: Sequence[Annotation],
    names: Names | None = None,
) -> Mask:
    """Objects count from 1 in the file's order. Each keeps its whole mask; the label map shows the last on top."""
    from segassay_plugins._rle_kernels import paint

    check_size(shape, source)
    rles = _rles([entry["segmentation"] for entry in annotations], shape, source)
    segments = tuple(
        Segment(label, entry["category_id"], bool(entry["iscrowd"]), entry["score"], entry["area"], rle)
        for label, (entry, rle) in enumerate(zip(annotations, rles, strict=True), 1)
    )
    flat = np.zeros(shape[0] * shape[1], np.uint8 if len(segments) < 255 else np.int32)
    # Decoding also checks the runs, which pycocotools would trust.
    paint(*spans_of([rle["counts"] for rle in rles], shape, source), flat)
    return Mask(
        flat.reshape(shape, order="F"),
        segments=segments,
        task="instance",
        axes="hw",
        exact=True,
        image_id=image_id,
        class_names=names or {},
    )


def instances_on(source: str, image_id: int | str, entries: Sequence[Annotation], names: Names, canvas: Mask) -> Mask:
    """Draw objects whose file states no size at the size of another mask."""
    if len(canvas.shape) != 2:
        raise InputError(f"{source} has polygons on a flat image, but the other side has shape {canvas.shape}.")
    return instance_mask(source, image_id, (canvas.shape[0], canvas.shape[1]), entries, names)


def _rles(segmentations: Sequence[Any], shape: tuple[int, int], source: str) -> list[Rle]:
    """Each object's compressed runs. The polygons of all are filled in one call, which is several times faster."""
    outlined = [each for each in segmentations if isinstance(each, list)]
    filled = iter(_filled(outlined, shape, source) if outlined else ())
    return [next(filled) if isinstance(each, list) else _compressed(each, shape, source) for each in segmentations]


def _filled(objects: Sequence[list[list[float]]], shape: tuple[int, int], source: str) -> list[Rle]:
    from segassay_plugins.codecs._coco.polygons import fill

    if not all(objects) or any(len(polygon) % 2 for polygons in objects for polygon in polygons):
        raise InputError(f"{source}: an object has no polygon of x, y pairs. A box alone is not a mask.")
    # Fewer than three corners enclose nothing.
    objects = [[polygon for polygon in polygons if len(polygon) >= 6] for polygons in objects]
    polygons = list(chain.from_iterable(objects))
    corners = np.fromiter(chain.from_iterable(polygons), np.float64).reshape(-1, 2)
    starts = np.array([0, *accumulate(len(polygon) // 2 for polygon in polygons)], np.int64)
    owners = np.array([0, *accumulate(map(len, objects))], np.int64)
    # Filling takes memory for each column that an outline crosses.
    limit = 4 * shape[0] * shape[1] + 10**6
    may_be_long = corners.size and corners.size * np.ptp(corners) > limit
    if may_be_long and any(sum(map(_outline_length, polygons)) > limit for polygons in objects):
        raise InputError(f"{source}: a polygon runs far outside the image. Give its corners in pixels.")
    return rles_from_spans(*fill(corners, starts, owners, *shape), shape)


def _compressed(segmentation: Mapping[str, Any], shape: tuple[int, int], source: str) -> Rle:
    height, width = segmentation["size"]
    if (height, width) != shape:
        raise InputError(f"{source} is {shape[0]}x{shape[1]} (height first), but has a mask of {height}x{width}.")
    if isinstance(segmentation["counts"], list):
        return dict(pycocotools("mask").frPyObjects(segmentation, *shape))
    return {"size": list(shape), "counts": segmentation["counts"].encode(errors="replace")}


def _outline_length(polygon: list[float]) -> float:
    corners = np.array(polygon + polygon[:2])
    return float(np.abs(corners[2:] - corners[:-2]).sum())


def panoptic_mask(source: str, image_id: int | str, png: Path, entries: Sequence[Annotation], names: Names) -> Mask:
    """Read the ids, red + 256 green + 65536 blue, and check that the JSON file lists just those."""
    from segassay_plugins.codecs._png_stream import decode

    try:
        colours = decode(png)[0].pixels()
    except OSError as error:
        raise InputError(f"{png} cannot be read: {error.strerror}.") from None
    if colours.ndim < 3 or colours.shape[-1] < 3 or colours.dtype != np.uint8:
        raise InputError(f"{png} has no 8-bit colours, but a panoptic id is red + 256 green + 65536 blue.")
    labels = packed_colours(colours)
    segments = tuple(Segment(entry["id"], entry["category_id"], bool(entry["iscrowd"])) for entry in entries)
    listed = {segment.label for segment in segments}
    flat = labels.ravel()
    drawn = {int(flat[0]), *np.unique(flat[1:][flat[1:] != flat[:-1]]).tolist()} - {0}
    if 0 in listed or len(listed) < len(segments):
        raise InputError(f"{source}: segment ids must be distinct, and not 0, which is void. Renumber them.")
    if drawn - listed:
        raise InputError(f"{png} holds id {min(drawn - listed)}, which is not among the segments of {source}.")
    if listed - drawn:
        raise InputError(f"{source} lists segment {min(listed - drawn)}, which has no pixel in {png}.")
    return Mask(labels, segments=segments, task="panoptic", axes="hw", exact=True, image_id=image_id, class_names=names)
