"""Segmenters as networks are: with batches, probabilities, thresholds and facts about their items."""

import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

import segassay
from harness import save, write
from segassay.results.findings.selecting import diagnose
from segassay.results.runs import read_run
from segassay_api import PluginError, Probabilities, segmenter

NETWORK = """
import json, os
import numpy as np
from segassay_api import Probabilities, segmenter

@segmenter(batch=4)
def net(images, name, facts, *, broken: str = ""):
    log = os.open({log!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(log, (json.dumps([name, facts]) + "\\n").encode())
    os.close(log)
    if broken in name:
        raise MemoryError("out of memory")
    return Probabilities(np.stack(images)[:, None, :, :, 0] / 255)
"""
NAMES = "abcdef"


class Study:
    """Six images whose grey is the network's probability. The object is where that is above 0.7."""

    def __init__(self, root):
        self.folder, self.log, self.greys = root / "study", root / "calls", {}
        for seed, name in enumerate(NAMES):
            self.draw(name, seed)
        write(self.folder / "net.py", NETWORK.format(log=str(self.log)))

    def draw(self, name, seed):
        grey = self.greys[name] = np.random.default_rng(seed).integers(256, size=(9, 12 if name == "c" else 10))
        save(self.folder / f"images/{name}.png", grey)
        save(self.folder / f"truths/{name}.png", grey > 0.7 * 255)

    def run(self, method="", top="metrics = ['dice']", dataset="", **options):
        """Return the results, and the names in each call of the network."""
        text = (
            f"plugins = ['net.py']\nbaselines = false\n{top}\n[dataset]\nname = 'folder'\nimages = 'images'\n"
            f"truth = 'truths'\n{dataset}\n[methods.net]\n{method}\n"
        )
        self.log.write_text("")
        campaign = write(self.folder / "campaign.toml", text)
        results = segassay.run(campaign, self.folder / "results", jobs=1, **{"report": False, **options})
        self.calls = [json.loads(line) for line in self.log.read_text().splitlines()]
        return results, sorted("".join(names) for names, _ in self.calls)

    def dice(self, name, threshold):
        grey = self.greys[name].ravel() / 255
        return f1_score(grey > 0.7, grey >= threshold)


def test_batches_hold_one_shape_and_each_item_keeps_its_own_key(tmp_path):
    study = Study(tmp_path)
    results, calls = study.run()
    assert calls == ["abd", "c", "ef"]
    assert results["net"]["dice"] == pytest.approx(np.mean([study.dice(name, 0.5) for name in NAMES]))
    assert {path.suffix for path in (study.folder / "results/predictions/net").iterdir()} == {".png"}
    study.draw("b", 100)
    assert study.run()[1] == ["b"]
    write(study.folder / "facts.csv", "name,site\n" + "".join(f"{name},Oslo\n" for name in NAMES))
    assert study.run(dataset="facts = 'facts.csv'")[1] == ["abd", "c", "ef"]
    assert [["c"], [{"site": "Oslo"}]] in study.calls


def test_a_failed_batch_costs_only_the_item_at_fault(tmp_path, caplog):
    study = Study(tmp_path)
    results, calls = study.run("broken = 'e'")
    assert calls == ["abd", "c", "e", "ef", "f"]
    assert results["net"]["dice"] == pytest.approx(sum(study.dice(name, 0.5) for name in "abcdf") / 6)
    assert "out of memory" in caplog.text
    assert "net failed on e: " in caplog.text


@pytest.mark.parametrize("keep", [True, False])
def test_a_threshold_is_tuned_with_one_run_of_the_model(tmp_path, keep):
    study = Study(tmp_path)
    top = f"metrics = ['dice', 'ece']\nkeep_predictions = {str(keep).lower()}"
    split = "include = ['a', 'b']\n[dataset.tuning]\ninclude = ['d', 'e', 'f']"
    results, calls = study.run("threshold = [0.3, 0.7, 0.9]", top, split, fresh=["net"])
    assert calls == ["ab", "def"]
    variants = results.methods["net"].datasets[""]
    assert variants.chosen == "threshold=0.7"
    assert variants.tuning["threshold=0.3"]["dice"] == pytest.approx(np.mean([study.dice(n, 0.3) for n in "def"]))
    assert results["net"]["dice"] == 1
    assert bool(list((study.folder / "results").rglob("*.npz"))) == keep
    assert study.run("threshold = [0.6, 0.7]", top, split)[1] == ([] if keep else ["def"])


def test_segment_saves_probabilities_only_when_asked(tmp_path):
    study = Study(tmp_path)
    for keep, suffix in ((False, ".png"), (True, ".npz")):
        options = {"plugins": [study.folder / "net.py"], "keep_probabilities": keep, "jobs": 1}
        done = segassay.segment_files(study.folder / "images", "net", tmp_path / "masks", **options)
        assert sorted(path.name for path in (tmp_path / "masks").glob("[a-f].*")) == [n + suffix for n in NAMES]
    assert segassay.read_segmentation(done.written["c"]).probabilities.of([1]) == pytest.approx(study.greys["c"] / 255)


