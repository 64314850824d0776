"""Which files are installed libraries, and which modules a source file imports."""

import importlib.util
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from segassay_api._files import change_time_ns

# Parsing would take several times as long. Text that only looks like an import adds a module at worst.
_IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[\w., \t*]+)", re.MULTILINE)


def is_library(path: str) -> bool:
    """Return whether an absolute path lies in Python's own library or among the installed packages."""
    return os.path.normcase(f"{path}{os.sep}").startswith(_library_folders())


def imported_names(source: str, package: str) -> Iterator[str]:
    """Yield the full name of all that a module of `package` imports: `from .a import b` gives `package.a.b`."""
    for module, listed in _IMPORT.findall(re.sub(r"#.*|\\\r?\n", " ", source)):
        if module.startswith("."):
            try:
                module = importlib.util.resolve_name(module, package)
            except ImportError:
                continue
        for entry in listed.strip("()").split(","):
            if words := entry.split():
                yield f"{module}.{words[0]}" if module else words[0]


def import_closure(path: str, package: str) -> tuple[list[bytes], set[str]]:
    """Follow a module's imports, and theirs, without running any.

    Returns:
        The text of the module and of each module that it reaches, and the top-level names that were not followed:
        other installed libraries. Of `segassay_api`, only the modules and numbers that are named count.
    """
    own = package.partition(".")[0]
    sources: list[bytes] = []
    libraries: set[str] = set()
    pending, seen = [(path, package)], {path}
    while pending:
        source, names = _read(*pending.pop())
        sources.append(source)
        for name in names:
            top = name.partition(".")[0]
            if top in sys.stdlib_module_names:
                continue
            first = _find(top, None)
            if not first or (top != own and is_library(first[0] or first[1][0])):
                libraries.add(top)
                continue
            files = list(_files_along(name))
            if top == __package__:  # Its `__init__` imports everything.
                files = files[1:]
                value = getattr(sys.modules[top], name.partition(".")[2], None)
                if isinstance(value, int | float):
                    sources.append(repr(value).encode())
            for file, its_package in files:
                if file not in seen:
                    seen.add(file)
                    pending.append((file, its_package))
    return sources, libraries


@cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths[name] for name in ("stdlib", "purelib", "platlib")]
    # On Windows, `site` also lists the environment's root, which may hold the user's project.
    folders += [folder for folder in site.getsitepackages() if folder not in (sys.prefix, sys.base_prefix)]
    folders.append(site.getusersitepackages())
    # The compiled half of Python's own library. On Windows, "platstdlib" may be the `lib` of the user's project.
    folders.append(os.path.join(sys.base_prefix, "DLLs") if sys.platform == "win32" else paths["platstdlib"])
    folders += [os.path.realpath(folder) for folder in folders]
    return tuple({os.path.normcase(os.path.join(folder, "")) for folder in folders})  # Windows spells `Lib` and `lib`.


def _read(path: str, package: str) -> tuple[bytes, list[str]]:
    status = os.stat(path)
    return _read_version(path, package, change_time_ns(path, status), status.st_mtime_ns, status.st_size)


@cache
def _read_version(path: str, package: str, *_version: int) -> tuple[bytes, list[str]]:
    source = Path(path).read_bytes()
    return source, list(imported_names(source.decode(errors="replace"), package)) if path.endswith(".py") else []


def _files_along(name: str) -> Iterator[tuple[str, str]]:
    """Yield the file and the package of `a`, `a.b` and `a.b.c`, as far as these are modules."""
    module, folders = "", None
    for part in name.split("."):
        parent, module = module, f"{module}.{part}" if module else part
        found = _find(module, folders)
        if not found:
            return
        file, folders = found
        if file:
            yield file, module if folders else parent
        if not folders:
            return


def _find(module: str, folders: list[str] | None) -> tuple[str | None, list[str]] | None:
    """Return a module's file and, for a package, its folders. `folders` are those of its parent."""
    spec = getattr(sys.modules.get(module), "__spec__", None)
    if spec is None and folders is not None:
        spec = PathFinder.find_spec(module.rpartition(".")[2], folders)
    elif spec is None and module and module not in sys.modules:
        spec = importlib.util.find_spec(module)
    if spec is None:
        return None
    file = spec.origin if spec.has_location and os.path.isfile(spec.origin or "") else None
    inside = list(spec.submodule_search_locations or ())
    return (file, inside) if file or inside else None
