"""Content keys: what is known, before a plugin runs, of all that its results depend on.

What a plugin turns out to use as it runs is not in its key, but in the evidence that is stored with each result.
"""

import hashlib
import inspect
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from stat import S_ISREG
from typing import Any, TypeAlias

import cloudpickle

import segassay_api
from segassay.hashing import digest, file_digest, visible_children
from segassay.io import codecs, finding
from segassay.io.class_tables import class_table_of
from segassay.pipeline.evidence import Witness
from segassay.pipeline.methods import Computed, External
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.fingerprints import Libraries, file_content, file_version
from segassay.registry.loading import LooseFile
from segassay.registry.registry import Registry, is_built_in
from segassay.registry.sources import own_source
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import Codec, InputError, Metric, Segmenter
from segassay_api._imports import import_closure
from segassay_api.codecs import Reads
from segassay_api.plugin import Plugin, call

_APPLICATION = Path(__file__).parents[1]
_ONLY_PRESENTING = ("authoring", "cli", "report", "visuals", "workbench")
"""These parts of the application change no stored result. Every other part counts, wherever code moves."""
_APPLICATION_LIBRARIES = ("cv2", "numba", "numpy", "scipy", "skimage")
_MOST_BYTES_HASHED = 2**27
_BYTES_WORTH_A_TASK, _BYTES_WORTH_WORKERS = 2**18, 2**28
"""Hashing this much takes about as long as handing out a task, and as starting the workers."""
_SINGLE_FILE_CODECS = ("gif_bmp", "jpeg", "matlab", "npy", "npz", "png", "pnm", "seg", "tiff")
"""The built-in codecs that read no second file. It is a short cut: other codecs' files are decoded to be hashed."""
_Hashed: TypeAlias = dict[tuple[str, Reads], tuple[str, str]]
"""For a file and what it is read as, the name of its codec and the digest of its bytes."""


