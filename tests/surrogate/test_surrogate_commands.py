import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import segassay
from segassay_api import InputError
from segassay_plugins.surrogate._errors import KINDS
from segassay_plugins.surrogate._figures import draw_sparsity
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._samples import Recipe, collect
from segassay_plugins.surrogate._tables import print_training, verdict
from segassay_plugins.surrogate._training import find_subjects
from segassay_plugins.surrogate._validation import CrossValidation, Trainer, make_folds


def copy(plants, folder, count):
    folder.mkdir()
    for path in sorted(plants.glob("*_label.png"))[:count]:
        shutil.copy(path, folder)
    return folder


def test_loading_the_plugin_imports_nothing_heavy():
    code = (
        "import sys; from segassay_plugins.surrogate import commands, estimates, features; "
        "print(sorted({'typer', 'sklearn', 'matplotlib', 'cv2', 'numba', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_the_report_holds_each_model_and_source(trained):
    report = trained[1]
    models = report["models"]
    assert (report["saved"], report["folds"]) == ("cost_aware", 10)
    assert set(report["sources"]) == {*KINDS, "plant_kmeans"}
    assert max(models["greedy"]["support"], models["irl1"]["support"]) < models["full"]["support"] == 13
    assert 0.5 < models["greedy"]["pooled_r2"] < 0.98 < models["cost_aware"]["test_r2"]
    assert models["greedy"]["support"] == pytest.approx(sum(models["greedy"]["selection_rates"].values()))
    assert models["pruned"]["support"] < models["greedy"]["support"]
    assert 0.85 < models["cost_aware"]["coverage"] < 0.95


def test_the_tables_and_the_figure_are_drawn(host, trained, tmp_path, capsys):
    print_training(trained[1])
    printed = capsys.readouterr().out
    for part in ("Table I.", "Table II.", "Table III.", "Figure 3.", "by plant", "random", "speed-up"):
        assert part in printed
    draw_sparsity(host, trained[1], tmp_path / "figure.png")
    assert np.asarray(Image.open(tmp_path / "figure.png")).std() > 0


@pytest.mark.parametrize(("speedup", "words"), [(0.7, "No speed-up"), (3, "The surrogate is 3.00× as fast")])
def test_the_verdict_says_whether_it_pays(speedup, words):
    report = {"metric": "mhd", "saved": "full", "models": {"full": {"speedup": speedup, "pooled_r2": 0.9}}}
    assert verdict(report).startswith(words)


def test_folds_keep_plants_apart_and_their_scores_match_scikit_learn(host, plants):
    samples = collect(host, find_subjects(host, plants, (), None, ()), Recipe("mhd", list(KINDS), 2, (), 0))
    folds, random_folds = make_folds(samples, 0)
    assert (np.sum(folds, axis=0) == 1).all()
    assert all(set(samples.plants[fold]).isdisjoint(samples.plants[~fold]) for fold in folds)
    assert not all(set(samples.plants[fold]).isdisjoint(samples.plants[~fold]) for fold in random_folds)
    x, y = samples.features[:, :13], samples.values
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    scores = [r2_score(y[f], LinearRegression(tol=1e-12).fit(x[~f], y[~f]).predict(x[f]).clip(0)) for f in folds]
    trainer = Trainer(samples, Target(metric="mhd", better="lower", perfect=0, worst=9, scaling="length"), None, 0, 0)
    assert CrossValidation(trainer, "full", folds).over_folds()["test_r2"] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize(("metric", "name", "perfect"), [("hd95", "error", 0), ("boundary_f", "score", 1)])
def test_other_metrics_are_learned_too(surrogate, plants, tmp_path, metric, name, perfect):
    truths, model = copy(plants, tmp_path / "truths", 5), tmp_path / "model.json"
    options = "--error", "cut_leaves", "--error", "missing_parts", "--grades", 10
    report = surrogate("train", truths, "-o", model, "-m", metric, *options, "--format", "json")
    assert report["models"]["cost_aware"]["pooled_r2"] > 0.6
    assert "precision" in report["redundant_features"]  # These errors only remove pixels.
    truth, spec = segassay.read_labels(plants / "plant010_label.png") > 0, f"{name}_surrogate:model={model}"
    assert segassay.score(truth, truth, [spec])[spec] == perfect


def test_saved_predictions_are_paired_by_name_and_empty_masks_are_left_out(host, plants, tmp_path):
    truths, predicted = copy(plants, tmp_path / "truths", 3), copy(plants, tmp_path / "predicted", 3)
    truth = segassay.read_labels(truths / "plant001_label.png") > 0
    segassay.write_labels(predicted / "plant001_label.png", np.roll(truth, 5, axis=0))
    segassay.write_labels(predicted / "plant002_label.png", np.zeros_like(truth))
    segassay.write_labels(truths / "plant003_label.png", np.zeros_like(truth))
    samples = collect(host, find_subjects(host, truths, [predicted], None, ()), Recipe("mhd", (), 0, (), 0))
    assert samples.values.tolist() == [segassay.score(np.roll(truth, 5, axis=0), truth, ["mhd"])["mhd"]]


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (2, ["--grades", 5], "needs 3 truths or more, not 2"),
        (3, ["--grades", 1], "too few"),
        (3, ["--grades", 0], "nothing to learn from"),
        (3, ["--error", "hole"], "Did you mean 'holes'"),
        (3, ["-m", "mdh"], "Did you mean 'mhd'"),
        (3, ["-m", "precision", "--error", "cut_leaves", "--grades", 20], "precision is 1 on every sample"),
        (3, ["--with", "plant_kmeans"], "--images"),
        (3, ["--figure", "plot.doc"], r"\.png, \.svg or \.pdf"),
    ],
)
def test_training_that_cannot_work_is_refused(surrogate, plants, tmp_path, count, options, message):
    with pytest.raises(InputError, match=message):
        surrogate("train", copy(plants, tmp_path / "truths", count), "-o", tmp_path / "model.json", *options)
    assert not (tmp_path / "model.json").exists()


