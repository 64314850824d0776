"""Importing plugin modules, from entry points and from loose files."""

import hashlib
import importlib
import importlib.metadata
import pkgutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from segassay_api import InputError
from segassay_api.hooks import PROJECT
from segassay_api.plugin import Plugin

_sibling_folders: list[str] = []
_sibling_modules: set[str] = set()


@dataclass(frozen=True)
class LooseFile:
    """A plugin file with its text, so that every worker runs the same code even if the file is edited meanwhile."""

    path: Path
    source: bytes

    @classmethod
    def read(cls, path: Path) -> "LooseFile":
        """Read a plugin file as it is now."""
        if not path.is_file():
            raise InputError(f"The plugin file {path} does not exist.")
        return cls(path.resolve(), path.read_bytes())

    def load(self) -> ModuleType:
        """Execute the file. It can import the modules that lie beside it."""
        module = ModuleType(f"{self.path.stem}_{hashlib.sha256(bytes(self.path)).hexdigest()[:8]}".replace(".", "_"))
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module
        folder = str(self.path.parent)
        if folder not in sys.path:
            sys.path.append(folder)
            _sibling_folders.append(folder)
        importlib.invalidate_caches()
        # Cached bytecode is trusted by size and whole seconds, which can hide a quick edit.
        before, wrote_bytecode, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            _sibling_modules.update(name for name in set(sys.modules) - before if _lies_in(self.path.parent, name))
        return module


def forget_loose_files() -> None:
    """Undo the imports of earlier loose files, so that a later run in this process sees edits to them."""
    while _sibling_modules:
        sys.modules.pop(_sibling_modules.pop(), None)
    sys.path[:] = [folder for folder in sys.path if folder not in _sibling_folders]
    _sibling_folders.clear()


def installed() -> Iterator[tuple[str, Callable[[], object]]]:
    """Each entry point's name, with a function that loads it."""
    for entry in sorted(importlib.metadata.entry_points(group=PROJECT), key=lambda entry: entry.value):
        yield entry.value, partial(_load_entry, entry)


def _load_entry(entry: importlib.metadata.EntryPoint) -> object:
    importlib.import_module(entry.module)  # `load` would import it too, but where that is not observed.
    return entry.load()


def submodules(package: object) -> Iterator[tuple[str, Callable[[], object]]]:
    """A package that declares no plugin itself stands for its public modules."""
    if not isinstance(package, ModuleType) or not hasattr(package, "__path__"):
        return
    if any(isinstance(value, Plugin) or name.startswith(f"{PROJECT}_") for name, value in vars(package).items()):
        return
    for found in pkgutil.iter_modules(package.__path__):
        if not found.name.startswith("_"):
            name = f"{package.__name__}.{found.name}"
            yield name, partial(importlib.import_module, name)


def _lies_in(folder: Path, module: str) -> bool:
    top = folder / module.partition(".")[0]
    origin = Path(getattr(sys.modules[module], "__file__", None) or "")
    return origin == top.with_suffix(".py") or origin.is_relative_to(top)
