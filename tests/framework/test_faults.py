"""A plugin's fault costs its own item, and never improves a score."""

import json
import math
import os
import random
import signal
import subprocess
import sys
import time

import pytest

import segassay
from harness import cli, cli_json, is_running, wait_for
from segassay.results.files import to_json

WINDOWS = sys.platform == "win32"
BAD_READ = "np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (2**46,)).sum()"
FAULTY = """
import re

@segmenter
def faulty(image):
    labels = image[..., 0] > 100
    print("this must not reach the results")
    if labels[0].sum() == 4:
        {fault}
    return labels
"""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise ValueError('boom')", "ValueError: boom (mine.py, line"),
        ("np.stack([])", "need at least one array to stack (mine.py, line"),
        ("open('absent.txt')", "FileNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("time.sleep(600)", "timeout (mine.py, line"),
        ("re.match('(a*)*b', 'a' * 99)", "timeout"),
        ("return labels.T", "shape (10, 6)"),
        ("return labels / 2", "whole numbers"),
        ("return None", "returned nothing"),
        ("os._exit(7)", "status 7"),
        ("os.kill(os.getpid(), 9)", "status 9" if WINDOWS else "signal 9"),
        (BAD_READ, "access violation" if WINDOWS else "Segmentation fault"),
    ],
)
def test_a_faulty_segmenter_fails_one_item(project, fault, cause):
    top = 'metrics = ["dice", "gce", "voi"]\ntimeout = 2\nbaselines = false'
    campaign = project.campaign("[methods.faulty]", top, FAULTY.format(fault=fault))
    method = cli_json("run", campaign, "-o", project.output, "-j", 1, "--no-report", status=1)["methods"]["faulty"]
    perfect, worst = {"dice": 1, "gce": 0, "voi": 0}, {"dice": 0, "gce": 1, "voi": math.log2(60)}
    assert method["items"] == {"a": perfect, "b": worst, "c": perfect}
    assert method["statistics"]["gce"]["counts"] == {"ok": 2, "undefined": 0, "missed": 0, "failed": 1}
    assert list(method["failures"]) == ["b"]
    assert cause in method["failures"]["b"]


@pytest.mark.parametrize("fault", ["1 / 0", "os._exit(1)", "return 7", "return 'good'"])
def test_a_faulty_metric_costs_no_other_metric(project, fault):
    code = f"""
        @metric(better="higher", range=(0, 1))
        def shaky(pair):
            if pair.truth[0].sum() == 4:
                {fault}
            return 1
    """
    project.campaign('[methods.t]\npredictions = "truth"', 'metrics = ["shaky", "dice"]\nbaselines = false', code)
    results = project.run()["t"]
    assert dict(results) == {"shaky": 2 / 3, "dice": 1}
    assert results.failures["b"].startswith("shaky: ")


def test_a_failing_command_is_quoted(project):
    command = json.dumps([sys.executable, "-c", "raise SystemExit('no licence')", "{input}", "{output}"])
    project.campaign(f"[methods.tool]\ncommand = {command}")
    assert project.run()["tool"].failures["a"] == "The command exited with status 1. no licence"


SETUP = """
def load():
    with open("loads.log", "a") as log:
        print(os.getpid(), file=log)
    {action}
    return 100

@segmenter(setup=load, workers=1)
def slow(image, model, *, shift: int = 0):
    return image[..., 0] > model + shift
"""


def test_a_slow_setup_runs_once_outside_the_timeout_on_one_worker(project):
    top = 'metrics = ["dice"]\ntimeout = 2'
    project.campaign("[methods.slow]\nshift = [0, 1]", top, SETUP.format(action="time.sleep(2.5)"))
    results = project.run(jobs=2)
    assert (results["slow"]["dice"], results.failures) == (1, {})
    assert len((project.folder / "loads.log").read_text().split()) == 1


@pytest.mark.parametrize("action", ["1 / 0", "os._exit(1)"])
def test_a_failed_setup_fails_its_method_once(project, action):
    project.campaign('[methods.slow]\n[methods.t]\npredictions = "truth"', code=SETUP.format(action=action))
    results = project.run(jobs=2)
    assert (results["slow"]["dice"], results["t"]["dice"]) == (0, 1)
    assert all(cause.startswith("Its set-up failed") for cause in results["slow"].failures.values())
    assert len((project.folder / "loads.log").read_text().split()) == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM] if WINDOWS else [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_keeps_what_it_finished(project, stop):
    fault = "Path('pid').exists() or (Path('pid').write_text(str(os.getpid())), time.sleep(600))"
    campaign = project.campaign("[methods.faulty]", code=FAULTY.format(fault=fault))
    command = [sys.executable, "-m", "segassay", "run", campaign, "-o", project.output, "-j", "1"]
    pid = project.folder / "pid"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        wait_for(lambda: pid.exists() and pid.read_text() and (project.output / "predictions/faulty/a.png").exists())
        os.kill(run.pid, stop)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    wait_for(lambda: not is_running(pid.read_text()))
    results = project.run()
    assert (results["faulty"]["dice"], results.computed["predictions"]) == (1, 2)


def test_twenty_kills_at_random_moments_end_in_the_same_results(project):
    code = """
        @segmenter
        def slow(image, *, level: int = 0):
            Path("started").touch()
            time.sleep(0.02)
            return np.random.default_rng(level).random(image.shape[:2]) > 0.5

        @metric(better="higher", range=(0, 1))
        def equal(pair):
            return (pair.prediction == pair.truth).mean()
    """
    top = 'metrics = ["equal"]\nbaselines = false'
    campaign = project.campaign(f"[methods.slow]\nlevel = {list(range(80))}", top, code)
    command = [sys.executable, "-m", "segassay", "run", campaign, "-o", project.output]
    started, moments = project.folder / "started", random.Random(0)
    for kill in range(20):
        started.unlink(missing_ok=True)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
            wait_for(started.exists)
            if kill == 10:  # On a slow machine, every kill could come before the first result.
                wait_for(lambda: any(project.output.glob("predictions/**/*.png")))
            time.sleep(moments.uniform(0, 0.06))
            run.kill()
    resumed = project.run(jobs=2)
    undisturbed = segassay.run(campaign, project.folder / "undisturbed", report=False)
    assert 0 < resumed.computed["predictions"] < undisturbed.computed["predictions"]
    assert to_json(resumed.to_dict()) == to_json(undisturbed.to_dict())


@pytest.mark.skipif(WINDOWS, reason="imitates a full disk by a POSIX limit")
def test_a_full_disk_ends_with_a_message_and_the_rerun_is_right(project):
    code = """
        @segmenter
        def filler(image):
            import resource
            labels = image[..., 0] > 100
            if labels[0].sum() == 5 and "FULL" in os.environ:
                resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
            return labels
    """
    campaign = project.campaign("[methods.filler]", code=code)
    full = cli("run", campaign, "-o", project.output, "-j", 1, status=2, env={**os.environ, "FULL": "1"})
    assert "File too large" in full.stderr
    results = project.run()
    assert (results["filler"]["dice"], results.computed["predictions"]) == (1, 1)
