"""The `kernel` decorator for hot loops.

Importing this module imports numba, which takes a fifth of a second. Keep kernels in a module of their own and
import that inside the plugin's function. A kernel is compiled anew when the text of its module changes, or that of
a module which it imports, directly or through others.
"""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, TypeVar, overload

from segassay_api._imports import import_closure
from segassay_api.clock import untimed
from segassay_api.garbage import without_collection
from segassay_api.seeding import seed_kernels

with untimed():
    import numba
    from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DEFAULTS: dict[str, Any] = {"no_cfunc_wrapper": True}
"""An entry point for C takes a tenth of the compile time. Only a kernel that is kept in a list or tuple needs one."""
_is_cached: dict[object, bool] = {}
"""Each kernel, and whether it has a cache on disk."""


@overload
def kernel(function: _Function, /) -> _Function: ...
@overload
def kernel(**options: Any) -> Callable[[_Function], _Function]: ...
def kernel(function: _Function | None = None, /, **options: Any) -> Any:
    """Compile `function` on first use and cache it on disk. Options go to `numba.njit`.

    Example:
        @kernel
        def count_above(values, level):
            count = 0
            for value in values.flat:
                count += value > level
            return count
    """
    if function is None:
        return lambda function: kernel(function, **options)
    compiled = numba.njit(nogil=True, **(_DEFAULTS | options))(function)
    if compiled is function:  # NUMBA_DISABLE_JIT is set.
        return function
    _is_cached[compiled] = False
    with suppress(RuntimeError):  # No cache folder can be written.
        try:
            _use_quick_cache(compiled, function)
        except (AttributeError, ImportError, TypeError):  # This numba's private cache is not the one that we know.
            compiled.enable_caching()
        _is_cached[compiled] = True
    return compiled


def _use_quick_cache(compiled: Any, function: Callable[..., Any]) -> None:
    if not hasattr(compiled, "_cache"):
        raise AttributeError("_cache")
    compiled._cache = _quick_cache_class()(function)


@cache
def _quick_cache_class() -> Any:
    """Extend numba's private cache class in two ways.

    numba's own imports the whole compiler and SciPy before it loads a kernel, which takes half a second. It would
    also miss an edit to a callee or a constant in another file, and run the old code.
    """
    with untimed():
        import numba.cpython.hashing  # noqa: F401  Defines symbols that a cached kernel with a dict or set links to.
        from numba.core.caching import FunctionCache
        from numba.core.runtime import rtsys

    if not hasattr(FunctionCache, "_index_key"):
        raise AttributeError("_index_key")

    class QuickCache(FunctionCache):  # type: ignore[misc]
        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            # Taken now, since the files may be edited between this import and the first call.
            self._sources = _sources_digest(function)

        def load_overload(self, *arguments: Any, **named: Any) -> Any:
            try:
                signature, context = arguments
                rtsys.initialize(context)
                with self._guard_against_spurious_io_errors():
                    return self._load_overload(signature, context)
            except (AttributeError, TypeError, ValueError):
                return super().load_overload(*arguments, **named)

        def _index_key(self, *arguments: Any, **named: Any) -> Any:
            return super()._index_key(*arguments, **named), self._sources

    return QuickCache


def _sources_digest(function: Callable[..., Any]) -> bytes:
    """Hash the function's module and all that it imports, as they are when the module is run."""
    path, namespace = function.__code__.co_filename, function.__globals__
    if not os.path.isfile(path):  # A notebook's cell.
        return b""
    version = path, id(namespace.get("__spec__"))  # Reloading keeps the namespace, but makes a new spec.
    known: dict[object, bytes] = namespace.setdefault("__kernel_sources__", {})
    if version not in known:
        with untimed():
            sources, _ = import_closure(path, namespace.get("__package__") or "")
        known[version] = hashlib.sha256(b"\0".join(sources)).digest()
    return known[version]


@cache
def _announce(kept: bool) -> None:
    ending = ", once." if kept else " each time, unless NUMBA_CACHE_DIR names a folder that can be written."
    logging.getLogger("segassay").warning(f"Compiling for first use. This takes a few seconds{ending}")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"] in _is_cached:
            _announce(kept=_is_cached[happening.data["dispatcher"]])

    def on_end(self, happening: Any) -> None:
        pass


class _ClockStopper(event.Listener):  # type: ignore[misc]
    """Pauses the clock and the garbage collector while numba holds its lock, to compile or to load from the cache."""

    def __init__(self) -> None:
        self._depth = 0
        self._pause = ExitStack()

    def on_start(self, happening: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._pause.enter_context(untimed())
            self._pause.enter_context(without_collection())

    def on_end(self, happening: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._pause.close()


seed_kernels()
event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _ClockStopper())
