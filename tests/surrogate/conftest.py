import json
from contextlib import redirect_stdout
from io import StringIO

import pytest

from segassay.cli.app import build_app
from segassay.host import PluginHost
from segassay.registry.registry import load_registry


@pytest.fixture(scope="session")
def host():
    return PluginHost(load_registry(()), jobs=1)


@pytest.fixture(scope="session")
def surrogate():
    """Run `segassay surrogate ...` in this process, and return what it prints: parsed, if it is JSON."""

    def run(*arguments):
        words = ["surrogate", *map(str, arguments), "--jobs", "1"]
        with redirect_stdout(StringIO()) as printed:
            build_app(words)(words, standalone_mode=False)
        return json.loads(printed.getvalue()) if "json" in words else printed.getvalue()

    return run


@pytest.fixture(scope="session")
def plants(surrogate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plants")
    surrogate("rosettes", "-o", folder, "--count", 10, "--size", 160)
    return folder


@pytest.fixture(scope="session")
def trained(surrogate, plants, tmp_path_factory):
    """The default model's file, and its report."""
    path = tmp_path_factory.mktemp("model") / "mhd.json"
    return path, surrogate("train", plants, "-o", path, "--with", "plant_kmeans", "--format", "json")
