"""COCO run-length masks, which let objects overlap."""

import math
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from segassay_api import InputError, Integers, Labels, Mask, missing_extra

Rle: TypeAlias = Mapping[str, Any]


def pycocotools(module: str) -> Any:
    """Import one of pycocotools' modules, or say how to install it."""
    try:
        return import_module(f"pycocotools.{module}")
    except ModuleNotFoundError:
        raise missing_extra("Working with COCO's polygons or overlapping objects", "coco") from None


def has_rles(mask: Mask) -> bool:
    """Return whether any of a mask's segments keeps its own pixels, as objects that overlap do."""
    return any(segment.rle is not None for segment in mask.segments or ())


def rles_of(mask: Mask) -> dict[int, Rle]:
    """The whole mask of each label: the one that its file stores, or else its pixels in the label map."""
    if not has_rles(mask):
        return _encode(mask.labels)
    rles = {segment.label: segment.rle for segment in mask.segments or () if segment.rle is not None}
    if any(tuple(rle["size"]) != mask.shape for rle in rles.values()):
        raise InputError("COCO objects cannot be resized. Save the predictions at the size of the truth.")
    return rles


def spans_of(counts: Sequence[bytes | str], shape: tuple[int, ...], source: str) -> tuple[Integers, Integers]:
    """Decode the compressed runs of an image's objects, as `_rle_kernels` holds them. Invalid runs are refused."""
    from segassay_plugins._rle_kernels import decode

    texts = [text.encode() if isinstance(text, str) else text for text in counts]
    lengths = np.array([len(text) for text in texts], np.int64)
    spans, firsts, bad = decode(np.frombuffer(b"".join(texts), np.uint8), lengths, math.prod(shape))
    if bad >= 0:
        raise InputError(f"{source}: the runs of its object {bad + 1} do not add up to {shape[0]}x{shape[1]} pixels.")
    return spans, firsts


def rles_from_spans(spans: Integers, firsts: Integers, shape: tuple[int, ...]) -> list[Rle]:
    """Undo `spans_of`."""
    from segassay_plugins._rle_kernels import encode

    text, places = encode(spans, firsts, math.prod(shape))
    whole = text.tobytes()
    return [{"size": list(shape), "counts": whole[start:end]} for start, end in pairwise(places.tolist())]


def _encode(labels: Labels) -> dict[int, Rle]:
    """Encode every label of a 2-D map, in one pass over its pixels."""
    if labels.ndim != 2:
        raise InputError(f"COCO objects are two-dimensional, but the mask has shape {labels.shape}.")
    flat = labels.ravel(order="F")
    edges = np.concatenate(([0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]))
    values = flat[edges[:-1]].astype(np.int64)
    order = values.argsort(kind="stable")
    distinct, firsts = np.unique(values[order], return_index=True)
    spans = np.stack([edges[order], edges[order + 1]], axis=1)
    rles = rles_from_spans(spans, np.append(firsts, len(spans)), labels.shape)
    return dict(zip(distinct.tolist(), rles, strict=True))
