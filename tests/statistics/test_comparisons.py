from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from segassay.statistics.comparisons import compare, holm, rank_stability, ranks
from segassay.statistics.correlations import correlate
from segassay.statistics.estimates import Estimate, replicates_of_mean
from segassay.statistics.units import Units


def compared(first, second, better="higher", units=None):
    units = np.arange(len(first)) if units is None else units
    estimates = (Estimate.of_mean(np.nanmean(values), np.asarray(values), units) for values in (first, second))
    return compare(*estimates, better, units.max() + 1)


def test_means_get_the_paired_t_test_and_cohens_d():
    first, second = np.random.default_rng(0).random((2, 20))
    found, expected = compared(first, second), stats.ttest_rel(first, second)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(expected.confidence_interval())
    assert found.effect == pytest.approx(np.mean(first - second) / np.std(first - second, ddof=1))


def test_the_gain_follows_the_metrics_direction():
    small, large = np.array([-0.1, -0.2, -0.3]), np.array([0.5, 0.7, 0.6])
    assert compared(small, large, "higher").gain == pytest.approx(-0.8)
    assert compared(small, large, "lower").gain == pytest.approx(0.8)
    nearer = compared(small, large, "near zero")
    assert (nearer.gain, nearer.p) == pytest.approx((0.4, stats.ttest_rel(-small, large).pvalue))


def test_identical_methods_do_not_differ_and_a_constant_lead_does():
    values = np.array([0.1, 0.4, 0.7])
    assert compared(values, values).p == 1
    assert compared(values + 0.1, values).p == 0
    assert np.isnan(compared([0.3], [0.1]).p)


def test_an_item_that_only_one_method_defines_still_counts_against_it():
    assert compared([0.8, 0.9, 0.7, np.nan], [0.8, 0.9, 0.7, 0.0]).gain == pytest.approx(0.2)


def test_equal_methods_differ_5_percent_of_the_time_on_grouped_frames():
    random, videos = np.random.default_rng(1), np.arange(15).repeat(6)
    trials = random.normal(size=(3000, 2, 15))[..., videos] + random.normal(size=(3000, 2, 90))
    assert 0.04 <= np.mean([compared(*trial, units=videos).p < 0.05 for trial in trials]) <= 0.06
    assert np.mean([compared(*trial).p < 0.05 for trial in trials[:500]]) > 0.2


def test_equal_methods_differ_5_percent_of_the_time_on_a_pooled_ratio():
    random, folds = np.random.default_rng(2), Units([str(n) for n in range(90)], {}).folds

    def ratio(areas):
        hits = areas * random.beta(5, 2, 90)
        left_out = (hits.sum() - np.bincount(folds, hits)) / (areas.sum() - np.bincount(folds, areas))
        return Estimate.of_pooled(hits.sum() / areas.sum(), left_out)

    found = [compare(ratio(areas), ratio(areas), "higher", 90).p for areas in random.exponential(size=(3000, 90))]
    assert 0.035 <= np.mean(np.less(found, 0.05)) <= 0.065


def test_holm_keeps_any_false_difference_among_five_methods_to_5_percent():
    trials = np.random.default_rng(3).random((600, 5, 20))
    families = [[compared(*pair).p for pair in combinations(trial, 2)] for trial in trials]
    assert 0.02 <= np.mean([min(holm(family)) < 0.05 for family in families]) <= 0.065
    assert np.mean([min(family) < 0.05 for family in families]) > 0.2


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_follows_its_definition(p_values):
    ordered = sorted(p_values)
    expected = [min(1, max((len(ordered) - k) * q for k, q in enumerate(ordered) if q <= p)) for p in p_values]
    *found, untested = holm([*p_values, np.nan])
    assert found == pytest.approx(expected)
    assert np.isnan(untested)


def test_a_clear_leader_keeps_its_rank_and_near_equals_swap():
    random, units = np.random.default_rng(4), Units([str(n) for n in range(40)], {})
    values = random.random(40)
    methods = [values - 0.05, values, random.permutation(values) + 0.5, values + 0.5001]
    found = rank_stability([m.mean() for m in methods], [replicates_of_mean(m, units) for m in methods], "lower")
    assert [(each.lowest, each.highest) for each in found] == [(1, 1), (2, 2), (3, 4), (3, 4)]
    assert [each.kept for each in found] == pytest.approx([1, 1, 0.5, 0.5], abs=0.07)


def test_correlations_equal_scipys_with_ties_and_gaps():
    x, noise = np.random.default_rng(5).integers(0, 6, (2, 50)).astype(float)
    y = x**2 + 4 * noise
    found = correlate(np.append(x, np.nan), np.append(y, 1))
    assert (found.pearson, found.spearman) == pytest.approx((stats.pearsonr(x, y)[0], stats.spearmanr(x, y)[0]))
    assert found.count == 50
    assert np.isnan(correlate(x, np.ones(50)).pearson)


def test_methods_that_differ_only_by_rounding_share_a_rank():
    assert ranks(np.array([0.1 + 0.2, np.nan, 0.3, 0.2]), "higher").tolist() == [1, 4, 1, 3]
