import csv
import io
import math
import os
import pickle
import unicodedata

import numpy as np
import pytest
from scipy import stats

import segassay
from harness import cli, cli_json, save, save_all
from segassay import InputError

LEFT, RIGHT, EMPTY = [1, 0], [0, 1], [0, 0]


def test_files_are_paired_by_name_under_a_stated_suffix_rule(tmp_path):
    truth = save_all(tmp_path / "t", a=LEFT, a1=RIGHT)
    prediction = save_all(tmp_path / "p", a_mask=LEFT, a1_mask=RIGHT)
    done = cli("score", prediction, truth, "-m", "dice")
    assert "1.0000" in done.stdout
    assert "{name}_mask" in done.stderr
    assert segassay.score(prediction / "{name}_mask.png", truth, ["dice"])["dice"] == 1


def test_several_candidates_for_a_name_are_refused_with_their_patterns(tmp_path):
    truth, prediction = save_all(tmp_path / "t", a=LEFT), save_all(tmp_path / "p", a=LEFT)
    save(prediction / "a.tif", RIGHT)
    with pytest.raises(InputError, match=r"\{name\}\.png.*\{name\}\.tif"):
        segassay.score(prediction, truth)
    with pytest.raises(InputError, match=r"\{name\}_fg, \{name\}_label"):
        segassay.score(truth, save_all(tmp_path / "mixed", a_fg=LEFT, a_label=LEFT))


def test_strays_letter_case_and_unicode_forms_change_nothing(tmp_path):
    truth = save_all(tmp_path / "t", **{"10": LEFT, "2": LEFT, "1": LEFT, "é": LEFT})
    prediction = save_all(tmp_path / "p", **{"10": LEFT, "2": LEFT, unicodedata.normalize("NFD", "é"): LEFT})
    save(prediction / "1.PNG", LEFT)
    for stray in ("Thumbs.db", "._2.png", ".DS_Store", "notes.txt"):
        (truth / stray).write_bytes(b"x")
    assert list(segassay.score(prediction, truth, ["dice"]).per_item) == ["1", "2", "10", "é"]


def test_a_missing_prediction_is_refused_or_counts_as_the_worst(tmp_path):
    truth, prediction = save_all(tmp_path / "t", a=LEFT, b=LEFT), save_all(tmp_path / "p", a=LEFT, extra=LEFT)
    assert "1 of 2 truths: b" in cli("score", prediction, truth, status=2).stderr
    result = cli_json("score", prediction, truth, "-m", "dice", "-m", "gce", "--missing", "worst", status=1)
    assert result["summary"] == {"dice": 0.5, "gce": 0.5}
    assert result["statistics"]["dice"]["counts"] == {"ok": 1, "undefined": 0, "missed": 0, "failed": 1}
    assert "extra" in cli("score", prediction, truth, "--missing", "worst", status=1).stderr


def test_an_unreadable_prediction_counts_the_same_way(tmp_path):
    truth, prediction = save_all(tmp_path / "t", a=LEFT, b=LEFT), save_all(tmp_path / "p", a=LEFT)
    (prediction / "b.png").write_bytes((prediction / "a.png").read_bytes()[:40])
    with pytest.raises(InputError, match=r"b\.png"):
        segassay.score(prediction, truth, ["dice"])
    scores = segassay.score(prediction, truth, ["dice"], missing="worst")
    assert scores["dice"] == 0.5
    assert "b.png" in scores.failures["b"]


def test_zero_pairs_is_an_error(tmp_path):
    with pytest.raises(InputError, match="No prediction"):
        segassay.score(save_all(tmp_path / "p", x=LEFT), save_all(tmp_path / "t", y=LEFT), missing="worst")


@pytest.mark.parametrize("shape", [(2, 2), (4, 1)])
def test_other_shapes_are_refused_with_both(shape):
    with pytest.raises(InputError, match=rf"\({shape[0]}, {shape[1]}\).*\(4, 4\).*resize=True"):
        segassay.score(np.ones(shape, int), np.ones((4, 4), int), ["dice"])


def test_resizing_is_by_nearest_neighbour_and_recorded():
    prediction = np.array([[1, 2], [3, 4]])
    scores = segassay.score(prediction, prediction.repeat(2, 0).repeat(3, 1), ["covering"], resize=True)
    assert scores["covering"] == 1
    assert scores.to_dict()["protocol"]["resize"] is True


def test_empty_masks_are_missed_or_undefined_and_json_stays_valid(tmp_path):
    truth = save_all(tmp_path / "t", hit=LEFT, miss=LEFT, none=EMPTY)
    result = cli_json(
        "score", save_all(tmp_path / "p", hit=LEFT, miss=EMPTY, none=EMPTY), truth, "-m", "dice,hausdorff"
    )
    assert result["items"] == {
        "hit": {"dice": 1, "hausdorff": 0},
        "miss": {"dice": 0, "hausdorff": math.sqrt(5)},
        "none": {"dice": None, "hausdorff": None},
    }
    assert result["summary"]["dice"] == 0.5
    assert result["statuses"]["dice"] == {"miss": "missed", "none": "undefined"}


