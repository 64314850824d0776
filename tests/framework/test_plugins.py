import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import segassay
from harness import cli, cli_json, plugin, save, write
from segassay.registry.registry import load_registry
from segassay_api import Segmenter, metric, segmenter

OUTSIDE = """
@codec(reads="labels", suffixes=[".rows"])
def rows(path):
    return np.array([list(map(int, line)) for line in path.read_text().split()])

@dataset
def stripes(*, path: Path):
    for file in sorted(path.glob("*.rows")):
        yield Item(file.stem, image=lambda: np.array([[0, 200, 200]], np.uint8), truths=[file])

@metric(better="lower", range=(0, 3))
def wrong_pixels(pair):
    return (pair.prediction != pair.truth).sum()

@segmenter
def threshold(image, *, level: int = 128):
    return image.mean(axis=2) > level

@command("stripes count")
def count(host, path: Path):
    print(sum(host.map(lambda file: int(host.read_labels(file).labels.sum()), sorted(path.glob("*.rows")))))
"""
CAMPAIGN = 'metrics = ["wrong_pixels"]\n[dataset]\nname = "stripes"\npath = "."\n[methods.threshold]'


def install(package, target):
    """Install as a user would, but into a folder of its own."""
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", target, package]
    subprocess.run(command, check=True, capture_output=True)
    return {**os.environ, "PYTHONPATH": str(target)}


@pytest.mark.parametrize("installed", [False, True])
def test_every_kind_of_plugin_works_from_outside(tmp_path, installed):
    write(tmp_path / "a.rows", "011")
    write(tmp_path / "b.rows", "101")
    env, extra = None, ["--plugin", plugin(tmp_path / "outside.py", OUTSIDE)]
    if installed:
        cli("plugins", "new", "outside-kit", cwd=tmp_path)
        plugin(tmp_path / "outside-kit/segassay_outside_kit/__init__.py", OUTSIDE)
        env, extra = install(tmp_path / "outside-kit", tmp_path / "site"), []
    result = cli_json("run", write(tmp_path / "c.toml", CAMPAIGN), "-o", tmp_path / "out", *extra, env=env)
    assert result["methods"]["threshold"]["items"] == {"a": {"wrong_pixels": 0}, "b": {"wrong_pixels": 2}}
    assert cli("stripes", "count", tmp_path, *extra, env=env).stdout == "4\n"


def test_a_new_package_installs_and_passes_its_own_tests(tmp_path):
    cli("plugins", "new", "my-method", cwd=tmp_path)
    assert "already exists" in cli("plugins", "new", "my-method", cwd=tmp_path, status=2).stderr
    env = install(tmp_path / "my-method", tmp_path / "site")
    assert "my_method" in cli_json("plugins", env=env)["segmenters"]
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path / "my-method", env=env, capture_output=True)
    assert b"2 passed" in done.stdout, done.stdout


def test_functions_of_this_process_reach_the_workers(project):
    level = 100

    @segmenter
    def local(image):
        return image[..., 0] > level

    @metric(better="higher", range=(0, 1))
    def agreement(pair):
        return (pair.prediction == pair.truth).mean()

    project.campaign("[methods.local]")
    assert project.run(plugins=[local])["local"]["dice"] == 1
    level = 250
    assert project.run(plugins=[local])["local"]["dice"] == 0
    assert segassay.score(project.folder / "truth", project.folder / "truth", [agreement])["agreement"] == 1


def test_a_plugin_that_fails_to_import_is_reported_and_the_rest_load(tmp_path):
    broken, good = plugin(tmp_path / "broken.py", "import absent_library"), plugin(tmp_path / "good.py", OUTSIDE)
    done = cli("plugins", "--plugin", broken, "--plugin", good)
    assert "broken.py failed to load: ModuleNotFoundError" in done.stderr
    assert "threshold" in done.stdout


def test_a_name_clash_names_both(tmp_path):
    clash = plugin(tmp_path / "clash.py", "@segmenter\ndef srm(image): ...")
    error = cli("plugins", "--plugin", clash, status=2).stderr
    assert "clash.py" in error
    assert "srm.py" in error


