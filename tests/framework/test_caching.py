"""A run recomputes exactly what a change touches."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from harness import plugin, save, write
from segassay import InputError
from segassay.pipeline import digests
from segassay.pipeline.store import Store

CODE = """
import shades

def load(*, weights: Path):
    return int(weights.read_text())

@segmenter(setup=load)
def net(image, model, *, shift: int = 0):
    return shades.grey(image) > model + shift

@segmenter
def other(image):
    return image[..., 0] > int((Path(__file__).parent / "level.json").read_text())
"""
METHODS = '[methods.net]\nweights = "best.pt"\n[methods.other]'
TOP = 'baselines = false\nmetrics = ["dice"]'


@pytest.fixture
def ran(project):
    write(project.folder / "shades.py", "def grey(image):\n    return image[..., 0] + 0")
    write(project.folder / "best.pt", "100")
    write(project.folder / "level.json", "100")
    project.campaign(METHODS, TOP, CODE)
    assert work(project) == (6, 6)
    return project


def work(project, **options):
    return tuple(project.run(**options).computed.values())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_nothing_is_computed_again_even_after_moving_the_folder(ran, tmp_path_factory):
    assert work(ran) == (0, 0)
    moved = Path(shutil.copytree(ran.folder, tmp_path_factory.mktemp("elsewhere") / "copy"))
    ran.folder, ran.output = moved, moved / "out"
    assert work(ran) == (0, 0)
    assert work(ran, fresh=["net"]) == (3, 3)


def test_editing_code_or_weights_reruns_that_method_alone(ran):
    edit(ran.folder / "mine.py", "> model", "< model")
    results = ran.run()
    assert (results.computed["predictions"], results["net"]["dice"], results["other"]["dice"]) == (3, 0, 1)
    edit(ran.folder / "best.pt", "100", "250")
    assert work(ran) == (3, 3)
    edit(ran.folder / "level.json", "100", "250")
    assert ran.run()["other"]["dice"] == 0


def test_editing_a_local_import_reruns_but_keeps_the_scores_of_equal_predictions(ran):
    edit(ran.folder / "shades.py", "+ 0", "+ 1")
    assert work(ran) == (6, 0)


def test_one_mask_one_image_or_one_parameter(ran):
    save(ran.folder / "truth/b.png", [[1] * 9 + [0]] * 6)
    assert work(ran) == (0, 2)
    save(ran.folder / "images/b.png", [[200] * 10] * 6)
    assert work(ran) == (2, 2)
    edit(ran.folder / "campaign.toml", "[methods.other]", "shift = [0, 5]\n[methods.other]")
    assert work(ran) == (3, 3)


def test_a_new_metric_in_the_same_file_reruns_no_model(ran):
    extra = '\n@metric(better="lower", range=(0, 99))\ndef area(pair):\n    return pair.prediction.sum()\n'
    ran.campaign(METHODS, TOP.replace('"dice"', '"dice", "area"'), CODE + extra)
    assert work(ran) == (0, 6)
    edit(ran.folder / "mine.py", "pair.prediction.sum()", "pair.truth.sum()")
    assert work(ran) == (0, 6)


def test_a_damaged_prediction_is_made_again(ran):
    (ran.output / "predictions/net/a.png").write_bytes(b"half")
    assert work(ran) == (1, 0)
    assert (ran.output / "predictions/net/a.png").read_bytes().startswith(b"\x89PNG")


def test_declining_to_keep_predictions_still_keeps_scores(project):
    project.campaign("[methods.kmeans]\nk = 2", f"keep_predictions = false\n{TOP}")
    assert [work(project), work(project)] == [(3, 3), (0, 0)]
    assert not list(project.output.rglob("*.png"))


def test_what_a_plugin_looks_up_enters_its_key(project):
    inner = '@metric(better="higher", range=(0, 1))\ndef inner(pair):\n    return 0.25'
    outer = '@metric(better="higher", range=(0, 2))\ndef outer(pair, host):\n    return 2 * host.metric("inner")(pair)'
    project.campaign('[methods.t]\npredictions = "truth"', 'metrics = ["outer"]', outer)
    for value in (0.25, 0.5):
        extra = plugin(project.folder / "inner.py", inner.replace("0.25", str(value)))
        assert project.run(plugins=[extra])["t"]["outer"] == 2 * value
    assert work(project, plugins=[extra]) == (0, 0)


def test_a_second_run_and_a_newer_store_are_refused(project):
    project.campaign('[methods.t]\npredictions = "truth"')
    with closing(Store(project.output)), pytest.raises(InputError, match="Another run"):
        project.run()
    path = project.output / "results.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(InputError, match="newer segassay"):
        project.run()
    assert path.read_bytes() == before


def test_a_file_that_a_segmenter_reads_enters_its_key_but_its_log_does_not(project):
    code = """
        @segmenter
        def reader(image):
            log = Path("calls.txt")
            log.write_text(log.read_text() + "x" if log.exists() else "x")
            return image[..., 0] > int(next(Path("models").iterdir()).read_text())
    """
    write(project.folder / "models/level", "100")
    project.campaign("[methods.reader]", TOP, code)
    assert [work(project), work(project)] == [(3, 3), (0, 0)]
    write(project.folder / "models/level", "250")
    assert project.run()["reader"]["dice"] == 0


def test_workers_hash_large_files_as_the_coordinator_does(ran, monkeypatch):
    monkeypatch.setattr(digests, "_BYTES_WORTH_A_TASK", 0)
    monkeypatch.setattr(digests, "_BYTES_WORTH_WORKERS", 0)
    monkeypatch.setattr(digests, "file_digest", lambda path: pytest.fail(f"The coordinator hashed {path}."))
    assert work(ran) == (0, 0)
    save(ran.folder / "truth/b.png", [[1] * 9 + [0]] * 6)
    assert work(ran) == (0, 2)


def test_a_burst_of_scores_survives_closing_and_a_prediction_survives_a_kill(tmp_path):
    keys = [str(number) for number in range(170)]
    with closing(Store(tmp_path / "run")) as store:
        for key in keys[:-1]:
            store.put("scores", [(key, {"value": 1}, [])])
        store.put("predictions", [("mask", {"digest": "d"}, [])])
        store.put("scores", [(keys[-1], {"value": 1}, [])])
        if sys.platform != "win32":  # There an open store cannot be copied.
            with closing(Store(shutil.copytree(tmp_path / "run", tmp_path / "killed"))) as killed:
                assert killed.get("predictions", "mask") == ({"digest": "d"}, [])
                assert len(killed.get_all("scores", keys)) >= len(keys) - 1
    with closing(Store(tmp_path / "run")) as store:
        assert store.get_all("scores", keys) == dict.fromkeys(keys, ({"value": 1}, []))
