"""Whether a stored result is still what its plugin would give.

Three things decide it. The result's key covers what is known beforehand (`digests.py`). Its evidence covers what the
plugin was seen to use (`evidence.py`). For the user's own plugins and commands, its surroundings cover what cannot
be seen (`surroundings.py`, `spot_checks.py`).
"""

import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from segassay.pipeline.digests import Digests
from segassay.pipeline.evidence import Evidence
from segassay.pipeline.mentions import spelled_paths, text_of_file
from segassay.pipeline.methods import Computed, External
from segassay.pipeline.surroundings import Code, Surroundings, Watch
from segassay.registry.binding import Bound
from segassay.registry.loading import LooseFile
from segassay.registry.registry import is_built_in
from segassay_api import Metric
from segassay_api._imports import is_library
from segassay_api.plugin import arguments_of

Producer: TypeAlias = Computed | External | Bound[Metric]
"""What computes stored results: a method, or a metric."""


@dataclass(frozen=True, eq=False)
class Stamper:
    """Goes to a worker with a task, and there writes the evidence for its result."""

    digests: Digests
    surroundings: Evidence

    def stamp(self, producer: Producer) -> Evidence:
        """Return the evidence of all that the producer has used so far in this process."""
        bound = _bound_of(producer)
        return [*(self.digests.witness.stamp(bound.usage) if bound else ()), *self.surroundings]


