"""The text of the file that defines a plugin."""

import ast
from types import ModuleType

from segassay_api.plugin import Plugin


def own_source(plugin: Plugin, module: ModuleType, source: bytes) -> bytes:
    """Return a module's source without the other plugins in it, so that adding a metric does not rerun a model.

    A plugin that the remaining code refers to stays. Empty lines and imports from `segassay_api` are left out too.
    """
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # A compiled extension.
        return source
    others = {name for name, value in vars(module).items() if isinstance(value, Plugin) and value is not plugin}
    unused = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name in others}
    api = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "segassay_api"]
    pending: list[ast.AST] = [node for node in tree.body if node not in api and node not in unused.values()]
    while pending:
        for node in ast.walk(pending.pop()):
            # A text may name it too, as in `globals()["other"]`.
            name = node.id if isinstance(node, ast.Name) else node.value if isinstance(node, ast.Constant) else None
            if isinstance(name, str) and name in unused:
                pending.append(unused.pop(name))
    dropped: set[int] = set()
    for statement in (*unused.values(), *api):
        first = min(part.lineno for part in (statement, *getattr(statement, "decorator_list", ())))
        dropped.update(range(first, (statement.end_lineno or first) + 1))
    lines = enumerate(source.splitlines(), 1)
    return b"\n".join(line for number, line in lines if number not in dropped and line.strip())
