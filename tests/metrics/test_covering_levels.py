import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segassay_api import LevelResults, Mask, Panel, Protocol, Stack
from segassay_plugins.codecs._ucm import from_ucm
from segassay_plugins.metrics.covering import covering


def naive_oracle(cuts, truth):
    regions = [cut == label for cut in cuts for label in np.unique(cut)]
    wanted = [truth == label for label in np.unique(truth)]
    return sum(true.mean() * max((true & ours).sum() / (true | ours).sum() for ours in regions) for true in wanted)


@given(st.integers(0, 2**32))
def test_the_oracle_takes_each_region_from_its_best_level(seed):
    rng = np.random.default_rng(seed)
    ucm2 = rng.random((11, 13)) ** 0.3
    ucm2[1::2, 1::2] = 0
    hierarchy, truths = from_ucm(ucm2), list(rng.integers(0, 3, (2, 5, 6)))
    cuts = [hierarchy.cut(level / 10) for level in range(1, 10)]
    expected = (60, np.mean([naive_oracle(cuts, truth) for truth in truths]))
    for prediction in (hierarchy, Stack(tuple(map(Mask, cuts)))):
        assert covering.levels.extra(Panel(prediction, truths, Protocol(levels=9))) == pytest.approx(expected)


def test_void_has_no_weight_and_a_failure_covers_nothing():
    truths, protocol = [np.array([1, 1, 2, 255]), np.full(4, 255)], Protocol(ignore=255)
    assert covering.levels.extra(Panel(Stack((Mask(np.array([1, 1, 2, 2])),)), truths, protocol)) == (3, 1)
    assert covering.levels.extra(Panel(None, truths, protocol)) == (3, 0)


def test_an_image_weighs_as_much_as_its_annotated_pixels():
    score = covering.levels.pool(LevelResults([1, 2], [[0.2, 0.6], [1, 0]], [[30, 0.8], [10, 1]]))
    assert score.parts == pytest.approx({"ods": 0.45, "ois": 0.7, "oracle": 0.85})
    assert score.details["threshold"] == 2
