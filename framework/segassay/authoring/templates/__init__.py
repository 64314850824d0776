"""The files that `demo` and `plugins new` write."""

from importlib import resources
from string import Template


def template(file: str, /, **values: str) -> str:
    """Return the text of a template in this folder, with each `$name` replaced by its value."""
    return Template((resources.files(__name__) / f"{file}.txt").read_text(encoding="utf-8")).substitute(values)
