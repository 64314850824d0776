"""The plugins of one run."""

import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import cloudpickle
import pluggy

from segassay.arguments import as_list
from segassay.messages import describe_error, log
from segassay.registry import loading, observing
from segassay.registry.loading import LooseFile
from segassay.registry.usage import Usage
from segassay_api import Codec, Command, Dataset, Metric, PluginError, Preset, Segmenter, hooks
from segassay_api.errors import InputError, unknown_name
from segassay_api.plugin import Plugin

KINDS: tuple[type[Plugin], ...] = (Segmenter, Metric, Codec, Dataset, Preset, Command)
Extra: TypeAlias = str | os.PathLike[str] | Plugin
_BUILT_IN = "segassay_plugins"
_Kind = TypeVar("_Kind", bound=Plugin)


class _HooksOf:
    """A module or plugin as pluggy is to see it. Inspecting its other attributes too would slow every command."""

    def __init__(self, source: object) -> None:
        names = [f"{hooks.PROJECT}_{source.kind}s"] if isinstance(source, Plugin) else dir(source)
        for name in names:
            if name.startswith(f"{hooks.PROJECT}_"):
                setattr(self, name, getattr(source, name))

    def __dir__(self) -> list[str]:
        return list(vars(self))


@dataclass(frozen=True)
class _Loaded:
    """A plugin file or entry point, with what it used as it was imported."""

    module: ModuleType | None
    usage: Usage


class Registry:
    """Every installed plugin, and the given loose files and plugin objects."""

    of_this_worker: "Registry | None" = None

    def __init__(self, extras: Iterable[LooseFile | Plugin] = (), overriding: bool = False) -> None:
        """With `overriding`, an extra replaces its namesake, as when a file is checked beside its installed copy."""
        self.extras, self.overriding = tuple(extras), overriding
        self.problems: list[str] = []
        self._homes: dict[Plugin, _Loaded] = {}
        self._with_hooks: list[_Loaded] = []
        self._used_by_objects = Usage()
        self._manager = pluggy.PluginManager(hooks.PROJECT)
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
            hook = getattr(self._manager.hook, f"segassay_{kind.kind}s")
            lists = observing.observe(self._with_hooks[0].usage, hook) if self._with_hooks else hook()
            for plugins in reversed(lists):  # pluggy calls the last registration first.
                for plugin in plugins:
                    self._add(kind, plugin)

    def pack(self) -> tuple[bytes, bool]:
        """Return the arguments with which `start_worker` builds this registry in another process."""
        return cloudpickle.dumps(self.extras) if self.extras else b"", self.overriding

    @classmethod
    def start_worker(cls, pickled_extras: bytes, overriding: bool) -> "Registry":
        """Build the registry of this worker process. From here on, what the user's plugins use is observed."""
        observing.enable()
        usage = Usage()  # Unpickling a notebook's function imports the modules that it refers to.
        extras = observing.observe(usage, partial(pickle.loads, pickled_extras)) if pickled_extras else ()
        cls.of_this_worker = cls(extras, overriding)
        cls.of_this_worker._used_by_objects = usage
        return cls.of_this_worker

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        """Return every plugin of a kind."""
        return list(self._plugins[kind].values())

    def get(self, kind: type[_Kind], name: str) -> _Kind:
        """Return a plugin by its name. The error for an unknown name suggests a near one."""
        plugins: dict[str, _Kind] = self._plugins[kind]
        if name not in plugins:
            raise InputError(" ".join([str(unknown_name(kind.kind, name, plugins)), *self.problems]))
        return plugins[name]

    def are_built_in(self, plugins: Iterable[Plugin]) -> bool:
        """Whether these and all codecs came with segassay, and so are known not to crash the process."""
        return all(map(is_built_in, (*plugins, *self.all(Codec))))

    def modules_of(self, plugin: Plugin) -> list[ModuleType]:
        """Return the module that brought a plugin. For one that a hook made, return all that implement hooks."""
        return [loaded.module for loaded in self._loaded_for(plugin) if loaded.module]

    def used_at_import(self, plugin: Plugin) -> list[Usage]:
        """Return the records of what a plugin used as it was loaded."""
        if plugin in self.extras:
            return [self._used_by_objects]
        return [loaded.usage for loaded in self._loaded_for(plugin)]

    def new_usage(self, plugin: Plugin) -> Usage:
        """Return a record for a plugin's calls, which starts with what the plugin used as it was imported."""
        usage = Usage()
        for imported in self.used_at_import(plugin):
            usage.include(imported)
        return usage

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (Registry, "of_this_worker")

    def _loaded_for(self, plugin: Plugin) -> list[_Loaded]:
        if plugin in self._homes:
            return [self._homes[plugin]]
        return [] if is_built_in(plugin) or plugin in self.extras else self._with_hooks

    def _load(self, name: str, load: Callable[[], object]) -> None:
        try:
            loaded = load() if _package(name) == _BUILT_IN else self._load_observed(load)
            self._register(loaded)
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin {name} failed to load: {describe_error(error)}")
            return
        for inner_name, inner_load in loading.submodules(loaded):
            self._load(inner_name, inner_load)

    def _load_observed(self, load: Callable[[], object]) -> object:
        usage = Usage()
        loaded = observing.observe(usage, load)
        is_module = isinstance(loaded, ModuleType)
        name = getattr(getattr(loaded, "function", loaded), "__module__", "")
        home = _Loaded(loaded if isinstance(loaded, ModuleType) else sys.modules.get(name), usage)
        for member in vars(loaded).values() if is_module else [loaded]:
            if isinstance(member, Plugin) and not is_built_in(member):
                self._homes.setdefault(member, home)
        if not isinstance(loaded, Plugin) and _has_hooks(loaded):
            self._with_hooks.append(home)
        return loaded

    def _register(self, loaded: object) -> None:
        members = vars(loaded).values() if isinstance(loaded, ModuleType) else ()
        for source in (loaded, *(member for member in members if isinstance(member, Plugin))):
            if isinstance(source, Plugin) and not is_built_in(source):
                _ = source.parameters  # A bad annotation is reported now, not at first use.
            name = str(id(source))
            if (isinstance(source, Plugin) or _has_hooks(source)) and not self._manager.has_plugin(name):
                self._manager.register(_HooksOf(source), name)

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


def is_built_in(plugin: Plugin) -> bool:
    """Return whether a plugin came with segassay."""
    return _package(plugin.function.__module__) == _BUILT_IN


def _has_hooks(loaded: object) -> bool:
    return any(name.startswith(f"{hooks.PROJECT}_") for name in dir(loaded))


def _package(module: str) -> str:
    return module.partition(".")[0]


def origin(plugin: Plugin) -> str:
    """Where a plugin is defined."""
    code = getattr(inspect.unwrap(plugin.function), "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(plugin.function)


def load_registry(extras: Iterable[Extra] | Extra = (), used: Iterable[Plugin] = ()) -> Registry:
    """The registry with these plugin files and objects, and any `used` plugin that is not installed."""
    listed = as_list(extras)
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