class Freshness:
    """Judges the stored results of one run. Close it when the run ends, also if that was by an error.

    Args:
        campaign: The campaign file, whose folder is watched. Without one, the working directory is watched only if
            the plugin lies in it or is a notebook's.
    """

    def __init__(self, digests: Digests, campaign: Path | None = None) -> None:
        self.digests, self._has_campaign = digests, campaign is not None
        self.surroundings = Surroundings(digests.witness, digests.output, digests.fingerprint)
        self.surroundings.ignore(extra.path for extra in digests.registry.extras if isinstance(extra, LooseFile))
        self.surroundings.ignore([campaign])
        self._watches: dict[Producer, Watch | None] = {}
        self._stampers: dict[Producer, Stamper | None] = {}

    def close(self) -> None:
        """Note the state in which the run has left the surroundings."""
        self.surroundings.close()

    def is_current(self, producer: Producer, evidence: Evidence) -> bool:
        """Return whether a result that was found under the producer's key can be used."""
        watch = self.watch(producer)
        if watch is None:
            return not evidence or self.digests.witness.unchanged(evidence)
        watch.notice(evidence)
        return watch.trusts(evidence) and self.digests.witness.unchanged(evidence)

    def notice(self, producer: Producer, evidence: Evidence) -> None:
        """Learn from a new result what its producer uses."""
        if watch := self.watch(producer):
            watch.notice(evidence)

    def is_unsure(self, producer: Producer, evidence: Evidence) -> bool:
        """Return whether a result can be used if a spot check agrees."""
        watch = self.watch(producer)
        return watch is not None and watch.doubts(evidence) and self.digests.witness.unchanged(evidence)

    def stamper(self, producer: Producer) -> Stamper | None:
        """Return what a worker needs to write the evidence for a new result. Most built-in plugins need none."""
        if producer not in self._stampers:
            watch, bound = self.watch(producer), _bound_of(producer)
            asks_host = bound and any("host" in arguments_of(function)[0] for function in bound.plugin.functions)
            stamper = Stamper(self.digests, [watch.entry()] if watch else []) if watch or asks_host else None
            self._stampers[producer] = stamper
        return self._stampers[producer]

    def watch(self, producer: Producer) -> Watch | None:
        """Return the watch over a producer's surroundings, or None if it is built in."""
        if producer not in self._watches:
            self._watches[producer] = None if self.is_built_in(producer) else self._new_watch(producer)
        return self._watches[producer]

    @staticmethod
    def is_built_in(producer: Producer) -> bool:
        """Return whether a producer came with segassay, and so reads nothing but what it is given."""
        bound = _bound_of(producer)
        return bound is not None and is_built_in(bound.plugin)

    def _new_watch(self, producer: Producer) -> Watch:
        digests = self.digests
        key = digests.bound(producer) if isinstance(producer, Bound) else digests.method(producer)
        if isinstance(producer, External):
            code, texts = self._code_of_command(producer), list(producer.arguments)
        else:
            bound = producer if isinstance(producer, Bound) else producer.segmenter
            code = self._code_of_plugin(bound)
            texts = [str(value) for value in bound.values.values() if isinstance(value, str | Path)]
        for path in digests.paths_in(texts):
            self.surroundings.read_files.update(_files_with_stem_of(path))
        return self.surroundings.watch(key, code)

    def _code_of_plugin(self, bound: Bound[Any]) -> Code:
        plugin = bound.plugin
        texts = [text.decode(errors="replace") for text in self.digests.sources(plugin).values()]
        texts = texts or [_source_of(function) for function in plugin.functions]
        texts += [str(value) for value in bound.values.values() if isinstance(value, str | Path)]
        names = [module.__name__ for module in self.digests.registry.modules_of(plugin)]
        names += [getattr(inspect.unwrap(function), "__module__", None) or "" for function in plugin.functions]
        names += [name.partition(".")[0] for name in names]  # A package may keep its files in any of its folders.
        files = (getattr(sys.modules.get(name), "__file__", None) for name in names)
        return self._code(list(filter(None, files)), "\n".join(texts), plugin in self.digests.registry.extras)

    def _code_of_command(self, command: External) -> Code:
        """Its code is the files that it names, up to the first text file, without programs such as /usr/bin/python.

        A binary file may be the user's own tool, or an interpreter that lies anywhere, so it does not end the search.
        """
        arguments = command.arguments
        scripts: list[str] = []
        for path in self.digests.paths_in(arguments):
            if os.path.isfile(path) and not _is_installed_program(path):
                scripts.append(str(path))
                if text_of_file(str(path)):
                    break
        if "-m" in arguments[:-1]:
            with suppress(ImportError, ValueError):
                module = importlib.util.find_spec(arguments[arguments.index("-m") + 1].partition(".")[0])
                if module and module.has_location and module.origin:
                    scripts.append(module.origin)
        texts = [" ".join(arguments), *map(text_of_file, scripts)]
        return replace(self._code(scripts, "\n".join(texts), True), is_command=True)

    def _code(self, files: Iterable[str], text: str, works_here: bool) -> Code:
        """Watch the folders of these files, except libraries, and whatever else the text spells."""
        here = self.digests.folder
        own = sorted({Path(file).parent.resolve() for file in files if not is_library(file)})
        folders = [here] if self._has_campaign or works_here or any(each.is_relative_to(here) for each in own) else []
        for folder in own:
            if not any(map(folder.is_relative_to, folders)):
                folders.append(folder)
        bases = {str(base) for folder in own for base in (folder, folder.parent)} | {str(here)}
        inside = tuple(os.path.join(folder, "") for folder in (*map(str, folders), "/proc", "/sys"))
        elsewhere = {path for path in spelled_paths(text, bases) if not os.path.join(path, "").startswith(inside)}
        elsewhere -= {str(parent) for folder in (here, *folders) for parent in (folder, *folder.parents)}  # As in "..".
        return Code(tuple(map(str, folders)), tuple(sorted(elsewhere)), text)


def _is_installed_program(path: Path) -> bool:
    """`bin/python3.12` is one, and `bin/segment.py` is not. In a conda environment, python.exe lies at the top."""
    pattern = r"[^.]+[\d.]*(\.exe)?" if path.parent.name in ("bin", "Scripts") else r"py(thon[\d.]*)?w?\.exe"
    return bool(re.fullmatch(pattern, path.name.lower()))


def _bound_of(producer: Producer) -> Bound[Any] | None:
    if isinstance(producer, External):
        return None
    return producer.segmenter if isinstance(producer, Computed) else producer


def _files_with_stem_of(path: Path) -> list[str]:
    """A library that is given `net.onnx` may also read `net.onnx.data`, wherever the two lie."""
    stem = path.name.partition(".")[0]
    with suppress(OSError, ValueError):
        if path.is_file():
            return [os.path.abspath(each) for each in path.parent.iterdir() if each.name.partition(".")[0] == stem]
    return []


def _source_of(function: Callable[..., Any]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):  # It was typed at a prompt.
        return ""
