"""A number depends on the masks alone: not on their order, names, format, single axes or the way they come in."""

import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segassay
from protocol_masks import box, cells, folder

METRICS = {"binary": ["dice", "assd"], "semantic": ["miou", "dice", "hd95"], "instance": ["pq", "aji"]}
KINDS = {
    "binary": ("binary", {}),
    "classes": ("semantic", {}),
    "objects": ("instance", {}),
    "pieces": ("instance", {"components": 8}),
    "probabilities": ("binary", {"threshold": 128}),
    "background of 1": ("binary", {}),
}


def pairs_of(kind, seed):
    """Four pairs, of which one is empty and one holds a single object."""
    random = np.random.default_rng(seed)
    truths = [cells([0]), cells([1]), cells(range(1, 10)), cells([*range(1, 14), 13])]
    if kind == "classes":
        truths = [np.where(truth, truth % 3 + 1, 0) for truth in truths]
    elif kind not in ("objects", "pieces"):
        truths = [np.minimum(truth, 1) for truth in truths]
    predictions = [np.roll(truth, random.integers(0, 2, 2), (0, 1)) for truth in truths]
    if kind == "pieces":
        predictions = [np.minimum(prediction, 1) for prediction in predictions]
    if kind == "probabilities":
        predictions = [each * random.integers(130, 250, each.shape) for each in predictions]
    offset = int(kind == "background of 1")
    return [
        ((p + offset).astype(np.uint8), (t + offset).astype(np.uint8)) for p, t in zip(predictions, truths, strict=True)
    ]


def from_files(root, pairs, kind, suffixes=(".npy", ".npy"), names=None):
    task, options = KINDS[kind]
    sides = [folder(root / side, [pair[k] for pair in pairs], suffixes[k], names) for k, side in enumerate("pt")]
    return dict(segassay.score(*sides, METRICS[task], task=task, jobs=1, **options))


FORMATS = st.sampled_from([".npy", ".png", ".tif", ".nii.gz"])


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@given(seed=st.integers(0, 99), order=st.permutations(range(4)), suffix=FORMATS, cut=st.integers(0, 4))
def test_order_names_format_and_entry_point_change_nothing(kind, seed, order, suffix, cut):
    pairs, (task, options) = pairs_of(kind, seed), KINDS[kind]
    with tempfile.TemporaryDirectory() as root:
        expected = from_files(Path(root, "first"), pairs, kind)
        assert from_files(Path(root, "again"), pairs, kind, (suffix, suffix), order) == pytest.approx(expected)
    first, second = (segassay.Accumulator(METRICS[task], task=task, **options) for _ in range(2))
    for place, index in enumerate(order):
        (first if place < cut else second).update(*pairs[index])
    assert dict(pickle.loads(pickle.dumps(first)).merge(second).compute()) == pytest.approx(expected)
    batch = [np.stack([pairs[index][side] for index in order]) for side in (0, 1)]
    assert dict(segassay.score(*batch, METRICS[task], task=task, axes="bhw", **options)) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["classes", "pieces", "probabilities"])
def test_a_campaign_gives_what_score_gives(tmp_path, kind):
    task, options = KINDS[kind]
    expected = from_files(tmp_path, pairs_of(kind, 1), kind)
    keys = {"metrics": METRICS[task], "task": task, "baselines": False, **options}
    top = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (tmp_path / "c.toml").write_text(f'{top}[dataset]\nname = "folder"\ntruth = "t"\n[methods.m]\npredictions = "p"')
    results = segassay.run(tmp_path / "c.toml", tmp_path / "out", jobs=1, report=False)
    assert results.to_dict()["methods"]["m"]["summary"] == pytest.approx(expected)


PLACES = st.lists(st.integers(0, 2), max_size=3)


def with_single_axes(mask, places):
    for place in places:
        mask = np.expand_dims(mask, place if place < 2 else -1)
    return mask


@given(predicted=PLACES, true=PLACES, volume=st.booleans())
def test_axes_of_length_1_change_nothing(predicted, true, volume):
    truth = box(10, 10, 20, 20) + box(35, 5, 5, 9, 2)
    truth = np.stack([truth] * 5 + [truth * 0]) if volume else truth
    prediction, metrics = np.roll(truth, 3, -1), ["dice", "assd", "nsd", "hd95", "miou"]
    padded = with_single_axes(prediction, predicted), with_single_axes(truth, true)
    assert dict(segassay.score(*padded, metrics)) == dict(segassay.score(prediction, truth, metrics))


@pytest.mark.parametrize("spacing", [(2, 3), (2, 3, 7)])
def test_a_spacing_may_count_an_axis_of_length_1_or_not(spacing):
    truth = box(10, 10, 9, 9)[..., None]
    assert segassay.score(np.roll(truth, 2, 1), truth, ["hausdorff"], spacing=spacing)["hausdorff"] == 6