class Digests:
    """The digests of one run's files and plugins, each computed once.

    Args:
        folder: The working directory of the plugins: the campaign's folder, or else the user's.
    """

    def __init__(self, registry: Registry, folder: Path, output: Path) -> None:
        self.registry, self.folder, self.output = registry, folder.resolve(), output.resolve()
        self.witness = Witness(folder, self.output, self.fingerprint)
        self._libraries = Libraries()
        self._known: dict[object, str] = {}
        self._class_tables: dict[str, bool] = {}
        self._hashed_ahead: _Hashed = {}
        self._bytes_hashed = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_worker, (self.registry, self.folder, self.output)

    @cached_property
    def application(self) -> str:
        """The digest of segassay's own code, which reads, conforms and checks whatever a plugin gets or gives."""
        libraries = map(self._libraries.version, _APPLICATION_LIBRARIES)
        return digest(_application_code(), sys.version.split()[0], *libraries)

    def input_file(self, path: Path, kind: Reads) -> Job[tuple[str, bool]]:
        """Return the digest of a file or folder with its codec, and whether decoding it reads nothing else."""
        if ahead := self._hashed_ahead.pop((str(path), kind), None):
            codec, hashed = ahead
            return self._with_codec(path, kind, self.registry.get(Codec, codec), hashed)
        size = _size_of_file(path)
        if size is None and finding.is_folder(path):  # Frames or parts, of which the first shows the format of all.
            endings = tuple(codecs.suffixes(self.registry, kind))
            first = next((child for child in visible_children(path) if child.name.lower().endswith(endings)), None)
            codec, is_whole = (yield from self.input_file(first, kind)) if first else ("", True)
            return digest(self._content(path), codec), is_whole
        content = _content_if_small(path, size)
        plugin = _codec(self.registry, path, kind, content)
        if kind == "labels" and (finding.is_store(path) if size is None else size > _MOST_BYTES_HASHED):
            return self.plugin(plugin), False  # If it is read in blocks, its identity stands for its bytes.
        hashed = (yield from self._hash(path, size or 0)) if content is None else hashlib.sha256(content).hexdigest()
        return self._with_codec(path, kind, plugin, hashed)

    def hash_ahead(self, sources: Iterable[tuple[object, Reads]]) -> Job[None]:
        """Have a worker hash the small files among these sources, for `input_file` to find."""
        if files := [(str(source), kind) for source, kind in sources if isinstance(source, Path)]:
            with suppress(TaskFailed):
                self._hashed_ahead.update((yield Task(_hash_small_files, (files,))))

    def plugin(self, plugin: Plugin) -> str:
        """Return the digest of a plugin's own code."""
        if plugin not in self._known:
            # Codecs and built-in plugins are not observed, so their imports are read from their text.
            is_unobserved = is_built_in(plugin) or isinstance(plugin, Codec)
            parts: list[Any] = [self._with_imports(name) for name in _modules_of_functions(plugin) if is_unobserved]
            if plugin in self.registry.extras:  # A notebook's function has no file, and may close over values.
                parts.append(cloudpickle.dumps(plugin.functions))
            elif not is_built_in(plugin):
                # The same text in another folder reads other files.
                sources = self.sources(plugin)
                parts += [(self.witness.portable(os.path.dirname(path)), text) for path, text in sources.items()]
            self._known[plugin] = digest(plugin.name, parts)
        return self._known[plugin]

    def bound(self, bound: Bound[Any]) -> str:
        """Return the digest of a plugin, its parameters and the files that they name."""
        if bound not in self._known:
            self._known[bound] = digest(self.plugin(bound.plugin), self._with_files(bound.values))
        return self._known[bound]

    def method(self, method: Computed | External) -> str:
        """Return the digest of a way to compute predictions."""
        if method not in self._known:
            if isinstance(method, Computed):
                own: Any = self.bound(method.segmenter), method.levels, method.clicks, method.keep_labels
                own += method.box_first, self._version(method.segmenter)
            else:
                program = shutil.which(method.arguments[0])
                named = [self._content(path) for path in self.paths_in(method.arguments)]
                own = method.suffix, method.arguments, named, program and self._content(Path(program))
            self._known[method] = digest(own, self.application)
        return self._known[method]

    def fingerprint(self, kind: str, name: str) -> str:
        """Return the present digest of a `file` or folder, a `library`, or a `metric` or `segmenter` by its spec."""
        if kind == "file":
            return self._content(Path(name))
        if kind == "library":
            return self._libraries.version(name)
        if (kind, name) not in self._known:
            self._known[kind, name] = ""
            with suppress(InputError):
                plugin_kind: Any = Metric if kind == "metric" else Segmenter
                self._known[kind, name] = self.bound(bind_spec(self.registry, plugin_kind, name, base=self.folder))
        return self._known[kind, name]

    def sources(self, plugin: Plugin) -> dict[str, bytes]:
        """Return the text of the file that brought one of the user's plugins, by its path. A notebook's has none."""
        loose = {str(extra.path): extra.source for extra in self.registry.extras if isinstance(extra, LooseFile)}
        sources = {}
        for module in self.registry.modules_of(plugin):
            path = getattr(module, "__file__", None) or ""
            if path in loose or os.path.isfile(path):
                sources[path] = own_source(plugin, module, loose[path] if path in loose else Path(path).read_bytes())
        return sources

    def _with_codec(self, path: Path, kind: Reads, codec: Codec, hashed: str) -> tuple[str, bool]:
        is_single = codec.function.__module__.rpartition(".")[2] in _SINGLE_FILE_CODECS
        is_whole = is_built_in(codec) and (is_single or codec.reads == "video" or ".nii" in path.suffixes)
        return digest(self.plugin(codec), hashed), is_whole and not (kind == "labels" and self._has_class_table(path))

    def _has_class_table(self, mask: Path) -> bool:
        """All the masks of a folder share one."""
        folder = str(mask).removesuffix(mask.name)
        if folder not in self._class_tables:
            self._class_tables[folder] = class_table_of(mask) is not None
        return self._class_tables[folder]

    def _hash(self, file: Path, size: int) -> Job[str]:
        """The digest of a large input's bytes. Once there have been enough of them, the workers do the hashing."""
        self._bytes_hashed += size
        if self._bytes_hashed > _BYTES_WORTH_WORKERS:
            with suppress(TaskFailed):  # The worker was lost, which says nothing about the file.
                return str((yield Task(_hash_on_worker, (file.absolute(),))))
        return file_digest(file)

    def _version(self, bound: Bound[Segmenter]) -> str | None:
        """What the segmenter says of its own version. It runs here, so it gets its files by their whole paths."""
        if not bound.plugin.version:
            return None
        values = dict(bound.values)
        for key, value in values.items():
            if value and isinstance(value, str) and os.path.exists(self.folder / value):
                values[key] = str(self.folder / value)
        return str(call(bound.plugin.version, values))

    def _with_imports(self, name: str) -> str:
        """The digest of a module, of those that it imports, and of the versions of the libraries that they import."""
        module = sys.modules.get(name)
        path = getattr(module, "__file__", None) or ""
        if ("module", name) not in self._known and module and os.path.isfile(path):
            sources, libraries = import_closure(path, module.__package__ or "")
            code = hashlib.sha256(b"\0".join(sources)).hexdigest()
            self._known["module", name] = digest(code, *map(self._libraries.version, sorted(libraries)))
        return self._known.get(("module", name), "")

    def _with_files(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._with_files(entry) for key, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self._with_files(entry) for entry in value]
        if isinstance(value, Path):
            return value.name, self._content(value)
        if value and isinstance(value, str):
            return value, self._content(self.folder / os.path.expanduser(value))
        return value

    def paths_in(self, arguments: Iterable[str]) -> list[Path]:
        """Return the paths that arguments may name, as `net.py` and `--weights=best.pt` do."""
        names = (name for argument in arguments for name in dict.fromkeys((argument, argument.rpartition("=")[2])))
        return [self.folder / name for name in names if name]

    def _content(self, path: Path) -> str:
        """The digest of a file, or of a folder with all that is in it. Empty if there is neither."""
        key = path, file_version(str(path))
        if key not in self._known:
            if os.path.isdir(path) and path != path.parent:
                children = [child for child in visible_children(path) if child.resolve() != self.output]
                self._known[key] = digest([(child.name, self._content(child)) for child in children])
            else:
                self._known[key] = file_content(str(path))
        return self._known[key]


