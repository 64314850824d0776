"""The parts that keep results fresh, each tried without a worker."""

import os
import sys
import sysconfig

import numpy as np
import pytest

from harness import write
from segassay.pipeline import digests, snapshots
from segassay.pipeline.digests import Digests
from segassay.pipeline.mentions import Mentions
from segassay.pipeline.snapshots import changed_files, take_snapshot
from segassay.registry.fingerprints import file_version
from segassay.registry.registry import load_registry
from segassay.registry.usage import Usage
from segassay_api._imports import is_library


def witness(folder):
    return Digests(load_registry(), folder, folder / "out").witness


def test_rows_stay_short_and_each_depends_on_exactly_the_files_before_it(tmp_path):
    usage, writer, rows = Usage(), witness(tmp_path), []
    for number in range(200):
        path = str(write(tmp_path / f"{number}.txt", "old"))
        usage.note("file", path, file_version(path))
        rows.append(writer.stamp(usage))
    assert max(map(len, rows)) <= 16
    for edited in np.random.default_rng(0).integers(0, 200, 5):
        write(tmp_path / f"{edited}.txt", "new")
        reader = witness(tmp_path)
        assert [reader.unchanged(row) for row in reversed(rows)][::-1] == [number < edited for number in range(200)]
        write(tmp_path / f"{edited}.txt", "old")
    for saved in (tmp_path / "out").rglob("used-*"):
        saved.write_text("[]")
    assert not witness(tmp_path).unchanged(rows[-1])


def test_a_file_that_changed_after_it_was_read_is_never_current(tmp_path):
    usage, path = Usage(), str(write(tmp_path / "weights", "old"))
    usage.note("file", path, file_version(path))
    write(tmp_path / "weights", "newer")
    assert not witness(tmp_path).unchanged(witness(tmp_path).stamp(usage))


@pytest.mark.skipif(sys.platform == "win32" and sys.prefix == sys.base_prefix, reason="there it is Python's own")
def test_a_folder_named_lib_is_no_library():
    assert is_library(np.__file__) and is_library(os.path.join(sysconfig.get_path("stdlib"), "this.py"))
    assert not is_library(os.path.join(sys.prefix, "lib", "models", "net.py"))


def test_large_files_are_not_read_and_other_tools_folders_not_entered(tmp_path, monkeypatch):
    for name in ("notes.md", ".git/HEAD", "env/pyvenv.cfg", "env/x.py", "run/results.sqlite", "run/results.json"):
        write(tmp_path / name, "x")
    large = write(tmp_path / ".models/large", "x" * 300_000)
    read = []
    monkeypatch.setattr(snapshots, "file_content", lambda path: read.append(path) or "digest")
    before = take_snapshot([str(tmp_path)], (), str)
    assert (sorted(before.files), read) == ([str(large), str(tmp_path / "notes.md")], [str(tmp_path / "notes.md")])
    os.utime(large, (1, 1)), os.utime(tmp_path / "notes.md", (1, 1))
    assert changed_files(before, take_snapshot([str(tmp_path)], (), str), str) == {str(large)}
    monkeypatch.setattr(snapshots, "MOST_FILES", 1)
    assert not take_snapshot([str(tmp_path)], (), str).complete


def test_a_command_s_names_are_followed_through_its_scripts_but_not_their_comments(tmp_path):
    files = {
        "run.sh": "python -m net  # See notes.md",
        "net/__main__.py": '"""See README."""\nfrom parts import layers\nmodel.train()\nload(f"{folder}/best.onnx")',
        **dict.fromkeys(("parts/layers.py", "w/best.onnx", "notes.md", "README", "train.py"), ""),
    }
    for name, text in files.items():
        write(tmp_path / name, text)
    named, _ = Mentions(files, lambda name: str(tmp_path / name)).follow("sh run.sh")
    assert named == {"run.sh", "net/__main__.py", "parts/layers.py", "w/best.onnx"}


@pytest.mark.parametrize(("file", "counts"), [("a_new_part/inner/code.py", True), ("cli/app.py", False)])
def test_application_code_counts_wherever_it_moves(tmp_path, monkeypatch, file, counts):
    monkeypatch.setattr(digests, "_APPLICATION", tmp_path)
    versions = set()
    for text in ("x = 1", "x = 2"):
        write(tmp_path / file, text)
        versions.add(digests._application_code.__wrapped__())
    assert len(versions) == (2 if counts else 1)
