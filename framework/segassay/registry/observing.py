"""Observing which files and modules a plugin uses while it runs, so that a change to one is noticed.

Python's audit events tell of opened files and listed folders. It has none for `os.stat`, for `os.environ` or for
importing a module that is already loaded, so those are wrapped. That happens only in a worker process, and only once
it meets a plugin that did not come with segassay. What native code and child processes read cannot be seen here:
`pipeline/surroundings.py` covers that.
"""

import builtins
import importlib
import importlib.util
import inspect
import os
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import segassay_api
from segassay.registry.fingerprints import file_time, file_version, folder_listing, path_type
from segassay.registry.usage import Usage, UseKind
from segassay_api._files import change_time_ns
from segassay_api._imports import is_library

_OUR_PACKAGES = ("segassay", "segassay_api")
_NOT_INPUTS = (
    "/proc/",
    "/sys/",
    *(f"{Path(file).parent}{os.sep}" for file in (segassay_api.__file__, Path(__file__).parent)),
)
# A plugin reaches these parts only when it asks for an item's image or frame, which is in the key already.
_ITEM_READERS = (
    "segassay.pipeline",
    "segassay.protocol",
    "segassay.scoring",
    "segassay.segmenting",
    "segassay.workers",
)
# These search folders and keep caches for their own ends. What they then load is observed.
_SEARCHERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "numba.", "linecache", "inspect")
_EXISTENCE_TESTS = ("exists", "lexists", "isfile", "isdir")
_VARIABLE_READERS = ("os", "collections.abc", "posixpath", "ntpath")
"""These read a variable for their caller, as `os.getenv` and `os.path.expandvars` do."""
_FILE_CLOCK_LAG_NS = 20_000_000


class _Thread(threading.local):
    usage: Usage | None = None
    is_noting = False


class _Process:
    enabled = False
    latest: Usage | None = None
    """Threads that a plugin starts work for the plugin that was called last."""
    item_began_ns: int | None = None
    """None during an import or a set-up."""


_thread = _Thread()
_imports: dict[str, Usage] = defaultdict(Usage)
_written: set[str] = set()
_temporary: set[str] = set()


def enable() -> None:
    """Let `observe` take effect. A worker process calls this first; the user's own process is left as it is."""
    _Process.enabled = True


def is_enabled() -> bool:
    """Return whether plugins that run in this process are observed."""
    return _Process.enabled


def observe(usage: Usage, function: Callable[[], Any], *, for_item: bool = False) -> Any:
    """Call `function`, and note in `usage` what it uses. If it returns a generator, each step of that is observed.

    Args:
        for_item: It works on one item, so a file that appears meanwhile is its scratch file and no input.
    """
    if not _Process.enabled:
        return function()
    _install()
    before = _thread.usage, _Process.item_began_ns
    _thread.usage = _Process.latest = usage
    _Process.item_began_ns = time.time_ns() - _FILE_CLOCK_LAG_NS if for_item else None
    try:
        result = function()
    finally:
        _thread.usage, _Process.item_began_ns = before
    return _observed_steps(usage, result) if for_item and inspect.isgenerator(result) else result


def was_written(path: str) -> bool:
    """Return whether an observed plugin has itself written, made, moved or deleted this path."""
    return path in _written


def _observed_steps(usage: Usage, steps: Generator[Any, Any, Any]) -> Iterator[Any]:
    finished = object()
    try:
        while (value := observe(usage, lambda: next(steps, finished), for_item=True)) is not finished:
            yield value
    finally:
        steps.close()


@cache
def _install() -> None:
    is_library(os.sep)  # Its first call imports modules, which are no plugin's.
    sys.addaudithook(_on_audit_event)
    for module, names in ((os, ("stat", "access")), (os.path, _EXISTENCE_TESTS)):
        for name in names:
            _wrap_lookup(module, name)
    _wrap_environment()
    _wrap_imports()


def _current_usage() -> Usage | None:
    if _thread.is_noting:
        return None
    if _thread.usage is None and threading.current_thread() is not threading.main_thread():
        return _Process.latest
    return _thread.usage


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS:
        _note(_HANDLERS[event], *arguments)


def _note(handler: Callable[..., None], *arguments: Any) -> None:
    """Run a handler, unobserved itself. A bad path is left for the plugin's own call to refuse."""
    if (usage := _current_usage()) is None:
        return
    _thread.is_noting = True
    try:
        with suppress(OSError, TypeError, ValueError):
            handler(usage, *arguments)
    finally:
        _thread.is_noting = False


