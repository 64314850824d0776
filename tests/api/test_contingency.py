from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from segassay_api import Contingency, Hierarchy, InputError, Pair, Panel, Protocol, _cells, intermediate


@pytest.fixture(autouse=True, scope="module", params=[True, False], ids=["compiled", "numpy"])
def either_way(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_cells, "_kernels_pay", lambda pixels: request.param)
        yield


def cells(table):
    return dict(
        zip(zip(table.predicted.tolist(), table.true.tolist(), strict=True), table.counts.tolist(), strict=True)
    )


def counted(prediction, truth):
    return Counter(zip(prediction.ravel().tolist(), truth.ravel().tolist(), strict=True))


@given(st.data(), arrays.array_shapes(max_dims=3, max_side=9))
def test_it_equals_counting_one_by_one(data, shape):
    kinds = st.sampled_from([np.bool_, np.uint8, np.int8, np.int64])
    prediction, truth = (data.draw(arrays.arrays(kinds, shape)) for _ in range(2))
    if data.draw(st.booleans()):
        prediction = np.asfortranarray(prediction)
    table = Contingency.count(prediction, truth)
    assert cells(table) == counted(prediction, truth)
    assert list(cells(table)) == sorted(cells(table))
    assert table.row_sums.tolist() == np.unique(prediction, return_counts=True)[1].tolist()
    assert table.column_sums.tolist() == np.unique(truth, return_counts=True)[1].tolist()
    assert table.row_max.tolist() == table.best_in_row(table.counts).tolist()
    assert table.column_max.tolist() == table.best_in_column(table.counts).tolist()
    assert (type(table.total), table.total) == (int, truth.size)


@pytest.mark.parametrize("labels", [3, 1000, 2**40])
def test_noise_that_fills_several_batches(labels):
    prediction, truth = np.random.default_rng(0).integers(0, labels, (2, 401, 499))
    assert cells(Contingency.count(prediction, truth)) == counted(prediction, truth)


@pytest.mark.parametrize("step", [1, -1, 5000, 2**61])
def test_a_cell_without_pixels_is_left_out_with_its_regions(step):
    table = Contingency(np.array([1, 2, 3, 1]) * step, np.array([1, 2, 3, 1]) * step, np.array([4, 0, 2, 1]))
    assert cells(table) == {(step, step): 5, (3 * step, 3 * step): 2}
    assert table.row_labels.tolist() == table.column_labels.tolist() == sorted([step, 3 * step])


def test_classes_are_cropped_and_void_is_left_out():
    truth = np.array([[0, 0, 0, 0], [0, 7, 7, 255], [0, 0, 0, 0]])
    prediction = np.array([[0, 0, 0, 0], [0, 0, 7, 7], [0, 0, 7, 0]])
    seven = Pair(prediction, truth, Protocol(task="semantic", ignore=255)).of_class(7)
    assert seven.overlap == (1, 1, 1, 8)
    assert seven.prediction.tolist() == [[False, True], [False, True]]
    assert seven.shape == (3, 4)


def test_an_intermediate_is_computed_once_for_each_pair_and_argument():
    calls = []

    @intermediate
    def scaled(pair, factor):
        calls.append(factor)
        return pair.contingency.total * factor

    first, second = Pair(np.ones(2, int), np.ones(2, int)), Pair(np.ones(3, int), np.ones(3, int))
    assert [scaled(first, 2), scaled(first, 2), scaled(first, 3), scaled(second, 2)] == [4, 4, 6, 6]
    assert calls == [2, 3, 2]


def test_a_metric_cannot_change_the_masks():
    with pytest.raises(ValueError, match="read-only"):
        Pair(np.ones(2, int), np.ones(2, int)).truth[0] = 5


def test_each_level_of_a_hierarchy_has_the_table_of_its_cut():
    leaves, truth = np.random.default_rng(1).integers(0, 4, (2, 8, 9))
    tree = Hierarchy(leaves, np.array([4, 4, 5, 6, 5, 6, 6]), np.array([0, 0, 0, 0, 0.25, 0.6, 1]))
    expected = [np.array(groups)[leaves] for groups in ([0, 0, 1, 2], [0, 0, 1, 2], [0, 0, 0, 1])]
    for level, cut in zip(Panel(tree, [truth], Protocol(levels=3)).levels(), expected, strict=True):
        assert sorted(level.pairs[0].contingency.counts) == sorted(counted(cut, truth).values())
        assert len(counted(level.prediction, cut)) == cut.max() + 1


def test_a_hierarchy_whose_altitudes_fall_is_refused():
    with pytest.raises(InputError, match="never fall"):
        Hierarchy(np.array([[0, 1]]), np.array([2, 2, 2]), np.array([0, 0.5, 0.2]))


def test_any_byte_but_zero_is_true():
    pillows = np.array([0, 255, 255, 1], np.uint8).view(bool)
    assert cells(Contingency.count(pillows, pillows)) == {(0, 0): 1, (1, 1): 3}