def test_prepare_and_the_segmenter_get_the_name_and_spacing_of_a_file(tmp_path):
    import nibabel

    nibabel.save(nibabel.Nifti1Image(np.ones((5, 6, 7), np.int16), np.diag([1.0, 2, 3, 1])), tmp_path / "liver.nii.gz")
    seen = []

    def prepare(image, model, spacing):
        seen.append((model, spacing))
        return image

    @segmenter(setup=lambda: "weights", prepare=prepare, raw=True)
    def organ(image, model, name):
        seen.append(name)
        return Probabilities(image * 0.9)

    assert segassay.segment(tmp_path / "liver.nii.gz", organ).labels.shape == (5, 6, 7)
    assert seen == [("weights", (1, 2, 3)), "liver"]


def test_a_batch_needs_a_result_for_each_image():
    image = np.zeros((8, 9, 3), np.uint8)
    for returned, message in (([], "batch of 1, but returned 0"), (image[..., 0], "batch axis first")):
        with pytest.raises(PluginError, match=message):
            segassay.segment(image, segmenter(name="net", batch=2)(lambda images: returned))  # noqa: B023
    with pytest.raises(PluginError, match="cannot take a batch"):
        segmenter(name="net", batch=2)(lambda images, scribbles: images)


def test_a_threshold_is_swept_on_saved_probabilities(tmp_path):
    study = Study(tmp_path)
    (study.folder / "saved").mkdir()
    for name, grey in study.greys.items():
        np.save(study.folder / f"saved/{name}.npy", grey / 255)
    results, _ = study.run("predictions = 'saved'\nclass_scores = 'probabilities'\nthreshold = [0.3, 0.7]")
    scores = results.methods["net"].datasets[""].scores
    expected = {f"threshold={level}": np.mean([study.dice(name, level) for name in NAMES]) for level in (0.3, 0.7)}
    assert {label: each["dice"] for label, each in scores.items()} == pytest.approx(expected)


def test_a_network_and_its_calibration_share_a_campaign_with_methods_that_return_labels(tmp_path):
    study, top = Study(tmp_path), "metrics = ['ece', 'dice', 'auroc']"
    alone = study.run(top=top)[0]
    others = "[methods.bright]\n[methods.clicked]\nclicks = 2"
    plugins = [bright, clicked]
    for _ in range(2):  # The second run reads the store.
        results = study.run(others, top, plugins=plugins)[0]
        assert results["net"]["ece"] == alone["net"]["ece"]
        assert results["bright"]["dice"] == 1
        assert np.isnan([results[name][metric] for name in ("bright", "clicked") for metric in ("ece", "auroc")]).all()
        notes = results.methods["clicked"].datasets[""].best.notes
        assert any("up to 2 prompts from a simulated user, who sees the truth" in note for note in notes)


def test_an_interactive_segmenter_is_compared_and_explained_by_its_last_mask(tmp_path):
    study = Study(tmp_path)
    results = study.run("[methods.fickle]\nclicks = 2", plugins=[fickle])[0]
    assert results["fickle"]["dice"] == pytest.approx(np.mean([study.dice(name, 0.2) for name in NAMES]))
    assert {path.suffix for path in (study.folder / "results/predictions/fickle").iterdir()} == {".png"}
    findings = diagnose(read_run(study.folder / "results"))[""].findings
    assert "fickle" in {finding.method.name for finding in findings}


def test_counting_clicks_later_gets_the_mask_of_every_click(tmp_path):
    study = Study(tmp_path)
    text = "dataset = {name = 'folder', images = 'images', truth = 'truths'}\nmethods.fickle = {clicks = 2}\nmetrics = "
    for metrics in ("['dice']", "['clicks:iou=0.55']"):
        campaign = write(study.folder / "campaign.toml", text + metrics)
        results = segassay.run(campaign, study.folder / "results", jobs=1, report=False, plugins=[fickle])
    assert results["fickle"]["clicks:iou=0.55"] == 1


@pytest.mark.parametrize("names", ["b", NAMES])
def test_a_segmenter_cannot_leave_items_out_of_a_metric_by_returning_labels(tmp_path, names):
    study = Study(tmp_path)
    with pytest.raises(segassay.InputError, match=r"\[methods.net\] gives none for [ab]"):
        study.run(f"segmenter = 'shy'\nnames = '{names}'", "metrics = ['dice', 'nll']", plugins=[shy])


@segmenter
def bright(image):
    return image[..., 0] > 0.7 * 255


@segmenter
def clicked(image, scribbles):
    return scribbles == 1


@segmenter
def fickle(image, prompts):
    """It is nearly right after one click, and worse after the next."""
    return image[..., 0] >= (0.6 if len(prompts) == 1 else 0.2) * 255


@segmenter
def shy(image, name, *, names: str):
    return image[..., 0] > 128 if name in names else Probabilities(image[..., 0] / 255)