@pytest.mark.parametrize("output", [None, "out"])
def test_overwriting_a_mask_changes_its_row_alone(tmp_path, output):
    truth, prediction = save_all(tmp_path / "t", a=LEFT, b=LEFT), save_all(tmp_path / "p", a=LEFT, b=LEFT)
    options = {"output": output and tmp_path / output, "jobs": 1}
    assert segassay.score(prediction, truth, ["dice"], **options).per_item == {"a": {"dice": 1}, "b": {"dice": 1}}
    save(prediction / "b.png", RIGHT)
    assert segassay.score(prediction, truth, ["dice"], **options).per_item == {"a": {"dice": 1}, "b": {"dice": 0}}


@pytest.fixture
def random_masks(tmp_path):
    masks = np.random.default_rng(0).integers(0, 4, (2, 7, 5, 6))
    for side, name in zip(masks, "pt", strict=True):
        save_all(tmp_path / name, **{str(number): mask for number, mask in enumerate(side)})
    return masks


def test_variance_and_interval_equal_scipy(tmp_path, random_masks):
    column = segassay.score(tmp_path / "p", tmp_path / "t", ["voi"]).columns["voi"]
    values = list(column.values.values())
    assert column.variance == pytest.approx(np.var(values, ddof=1))
    assert column.interval == pytest.approx(stats.t.interval(0.95, 6, np.mean(values), stats.sem(values)))
    assert column.median == np.median(values)


def test_an_accumulator_equals_the_folder_whatever_the_batching(tmp_path, random_masks):
    metrics = ["miou", "dice", "voi"]
    first, second = (segassay.Accumulator(metrics, task="semantic") for _ in range(2))
    first.update(*random_masks[:, :4])
    for prediction, truth in zip(*random_masks[:, 4:], strict=True):
        second.update(prediction.tolist(), memoryview(truth))
    merged = first.merge(pickle.loads(pickle.dumps(second))).compute()
    folder = segassay.score(tmp_path / "p", tmp_path / "t", metrics, task="semantic")
    assert (dict(merged), merged.per_item) == (dict(folder), folder.per_item)


def test_names_stay_text_in_tables_and_spreadsheets(tmp_path):
    masks = save_all(tmp_path, **{"=1+1": LEFT, "[bold]x": LEFT})
    rows = list(csv.DictReader(io.StringIO(cli("score", masks, masks, "-m", "dice", "--format", "csv").stdout)))
    assert [(row["item"], row["value"]) for row in rows] == [("'=1+1", "1.0"), ("[bold]x", "1.0"), ("", "1.0")]
    assert "[bold]x" in cli("score", masks, masks, "-m", "dice", "--per-item").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "dise"], "Did you mean 'dice'"),
        (["-m", "nsd:tolerence=2"], "Did you mean 'tolerance'"),
        (["--task", "semantik"], "Did you mean 'semantic'"),
        (["--spacing", "1,2,3"], "one for each axis"),
        (["--ignore", "x"], "whole number"),
        (["--plugin", "absent.py"], "absent.py does not exist"),
    ],
)
def test_bad_options_end_with_a_message_and_status_2(tmp_path, arguments, message):
    mask = save(tmp_path / "a.png", LEFT)
    assert message in cli("score", mask, mask, *arguments, status=2).stderr


def test_the_task_is_worked_out_from_real_folders(data, tmp_path):
    def task(prediction, truth):
        return segassay.score(prediction, truth, ["dice"]).protocol.task

    voc, plants, nuclei = data / "semantic/voc", data / "plants/A1", data / "nuclei/dsb2018/masks"
    assert task(plants / "{name}_fg.png", plants / "{name}_fg.png") == "binary"
    assert task(voc / "gt", voc / "gt") == "semantic"
    for path in nuclei.iterdir():
        labels = segassay.read_labels(path)
        segassay.write_labels(tmp_path / f"{path.stem}.png", np.where(labels, labels.max() + 1 - labels, 0))
    assert task(tmp_path, nuclei) == "instance"
    assert task(plants / "{name}_label.png", plants / "{name}_label.png") == "instance"


def test_annotators_may_have_endings_of_their_own(tmp_path):
    alice, bob = save_all(tmp_path / "alice", a=LEFT, b=LEFT), save_all(tmp_path / "bob", a_bob=RIGHT, b_bob=LEFT)
    assert dict(segassay.score(alice, [alice, bob], ["dice"])) == {"dice": 0.75, "dice.best": 1}


def test_a_table_goes_to_a_file_whatever_the_systems_encoding(tmp_path):
    mask = save(tmp_path / "a.png", [0, 1])
    table = cli("score", mask, mask, "-m", "dice", env={**os.environ, "PYTHONIOENCODING": "cp1252"}).stdout
    assert table.splitlines()[2:5] == [" metric   value", " ──────────────", " dice ↑  1.0000"]
