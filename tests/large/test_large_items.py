"""Items of billions of pixels, nearly all absent, through the whole pipeline."""

import math
from fractions import Fraction

import numpy as np
import pytest
import zarr

import segassay
from harness import write
from large_files import blobs, sparse_zarr
from segassay.io.saved_passes import FOLDER
from segassay.registry.registry import load_registry
from segassay.report.inputs import RunInputs
from segassay.results.runs import read_run
from segassay.visuals.drawing import draw, point_at
from segassay.visuals.scored import Position
from segassay.workers.runner import Runner
from segassay.workers.tasks import Task, TaskFailed
from segassay_api import InputError, metric, passes
from segassay_api.tallies import _Count

SHAPE = (100_000, 120_000)
PIXELS = math.prod(SHAPE)


def square(label, side=100):
    return np.full((side, side), label)


@pytest.fixture
def files(tmp_path):
    """One object is found exactly, one across a seam with an IoU of 0.8, and a larger one far away is missed."""
    true = {(1200, 1200): square(5), (1000, 1000): square(7), (90_000, 70_000): square(9, 200)}
    predicted = {(1200, 1200): square(8), (1000, 1020): square(3)[:, :80]}
    truth = sparse_zarr(tmp_path / "truth.zarr", SHAPE, true)
    return sparse_zarr(tmp_path / "prediction.zarr", SHAPE, predicted), truth


@pytest.fixture
def counted(monkeypatch):
    """The blocks of the files whose overlaps are counted in this process."""
    windows, scan = [], _Count.scan

    def noting(count, window):
        if count.grid.shape == SHAPE:
            windows.append(window)
        return scan(count, window)

    monkeypatch.setattr(_Count, "scan", noting)
    return windows


def test_counts_hold_beyond_three_billion_pixels(files, counted):
    cells = [10_000, 8000, 2000, 40_000, PIXELS - 60_000]
    rows, columns = [10_000, 8000, PIXELS - 18_000], [10_000, 10_000, 40_000, PIXELS - 60_000]
    both, predicted, true = (sum(math.comb(n, 2) for n in areas) for areas in (cells, rows, columns))
    chance = Fraction(predicted * true, math.comb(PIXELS, 2))
    scores = segassay.score(*files, ["pq", "dice", "adjusted_rand", "rand"], task="instance", jobs=1)
    assert scores["pq"] == pytest.approx(1.8 / 2.5)
    assert scores["dice"] == pytest.approx(36_000 / 78_000)
    assert scores["adjusted_rand"] == pytest.approx(float((both - chance) / (Fraction(predicted + true, 2) - chance)))
    assert 1 - scores["rand"] == pytest.approx((predicted + true - 2 * both) / math.comb(PIXELS, 2))
    assert len(counted) == 6  # Only these hold anything, and one pass serves the rules and all metrics.


def test_a_distance_across_the_whole_array(files):
    scores = segassay.score(*files, ["hausdorff:convention=medpy"], task="binary", jobs=1)
    assert list(scores.values()) == pytest.approx([math.hypot(90_199 - 1299, 70_199 - 1299)])


@metric(better="lower", range=(0, 1e12))
def plain_errors(pair):
    return int(((pair.prediction != 0) ^ (pair.truth != 0)).sum())


@metric(better="lower", range=(0, 1e12))
def sorted_first(pair):
    return int(np.sort(pair.truth, axis=None)[0])


def test_a_plugins_metric_needs_nothing_new(files):
    assert segassay.score(*files, [plain_errors], task="instance", jobs=1)["plain_errors"] == 42_000


def test_metrics_that_need_the_whole_array_are_refused_before_any_work(files, counted):
    with pytest.raises(InputError, match=r"at once by mhd, boundary_f, and 100000x120000 is over the limit"):
        segassay.score(*files, ["dice", "mhd", "boundary_f"], jobs=1)
    assert not counted


def test_usual_metrics_that_need_the_whole_array_are_left_out(files):
    scores = segassay.score(*files, task="partition", jobs=1)
    assert "voi" in scores and not scores.failures


def test_an_array_that_fits_is_loaded_for_a_metric_that_needs_it(tmp_path, monkeypatch):
    sides = [blobs((40, 50), seed) for seed in (0, 1)]
    files = [sparse_zarr(tmp_path / f"{k}.zarr", (40, 50), {(0, 0): side}) for k, side in enumerate(sides)]
    expected = segassay.score(*sides, ["dice", "mhd"], task="semantic")
    monkeypatch.setattr("segassay_api.limits.LOADED_PIXELS", 100)
    assert dict(segassay.score(*files, ["dice", "mhd"], task="semantic", jobs=1)) == dict(expected)


