from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from object_maps import random_maps
from pooled import pooled
from segassay_api import InputError, Mask, Pair, Protocol, Segment
from segassay_plugins.codecs.coco import coco_json
from segassay_plugins.metrics.panoptic import pq


def naive_qualities(pairs):
    """PQ, SQ and RQ of each category, by panopticapi's rules."""
    sums = defaultdict(lambda: {"tp": 0, "fp": 0, "fn": 0, "iou": 0})
    for pair in pairs:
        predicted = {s: pair.prediction == s.label for s in pair.prediction_mask.segments}
        true = {s: pair.truth == s.label for s in pair.truth_mask.segments}
        void, found_true, found_predicted = pair.truth == 0, set(), set()
        for t, p in ((t, p) for t in true for p in predicted if t.category == p.category and not t.crowd):
            iou = (true[t] & predicted[p]).sum() / ((true[t] | predicted[p]) & ~void).sum()
            if iou > 0.5:
                sums[t.category]["tp"] += 1
                sums[t.category]["iou"] += iou
                found_true.add(t)
                found_predicted.add(p)
        crowds = {t.category: true[t] for t in true if t.crowd}
        for t in true.keys() - found_true:
            if not t.crowd:
                sums[t.category]["fn"] += 1
        for p in predicted.keys() - found_predicted:
            if (void | crowds.get(p.category, False))[predicted[p]].mean() <= 0.5:
                sums[p.category]["fp"] += 1
    weights = {category: s["tp"] + s["fp"] / 2 + s["fn"] / 2 for category, s in sums.items()}
    return {c: (s["iou"] / weights[c], s["iou"] / max(s["tp"], 1), s["tp"] / weights[c]) for c, s in sums.items()}


def check(pairs):
    expected, result = naive_qualities(pairs), pooled(pq, pairs)
    assert result.classes == pytest.approx({category: values[0] for category, values in expected.items()})
    assert (result.value, result.parts["sq"], result.parts["rq"]) == pytest.approx(np.mean([*expected.values()], 0))
    for kind in ("things", "stuff"):
        chosen = [values for c, values in expected.items() if (c in pairs[0].protocol.things) == (kind == "things")]
        found = [result.parts[name] for name in (kind, f"{kind}_sq", f"{kind}_rq")]
        assert found == pytest.approx(np.mean(chosen, 0) if chosen else [np.nan] * 3, nan_ok=True)


@given(st.integers(0, 2**32))
def test_random_maps_with_void_and_crowds(seed):
    random = np.random.default_rng(seed)

    def described(labels, crowds):
        ids = random.permutation(np.unique(labels[labels > 0])).tolist()
        return Mask(labels, segments=tuple(Segment(k, int(random.integers(3)), random.random() < crowds) for k in ids))

    protocol = Protocol(task="panoptic", ignore=0, things=(0, 1))
    maps = [random_maps(seed + k) for k in range(3)]
    check([Pair(described(prediction, 0), described(truth, 0.3), protocol) for prediction, truth in maps])


def test_shifted_coco_examples(data):
    listing = coco_json(data / "coco/panoptic/panoptic_examples.json")
    truths = [item.truths[0]() for item in listing.items]
    protocol = Protocol(**listing.protocol)
    assert pooled(pq, [Pair(truth, truth, protocol) for truth in truths]).value == 1
    check([Pair(replace(truth, labels=np.roll(truth.labels, 5, 1)), truth, protocol) for truth in truths])


def mask(labels, *categories):
    return Mask(np.array(labels), segments=tuple(Segment(k, c) for k, c in enumerate(categories, 1)))


def test_categories_must_agree_unless_told_otherwise():
    pair = Pair(mask([1, 2], 7, 7), mask([1, 2], 7, 8), Protocol(task="panoptic"))
    assert pooled(pq, [pair]).classes == {7: 2 / 3, 8: 0}
    assert pooled(pq, [pair], by_category=False).value == 1


def test_only_the_protocols_classes_are_scored():
    pair = Pair(mask([1, 2], 7, 9), mask([1, 2], 7, 8), Protocol(task="panoptic", classes={7: "cat"}))
    assert pooled(pq, [pair]).classes == {7: 1}


def test_a_prediction_without_categories_is_refused_where_they_matter():
    prediction, truth = np.array([1, 2]), mask([1, 2], 7, 7)
    with pytest.raises(InputError, match="by_category=false"):
        pq(Pair(prediction, truth, Protocol(task="instance", classes={7: "cat", 8: "dog"})))
    assert pooled(pq, [Pair(prediction, truth, Protocol(task="instance", classes={7: "cat"}))]).classes == {7: 1}


def test_a_label_without_a_segment_is_refused():
    with pytest.raises(InputError, match="label 2"):
        pq(Pair(mask([1, 2], 7), mask([1, 1], 7), Protocol(task="panoptic")))
