"""Against a real Dask scheduler and workers on loopback."""

import json
import subprocess
import sys
import time

import pytest

import segassay
from harness import cli, write
from large_files import sparse_zarr

WINDOWS = sys.platform == "win32"
# There Dask does not start until `time.time()` gives one value five times in a row.
pytestmark = pytest.mark.skipif(
    WINDOWS and sys.version_info < (3, 13) and len({time.time() for _ in range(100)}) > 20,
    reason="Wine lacks the coarse clock of Windows, which Dask waits for; .ci/windows imitates it",
)
CODE = """
@segmenter
def steady(image):
    return image[..., 0] > 100

@segmenter
def faulty(image):
    width = (image[0, :, 0] > 100).sum()
    if width == 3:
        os._exit(5)
    if width == 4:
        time.sleep(600)
    return image[..., 0] > 100

@segmenter
def saboteur(image):
    if "ON_DASK" in os.environ and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getppid(), 9)
        time.sleep(600)
    return image[..., 0] > 100
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    def start(program, *arguments):
        shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *shared, "--scheduler-file", file]
        return subprocess.Popen([*command, *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL)

    file = tmp_path / "scheduler.json"
    with monkeypatch.context() as patch:
        patch.setenv("ON_DASK", "1")
        processes = [start("scheduler", "--port", "0")]
        processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        deadline = time.monotonic() + 90
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_results_through_crashes_hangs_and_a_killed_worker(project, cluster):
    address, workers = cluster
    top = 'metrics = ["dice", "voi"]\ntimeout = 3'
    campaign = project.campaign("[methods.steady]\n[methods.faulty]\n[methods.saboteur]", top, CODE)
    remote = cli("run", campaign, "-o", project.folder / "remote", "--cluster", address, "--format", "json", status=1)
    local = cli("run", campaign, "-o", project.folder / "local", "--format", "json", status=1)
    assert remote.stdout == local.stdout
    assert list(json.loads(remote.stdout)["methods"]["faulty"]["failures"]) == ["a", "b"]
    assert sorted(worker.poll() or 0 for worker in workers) == ([0, 9] if WINDOWS else [-9, 0])


def test_what_a_plugin_reads_is_observed_on_a_cluster(project, cluster):
    code = '@segmenter\ndef reader(image):\n    return image[..., 0] > int(next(Path("levels").iterdir()).read_text())'
    project.campaign("[methods.reader]", 'baselines = false\nmetrics = ["dice"]', code)
    found = []
    for level in (100, 100, 250):
        write(project.folder / "levels/best", str(level))
        results = project.run(cluster=cluster[0])
        found.append((results["reader"]["dice"], results.computed["predictions"]))
    assert found == [(1, 3), (1, 0), (0, 3)]


def test_the_blocks_of_one_item_are_shared_out_on_a_cluster(tmp_path, cluster):
    """Seventy blocks make two batches. Each predicted object covers three of its true object's four pixels."""
    for folder, width in (("truth", 4), ("prediction", 3)):
        objects = {(1024 * k, 1024 * k): [[k + 1] * width] for k in range(70)}
        sparse_zarr(tmp_path / folder / "slide.zarr", (10**5, 10**5), objects, chunks=(1024, 1024), dtype="u1")
    text = 'task = "instance"\nmetrics = ["pq"]\nbaselines = false\n[dataset]\nname = "folder"\ntruth = "truth"\n'
    campaign = write(tmp_path / "campaign.toml", f'{text}[methods.model]\npredictions = "prediction"')
    shown = []
    results = segassay.run(
        campaign, output=tmp_path / "out", cluster=cluster[0], progress=lambda *bar: shown.append(bar)
    )
    assert results["model"]["pq"] == 0.75
    assert ("Counting overlaps", 2, 2) in shown
