from itertools import combinations

import clarabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import sem
from sklearn.linear_model import LinearRegression

from segassay_plugins.surrogate._intervals import calibrate
from segassay_plugins.surrogate._probing import Costs
from segassay_plugins.surrogate._regression import Regression
from segassay_plugins.surrogate._selection import cheapest, full, greedy, irl1, least_l1, pruned

seeds = st.integers(0, 10_000)
tolerances = st.sampled_from([0.01, 0.04, 0.5])


def problem(seed, count=8):
    """Correlated features on very different scales, as the real ones are."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(80, 3)) @ random.normal(size=(3, count)) + 0.2 * random.normal(size=(80, count))
    values = features @ (random.normal(size=count) * (random.random(count) < 0.6)) + 0.3 * random.normal(size=80)
    return features * 10.0 ** random.integers(-3, 4, count) + 5, values


def standardised(features, values):
    return (features - features.mean(axis=0)) / features.std(axis=0), values - values.mean()


def residual(features, values, columns):
    if not columns:
        return values.std()
    chosen = standardised(features, values)[0][:, list(columns)]
    return np.sqrt(np.mean((LinearRegression().fit(chosen, values).predict(chosen) - values) ** 2))


def by_cone_program(design, response, weights, bound):
    """Minimise weights · t over (β, t), with -t ≤ β ≤ t and the residual inside a second-order cone."""
    rows, count = design.shape
    eye = np.eye(count)
    matrix = np.block([[eye, -eye], [-eye, -eye], [np.zeros((1, 2 * count))], [design, np.zeros((rows, count))]])
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    solver = clarabel.DefaultSolver(
        sparse.csc_matrix((2 * count, 2 * count)),
        np.r_[np.zeros(count), weights],
        sparse.csc_matrix(matrix),
        np.r_[np.zeros(2 * count), bound, response],
        [clarabel.NonnegativeConeT(2 * count), clarabel.SecondOrderConeT(rows + 1)],
        settings,
    )
    return np.array(solver.solve().x[:count])


@given(seeds)
def test_pruning_keeps_the_smallest_greedy_set_within_a_standard_error(seed):
    features, values = problem(seed, 4)
    folds, sets = [np.arange(80) % 4 == fold for fold in range(4)], [(0, 1, 2, 3)]
    while sets[-1]:
        sets.append(min(combinations(sets[-1], len(sets[-1]) - 1), key=lambda kept: residual(features, values, kept)))

    def held_out_error(kept, fold):
        design = np.column_stack([np.ones(80), standardised(features, values)[0][:, list(kept)]])
        return np.mean((design[fold] @ np.linalg.lstsq(design[~fold], values[~fold])[0] - values[fold]) ** 2)

    errors = {kept: [held_out_error(kept, fold) for fold in folds] for kept in sets}
    best = min(errors.values(), key=np.mean)
    expected = min((kept for kept in sets if np.mean(errors[kept]) <= np.mean(best) + sem(best)), key=len)
    assert tuple(np.flatnonzero(pruned(Regression(features, values), features, values, folds))) == expected


@given(seeds, st.booleans())
def test_the_full_model_is_least_squares(seed, weighted):
    features, values = problem(seed)
    weights = np.random.default_rng(seed).uniform(0.1, 1, len(values)) if weighted else np.ones(len(values))
    regression = Regression(features, values, weights)
    standard = standardised(features, values)[0]
    expected = LinearRegression().fit(standard, values, sample_weight=weights**2).predict(standard)
    assert regression.predict(full(regression, 0), features) == pytest.approx(expected, abs=1e-7)


@given(seeds, tolerances)
def test_the_lasso_path_solves_the_constrained_step(seed, tolerance):
    design, response = standardised(*problem(seed))
    weights = np.random.default_rng(seed).uniform(0.1, 10, design.shape[1])
    bound = (1 + tolerance) * np.linalg.norm(response - design @ np.linalg.lstsq(design, response)[0])
    expected = by_cone_program(design, response, weights, bound)
    assert least_l1(design, response, weights, bound) == pytest.approx(expected, abs=2e-3)


@given(seeds, tolerances)
def test_irl1_equals_five_rounds_of_a_convex_solver(seed, tolerance):
    features, values = problem(seed)
    regression = Regression(features, values)
    bound, weights = regression.bound(tolerance), np.ones(features.shape[1])
    for _ in range(5):
        expected = by_cone_program(*standardised(features, values), weights, bound * np.sqrt(len(values)))
        weights = 1 / (np.abs(expected) + 1e-7)
    found = irl1(regression, bound)
    assert found == pytest.approx(expected, abs=5e-3)
    assert np.sqrt(np.mean((regression.predict(found, features) - values) ** 2)) <= bound * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_greedy_stops_before_the_error_passes_the_bound(seed):
    features, values = problem(seed)
    support = list(range(features.shape[1]))
    bound = 1.04 * residual(features, values, support)
    while support:
        error, smaller = min((residual(features, values, s), s) for s in combinations(support, len(support) - 1))
        if error > bound:
            break
        support = list(smaller)
    regression = Regression(features, values)
    assert np.flatnonzero(greedy(regression, regression.bound(0.04))).tolist() == support


@given(seeds, tolerances)
def test_no_subset_within_the_bound_is_cheaper(seed, tolerance):
    regression, prices = Regression(*problem(seed)), np.random.default_rng(seed).uniform(0.1, 1, 8)
    bound = regression.bound(tolerance)

    def cost(support):
        return prices[list(support)].sum() + 2 * any(index < 4 for index in support)

    subsets = [subset for size in range(9) for subset in combinations(range(8), size)]
    least = min(cost(subset) for subset in subsets if regression.error(subset) <= bound)
    assert cost(np.flatnonzero(cheapest(regression, bound, cost))) == pytest.approx(least)


def test_a_shared_intermediate_is_paid_for_once():
    costs = Costs({"dice": 1, "rand": 2, "cc_max": 4, "coarse_4": 8}, {"table": 100, "components": 1000})
    assert [costs.of(names) for names in (["dice", "rand"], ["dice", "cc_max"], ["coarse_4"])] == [103, 1105, 8]


@pytest.mark.parametrize("select", [full, greedy, irl1])
def test_constant_and_collinear_features_change_nothing(select):
    features, values = problem(0)
    padded = np.c_[features, np.full(80, 0.1), np.zeros(80), 3 * features[:, 0] - features[:, 1]]
    plain, redundant = Regression(features, values), Regression(padded, values)
    assert select(redundant, redundant.bound(0.04)) == pytest.approx([*select(plain, plain.bound(0.04)), 0, 0, 0])


@pytest.mark.parametrize("select", [greedy, irl1])
def test_a_metric_that_is_one_of_the_features_is_found_exactly(select):
    features, _ = problem(1)
    regression = Regression(features, features[:, 2])
    assert regression.predict(select(regression, regression.bound(0.04)), features) == pytest.approx(features[:, 2])


def test_intervals_cover_nine_in_ten_of_small_and_of_large_values():
    random = np.random.default_rng(0)
    estimates = random.exponential(2, (2, 4000))
    values = estimates + random.normal(size=estimates.shape) * (0.02 + 0.1 * estimates)
    covered = np.abs(values[1] - estimates[1]) <= calibrate(estimates[0], values[0], 0).margins(estimates[1], 0)
    for half in (estimates[1] < 1.4, estimates[1] >= 1.4):
        assert 0.85 < covered[half].mean() < 0.95