def test_photographs_and_unknown_kinds_of_file_are_not_taken_for_truths(surrogate, plants, tmp_path):
    with pytest.raises(InputError, match="is a photograph"):
        surrogate("response", plants / "{name}_rgb.png")
    truths = copy(plants, tmp_path / "truths", 2)
    shutil.copy(truths / "plant001_label.png", truths / "plant001_guess.png")
    with pytest.raises(InputError, match=r"Choose with a pattern: .*\{name\}_guess"):
        surrogate("response", truths)


def test_responses_start_at_perfect_and_worsen(surrogate, plants, tmp_path):
    report = surrogate("response", plants, "--grades", 2, "-o", tmp_path / "curves.svg", "--format", "json")
    for kind in KINDS:
        mhd, dice = (report["metrics"][name][kind] for name in ("mhd", "dice"))
        assert 0 == mhd[0] < mhd[1] < mhd[2]
        assert 1 == dice[0] > dice[1] > dice[2]
    assert "cut stems" in (tmp_path / "curves.svg").read_text()


def test_the_sensor_saves_small_files_that_keep_the_budget(surrogate, plants, trained, tmp_path):
    options = "--model", trained[0], "--budget", 0.5, "-o", tmp_path / "sent", "--figure", tmp_path / "sizes.png"
    report = surrogate("sensor", plants, *options, "--format", "json")
    errors = []
    for name, item in report["items"].items():
        (sent,) = (tmp_path / "sent").glob(f"{name}.*")
        photographs = (np.asarray(Image.open(path)) for path in (sent, plants / f"{name}_rgb.png"))
        errors.append(segassay.score(*(segassay.segment(p, "plant_kmeans") > 0 for p in photographs), ["mhd"])["mhd"])
        assert sent.stat().st_size == item["bytes"]
        assert all(trial["ceiling"] > 0.5 for trial in item["trials"] if trial["bytes"] < item["bytes"])
    assert np.mean(np.array(errors) <= 0.5) == report["within_budget"] >= 0.9
    assert report["bytes_saved"] == 1 - report["bytes"] / report["best_fixed"]["bytes"]
    assert (tmp_path / "sizes.png").exists()


def test_a_budget_that_no_jpeg_meets_gives_a_lossless_file(surrogate, plants, trained, tmp_path):
    image = plants / "plant001_rgb.png"
    printed = surrogate("sensor", image, "--model", trained[0], "--budget", 0, "-o", tmp_path)
    assert "lossless" in printed
    assert np.array_equal(Image.open(tmp_path / image.name), Image.open(image))


def test_no_command_writes_among_its_inputs(surrogate, plants, trained):
    with pytest.raises(InputError, match="could be overwritten"):
        surrogate("sensor", plants, "--model", trained[0], "--budget", 1, "-o", plants)
    with pytest.raises(InputError, match="not empty"):
        surrogate("rosettes", "-o", plants)
    with pytest.raises(InputError, match=r"End the name in \.json"):
        surrogate("train", plants, "-o", plants / "plant001_label.png")


def test_real_rosettes_train_from_their_bare_folder(surrogate, data, tmp_path):
    for path in (data / "plants/A1").glob("plant00*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    report = surrogate("train", tmp_path, "-o", tmp_path / "model.json", "--format", "json")
    assert report["plants"] == len(list(tmp_path.glob("*_label.png")))
    assert report["models"]["cost_aware"]["test_r2"] > 0.98


def test_a_partition_into_regions_is_not_taken_for_a_foreground(surrogate, plants, trained, tmp_path):
    with pytest.raises(InputError, match="not a background of 0"):
        surrogate("train", plants, "-o", tmp_path / "model.json", "--with", "rsst")
    with pytest.raises(InputError, match="not a background of 0"):
        surrogate("sensor", plants, "--model", trained[0], "--budget", 1, "--with", "rsst")


def test_a_file_in_the_way_of_the_output_is_named(surrogate, plants, trained):
    for arguments in (["rosettes", "-o", trained[0]], ["train", plants, "-o", trained[0] / "in" / "model.json"]):
        with pytest.raises(InputError, match="a file is in its way"):
            surrogate(*arguments)