def test_an_interrupted_run_goes_on_and_a_changed_chunk_is_noticed(files, counted, tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "_BATCH_PIXELS", 1)
    monkeypatch.setattr("segassay.report.ensure_report", lambda *_: None)
    shown = []

    def interrupt(doing, done, total):
        shown.append((doing, done, total))
        if done == 5:
            raise KeyboardInterrupt

    def score(metric, progress=None):
        counted.clear()
        return segassay.score(*files, [metric], task="instance", jobs=1, output=tmp_path / "out", progress=progress)

    with pytest.raises(KeyboardInterrupt):
        score("pq", interrupt)
    assert shown[0] == ("Counting overlaps", 0, 6)
    next((tmp_path / "out" / FOLDER).rglob("0.npz")).write_bytes(b"PK")
    assert score("pq")["pq"] == pytest.approx(1.8 / 2.5) and len(counted) == 3
    assert score("dice")["dice"] == pytest.approx(36_000 / 78_000) and not counted
    zarr.open_array(files[0])[1000:1100, 1000:1020] = 3
    assert score("pq")["pq"] == pytest.approx(2 / 2.5)


def test_a_campaign_shows_an_overview_and_the_worst_place(files, tmp_path):
    for file in files:
        (tmp_path / file.stem).mkdir()
        file.rename(tmp_path / file.stem / "slide.zarr")
    text = """
        task = "instance"
        metrics = ["pq"]
        [dataset]
        name = "folder"
        truth = "truth"
        [methods.model]
        predictions = "prediction"
    """
    run = segassay.run(write(tmp_path / "campaign.toml", text), output=tmp_path / "out", jobs=2)
    assert run
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert "errors at place 1" in report and "No picture" not in report
    (dataset,) = read_run(tmp_path / "out").datasets.values()
    inputs, (method,) = RunInputs(load_registry(), dataset), dataset.methods
    assert method.items["slide"]["pq"] == pytest.approx(1.8 / 2.5)
    focus = inputs.focus(method, "slide", "pq")
    scored = inputs.scored(inputs.load("slide"), inputs.prediction(method, "slide"), method, focus)
    overview, place = (draw(scored, Position(number), "prediction", "errors", None) for number in (0, 1))
    assert np.all(place.picture == place.legend["missed"], axis=-1).sum() == 200 * 200
    rows, columns = np.nonzero(np.all(overview.picture == next(iter(overview.legend.values())), axis=-1))
    assert np.array([rows.mean(), columns.mean()]) * SHAPE[1] / 512 == pytest.approx([90_100, 70_100], abs=2048)
    assert point_at(scored, Position(1), "prediction", 256, 256)["counts as"] == "missed"


def test_parts_of_one_job_go_to_all_workers_while_other_jobs_wait():
    def where(_, number):
        import os
        import time

        time.sleep(0.2)  # A worker that answers at once would rightly get every part.
        return os.getpid() // number and os.getpid()

    with Runner(load_registry(), jobs=2) as runner:

        def job(parts):
            yield Task(where, (1,))
            try:
                return len({process for _, process in runner.spread(Task(where, (part,)) for part in parts)})
            except TaskFailed as error:
                return str(error)

        found = list(runner.in_order([job([1] * 6), job([1, 0, 1, 1, 1, 1]), job([1] * 6)]))
    assert found[0] == found[2] == 2 and "ZeroDivisionError" in found[1]


def test_a_damaged_chunk_is_the_worst_prediction_but_no_truth(files):
    prediction, truth = files
    (prediction / "c/4/4").write_bytes(b"\0" * 9)
    scores = segassay.score(prediction, truth, ["pq", "dice"], task="instance", missing="worst", jobs=1)
    assert (scores["pq"], scores["dice"]) == (0, 0) and "prediction.zarr is a damaged" in str(scores.failures)
    with pytest.raises(InputError, match=r"prediction\.zarr is a damaged"):
        segassay.score(truth, prediction, ["dice"], task="instance", missing="worst", jobs=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_worst_places_never_overlap_and_the_worst_comes_first(tmp_path, seed):
    # One cluster of missed squares lies around the corner of four tiles, and a single square lies far away.
    corners = [*(4096 + 40 * np.random.default_rng(seed).integers(-9, 9, (60, 2))).tolist(), [900, 7000]]
    sides = [zarr.create_array(tmp_path / f"{name}.zarr", shape=SHAPE, chunks=(512, 512), dtype="u1") for name in "pt"]
    for row, column in corners:
        sides[1][row : row + 20, column : column + 20] = 1
    for side in sides:
        side[:20, :20] = 1
    segassay.score(tmp_path / "p.zarr", tmp_path / "t.zarr", ["dice"], task="binary", output=tmp_path / "out", jobs=1)
    (dataset,) = read_run(tmp_path / "out").datasets.values()
    inputs, (method,) = RunInputs(load_registry(), dataset), dataset.methods
    (item,) = method.items
    scored = inputs.scored(
        inputs.load(item), inputs.prediction(method, item), method, inputs.focus(method, item, "dice")
    )
    places, shown = scored.overview(scored.worst()).marked, np.zeros((8192, 8192), np.uint8)
    for place in places:
        shown[place] += 1
    missed = [int(sides[1][place].sum()) for place in places]
    assert shown.max() == 1 and shown[910, 7010] and missed == sorted(missed, reverse=True)
