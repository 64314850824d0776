"""Tuning, seeds, provenance, limits, exports and video, in campaigns."""

import json
import sys

import numpy as np
import pytest

import segassay
from harness import cli_json, save, write
from segassay import InputError
from segassay.results.runs import read_run

THRESHOLD = "@segmenter\ndef threshold(image, *, level: int = 128):\n    return image[..., 0] > level"


def test_a_sweep_is_chosen_on_the_tuning_items_alone(project):
    save(project.folder / "train/images/x.png", [10, 220, 250])
    save(project.folder / "train/truth/x.png", [0, 0, 1])
    tuning = 'tuning = { images = "train/images", truth = "train/truth" }\n'
    project.campaign(f"{tuning}[methods.threshold]\nlevel = [100, 230]", code=THRESHOLD)
    results = project.run()
    method = results.to_dict()["methods"]["threshold"]
    assert method["selection"] == {"variant": "level=230", "by": "dice", "on": "the tuning items", "optimistic": False}
    assert method["tuning"] == {"level=100": {"dice": 2 / 3}, "level=230": {"dice": 1}}
    assert (results["threshold"]["dice"], results.computed["predictions"]) == (0, 2 + 3)


def test_tuning_on_the_reported_items_is_refused(project):
    project.campaign('tuning = { truth = "truth" }\n[methods.threshold]\nlevel = [1, 2]', code=THRESHOLD)
    with pytest.raises(InputError, match="both tuned on and reported"):
        project.run()


def test_seeds_repeat_each_item_but_do_not_narrow_the_interval(project):
    code = f"{THRESHOLD}\n@segmenter\ndef seeded(image, *, seed: int = 9):\n    return np.indices((6, 10))[1] < seed"
    methods = "[methods.seeded]\n[methods.threshold]\nlevel = 0"
    project.campaign(methods, code=code)
    once = project.run()["threshold"].datasets[""].best.columns["dice"]
    project.campaign(methods, 'metrics = ["dice"]\nseeds = [3, 5]')
    results = project.run()
    assert [name for name, row in results["seeded"].per_item.items() if row["dice"] == 1] == ["a#3", "c#5"]
    assert results["threshold"].datasets[""].best.columns["dice"].interval == pytest.approx(once.interval)


def test_a_run_records_versions_inputs_and_costs(project):
    code = "@segmenter\ndef hungry(image):\n    time.sleep(0.05)\n    return image[..., 0] > np.ones(2**24).max() + 99"
    project.campaign("[methods.hungry]", code=code)
    project.run()
    run = json.loads((project.output / "run.json").read_text())
    assert run["versions"]["numpy"] == np.__version__
    assert len({item["truth_hash"] for item in run["datasets"][""]["items"].values()}) == 3
    costs = run["datasets"][""]["methods"]["hungry"][""]
    assert costs["seconds"] >= 0.05
    assert sys.platform != "linux" or costs["peak_memory"] > 8 * 2**24
    assert (project.output / costs["predictions"]["a"]).is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_a_memory_limit_fails_the_item(project):
    code = """
        @segmenter
        def greedy(image):
            labels = image[..., 0] > 100
            np.ones(2**29 if labels[0].sum() == 4 else 1)
            return labels
    """
    project.campaign("[methods.greedy]", 'metrics = ["dice"]\nmemory_gb = 1.5', code)
    results = project.run()["greedy"]
    assert results["dice"] == 2 / 3
    assert "MemoryError" in results.failures["b"]


def test_a_campaign_exports_mpeg7_that_refers_to_its_masks(project):
    project.campaign("[methods.threshold]", 'metrics = ["dice"]\nexport = "mpeg7"', THRESHOLD)
    project.run()
    assert (project.output / "predictions/threshold.xml").read_text().count("threshold/") >= 3


