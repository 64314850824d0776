"""Every module, public class, function and method says what it is for."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def public(parent):
    """The overloads and setters of a name share the docstring of its definition."""
    for node in parent.body:
        if not isinstance(node, DEFINITIONS) or node.name.startswith("_"):
            continue
        if not any(ast.unparse(each).endswith(("overload", ".setter")) for each in node.decorator_list):
            yield node


def test_public_definitions_have_a_docstring():
    paths = [path for top in ("api", "framework", "plugins") for path in (ROOT / top).rglob("*.py")]
    modules = {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}
    classes = [node for module in modules.values() for node in module.body if isinstance(node, ast.ClassDef)]
    described = {(owner.name, node.name) for owner in classes for node in public(owner) if ast.get_docstring(node)}
    missing = [file for file, module in modules.items() if not ast.get_docstring(module)]
    for file, module in modules.items():
        for node in public(module):
            if not ast.get_docstring(node):
                missing.append(f"{file}: {node.name}")
            for method in public(node) if isinstance(node, ast.ClassDef) else ():
                # A method may inherit the docstring of a base, which may be generic, as `Base[int]` is.
                owners = [node.name, *(ast.unparse(base).partition("[")[0] for base in node.bases)]
                if not any((owner, method.name) in described for owner in owners):
                    missing.append(f"{file}: {node.name}.{method.name}")
    assert modules
    assert not missing, "\n".join(missing)
