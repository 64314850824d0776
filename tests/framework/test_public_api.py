"""Built-in plugins use only what any plugin can, and the manual names all of it."""

import ast
import re
from pathlib import Path

import segassay
import segassay_api
import segassay_plugins


def imports_of_the_api(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name for name in names if name.split(".")[0] == "segassay_api")


def test_built_in_plugins_import_only_what_the_api_exports():
    exported = {f"segassay_api.{name}" for name in [*segassay_api.__all__, "jit.kernel"]}
    root = Path(segassay_plugins.__file__).parent
    used = [
        (path.relative_to(root).as_posix(), name) for path in root.rglob("*.py") for name in imports_of_the_api(path)
    ]
    assert used
    assert [(file, name) for file, name in used if name not in exported] == []


def test_the_manual_lists_every_exported_name_and_no_other():
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text(encoding="utf-8")
    section = manual.partition("## What `segassay_api` exports")[2]
    first_cells = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    assert sorted(re.findall(r"`(\w+)`", "".join(first_cells))) == sorted(segassay_api.__all__)


def test_every_public_name_of_the_application_can_be_imported():
    assert all(getattr(segassay, name).__name__ == name for name in segassay.__all__)
