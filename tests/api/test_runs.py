import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import segassay
from segassay_api import Mask, Pair, Protocol


def drawn(table, runs):
    volume = np.zeros((runs.shape[0], runs.shape[1] if len(runs.shape) == 3 else 1, runs.shape[-1]), bool)
    for z, y, start, stop in table:
        assert not volume[z, y, max(start - 1, 0) : stop].any()
        volume[z, y, start:stop] = True
    mask = volume.reshape(runs.shape)
    return mask.T if runs.transposed else mask


@given(
    st.integers(0, 1000),
    st.sampled_from([(7,), (5, 1), (6, 17), (3, 1, 9), (4, 5, 16)]),
    st.sampled_from(["i1", "i2", ">i2", "i8"]),
    st.sampled_from(["CC", "CF", "FC", "FF"]),
    st.sampled_from([None, 0, -3, 7, 99, "group", "with zero"]),
)
def test_runs_and_crops_hold_exactly_the_class(seed, shape, dtype, orders, key):
    rng = np.random.default_rng(seed)
    sides = [np.asarray(rng.choice([0, 0, -3, 1, 7], shape), dtype, order) for order in orders]
    void = rng.random(shape) < 0.1 * (seed % 2)
    groups = {"group": (-3, 1), "with zero": (0, 7)}
    whole = Pair(sides[0], Mask(sides[1], void=void), Protocol(task="semantic", label_groups=groups))
    pair = whole.foreground if key is None else whole.of_class(key)
    for labels, table, crop in zip(sides, pair.runs[:2], (pair.prediction, pair.truth), strict=True):
        expected = (labels != 0 if key is None else np.isin(labels, groups.get(key, key))) & ~void
        assert np.array_equal(drawn(table, pair.runs).reshape(shape), expected)
        assert crop.sum() == expected.sum()


def test_stray_voxels_do_not_multiply_the_memory():
    truth = np.zeros((100, 128, 128), np.uint8)
    for label, corner in enumerate(np.ndindex(3, 4, 4), 1):
        truth[tuple(slice(30 * index, 30 * index + 12) for index in corner)] = label
    clean = np.roll(truth, 1, axis=2)
    strays = clean.copy()
    strays[tuple(np.random.default_rng(0).integers(0, truth.shape, (480, 3)).T)] = np.arange(480) % 48 + 1

    def peak(prediction):
        segassay.score(prediction, truth, ["dice", "hd95", "nsd"], task="semantic")
        tracemalloc.start()
        segassay.score(prediction, truth, ["dice", "hd95", "nsd"], task="semantic")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(strays) < peak(clean) + truth.nbytes
