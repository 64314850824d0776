"""Running the plugins of a file or package against their contract."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from segassay.arguments import as_list
from segassay.authoring.trials import TRIALS
from segassay.registry.binding import Bound, bind_spec, parse_spec
from segassay.registry.loading import LooseFile
from segassay.registry.registry import KINDS, Registry, load_registry, origin
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import InputError, PluginError
from segassay_api.errors import unknown_name
from segassay_api.parameters import REQUIRED


def check_plugins(file: str | os.PathLike[str], specs: Iterable[str] = (), timeout: float = 20) -> dict[str, list[str]]:
    """For each plugin of a file, what to fix. `specs` give parameters, as in "net:weights=best.pt".

    An installed plugin may also be given by its name, and an installed package by its name or its folder.
    """
    registry, path = load_registry(), Path(file)
    if not (plugins := _installed(registry, path)):
        if not path.is_file():
            raise InputError(
                f"{file} is no plugin file, and neither names nor holds an installed plugin. Name a .py file, or "
                f"install its package with pip install -e. {' '.join(registry.problems)}".strip()
            )
        known, registry = registry.problems, Registry([LooseFile.read(path)], overriding=True)
        if problems := [problem for problem in registry.problems if problem not in known]:
            return {path.name: problems}
        plugins = [plugin for plugin, source in _sources(registry).items() if source == path.resolve()]
    if not plugins:
        raise PluginError(f"{file} registers no plugin. Decorate a function, as with @segmenter from segassay_api.")
    given = {parse_spec(spec)[0]: spec for spec in as_list(specs)}
    if unknown := given.keys() - {plugin.name for plugin in plugins}:
        raise unknown_name("plugin", min(unknown), [plugin.name for plugin in plugins], str(file))
    report: dict[str, list[str]] = {}
    with Runner(registry, jobs=1) as runner:
        for plugin in plugins:
            found = report.setdefault(plugin.name, [])
            needed = [name for name, each in plugin.parameters.items() if each.default is REQUIRED]
            if needed and plugin.name not in given:
                if plugin.kind != "dataset":  # A data set's path can have no default.
                    found.append(f"Give {needed[0]} a default, or a value: --with {plugin.name}:{needed[0]}=VALUE.")
                continue
            bound = bind_spec(registry, type(plugin), given.get(plugin.name, plugin.name))
            found += next(runner.run([_try(bound, timeout)]))
    return report


def _installed(registry: Registry, target: Path) -> list[Any]:
    sources, name = _sources(registry), str(target).replace("-", "_")
    place = target.resolve().parent if target.name == "__init__.py" else target.resolve()
    # A project's folder may hold its virtual environment, whose plugins are not the project's.
    foreign = Path(sys.prefix).resolve() if Path(sys.prefix).resolve().is_relative_to(place) else None
    inside = [p for p, file in sources.items() if file.is_relative_to(place) and foreign not in file.parents]
    return inside or [p for p in sources if p.name == str(target) or f"{p.function.__module__}.".startswith(f"{name}.")]


def _sources(registry: Registry) -> dict[Any, Path]:
    return {p: Path(origin(p).rpartition(", line")[0]).resolve() for kind in KINDS for p in registry.all(kind)}


def _try(bound: Bound[Any], timeout: float) -> Job[list[str]]:
    situations: dict[str, list[str]] = {}
    for situation, trial, *arguments in TRIALS.get(bound.plugin.kind, ()):
        try:
            problem = yield Task(trial, (bound, timeout, *arguments))
        except (TaskFailed, InputError, OSError) as error:
            problem = str(error)
        if problem:
            situations.setdefault(problem, []).append(situation)
            if "timeout" in problem:
                break
    return [f"On {', '.join(where)}: {problem}" for problem, where in situations.items()]
