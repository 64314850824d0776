"""Content keys: whatever can change a result changes its key, and little else does."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from segassay.hashing import digest, file_digest, folder_digest, visible_children
from segassay.io import codecs
from segassay.pipeline.methods import Computed, External
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Registry
from segassay.registry.sources import Sources, package_digest
from segassay_api import InputError, Metric, Segmenter
from segassay_api.codecs import Reads
from segassay_api.plugin import Plugin

_APPLICATION = Path(__file__).parents[1]


class Digests:
    """The digests of one run's files and plugins, each computed once."""

    def __init__(self, registry: Registry, folder: Path, output: Path) -> None:
        self._registry, self._folder, self._output = registry, folder, output.resolve()
        self._sources = Sources(registry)
        self._known: dict[object, str] = {}

    @cached_property
    def scoring_code(self) -> str:
        return digest(*(package_digest(_APPLICATION / name) for name in ("scoring", "protocol", "pipeline", "io")))

    @cached_property
    def video_code(self) -> str:
        return digest(*(package_digest(_APPLICATION / name) for name in ("io/video", "segmenting")))

    def input_file(self, path: Path, kind: Reads) -> str:
        """A file together with the codec that reads it."""
        if path.is_dir():  # Frames, of which the first stands for the format of all.
            endings = tuple(codecs.suffixes(self._registry, kind))
            first = min(
                (child for child in visible_children(path) if child.name.lower().endswith(endings)), default=None
            )
            return digest(folder_digest(path), first and self.input_file(first, kind))
        try:
            codec = codecs.reader(self._registry, path, kind)
        except InputError:
            codec = codecs.reader(self._registry, path, "video")
        return digest(self.plugin(codec.plugin), file_digest(path))

    def plugin(self, plugin: Plugin) -> str:
        if plugin not in self._known:
            self._known[plugin] = digest(plugin.name, self._resolved(self._sources.of_plugin(plugin)))
        return self._known[plugin]

    def bound(self, bound: Bound[Any]) -> str:
        if bound not in self._known:
            self._known[bound] = digest(self.plugin(bound.plugin), self._with_files(bound.values))
        return self._known[bound]

    def method(self, method: Computed | External) -> str:
        if method not in self._known:
            if isinstance(method, Computed):
                own: Any = self.bound(method.segmenter), method.levels, method.clicks, method.keep_labels
            else:
                own = method.suffix, [self._argument(argument) for argument in method.arguments]
                program = shutil.which(method.arguments[0])
                own = own, program and self._path(Path(program))
            names = ["io/colour.py", "segmenting/calling.py", "segmenting/checking.py", "segmenting/simulated_user.py"]
            self._known[method] = digest(own, [(_APPLICATION / name).read_bytes() for name in names])
        return self._known[method]

    def stamp(self, used: Iterable[tuple[str, str]]) -> list[list[str]]:
        """The kind, name and present digest of each file or plugin that a plugin has used."""
        return [[kind, self.portable(name), self.lookup(kind, name)] for kind, name in sorted(used)]

    def unchanged(self, evidence: Iterable[Sequence[str]]) -> bool:
        """Whether everything that `stamp` recorded is still as it was."""
        return all(self.lookup(kind, name) == then for kind, name, then in evidence)

    def portable(self, name: str) -> str:
        """A file inside the campaign's folder by its relative name, so that a copy of the folder checks its own."""
        return name.removeprefix(f"{self._folder.resolve()}{os.sep}")

    def lookup(self, kind: str, name: str) -> str:
        """Something that a plugin asked the host for, as it is now."""
        if (kind, name) not in self._known:
            try:
                if kind == "file":
                    found = self._path(self._folder / name)
                else:
                    plugin_kind: Any = Metric if kind == "metric" else Segmenter
                    found = self.bound(bind_spec(self._registry, plugin_kind, name, base=self._folder))
            except InputError:
                found = ""
            self._known[kind, name] = found
        return self._known[kind, name]

    def _resolved(self, parts: list[bytes | Path]) -> list[bytes | str]:
        return [self._path(self._folder / part) if isinstance(part, Path) else part for part in parts]

    def _with_files(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._with_files(entry) for key, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self._with_files(entry) for entry in value]
        if isinstance(value, Path):
            return value.name, self._path(value)
        return (
            (value, self._path(self._folder / os.path.expanduser(value))) if value and isinstance(value, str) else value
        )

    def _argument(self, argument: str) -> Any:
        """An argument with the file that it names, as `net.py`, `--weights=best.pt` and the module in `-m net` do."""
        named = [self._folder / name for name in {argument, argument.rpartition("=")[2]} if name]
        module = self._folder.joinpath(*argument.split(".")) if argument.replace(".", "").isidentifier() else None
        scripts = [*named, *([module.with_suffix(".py"), module / "__main__.py"] if module else [])]
        code = [self._sources.of_script(path) for path in scripts if path.suffix == ".py" and os.path.isfile(path)]
        called = (
            word for path in named if (text := _shell_script(path)) for word in re.findall(r"[\w./-]+\.\w+", text)
        )
        code += [self._sources.of_script(self._folder / word) for word in called if os.path.isfile(self._folder / word)]
        return argument, sorted(map(self._path, named)), [self._resolved(parts) for parts in code]

    def _path(self, path: Path) -> str:
        """The content of a file or folder; empty if there is none."""
        if path not in self._known:
            if os.path.isdir(path) and path != path.parent:
                found = digest(
                    [
                        (child.name, self._path(child))
                        for child in visible_children(path)
                        if child.resolve() != self._output
                    ]
                )
            else:
                found = file_digest(path) if os.path.isfile(path) else ""
            self._known[path] = found
        return self._known[path]


def _shell_script(path: Path) -> str:
    return path.read_text(errors="replace") if path.suffix in (".sh", ".bash", ".bat") and os.path.isfile(path) else ""
