"""Give Python under Wine the coarse clock of Windows. Dask does not start until it reads one time five times over."""

import time

_TICKS_IN_A_SECOND = 64
_fine_time = time.time


def _coarse_time() -> float:
    return int(_fine_time() * _TICKS_IN_A_SECOND) / _TICKS_IN_A_SECOND


time.time = _coarse_time
