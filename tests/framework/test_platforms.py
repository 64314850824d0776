"""What differs between Linux, macOS and Windows: processes, open files, names and encodings."""

import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import segassay
from harness import cli, cli_json, is_running, save, wait_for, write
from segassay.cli.windows_arguments import without_single_quotes
from segassay.hashing import digest, file_digest, folder_digest
from segassay.io.csv_tables import read_csv_table
from segassay.io.locking import locked
from segassay.io.toml import read_toml
from segassay.messages import describe_error, shell_words
from segassay.pipeline.snapshots import take_snapshot
from segassay.registry.fingerprints import file_version
from segassay_api import InputError, atomic_write
from segassay_api._files import can_write_in
from segassay_api._imports import is_library

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows behaves so")
TOP = 'metrics = ["dice"]\nbaselines = false'
HANGING = """
    import os, shutil, subprocess, sys, time
    from pathlib import Path
    if Path(sys.argv[1]).stem == "b":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path("pids").write_text(f"{os.getpid()} {child.pid}")
        time.sleep(600)
    shutil.copy(Path("truth", Path(sys.argv[1]).name), sys.argv[2])
"""


def command(*words):
    return f"[methods.tool]\ncommand = {json.dumps([*map(str, words), '{input}', '{output}'])}\n"


def test_a_command_that_times_out_ends_with_its_children(project):
    write(project.folder / "tool.py", HANGING)
    project.campaign(command(sys.executable, "tool.py"), f"{TOP}\ntimeout = 4")
    results = project.run()["tool"]
    assert list(results.failures) == ["b"] and "timeout" in results.failures["b"]
    pids = (project.folder / "pids").read_text().split()
    wait_for(lambda: not any(map(is_running, pids)))


def test_a_command_is_the_program_that_the_path_names_and_gets_names_as_text(project, monkeypatch):
    """Windows itself would look beside Python first, and would find no batch file."""
    if sys.platform == "win32":
        write(project.folder / "bin/python.cmd", "@copy %1 %2")
    else:
        write(project.folder / "bin/python", '#!/bin/sh\ncp "$1" "$2"').chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for folder in ("images", "truth"):
        for width, name in enumerate(("a", "b", "c", "d&mkdir,made&"), 1):
            save(project.folder / folder / f"{name}.png", [0] + [1] * width)
    project.campaign(command("python"), TOP)
    results = project.run()["tool"]
    assert not (project.folder / "made").exists()
    assert list(results.failures) == (["d&mkdir,made&"] if sys.platform == "win32" else [])
    assert results["dice"] == (3 / 4 if sys.platform == "win32" else 1)


def test_any_alphabet_can_be_printed_and_named_whatever_the_system_s_encoding(project):
    code = """
        @segmenter
        def talker(image):
            print("細胞 → 1")
            return image[..., 0] > 100
    """
    for folder in ("images", "truth"):
        (project.folder / folder / "a.png").rename(project.folder / folder / "細胞.png")
    campaign = project.campaign("[methods.talker]", TOP, code)
    old_encoding = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = cli("run", campaign, "-o", project.output, "-j", 1, "--no-report", "--format", "csv", env=old_encoding)
    assert "細胞 → 1" in done.stderr and "細胞" in done.stdout
    assert "細胞" in (project.output / "results.csv").read_text(encoding="utf-8")


def test_libraries_are_told_from_the_user_s_files(tmp_path):
    import _ctypes

    for module in (os, np, pytest, _ctypes):
        file = getattr(module, "__file__", os.__file__)
        assert is_library(file) and is_library(os.path.normcase(file))
    assert not is_library(str(tmp_path / "mine.py"))


def test_a_file_that_keeps_its_size_and_date_still_has_a_new_version(tmp_path):
    """So it is when weights are unpacked from an archive with fixed dates."""
    weights = tmp_path / "weights"

    def unpack(text):
        weights.write_text(text)
        os.utime(weights, (1e9, 1e9))
        return file_version(str(weights))

    before = unpack("old")
    assert file_version(str(weights)) == before
    wait_for(lambda: unpack("new") != before)  # The clock of files moves in steps.


