"""Seeding the global generators, so that even a plugin that draws from them gives one result on any worker."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_seed: int | None = None


def seed_globals(seed: int) -> None:
    """Seed the generators of `random`, `numpy.random` and compiled code."""
    global _seed
    _seed = seed
    random.seed(seed)
    np.random.seed(seed)
    seed_kernels()


def seed_kernels() -> None:
    """Compiled code has generators of its own, which exist only once numba is imported."""
    if _seed is not None:
        for helpers, generator in _kernel_generators():
            helpers.rnd_seed(generator, _seed)


@contextmanager
def seeded(seed: int | None = None) -> Iterator[None]:
    """Seed the global generators for the block, and afterwards let the caller's own draws go on undisturbed.

    Without a seed, it takes that of the enclosing block, or else 0.
    """
    global _seed
    outer_seed, python_state, numpy_state = _seed, random.getstate(), np.random.get_state(legacy=False)
    kernel_states = [(helpers, each, helpers.rnd_get_state(each)) for helpers, each in _kernel_generators()]
    seed_globals((outer_seed or 0) if seed is None else seed)
    try:
        yield
    finally:
        _seed = outer_seed
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for helpers, generator, state in kernel_states:
            helpers.rnd_set_state(generator, state)


def _kernel_generators() -> list[tuple[Any, int]]:
    helpers = sys.modules.get("numba._helperlib")
    if helpers is None:
        return []
    return [(helpers, helpers.rnd_get_py_state_ptr()), (helpers, helpers.rnd_get_np_state_ptr())]