def test_built_in_plugins_all_load_and_are_described():
    listed = cli_json("plugins")
    assert listed.pop("problems") == []
    assert all(each["summary"] for kind in listed.values() for each in kind.values())


@pytest.mark.parametrize("arguments", [["--help"], ["plugins"]])
def test_listing_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "segassay", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "numpy" in imported
    assert not imported & {"numba", "sklearn", "skimage", "scipy", "cv2", "matplotlib", "av", "lxml", "fastapi"}


def test_the_first_run_says_that_it_compiles_and_compiles_only_what_it_uses(tmp_path):
    env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    mask = tmp_path / "a.png"
    segassay.write_labels(mask, [[1, 2, 3]])
    code = """
        @metric(better="higher", range=(0, 9))
        def width(pair):
            return pair.of_class(2).truth.shape[1]
    """
    command = "score", mask, mask, "--task", "partition", "-m", "width", "--plugin", plugin(tmp_path / "mine.py", code)
    assert "Compiling" in cli(*command, env=env).stderr
    assert "Compiling" not in cli(*command, env=env).stderr
    assert {path.name.partition(".")[0] for path in (tmp_path / "cache").rglob("*.nbi")} == {"_run_kernels"}


def test_one_pair_is_scored_without_the_slow_imports(tmp_path):
    mask = save(tmp_path / "a.png", [1, 2, 3])
    times = cli("score", mask, mask, "-m", "voi", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in times.splitlines()}
    assert imported & {"numpy", "numba", "scipy", "cv2", "matplotlib"} == {"numpy"}


def test_check_says_what_to_fix(tmp_path):
    code = """
        @segmenter
        def good(image): return image[..., 0] > 9
        @segmenter
        def turned(image): return image[..., 0].T > 9
        @segmenter
        def soft(image): return image[..., 0] / 7
        @segmenter
        def random(image): return np.random.randint(0, 9, image.shape[:2])
        @segmenter
        def scribbler(image):
            image //= 2
            return image[..., 0]
        @segmenter
        def large_only(image): return image[..., 0] > image[5, 5, 0]
        @metric(better="lower", range=(0, 1))
        def upside_down(pair): return (pair.prediction == pair.truth).mean()
    """
    file = plugin(tmp_path / "mine.py", code)
    report = {name: " ".join(problems) for name, problems in segassay.check_plugins(file).items()}
    assert report.pop("good") == ""
    expected = ["must return (48, 64)", "whole numbers", "not repeatable", "image.copy()", "tiny 2x3", "better="]
    assert [part in text for part, text in zip(expected, report.values(), strict=True)] == [True] * 6
    assert "turned: " in cli("plugins", "check", file, status=1).stdout
    assert "good: ok" in cli("plugins", "check", plugin(file, "\n".join(code.splitlines()[:3]))).stdout


def test_built_in_segmenters_keep_the_contract():
    files = {Path(each.function.__code__.co_filename) for each in load_registry().all(Segmenter)}
    files = {file for file in files if file.name != "models.py"}  # They need a model, and have tests of their own.
    report = {name: found for file in files for name, found in segassay.check_plugins(file, timeout=120).items()}
    assert {"srm", "kmeans"} <= set(report)
    assert not any(report.values()), report


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey,
        lambda grey: np.dstack([grey] * 3 + [np.full_like(grey, 255)]),
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey.astype(np.uint16) * 16,
        lambda grey: grey / 255,
    ],
)
def test_a_segmenter_gets_8_bit_rgb_whatever_the_image(convert):
    grey, seen = np.array([[0, 100, 255]], np.uint8), []

    @segmenter
    def spy(image):
        seen.append(image)
        return image[..., 0]

    segassay.segment(convert(grey), spy)
    assert seen[0].dtype == np.uint8
    assert seen[0].tolist() == [[[0] * 3, [100] * 3, [255] * 3]]
