"""Scoring a large item: which metrics can do without its whole arrays, and what happens when one cannot."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from segassay.registry.binding import Bound
from segassay.scoring.measuring import measure
from segassay_api import InputError, Mask, Metric, Panel, Protocol, Segment, limits
from segassay_api.blocks import sliced
from segassay_api.passes import Session, WholeArrayNeeded, opened

_Value = TypeVar("_Value")


def in_blocks_or_whole(session: Session, work: Callable[[], _Value], spared: Sequence[str] = ()) -> _Value:
    """Do some work with large masks left on disk. If it needs all their pixels, do it again with them in memory.

    Args:
        spared: Metrics that are not worth loading for. They are refused.
    """
    try:
        with opened(session):
            return work()
    except WholeArrayNeeded as need:
        if math.prod(need.shape) > limits.MAX_PIXELS or need.metric in spared:
            raise need.refusal() from None
    return work()


def needing_whole(metrics: Sequence[Bound[Metric]], protocol: Protocol | None, ndim: int) -> list[str]:
    """Return the metrics that cannot score an item in blocks. Each is tried on a large pair that is nearly empty.

    Without a protocol, each is tried in the first of its tasks.
    """
    needing = []
    for bound in metrics:
        own = replace(protocol, spacing=None) if protocol else Protocol(task=next(iter(bound.plugin.tasks)))
        prediction, truth = (_trial_mask(own, ndim, shift) for shift in (1, 0))
        try:
            with opened(Session()), suppress(InputError):
                measure(Panel(prediction, [truth], own), [bound])
        except WholeArrayNeeded:
            needing.append(bound.text)
        else:
            needing += [bound.text] if "image" in bound.plugin.needs else []
    return needing


def _trial_mask(protocol: Protocol, ndim: int, shift: int) -> Mask:
    """Two objects of one size in a corner, and a label for each of the protocol's classes beside them."""
    classes = sorted({1, 2, *protocol.classes, *(label for group in protocol.label_groups.values() for label in group)})
    corner = np.zeros((*[4] * (ndim - 1), 4 * len(classes) + 1), np.int64)
    corner[..., shift : shift + 4 * len(classes)] = np.repeat(classes, 4)
    labels = sliced(corner).placed((0,) * ndim, (2 ** (48 // ndim),) * ndim, 0)
    segments = tuple(Segment(label, label) for label in classes if label) if protocol.task == "panoptic" else None
    return Mask(labels != 0 if protocol.task == "binary" else labels, (1.0,) * ndim, "mm", segments=segments)
