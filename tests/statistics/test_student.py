import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from segassay.statistics.student import critical_value, two_sided_p


@given(st.floats(-30, 30), st.integers(1, 40) | st.integers(1, 10**6))
def test_p_values_equal_scipys(t, freedom):
    assert two_sided_p(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), rel=1e-7, abs=0)


@pytest.mark.parametrize("freedom", [1, 2, 3, 11, 29, 99, 5000, 10**6])
def test_critical_values_equal_scipys(freedom):
    assert critical_value(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


def test_the_ends_of_the_distribution():
    assert [two_sided_p(t, 5) for t in (0, 1e-200, 1e200, math.inf, -math.inf)] == [1, 1, 0, 0, 0]
