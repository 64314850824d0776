"""Writing a plugin package to start from."""

import keyword
import re
from pathlib import Path

from segassay.authoring.templates import template
from segassay.registry.registry import load_registry
from segassay_api import InputError, Segmenter


def write_package(project: str, parent: Path) -> Path:
    """Write the folder `parent/project`, and return it."""
    name = project.lower().replace("-", "_").removeprefix("segassay_")
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]*[A-Za-z0-9])?", project) or not name.isidentifier():
        raise InputError(f"{project!r} cannot name a package. Start with a letter, and use letters, digits, - and _.")
    taken = {"api", "plugins", "segmenter", *(segmenter.name for segmenter in load_registry().all(Segmenter))}
    if keyword.iskeyword(name) or name in taken:
        raise InputError(f"The name {name!r} is taken. Choose another.")
    folder, package = parent / project, f"segassay_{name}"
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another name, or another place with -o.")
    files = {
        "pyproject.toml": "pyproject.toml",
        f"{package}/__init__.py": "my_method.py",
        f"tests/test_{name}.py": "test_plugin.py",
    }
    for target, source in files.items():
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        text = template(source, name=name, package=package, project=package.replace("_", "-"))
        (folder / target).write_text(text, encoding="utf-8")
    return folder
