"""A kernel is compiled again exactly when code that it depends on changes, with any cache that numba offers."""

import importlib
import sys

import pytest

from harness import write
from segassay_api import jit
from segassay_api._imports import imported_names

HEAD = "from segassay_api.jit import kernel\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel anew and call it. Gives its result, and whether it came from the cache."""
    write(
        tmp_path / "hot/loops/outer.py", HEAD + "from ..inner import inner\n@kernel\ndef outer():\n    return inner()"
    )
    write(tmp_path / "hot/inner.py", HEAD + "from hot_level import LEVEL\n@kernel\ndef inner():\n    return LEVEL")
    write(tmp_path / "hot_level.py", "LEVEL = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def call():
        importlib.invalidate_caches()
        try:
            outer = importlib.import_module("hot.loops.outer").outer
            return outer(), bool(outer.stats.cache_hits)
        finally:
            for name in [name for name in sys.modules if name.split(".")[0] in ("hot", "hot_level")]:
                del sys.modules[name]

    return call


def test_only_an_edit_to_an_imported_module_compiles_again(load, tmp_path):
    assert [load(), load()] == [(1, False), (1, True)]
    write(tmp_path / "hot/loops/unrelated.py", "x = 1")
    write(tmp_path / "hot_level.py", "LEVEL = 1")
    assert load() == (1, True)
    write(tmp_path / "hot_level.py", "LEVEL = 2")
    assert load() == (2, False)


def test_the_public_cache_serves_if_the_private_class_has_moved(load, monkeypatch):
    monkeypatch.delattr("numba.core.caching.FunctionCache")
    monkeypatch.setattr(jit, "_quick_cache_class", jit._quick_cache_class.__wrapped__)
    assert [load(), load()] == [(1, False), (1, True)]


def test_the_public_method_serves_if_a_private_one_is_renamed(load, monkeypatch):
    from numba.core.caching import Cache

    renamed = Cache._load_overload

    def load_overload(self, signature, context):
        context.refresh()
        return renamed(self, signature, context)

    monkeypatch.delattr(Cache, "_load_overload")
    monkeypatch.setattr(Cache, "load_overload", load_overload)
    assert [load(), load()] == [(1, False), (1, True)]


def test_every_form_of_import_is_found():
    source = (
        "import a.b as c, d\nfrom . import e\nif d: from f import (\n    g,  # (one)\n    h as i,\n)\nimport j, \\\n k"
    )
    assert list(imported_names(source, "p")) == ["a.b", "d", "p.e", "f.g", "f.h", "j", "k"]
