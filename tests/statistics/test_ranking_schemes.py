"""The ranking schemes against a naive implementation on SciPy, in the full data and under the bootstrap."""

import doctest
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from segassay.io import written_numbers
from segassay.results import long_names, subgroups
from segassay.statistics import rankings
from segassay.statistics.rankings import SCHEMES, Merits, kendall_tau, rank_teams
from segassay.statistics.units import Units


def merits(values, groups=None):
    return Merits(values, np.zeros(values.shape, bool), Units([str(n) for n in range(values.shape[1])], groups or {}))


def table(seed, teams=4, cases=14):
    """Sixteenths, so that ties are many and exact."""
    random = np.random.default_rng(seed)
    return (random.integers(0, 8, (teams, cases)) + random.integers(0, 6, (teams, 1))) / 16


def naive_wins(values, holm):
    tests = {}
    for first, second in permutations(range(len(values)), 2):
        if (values[first] != values[second]).any():
            test = stats.wilcoxon(
                values[first], values[second], alternative="greater", method="approx", correction=True
            )
            tests[first, second] = test.pvalue
    wins = np.zeros(len(values))
    for passed, pair in enumerate(sorted(tests, key=tests.get)):
        if tests[pair] * (len(tests) - passed if holm else 1) > 0.05:
            break
        wins[pair[0]] += 1
    return wins / (len(values) - 1)


def naive_ranks(criteria, scheme, ties, holm):
    if scheme == "mean_rank":
        overall = np.mean([stats.rankdata(-values, ties, axis=0) for values in criteria], axis=(0, 2))
    elif scheme == "significance":
        overall = -np.sum([naive_wins(values, holm) for values in criteria], axis=0)
    else:
        scores = [{"mean": np.mean, "median": np.median}[scheme](values, axis=1) for values in criteria]
        overall = np.mean([stats.rankdata(-each, ties) for each in scores], axis=0)
    return stats.rankdata(overall.round(9), ties).tolist()


@pytest.mark.filterwarnings("ignore:Sample size too small")
@given(st.integers(0, 10**6), st.sampled_from(SCHEMES), st.sampled_from(["min", "average"]), st.booleans())
def test_ranks_are_those_of_the_naive_scheme_in_the_data_and_in_each_sample(seed, scheme, ties, holm):
    criteria = [table(seed), table(seed + 1)]
    given_merits = [merits(values) for values in criteria]
    assert rank_teams(given_merits, scheme, ties=ties, holm=holm).ranks.tolist() == [
        naive_ranks(criteria, scheme, ties, holm)
    ]
    units, sample = given_merits[0].units, seed % 1000
    drawn = np.repeat(np.arange(14), units.weights[sample, units.blocks].astype(int))
    found = rank_teams(given_merits, scheme, ties=ties, holm=holm, bootstrap=True).ranks[sample]
    assert found.tolist() == naive_ranks([values[:, drawn] for values in criteria], scheme, ties, holm)


@given(st.integers(0, 10**6))
def test_the_signed_rank_test_is_scipys(seed):
    first, second = table(seed, 2, 30)
    (z,), _ = rankings.signed_rank_z(first - second, np.arange(30), np.ones((1, 30)))
    expected = stats.wilcoxon(first, second, alternative="greater", method="approx", correction=True)
    assert stats.norm.sf(z) == pytest.approx(expected.pvalue)


@given(st.integers(0, 10**6))
def test_tau_is_scipys_tau_b(seed):
    ranks, *others = np.random.default_rng(seed).integers(1, 4, (4, 5)).astype(float)
    expected = [stats.kendalltau(ranks, other).statistic for other in others]
    assert kendall_tau(ranks, np.array(others)).tolist() == pytest.approx(expected, nan_ok=True)


def test_copies_of_a_case_are_no_evidence_if_they_form_a_group():
    values = np.repeat([[0.9, 0.8, 0.7], [0.5, 0.5, 0.5]], 10, axis=1)
    groups = {str(case): str(case // 10) for case in range(30)}
    found = [rank_teams([merits(values, each)], "significance").ranks.tolist() for each in (None, groups)]
    assert found == [[[1, 2]], [[1, 1]]]


def test_means_that_differ_only_by_rounding_tie():
    assert rank_teams([merits(np.array([[0.1, 0.2, 0.3], [0.3, 0.3, 0.0]]))], "mean").ranks.tolist() == [[1, 1]]


@pytest.mark.parametrize("module", [rankings, long_names, subgroups, written_numbers])
def test_the_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed
