"""Student's t distribution. Importing SciPy for it would take longer than scoring a small folder does."""

import math
from functools import cache
from itertools import count

_LEVEL = 0.05
_NORMAL = 1.959963984540054
_PRECISION = 1e-14


def two_sided_p(t: float, freedom: int) -> float:
    """The chance of a value at least as far from zero as `t`."""
    ratio, half = t * t / freedom, freedom / 2
    if ratio in (0, math.inf):
        return float(not ratio)
    scale = 2 * abs(t) * _density(t, freedom)
    if ratio * (half + 1) > 1.5:  # Each continued fraction converges quickly on one side only.
        return scale / freedom * _beta_fraction(half, 0.5, 1 / (1 + ratio))
    return 1 - scale * _beta_fraction(0.5, half, ratio / (1 + ratio))


@cache
def critical_value(freedom: int) -> float:
    """The half-width of a 95% interval, in standard errors. Newton's steps rise to it from the normal value."""
    t, step = _NORMAL, math.inf
    while step > 1e-9:
        step = (two_sided_p(t, freedom) - _LEVEL) / (2 * _density(t, freedom))
        t += step
    return t


def _density(t: float, freedom: int) -> float:
    half = freedom / 2
    logarithm = math.lgamma(half + 0.5) - math.lgamma(half) - (half + 0.5) * math.log1p(t * t / freedom)
    return math.exp(logarithm) / math.sqrt(math.pi * freedom)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function, by Lentz's method."""
    c, d, value = math.inf, 1.0, 1.0
    for n in count(1):
        m = n // 2
        term = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        c, d = 1 + term / c, 1 / (1 + term * d)
        value *= c * d
        if not abs(c * d - 1) > _PRECISION:
            break
    return value
