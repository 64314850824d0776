"""The plugins of one run."""

import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import pluggy

from segassay.messages import describe_error, log
from segassay.registry import loading
from segassay.registry.loading import LooseFile
from segassay.registry.reads import noting_reads
from segassay_api import Codec, Command, Dataset, Metric, PluginError, Preset, Segmenter, hooks
from segassay_api.errors import InputError, unknown_name
from segassay_api.plugin import Plugin

KINDS: tuple[type[Plugin], ...] = (Segmenter, Metric, Codec, Dataset, Preset, Command)
Extra: TypeAlias = str | os.PathLike[str] | Plugin
_BUILT_IN = "segassay_plugins"
_Kind = TypeVar("_Kind", bound=Plugin)


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """Inspecting every other attribute too would slow each command by a tenth of a second."""
        return super().parse_hookimpl_opts(plugin, name) if name.startswith(f"{hooks.PROJECT}_") else None


class Registry:
    """Every installed plugin, and the given loose files and plugin objects."""

    of_this_worker: "Registry | None" = None

    def __init__(self, extras: Iterable[LooseFile | Plugin] = (), overriding: bool = False) -> None:
        """With `overriding`, an extra replaces its namesake, as when a file is checked beside its installed copy."""
        self.extras, self.overriding = tuple(extras), overriding
        self.problems: list[str] = []
        self._reads: dict[str, set[tuple[str, str]]] = {}
        self._manager = _Manager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self._plugins: dict[type[Plugin], dict[str, Any]] = {kind: {} for kind in KINDS}
        for name, load in loading.installed():
            self._load(name, load)
        if self.extras:
            loading.forget_loose_files()
        for extra in self.extras:
            if isinstance(extra, LooseFile):
                self._load(str(extra.path), extra.load)
            else:
                self._register(extra)
        for kind in KINDS:
            # pluggy calls the last registration first.
            for plugins in reversed(getattr(self._manager.hook, f"segassay_{kind.kind}s")()):
                for plugin in plugins:
                    self._add(kind, plugin)

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        return list(self._plugins[kind].values())

    def get(self, kind: type[_Kind], name: str) -> _Kind:
        plugins: dict[str, _Kind] = self._plugins[kind]
        if name not in plugins:
            raise InputError(" ".join([str(unknown_name(kind.kind, name, plugins)), *self.problems]))
        return plugins[name]

    def are_built_in(self, plugins: Iterable[Plugin]) -> bool:
        """Whether these and all codecs came with segassay, and so are known not to crash the process."""
        return all(map(_is_built_in, (*plugins, *self.all(Codec))))

    def read_at_import(self, plugin: Plugin) -> set[tuple[str, str]]:
        """The files that its module or package opened while it was loaded."""
        return set(self._reads.get(_package(plugin.function.__module__), ()))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (Registry, "of_this_worker")

    def _load(self, name: str, load: Callable[[], object]) -> None:
        reads: set[tuple[str, str]] = set()
        try:
            with nullcontext() if _package(name) == _BUILT_IN else noting_reads(reads):
                loaded = load()
            module = loaded.function.__module__ if isinstance(loaded, Plugin) else getattr(loaded, "__name__", name)
            self._reads.setdefault(_package(module), set()).update(reads)
            self._register(loaded)
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin {name} failed to load: {describe_error(error)}")
            return
        for inner_name, inner_load in loading.submodules(loaded):
            self._load(inner_name, inner_load)

    def _register(self, loaded: object) -> None:
        members = vars(loaded).values() if isinstance(loaded, ModuleType) else ()
        for source in (loaded, *(member for member in members if isinstance(member, Plugin))):
            if isinstance(source, Plugin) and not _is_built_in(source):
                _ = source.parameters  # A bad annotation is reported now, not at first use.
            if not self._manager.is_registered(source):
                self._manager.register(source, str(id(source)))

    def _add(self, kind: type[Plugin], plugin: Plugin) -> None:
        if self.overriding and self._is_extra(plugin) and not self._is_extra(self._plugins[kind].get(plugin.name)):
            self._plugins[kind][plugin.name] = plugin
        known = self._plugins[kind].setdefault(plugin.name, plugin)
        if known is not plugin and origin(known) != origin(plugin):
            raise PluginError(
                f"Two {kind.kind}s are named {plugin.name!r}: {origin(known)} and {origin(plugin)}. Rename one."
            )

    def _is_extra(self, plugin: Plugin | None) -> bool:
        files = tuple(f"{extra.path}," for extra in self.extras if isinstance(extra, LooseFile))
        return plugin is not None and origin(plugin).startswith(files)


def _is_built_in(plugin: Plugin) -> bool:
    return _package(plugin.function.__module__) == _BUILT_IN


def _package(module: str) -> str:
    return module.partition(".")[0]


def origin(plugin: Plugin) -> str:
    """Where a plugin is defined."""
    code = getattr(inspect.unwrap(plugin.function), "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(plugin.function)


def load_registry(extras: Iterable[Extra] | Extra = (), used: Iterable[Plugin] = ()) -> Registry:
    """The registry with these plugin files and objects, and any `used` plugin that is not installed."""
    listed = [extras] if isinstance(extras, str | os.PathLike | Plugin) else list(extras)
    listed += [plugin for plugin in used if plugin not in _installed_only().all(type(plugin))]
    if not listed:
        return _installed_only()
    return _reported(Registry(extra if isinstance(extra, Plugin) else LooseFile.read(Path(extra)) for extra in listed))


@cache
def _installed_only() -> Registry:
    return _reported(Registry())


def _reported(registry: Registry) -> Registry:
    for problem in registry.problems:
        log.warning(problem)
    return registry