@pytest.fixture
def clips(tmp_path):
    """Two clips of four frames, in which a bright square moves to the right."""
    for name, top in (("high", 2), ("low", 12)):
        for number in range(4):
            truth = np.zeros((24, 32), np.uint8)
            truth[top : top + 8, 4 + number : 12 + number] = 255
            save(tmp_path / "truth" / name / f"{number:05}.png", truth)
            save(tmp_path / "frames" / name / f"{number:05}.png", truth // 2 + 60)
    return tmp_path


def test_a_campaign_runs_on_video_as_on_images(clips):
    write(clips / "mine.py", f"from segassay_api import segmenter\n{THRESHOLD}")
    text = """
        plugins = ["mine.py"]
        metrics = ["davis_j", "dice"]
        [dataset]
        name = "folder"
        videos = "frames"
        truth = "truth"
        [methods.threshold]
        level = [128, 250]
    """
    campaign = write(clips / "campaign.toml", text)
    results = segassay.run(campaign, clips / "out", jobs=1, report=False)
    assert (results["threshold"]["davis_j"], results["threshold"]["dice"]) == (1, 1)
    assert results.baselines["one_region"]["davis_j"] == pytest.approx(64 / (24 * 32))
    assert results.baselines["mismatched"]["davis_j"] == 0
    assert segassay.read_labels(clips / "out/predictions/threshold/level=128/low").shape == (4, 24, 32)
    assert segassay.run(campaign, clips / "out", jobs=1, report=False).computed == {"predictions": 0, "scores": 0}
    save(clips / "frames/low/00001.png", np.zeros((24, 32)))
    again = segassay.run(campaign, clips / "out", jobs=1, report=False)
    assert (again.computed["predictions"], again["threshold"]["davis_j"]) == (2, 0.75)


def test_end_frames_may_be_absent_but_no_other(clips):
    for name in ("high", "low"):
        for number in (1, 2):
            mask = segassay.read_labels(clips / "truth" / name / f"{number:05}.png")
            save(clips / "saved" / name / f"{number:05}.png", mask // 255)
    assert cli_json("score", clips / "saved", clips / "truth")["summary"]["davis_j"] == 1
    (clips / "saved/low/00002.png").unlink()
    with pytest.raises(InputError, match="lacks frame 2: it has 1 frames, and the truth has 4"):
        segassay.score(clips / "saved", clips / "truth", ["davis_j"])
    assert segassay.score(clips / "saved", clips / "truth", ["davis_j"], missing="worst")["davis_j"] == 0.5


def test_255_is_an_object_only_where_the_whole_sequence_is_binary(tmp_path):
    frames = [[255, 0, 0], [255, 0, 0], [255, 1, 0]]
    for number, truth in enumerate(frames):
        save(tmp_path / "truth" / f"{number}.png", truth)
        save(tmp_path / "saved" / f"{number}.png", [0, truth[1], 0])
    assert segassay.score(tmp_path / "saved", tmp_path / "truth", ["dice"], task="video")["dice"] == 1


def test_a_clip_may_be_an_array(clips):
    truth = segassay.read_labels(clips / "truth/high")
    assert segassay.score(np.roll(truth, 4, axis=1), truth, ["davis_j"])["davis_j"] == pytest.approx(1 / 3)


def test_a_segmented_sequence_knows_its_video(clips):
    segassay.segment_files(clips / "frames/high", "srm", clips / "masks", sequence=True)
    assert segassay.score(clips / "masks/high", metrics=["temporal_inconsistency"])["temporal_inconsistency"] < 0.1


def test_scribbled_masks_are_scored_with_their_own_background(project):
    strokes = np.zeros((6, 10))
    strokes[:, 0], strokes[:, -1] = 1, 2
    scribbles = save(project.folder / "strokes.png", strokes)
    segassay.segment_files(project.folder / "images/a.png", "bpt", project.output, scribbles=scribbles)
    assert segassay.score(project.output / "a.png", project.folder / "truth/a.png", ["dice"])["dice"] == 1


def test_an_interactive_campaign_counts_clicks_and_refuses_other_methods(project):
    project.campaign("[methods.bpt]\nclicks = 3", "")
    assert project.run()["bpt"]["clicks"] <= 2
    project.campaign("[methods.bpt]\n[methods.srm]", 'metrics = ["clicks"]')
    with pytest.raises(InputError, match="clicks cannot score srm"):
        project.run()


def test_a_run_records_its_campaign_file_as_it_was_at_the_start(project):
    campaign = project.campaign('[methods.saved]\npredictions = "truth"')
    text = campaign.read_text()
    project.run(progress=lambda *_: campaign.write_text("An unfinished edit"))
    assert read_run(project.output).campaign == text
