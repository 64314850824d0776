import csv
import math
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from vos_benchmark.evaluator import Evaluator

import segassay
from clips import clip
from pooled import pooled
from segassay_api import InputError
from segassay_plugins.metrics._davis.tracks import tracks_of
from segassay_plugins.metrics.davis import davis_f, davis_j, davis_jf


def masks_in(folder, size=None):
    images = (Image.open(path) for path in sorted(folder.glob("*.png")))
    return [np.array(image.resize(size, Image.NEAREST) if size else image) for image in images]


def binary_masks_in(folder):
    return [(mask > 0).astype(np.uint8) for mask in masks_in(folder)]


def published(data, name):
    with (data / "davis/published" / name).open() as file:
        return list(csv.DictReader(file))


def test_every_published_frame_of_2016(data):
    expected = defaultdict(list)
    for row in published(data, "davis2016-per-frame.csv"):
        expected[row["sequence"], row["method"]].append((float(row["J"]), float(row["F"])))
    assert sum(map(len, expected.values())) == 724
    truths = {folder.name: binary_masks_in(folder) for folder in (data / "davis/Annotations/480p").iterdir()}
    for (name, method), values in expected.items():
        (track,) = tracks_of(clip(binary_masks_in(data / "davis/Results/2016" / method / name), truths[name]))
        np.testing.assert_allclose(np.transpose([track.j, track.f]), values, atol=0.000501, rtol=0)


@pytest.mark.parametrize("name", ["blackswan", "car-shadow", "libby"])
def test_published_objects_of_2017(data, name):
    (row,) = (row for row in published(data, "davis2017-per-object.csv") if row["sequence"] == name)
    truths = binary_masks_in(data / "davis/Annotations/480p" / name)
    scored = [clip(masks_in(data / "davis/Results/2017/osvos" / name), truths)]
    assert pooled(davis_j, scored).value == pytest.approx(float(row["J"]), abs=5e-5)
    assert pooled(davis_f, scored).value == pytest.approx(float(row["F"]), abs=5e-5)


def test_three_objects_against_vos_benchmark(data):
    truths = masks_in(data / "davis/multi-object/240p/Annotations/dogs-jump")
    predictions = masks_in(data / "davis/Results/2017/osvos/dogs-jump", (432, 240))
    peer = Evaluator()
    for prediction, truth in zip(predictions[1:-1], truths[1:-1], strict=True):
        peer.feed_frame(prediction, truth)
    j, f = peer.conclude()
    score = pooled(davis_jf, [clip(predictions, truths)])
    assert {row["true"]: 100 * row["j"] for row in score.details["rows"]} == pytest.approx(j)
    assert {row["true"]: 100 * row["f"] for row in score.details["rows"]} == pytest.approx(f)
    assert 100 * score.value == pytest.approx(np.mean([*j.values(), *f.values()]))


def naive_jf(predicted, true):
    padded = [np.pad(mask, ((0, 1), (0, 1)), "edge") for mask in (predicted, true)]
    a, b = (np.argwhere((m[:-1, :-1] != [m[1:, :-1], m[:-1, 1:], m[1:, 1:]]).any(axis=0)) for m in padded)
    j = (predicted & true).sum() / (predicted | true).sum() if (predicted | true).any() else 1
    if not len(a) or not len(b):
        return j, float(len(a) == len(b))
    near = ((a[:, None] - b) ** 2).sum(axis=2) <= math.ceil(0.008 * math.hypot(*true.shape)) ** 2
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    return j, 2 * precision * recall / (precision + recall) if precision else 0


@st.composite
def random_clips(draw, most_proposals):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    cell = draw(st.sampled_from([(1, 1), (3, 4), (2, 40)]))

    def masks(labels):
        coarse = [random.choice(random.choice(labels, 3), (4, 5)) for _ in range(5)]
        return np.kron(coarse, np.ones(cell, int)).astype(draw(st.sampled_from([np.uint8, np.int64])))

    truths = masks([0, 1, 2, 255])
    truths[0, 0, :2] = 1, 2
    predictions = np.roll(masks(range(draw(st.integers(0, most_proposals)) + 1)), 1, 2)
    margins = [(0, 0), *(draw(st.tuples(*[st.sampled_from([0, 1, 130])] * 2)) for _ in range(2))]
    return np.asfortranarray(np.pad(predictions, margins)), np.pad(truths, margins)


