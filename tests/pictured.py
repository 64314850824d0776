"""Scoring arrays, and opening the same arrays for drawing under the protocol as results.json would hold it."""

import json
from collections import Counter

import numpy as np

import segassay
from segassay.protocol.options import stored_protocol
from segassay.registry.binding import bind_spec
from segassay.registry.registry import load_registry
from segassay.results.files import to_json
from segassay.scoring.arrays import as_truth
from segassay.scoring.items import LoadedItem
from segassay.visuals.focus import Focus
from segassay.visuals.scored import Position, ScoredImage
from segassay.visuals.scored_video import ScoredVideo
from segassay_api import Item, Mask, MaskSequence, Metric


def scored(prediction, truth, metric, label=None, part=None, annotator=0, image=None, **options):
    """Returns the scores, and the item to draw."""
    scores, registry = segassay.score(prediction, truth, [metric], **options), load_registry()
    protocol = stored_protocol(json.loads(to_json(scores.protocol.to_dict())))
    focus = Focus(bind_spec(registry, Metric, metric), part, label, annotator)
    if protocol.task == "video":
        prediction, truth = (
            MaskSequence(range(len(each)), list(map(Mask, each)).__getitem__) for each in (prediction, truth)
        )
        return scores, ScoredVideo(registry, LoadedItem(registry, Item("", None, [truth])), prediction, protocol, focus)
    loaded = LoadedItem(registry, Item("", image, [as_truth(truth)]))
    return scores, ScoredImage(registry, loaded, prediction, protocol, focus)


def entries(item, number=None, axis=None):
    """The legend's entry for each pixel of one slice or frame."""
    at = Position(number, axis)
    errors = item.errors(at)
    return np.array(list(errors.legend))[errors.codes(item.prediction(at), item.truth(at))]


def tally(item):
    """The pixels of each entry, over all slices."""
    numbers = item.axes[0].numbers if item.axes else [None]
    return Counter(name for number in numbers for name in entries(item, number).ravel().tolist())


def blocks(seed, shape=(12, 16), labels=4, side=2):
    """Random labels in square blocks."""
    small = np.random.default_rng(seed).integers(0, labels, [*shape[:-2], shape[-2] // side, shape[-1] // side])
    return small.repeat(side, -1).repeat(side, -2).astype(np.uint8)


def damaged(truth, seed, share=0.25, labels=4):
    """The truth with some pixels changed, more of them in some slices than in others."""
    random = np.random.default_rng(seed + 1000)
    shares = share * random.random((*truth.shape[:-2], 1, 1)) if truth.ndim > 2 else share
    return np.where(random.random(truth.shape) < shares, random.integers(0, labels, truth.shape), truth).astype(
        np.uint8
    )
