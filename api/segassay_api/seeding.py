"""Seeding the global generators, so that even a plugin that draws from them gives one result on any worker."""

import random
import sys

import numpy as np

_seed: int | None = None


def seed_globals(seed: int) -> None:
    global _seed
    _seed = seed
    random.seed(seed)
    np.random.seed(seed)
    seed_kernels()


def seed_kernels() -> None:
    """Compiled code has generators of its own, which exist only once numba is imported."""
    if _seed is not None and (helpers := sys.modules.get("numba._helperlib")):
        for state in (helpers.rnd_get_py_state_ptr(), helpers.rnd_get_np_state_ptr()):
            helpers.rnd_seed(state, _seed)