@given(random_clips(2))
def test_given_ids_against_a_naive_implementation(masks):
    tracks = tracks_of(clip(*masks))
    assert [track.true for track in tracks] == [1, 2]
    for track in tracks:
        expected = [naive_jf(p == track.true, t == track.true) for p, t in zip(*masks, strict=True)][1:-1]
        np.testing.assert_allclose(np.transpose([track.j, track.f]), expected)


@given(random_clips(4))
def test_matched_ids_against_a_naive_implementation(masks):
    def mean(proposal, true):
        return np.mean([naive_jf((p == proposal) & (t != 255), t == true) for p, t in zip(*masks, strict=True)])

    means = [[mean(proposal, true) for true in (1, 2)] for proposal in range(1, max(2, masks[0].max()) + 1)]
    best = max(first[0] + second[1] for first, second in permutations(means, 2)) / 2
    assert pooled(davis_jf, [clip(*masks, ids="matched")]).value == pytest.approx(best)


def bars(*lengths):
    return [(np.arange(10) < length).astype(np.uint8)[None] for length in lengths]


def test_the_protocol_fixes_the_frames():
    predictions, truths = bars(10, 4, 10), bars(10, 10, 10)
    assert pooled(davis_j, [clip({1: predictions[1]}, truths)]).value == pytest.approx(0.4)
    assert pooled(davis_j, [clip(predictions, truths, ids="matched")]).value == pytest.approx(0.8)
    assert math.isnan(pooled(davis_j, [clip(predictions[:2], truths[:2])]).value)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 300])
def test_recall_and_decay(count):
    lengths = np.random.default_rng(count).integers(1, 11, count)
    ends = (np.round(np.linspace(1, count, 5) + 1e-10) - 1).astype(int)
    decay = (lengths[: ends[1] + 1].mean() - lengths[ends[3] :].mean()) / 10
    score = pooled(davis_j, [clip(bars(*lengths), bars(*[10] * count), ids="matched")])
    assert score.parts == pytest.approx({"recall": (lengths > 5).mean(), "decay": decay})


def test_a_late_object_counts_from_its_first_appearance():
    truths = bars(0, 0, 0, 10, 10)
    assert pooled(davis_j, [clip(bars(0, 0, 0, 0, 0), truths)]).value == 0
    assert pooled(davis_j, [clip(bars(0, 0, 5, 10, 0), truths)]).value == 0.5


def test_objects_weigh_equally_and_a_failure_loses_all_of_its_own():
    one, three = bars(5, 5, 5), [np.array([[0, 1, 2, 2**62, 255]])] * 3
    for measure in (davis_j, davis_f, davis_jf):
        assert pooled(measure, [clip(one, one)], failed=[clip(None, three)]).value == 0.25
        assert pooled(measure, [clip(three, three)], failed=[clip(None, one)]).value == 0.75


def test_an_unknown_id_is_refused_unless_ids_are_matched():
    truths = bars(5, 5, 5)
    predictions = [7 * mask for mask in truths]
    with pytest.raises(InputError, match=r"lacks: 7\..*--ids matched"):
        pooled(davis_j, [clip(predictions, truths)])
    (row,) = pooled(davis_j, [clip(predictions, truths, ids="matched")]).details["rows"]
    assert (row["true"], row["predicted"], row["mean"]) == (1, 7, 1)


def test_too_many_labels_to_match_are_refused():
    masks = [np.arange(8400).reshape(84, 100)]
    with pytest.raises(InputError, match="too many to match"):
        pooled(davis_j, [clip(masks, masks, ids="matched")])


def test_folders_as_they_are_published(data):
    """The truth holds 0 and 255, and this method left out the last frames."""
    scores = segassay.score(data / "davis/Results/2016/lvo", data / "davis/Annotations/480p", task="video", jobs=1)
    assert scores["davis_j"] == pytest.approx(np.mean([0.7414, 0.9196, 0.6463, 0.6899]), abs=1e-4)
    assert scores["davis_f"] == pytest.approx(np.mean([0.7744, 0.9450, 0.5230, 0.8186]), abs=1e-4)
