"""The code and data that a plugin depends on, found without running it."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import cloudpickle

import segassay_api
from segassay.registry.loading import LooseFile
from segassay.registry.registry import Registry
from segassay_api.plugin import Plugin

# A file with such an ending, named in a plugin's source, is taken to be its model or configuration.
_MODEL_SUFFIXES = tuple(
    f".{ending}"
    for ending in "bin cfg ckpt h5 joblib json keras npy npz onnx pb pkl pt pth safetensors toml yaml yml".split()  # noqa: SIM905
)
_Import = ast.Import | ast.ImportFrom
_Outline = tuple[bytes, list[str], list[_Import]]


class Sources:
    """Follows imports through the user's own files. An installed library counts by its list of file hashes."""

    def __init__(self, registry: Registry) -> None:
        self._loose = {extra.path: extra.source for extra in registry.extras if isinstance(extra, LooseFile)}
        self._objects = [extra for extra in registry.extras if isinstance(extra, Plugin)]
        self._outlines: dict[tuple[Path, frozenset[str]], _Outline] = {}
        self._libraries: dict[str, bytes] = {}

    def of_plugin(self, plugin: Plugin) -> list[bytes | Path]:
        """Text, and paths of data files, in a repeatable order."""
        parts: list[bytes | Path] = [self._api]
        if plugin in self._objects:
            parts.append(cloudpickle.dumps(plugin.functions))  # It may have no file, or close over values.
        seen: set[Path] = set()
        for function in map(inspect.unwrap, plugin.functions):
            namespace = getattr(function, "__globals__", None) or vars(sys.modules[type(function).__module__])
            if Path(namespace.get("__file__") or "").is_file():
                path = Path(namespace["__file__"])
                parts += self._walk(path, namespace.get("__package__") or "", seen, [], _others(namespace, plugin))
        return parts

    def of_script(self, path: Path) -> list[bytes | Path]:
        return list(self._walk(path, "", set(), [str(path.parent)], set()))

    def _walk(
        self, path: Path, package: str, seen: set[Path], search: list[str], others: set[str]
    ) -> Iterator[bytes | Path]:
        if path in seen:
            return
        seen.add(path)
        try:
            text, models, imports = self._outline(path, frozenset(others))
        except (SyntaxError, ValueError):  # A compiled extension, or a script for another Python.
            yield path
            return
        yield text
        for named in models:
            yield from (path.parent / named, Path(named))
        for node in imports:
            for name in _imported(node, package):
                yield from self._follow(name, package, seen, search)

    def _follow(self, name: str, package: str, seen: set[Path], search: list[str]) -> Iterator[bytes | Path]:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top == "segassay_api":
            return
        if top != package.partition(".")[0] and (library := self._library(top)):
            yield library
            return
        for module, path in _files_of(name, search):
            inner = module if path.stem == "__init__" else module.rpartition(".")[0]
            yield from self._walk(path, inner, seen, search, set())

    def _outline(self, path: Path, others: frozenset[str]) -> _Outline:
        """A module's text, the model files that it names, and its imports."""
        if (path, others) not in self._outlines:
            source = self._loose.get(path) or path.read_bytes()
            text, nodes = _without(source, ast.parse(source), others)
            spelled = (_joined(node) for node in nodes if type(node) in (ast.Constant, ast.BinOp, ast.Call))
            models = [name for name in spelled if name.lower().endswith(_MODEL_SUFFIXES) and name.isprintable()]
            self._outlines[path, others] = text, models, [node for node in nodes if isinstance(node, _Import)]
        return self._outlines[path, others]

    def _library(self, top: str) -> bytes:
        if top not in self._libraries:
            starts = (f"{top}/", f"{top}.py,")
            owners = (record for record in self._records if any(f"\n{start}" in record for start in starts))
            lines = [line for record in owners for line in record.splitlines() if line.startswith(starts)]
            hashes = "\n".join(sorted(line for line in lines if "sha256=" in line and ".pyc," not in line))
            self._libraries[top] = hashlib.sha256(hashes.encode()).digest() if hashes else b""
        return self._libraries[top]

    @cached_property
    def _records(self) -> list[str]:
        return [f"\n{found.read_text('RECORD') or ''}" for found in importlib.metadata.distributions()]

    @cached_property
    def _api(self) -> bytes:
        return package_digest(Path(segassay_api.__file__).parent)


def package_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()


def _others(namespace: Mapping[str, Any], plugin: Plugin) -> set[str]:
    """The names of the other plugins in a module."""
    return {name for name, value in namespace.items() if isinstance(value, Plugin) and value is not plugin}


def _without(source: bytes, tree: ast.Module, others: frozenset[str]) -> tuple[bytes, list[ast.AST]]:
    """A module less the other plugins that it does not use, so that adding a metric does not rerun a model."""
    spare = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name in others}
    api = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "segassay_api"]
    pending: list[ast.AST] = [node for node in tree.body if node not in api and node not in spare.values()]
    nodes: list[ast.AST] = []
    while pending:
        for node in ast.walk(pending.pop()):
            nodes.append(node)
            if isinstance(node, ast.Name) and node.id in spare:
                pending.append(spare.pop(node.id))
    dropped: set[int] = set()
    for statement in (*spare.values(), *api):
        first = min(part.lineno for part in (statement, *getattr(statement, "decorator_list", ())))
        dropped.update(range(first, (statement.end_lineno or first) + 1))
    kept = (line for number, line in enumerate(source.splitlines(), 1) if number not in dropped and line.strip())
    return b"\n".join(kept), nodes


def _joined(node: ast.AST) -> str:
    """The path that text spells, also as `folder / "models" / "best.pt"` or through `join`."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    parts: list[ast.expr] = []
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        parts = [node.left, node.right]
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("join", "joinpath"):
        parts = node.args
    return "/".join(filter(None, map(_joined, parts)))


def _imported(node: _Import, package: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    try:
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
    except ImportError:
        return []
    return [f"{module}.{alias.name}" for alias in node.names]


def _files_of(name: str, search: list[str]) -> Iterator[tuple[str, Path]]:
    """The file of each module along a dotted name, without importing any."""
    first, *rest = name.split(".")
    try:
        spec = PathFinder.find_spec(first, search) or importlib.util.find_spec(first)
    except ValueError:
        return
    module = first
    while spec:
        if spec.origin and spec.has_location:
            yield module, Path(spec.origin)
        if not rest or not spec.submodule_search_locations:
            return
        part = rest.pop(0)
        module, spec = f"{module}.{part}", PathFinder.find_spec(part, list(spec.submodule_search_locations))