def _on_open(usage: Usage, file: Any, _mode: object = None, flags: int = os.O_RDONLY) -> None:
    path = _absolute(file)
    if path.endswith(".pyc") and "__pycache__" in path:  # Python reads it in place of the source.
        bytecode, path = path, importlib.util.source_from_cache(path)
        _remove_if_outdated(bytecode, path)
    if flags & (os.O_WRONLY | os.O_RDWR):
        _written.add(path)
    if flags & (os.O_WRONLY | os.O_TRUNC) or ("file", path) in usage or not _is_input(path, loads=True):
        return
    version, began = file_version(path), _Process.item_began_ns
    if not version and os.path.exists(path):  # A folder or a device.
        return
    if version and began is not None and _is_scratch(path, began, flags):
        _written.add(path)
        usage.note("own", path, "")
    elif ("own", path) not in usage:
        usage.note("file", path, version)


def _remove_if_outdated(bytecode: str, source: str) -> None:
    """Python trusts bytecode by the source's size and whole seconds, so it can miss an edit and run the old code."""
    with suppress(OSError):
        if not is_library(source) and change_time_ns(source, os.stat(source)) > os.stat(bytecode).st_mtime_ns:
            os.remove(bytecode)


def _is_scratch(path: str, item_began_ns: int, flags: int) -> bool:
    """Whether the plugin wrote this file: through Python, or by other means since it began this item."""
    if path in _written and not flags & os.O_RDWR:
        return True
    return item_began_ns <= change_time_ns(path, os.stat(path)) <= time.time_ns() + _FILE_CLOCK_LAG_NS


def _on_load(usage: Usage, file: Any, *_: object) -> None:
    _on_open(usage, file)


def _on_list(usage: Usage, folder: Any) -> None:
    _note_path(usage, "listing", _absolute(folder or "."), folder_listing)


def _on_lookup(usage: Usage, file: Any, asks_for_time: bool) -> None:
    path = _absolute(file)
    _note_path(usage, "type", path, path_type)
    if asks_for_time:
        _note_path(usage, "time", path, file_time)


def _on_child_process(usage: Usage, _program: Any, arguments: Any, folder: Any, *_: object) -> None:
    """A child may read or write the files that it is given, so they are watched like the plugin's folder."""
    if isinstance(arguments, str | bytes):  # Windows has one line, with quotes around words that hold spaces.
        words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', os.fsdecode(arguments))]
    else:
        words = list(map(os.fsdecode, arguments))
    if words[1:2] in (["-c"], ["/c"]):  # A shell's whole command line.
        words += " ".join(words).split()
    for word in words:
        path = _absolute(os.path.join(os.fsdecode(folder or ""), word.rpartition("=")[2]))
        began = _Process.item_began_ns
        if os.path.isfile(path) and _is_input(path) and not (began and _is_scratch(path, began, os.O_RDONLY)):
            usage.note("passed", path, "")


def _on_variable(usage: Usage, name: str) -> None:
    """Only the user's own code counts. Libraries read dozens of variables, such as the terminal's width."""
    if ("variable", name) in usage:
        return
    reader = next((module for module in _callers() if module not in _VARIABLE_READERS), "os")
    if reader.partition(".")[0] not in _OUR_PACKAGES and not _is_library_module(reader):
        usage.note("variable", name)


def _on_search(usage: Usage, top: str) -> None:
    """Note what would make Python find another module of this name: the search path, or a new file early on it."""
    file = getattr(sys.modules.get(top), "__dict__", {}).get("__file__")
    if not isinstance(file, str) or is_library(file):
        return
    usage.note("variable", "PYTHONPATH")
    for folder in sys.path:
        stem = os.path.join(os.path.abspath(folder), top)
        for path in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
            if path == os.path.abspath(file):
                return
            if not is_library(path):
                usage.note("type", path, path_type(path))


def _on_change(_: Usage, *files: Any) -> None:
    _written.update(_absolute(file) for file in files if isinstance(file, str | bytes | os.PathLike))


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "sqlite3.connect": _on_load,
    "ctypes.dlopen": _on_load,
    "import": lambda usage, _name, file, *_: _on_load(usage, file),  # Only a compiled extension comes with its file.
    "os.listdir": _on_list,
    "os.scandir": _on_list,
    "subprocess.Popen": _on_child_process,
    "os.mkdir": _on_change,
    "os.remove": _on_change,
    "os.rename": _on_change,
    "os.rmdir": _on_change,
    "tempfile.mkdtemp": lambda _, path: _temporary.add(_absolute(path)),
    "tempfile.mkstemp": lambda _, path: _temporary.add(_absolute(path)),
}


def _note_path(usage: Usage, kind: UseKind, path: str, fingerprint: Callable[[str], str]) -> None:
    if (kind, path) not in usage and _is_input(path):
        usage.note(kind, path, fingerprint(path))