def _codec(registry: Registry, path: Path, kind: Reads, content: bytes | None) -> Codec:
    try:
        return codecs.codec_for(registry, path, kind, content)
    except InputError:
        return codecs.codec_for(registry, path, "video", content)


def _hash_small_files(workspace: Workspace, files: Iterable[tuple[str, Reads]]) -> _Hashed:
    hashed: _Hashed = {}
    for name, kind in files:
        path = Path(name)
        if (content := _content_if_small(path, _size_of_file(path))) is not None:
            with suppress(InputError):
                codec = _codec(workspace.registry, path, kind, content)
                hashed[name, kind] = codec.name, hashlib.sha256(content).hexdigest()
    return hashed


def _size_of_file(path: Path) -> int | None:
    """None if it is no ordinary file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size if S_ISREG(status.st_mode) else None


def _content_if_small(path: Path, size: int | None) -> bytes | None:
    """A small file is read once, both to choose its codec and to hash it. None leaves it to the way of a large one."""
    if size is None or size > _BYTES_WORTH_A_TASK:
        return None
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if len(content := file.read(size + 1)) == size:
            return content
    return None


@cache
def _in_worker(registry: Registry, folder: Path, output: Path) -> Digests:
    """A worker hashes a model's weights once, and not for each item."""
    return Digests(registry, folder, output)


@cache
def _application_code() -> str:
    hasher = hashlib.sha256()
    for package in (_APPLICATION, Path(segassay_api.__file__).parent):
        for folder, inner, files in os.walk(package):
            is_top = folder == str(_APPLICATION)
            inner[:] = sorted(
                name for name in inner if name != "__pycache__" and not (is_top and name in _ONLY_PRESENTING)
            )
            for name in sorted(name for name in files if name.endswith(".py") and not name.startswith(".")):
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    hasher.update(file.read())
    return hasher.hexdigest()


def _modules_of_functions(plugin: Plugin) -> list[str]:
    return sorted({getattr(inspect.unwrap(function), "__module__", "") or "" for function in plugin.functions})


def _hash_on_worker(_: Workspace, file: Path) -> str:
    return file_digest(file)
