"""The `kernel` decorator for hot loops.

Importing this module imports numba, which takes a fifth of a second. Keep kernels in a module of their own and
import that inside the plugin's function. A kernel is compiled anew when any module in its folder changes.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, overload

from segassay_api.clock import untimed
from segassay_api.seeding import seed_kernels

with untimed():
    import numba
    import numba.cpython.hashing  # Defines symbols that a cached kernel with a dict or set links to.
    from numba.core import event
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])
_kernels: set[object] = set()


@overload
def kernel(function: _Function, /) -> _Function: ...
@overload
def kernel(**options: Any) -> Callable[[_Function], _Function]: ...
def kernel(function: _Function | None = None, /, **options: Any) -> Any:
    """Compile `function` on first use and cache it on disk. Options go to `numba.njit`."""
    if function is None:
        return lambda function: kernel(function, **options)
    compiled = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # No cache folder can be written.
        compiled._cache = _QuickCache(function)
    _kernels.add(compiled)
    return compiled


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache imports its whole compiler and SciPy first, for half a second. Loading needs the runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """numba would miss an edit to a callee or a constant in another file, and run the old code."""
        files = sorted(Path(self._py_func.__code__.co_filename).parent.glob("[!.]*.py"))
        stamps = [(file.name, file.stat().st_mtime_ns) for file in files if file.is_file()]
        return super()._index_key(signature, codegen), hashlib.sha256(ascii(stamps).encode()).digest()


@cache
def _announce(kept: bool) -> None:
    ending = ", once." if kept else " each time, unless NUMBA_CACHE_DIR names a folder that can be written."
    logging.getLogger("segassay").warning(f"Compiling for first use. This takes a few seconds{ending}")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"] in _kernels:
            _announce(kept=isinstance(happening.data["dispatcher"]._cache, _QuickCache))

    def on_end(self, happening: Any) -> None:
        pass


class _ClockStopper(event.Listener):  # type: ignore[misc]
    """numba holds its compiler lock while it compiles or loads from the cache."""

    def __init__(self) -> None:
        self._depth = 0
        self._pause = ExitStack()

    def on_start(self, happening: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._pause.enter_context(untimed())

    def on_end(self, happening: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._pause.close()


seed_kernels()
event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _ClockStopper())
