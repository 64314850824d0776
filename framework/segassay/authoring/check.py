"""Running the plugins of a file against their contract."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from segassay.authoring.trials import TRIALS
from segassay.execution.runner import Runner
from segassay.execution.tasks import Job, Task, TaskFailed
from segassay.registry.binding import Bound, bind_spec, parse_spec
from segassay.registry.loading import LooseFile
from segassay.registry.registry import KINDS, Registry, load_registry, origin
from segassay_api import InputError, PluginError
from segassay_api.errors import unknown_name
from segassay_api.parameters import REQUIRED


def check_plugins(file: str | os.PathLike[str], specs: Iterable[str] = (), timeout: float = 20) -> dict[str, list[str]]:
    """For each plugin of `file`, what to fix. `specs` give parameters, as in "net:weights=best.pt"."""
    loose = LooseFile.read(Path(file))
    installed = load_registry()
    registry = installed if _defined_in(installed, loose.path) else Registry([loose], overriding=True)
    if problems := [problem for problem in registry.problems if problem not in installed.problems]:
        return {loose.path.name: problems}
    plugins = _defined_in(registry, loose.path)
    if not plugins:
        raise PluginError(f"{file} registers no plugin. Decorate a function, as with @segmenter from segassay_api.")
    given = {parse_spec(spec)[0]: spec for spec in specs}
    for name in given.keys() - {plugin.name for plugin in plugins}:
        raise unknown_name("plugin", name, [plugin.name for plugin in plugins], str(file))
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


def _defined_in(registry: Registry, path: Path) -> list[Any]:
    files = {plugin: Path(origin(plugin).rpartition(", line")[0]) for kind in KINDS for plugin in registry.all(kind)}
    return [plugin for plugin, file in files.items() if file.resolve() == path]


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