def test_lines_that_processes_append_at_once_all_arrive(tmp_path):
    program = """
import sys
from segassay_api._files import append
print(flush=True), input()
for number in range(500):
    append("ledger", f"{sys.argv[1]} {number}\\n")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", program, name], cwd=tmp_path, **pipes) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate()
    expected = [f"{name} {number}".encode() for name in "ab" for number in range(500)]
    assert sorted((tmp_path / "ledger").read_bytes().split(b"\n")[:-1]) == sorted(expected)


def test_a_file_is_replaced_once_its_reader_has_finished(tmp_path):
    path = write(tmp_path / "results.csv", "old")
    with path.open() as reader, atomic_write(path) as draft:
        draft.write_text("new")
        threading.Timer(0.05, reader.close).start()
    assert (path.read_text(), draft.exists()) == ("new", False)


@on_windows
def test_a_file_that_stays_open_is_kept_and_named(tmp_path):
    path = write(tmp_path / "results.csv", "old")
    with path.open(), pytest.raises(PermissionError) as refusal, atomic_write(path) as draft:
        draft.write_text("new")
    assert "results.csv" in describe_error(refusal.value) and "close it" in describe_error(refusal.value)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@on_windows
def test_a_long_path_is_named_as_the_likely_cause(tmp_path):
    for depth, is_long in ((1, False), (30, True)):
        with pytest.raises(OSError) as missing:
            tmp_path.joinpath(*["subfolder"] * depth).read_bytes()
        assert ("too long" in describe_error(missing.value)) == is_long


def test_a_lock_keeps_another_process_out_and_leaves_no_file(project):
    masks = project.folder / "masks"
    with locked(masks):
        refused = cli("segment", project.folder / "images", "--with", "srm", "-o", masks, status=2)
    assert "Another run is using" in refused.stderr
    assert not masks.exists()


def test_a_folder_is_tried_for_writing_and_left_as_it_was(tmp_path):
    assert can_write_in(tmp_path) and not any(tmp_path.iterdir())
    assert not can_write_in(tmp_path / "absent")
    assert not can_write_in(write(tmp_path / "file", ""))


def test_the_file_that_takes_the_printed_output_is_no_input(tmp_path, monkeypatch):
    """So it is with `segassay run campaign.toml > log.txt`."""
    weights, log = write(tmp_path / "weights", "1"), write(tmp_path / "log.txt", "")
    with log.open("a") as file, monkeypatch.context() as patch:
        status = os.fstat(file.fileno())
        patch.setattr(os, "fstat", lambda _: status)
        snapshot = take_snapshot([str(tmp_path)], (), str)
    assert (list(snapshot.files), snapshot.outputs) == ([str(weights)], [str(log)])


def test_the_files_that_explorer_adds_to_folders_change_nothing(tmp_path):
    frames, masks = tmp_path / "frames", tmp_path / "masks"
    for number in range(2):
        save(frames / f"{number}.png", [[0, 0, 200, 200]] * 4)
    write(masks / "frames/desktop.ini", "[.ShellClassInfo]")
    before = folder_digest(frames)
    write(frames / "Thumbs.db", "thumbnails")
    save(frames / "$RECYCLE.BIN/deleted.png", [0, 1])
    assert folder_digest(frames) == before
    segassay.segment_files(frames, "srm", masks, sequence=True, jobs=1)
    assert sorted(path.name for path in masks.rglob("*.png")) == ["0.png", "1.png"]


def test_a_folder_has_the_same_digest_on_every_system(tmp_path):
    files = [write(tmp_path / name, name) for name in ("B.png", "a.png")]
    assert folder_digest(tmp_path) == digest([(file.name, file_digest(file)) for file in files])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_files_are_read_as_notepad_and_powershell_write_them(tmp_path, encoding):
    path = tmp_path / "text"
    path.write_text("case,site\na,Köln\n", encoding, newline="\r\n")
    assert [list(row) for row in read_csv_table(path, [["case"]]).rows] == [["a", "Köln"]]
    path.write_text("site = 'Köln'\n", encoding, newline="\r\n")
    assert read_toml(path, "campaign") == {"site": "Köln"}
    path.write_text("site = 'Köln'\n", "cp1252")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_toml(path, "campaign")


def test_a_backslash_that_toml_reads_as_a_tab_is_explained(project):
    project.campaign('[methods.saved]\npredictions = ".\\truth"')
    with pytest.raises(InputError, match="forward slashes"):
        project.run()


NAMED_ITEMS = """
    @dataset
    def named(*, names: list[str]):
        truths = [np.ones((2, 2 + number), np.uint8) for number in range(len(names))]
        return [Item(name, truth * 200, [truth]) for name, truth in zip(names, truths)]

    @segmenter
    def bright(image):
        return image[..., 0] > 100