def _absolute(file: Any) -> str:
    """Links are kept, so that pointing one elsewhere is noticed. Only `..` needs them followed."""
    path = os.fsdecode(file)
    return os.path.realpath(path) if os.pardir in path.replace(os.sep, "/").split("/") else os.path.abspath(path)


def _is_input(path: str, loads: bool = False) -> bool:
    """Whether this path could change the plugin's result. With `loads`, it is being opened, not only looked for."""
    if path.startswith(_NOT_INPUTS) or "__pycache__" in path or is_library(path):
        return False
    if _temporary and not _temporary.isdisjoint(map(str, (path, *Path(path).parents))):
        return False
    callers = _callers()
    searchers = [name for name in takewhile(_is_library_module, callers) if name.startswith(_SEARCHERS)]
    if searchers and not (loads and "importlib" in searchers[0]):
        return False
    return not _serves_an_item(callers)


def _callers() -> list[str]:
    """The modules on the stack, from the innermost out to the plugin that is being observed."""
    names = []
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code is not observe.__code__:
        if frame.f_globals is not globals():
            names.append(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    return names


def _serves_an_item(callers: list[str]) -> bool:
    ours = [name for name in callers if name.startswith("segassay.") and not name.startswith("segassay.registry")]
    return bool(ours) and ours[-1].startswith(_ITEM_READERS)


def _wrap_lookup(module: ModuleType, name: str) -> None:
    original = getattr(module, name)

    def look_up(*arguments: Any, **named: Any) -> Any:
        if arguments and named.get("dir_fd") is None and _current_usage() is not None:
            _note(_on_lookup, arguments[0], name == "stat" and _asks_for_time(sys._getframe(1)))
        return original(*arguments, **named)

    look_up.__module__, look_up.__name__, look_up.__qualname__ = module.__name__, name, name  # So that it pickles.
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if original in abilities:
            abilities.add(look_up)
    setattr(module, name, look_up)


def _asks_for_time(caller: FrameType) -> bool:
    """Libraries call `os.stat` to learn whether a file exists. The user's code calls it for the size or the age."""
    if caller.f_code.co_name == "stat" and caller.f_back:  # `Path.stat`
        caller = caller.f_back
    if caller.f_code.co_name in ("getmtime", "getctime", "getsize"):
        return True
    file = caller.f_code.co_filename
    return not (file.startswith(("<frozen", *_NOT_INPUTS)) or is_library(file))


def _wrap_environment() -> None:
    environment: Any = type(os.environ)
    get_item, iterate = environment.__getitem__, environment.__iter__
    being_copied: set[str] = set()  # `dict(os.environ)` lists all names and then reads each, but needs none of them.

    def observed_item(self: object, name: str) -> Any:
        if name in being_copied:
            being_copied.discard(name)
        elif isinstance(name, str):
            _note(_on_variable, name)
        return get_item(self, name)

    def observed_names(self: object) -> Any:
        being_copied.update(iterate(self))
        return iterate(self)

    environment.__getitem__, environment.__iter__ = observed_item, observed_names


def _wrap_imports() -> None:
    import_statement, import_module = builtins.__import__, importlib.import_module

    def observed_statement(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        with _importing((globals or {}).get("__package__") if level else name):
            return import_statement(name, globals, locals, fromlist, level)

    def observed_function(name: str, package: str | None = None) -> ModuleType:
        with _importing(package if name.startswith(".") else name):
            return import_module(name, package)

    builtins.__import__, importlib.import_module = observed_statement, observed_function


@contextmanager
def _importing(name: str | None) -> Iterator[None]:
    """A package keeps the record of its own import, which each later importer inherits although nothing runs again."""
    top, importer = (name or "").partition(".")[0], _current_usage()
    is_standard = top in sys.stdlib_module_names and top in sys.modules
    if importer is None or not top or is_standard or top in _OUR_PACKAGES or importer is _imports[top]:
        yield
        return
    imported = _imports[top]
    if top not in sys.stdlib_module_names:
        imported.note("library", top)
    before, is_new = (_thread.usage, _Process.item_began_ns), top not in sys.modules
    _thread.usage, _Process.item_began_ns = imported, None
    try:
        yield
        if is_new:
            _note(_on_search, top)
    finally:
        _thread.usage, _Process.item_began_ns = before
        if not importer.includes(imported):
            imported.is_library = _is_library_module(top)
            callers = [name for name in _callers() if name != "contextlib"]
            # Libraries try many optional ones. Installing one of those later must not rerun a model.
            is_optional = top not in sys.modules and bool(callers) and _is_library_module(callers[0])
            if not is_optional and not _serves_an_item(callers):
                importer.include(imported)


def _is_library_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return is_library(file) if isinstance(file, str) else name in sys.stdlib_module_names
