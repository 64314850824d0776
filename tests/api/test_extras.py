"""A feature whose extra is absent names a command that installs it."""

import shlex
import sys
import tomllib
from pathlib import Path

import pytest

import segassay
from harness import save, write
from segassay_api import InputError, missing_extra

EXTRAS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["optional-dependencies"]


@pytest.mark.parametrize("extra", ["cluster", "coco", "dicom", "frames", "geo", "models", "zarr"])
def test_the_command_installs_the_libraries_of_the_extra(extra):
    command = str(missing_extra("This", extra)).partition("Install it with: ")[2]
    assert shlex.split(command) == ["pip", "install", *sorted(EXTRAS[extra])]


@pytest.mark.parametrize("items", [1, 40])  # Of many items, only some are read before scoring begins.
@pytest.mark.parametrize(("suffix", "library"), [("dcm", "pydicom"), ("h5", "h5py")])
def test_no_prediction_fails_for_an_extra_that_the_organiser_lacks(tmp_path, monkeypatch, suffix, library, items):
    for number in range(items):
        save(tmp_path / f"truth/{number:02}.png", [[0, 1]])
        save(tmp_path / f"team/{number:02}.png", [[0, 1]])
    last = tmp_path / f"team/{items - 1:02}.png"
    last.unlink()
    write(last.with_suffix(f".{suffix}"), "It is never opened.")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match="needs the extra"):
        segassay.score(tmp_path / "team", tmp_path / "truth", ["dice"], missing="worst", jobs=1)