"""


def run_named(project, names, methods):
    project.campaign("", code=NAMED_ITEMS)
    text = f"plugins = ['mine.py']\n{TOP}\n[dataset]\nname = 'named'\nnames = {names}\n{methods}"
    write(project.folder / "campaign.toml", text)
    return project.run()


def test_items_and_methods_may_have_names_that_windows_reserves(project):
    names = ["aux", "NUL", "com1.left", "a:b", "end.", "end", "what?"]
    assert run_named(project, names, "[methods.con]\nsegmenter = 'bright'")["con"]["dice"] == 1
    (folder,) = (project.output / "predictions").iterdir()
    widths = [segassay.read_labels(file).shape[1] for file in folder.iterdir()]
    assert sorted(widths) == list(range(2, 2 + len(names)))


@pytest.mark.parametrize(
    ("names", "methods"),
    [(["Cat", "cat"], "[methods.bright]"), (["cat"], "[methods.bright]\n[methods.Bright]\nsegmenter = 'bright'")],
)
def test_names_that_differ_only_in_capitals_never_share_a_file(project, names, methods):
    if sys.platform == "linux":
        run_named(project, names, methods)
        assert len(list(project.output.glob("predictions/*/*.png"))) == 2
    else:
        with pytest.raises(InputError, match="differ only in capital letters"):
            run_named(project, names, methods)


@on_windows
def test_two_inputs_that_differ_only_in_capitals_get_no_single_mask(tmp_path):
    inputs = [save(tmp_path / name, [0, 9]) for name in ("one/Cat.png", "two/cat.png")]
    with pytest.raises(InputError, match="would both be saved as"):
        segassay.segment_files(inputs, "srm", tmp_path / "masks")


@pytest.mark.parametrize(
    ("arrived", "meant"),
    [
        (["'t/{name}.png'", "-m", "dice"], ["t/{name}.png", "-m", "dice"]),
        (["'my", "best", "masks'", "'1=a'"], ["my best masks", "1=a"]),
        (["'90s", "it's"], ["'90s", "it's"]),
        (["''", "'"], ["", "'"]),
    ],
)
def test_single_quotes_are_read_as_other_shells_read_them(arrived, meant):
    assert without_single_quotes(arrived) == meant


@on_windows
def test_a_quoted_pattern_can_be_pasted_into_the_command_prompt(tmp_path):
    save(tmp_path / "my masks/a.png", [0, 1])
    printed = cli_json("score", "'my", "masks'", "'my", "masks/{name}.png'", "-m", "dice", cwd=tmp_path)
    assert printed["items"] == {"a": {"dice": 1}}


def test_a_suggested_command_reaches_the_program_whole_through_this_system_s_shell(tmp_path):
    words = ["plain", "my masks", "R&D", "O'Brien's masks", "a^b", "loss=$5"]
    write(tmp_path / "show.py", "import json, sys\nprint(json.dumps(sys.argv[1:]))")
    line = f'"{sys.executable}" show.py {shell_words(*words)}'
    arrived = json.loads(subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert (without_single_quotes(arrived) if sys.platform == "win32" else arrived) == words
