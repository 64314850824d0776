"""Write api.md from the signatures and docstrings of the names that `segassay` and `segassay_api` export."""

import ast
import importlib
import inspect
import re
import textwrap
from functools import cache
from pathlib import Path

INTRODUCTION = """\
# Python API

`python docs/api_reference.py` generates this page from the docstrings. Import `segassay` to score, segment and run
campaigns, as in the [tutorial](tutorial.md#the-same-from-python). Import `segassay_api` to
[write a plugin](plugins.md). In a signature, `Location` is a path as a string or a `Path`, and `Extra` is a plugin's
file or a decorated function."""
PACKAGES = ("segassay", "segassay_api")
SECTIONS = ("Args", "Returns", "Raises", "Yields", "Attributes")
WIDTH = 110


@cache
def statements(module):
    return ast.parse(inspect.getsource(importlib.import_module(module))).body


def definitions(body):
    """Each name that these statements define, with its statement and docstring. The last of its overloads counts."""
    found = {}
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            if not any(ast.unparse(each).endswith(".setter") for each in node.decorator_list):
                found[node.name] = node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            is_described = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            for name in ast.unparse(target).strip("()").split(", "):
                found[name] = node, inspect.cleandoc(following.value.value) if is_described else ""
    return found


def find(module, name):
    """Follow the imports of a name to its statement and docstring."""
    body = statements(module)
    if name in definitions(body):
        return definitions(body)[name]
    imports = (node for statement in body for node in ast.walk(statement) if isinstance(node, ast.ImportFrom))
    return find(next(node.module for node in imports if name in [each.name for each in node.names]), name)


def parameters(function):
    """The parameters as the source writes them, without `self`."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    parts = list(map(parameter, positional, defaults))
    if arguments.posonlyargs:
        parts.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg or arguments.kwonlyargs:
        parts.append(f"*{parameter(arguments.vararg)}" if arguments.vararg else "*")
    parts += map(parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parts.append(f"**{parameter(arguments.kwarg)}")
    return [part for part in parts if part not in ("self", "cls")]


def parameter(argument, default=None):
    return f"{ast.unparse(argument)} = {ast.unparse(default)}" if default else ast.unparse(argument)


def signature(name, function, is_wrapped=True):
    returns = f" -> {ast.unparse(function.returns)}" if function.returns and function.name != "__init__" else ""
    line = f"{name}({', '.join(parameters(function))}){returns}"
    if len(line) <= WIDTH or not is_wrapped:
        return line
    return "\n".join([f"{name}(", *(f"    {each}," for each in parameters(function)), f"){returns}"])


def code(text):
    return f"```python\n{text}\n```"


def markdown(docstring):
    """Turn a docstring's sections into lists, and its examples into code blocks."""
    blocks = []
    for paragraph in filter(None, re.split(r"\n\s*\n", docstring)):
        title, _, rest = paragraph.partition("\n")
        if title.removesuffix(":") in SECTIONS:
            entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", textwrap.dedent(rest))]
            lines = [re.sub(r"^([\w*, ]+): ", r"`\1`: ", entry) for entry in entries]
            blocks.append("\n".join([f"**{title}**\n", *(f"- {line}" for line in lines)]))
        elif paragraph.startswith((">>>", "    ")):
            blocks.append(code(textwrap.dedent(paragraph)))
        else:
            blocks.append(paragraph)
    return "\n\n".join(blocks)


def member(name, node, docstring):
    """One item in the list of a class's fields, properties and methods."""
    if isinstance(node, ast.FunctionDef):
        is_property = any(re.search("property|intermediate", ast.unparse(each)) for each in node.decorator_list)
        has_arguments = not is_property or parameters(node)
        head = signature(name, node, is_wrapped=False) if has_arguments else f"{name}: {ast.unparse(node.returns)}"
    else:
        head = re.sub(r" = field\(.*", "", ast.unparse(node))
    return f"- `{head}`:\n{textwrap.indent(markdown(docstring), '  ')}" if docstring else f"- `{head}`"


def section(package, name):
    node, docstring = find(package, name)
    members = definitions(node.body) if isinstance(node, ast.ClassDef) else {}
    constructor, constructor_docstring = members.get("__init__", (None, ""))
    if isinstance(node, ast.FunctionDef):
        head = signature(name, node)
    elif constructor:
        head = f"class {signature(name, constructor)}"
    elif isinstance(node, ast.ClassDef):
        head = f"class {name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()")
    else:
        head = textwrap.shorten(ast.unparse(node), WIDTH, placeholder=" ...")
    listed = "\n".join(member(key, *value) for key, value in members.items() if not key.startswith("_"))
    parts = [f"### `{package}.{name}`", code(head), markdown(docstring), markdown(constructor_docstring), listed]
    return "\n\n".join(filter(None, parts))


def page():
    exported = {package: importlib.import_module(package).__all__ for package in PACKAGES}
    parts = [INTRODUCTION]
    for package, names in exported.items():
        # What both packages export is described once, under `segassay_api`.
        homes = {name: "segassay_api" if name in exported["segassay_api"] else package for name in names}
        names = sorted(names, key=lambda name: (not name[0].islower(), name.isupper(), name))
        # `metric` and `Metric` share an anchor, so both links lead to the decorator.
        index = ", ".join(f"[`{name}`](#{homes[name]}{name.lower()})" for name in names)
        parts += [f"## `{package}`", index, *(section(package, name) for name in names if homes[name] == package)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
