"""A feature whose extra is absent names a command that installs it."""

import shlex
import tomllib
from pathlib import Path

import pytest

from segassay_api import missing_extra

EXTRAS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["optional-dependencies"]


@pytest.mark.parametrize("extra", ["cluster", "coco", "dicom", "frames", "geo", "models", "zarr"])
def test_the_command_installs_the_libraries_of_the_extra(extra):
    command = str(missing_extra("This", extra)).partition("Install it with: ")[2]
    assert shlex.split(command) == ["pip", "install", *sorted(EXTRAS[extra])]
