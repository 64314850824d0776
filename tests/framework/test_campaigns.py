import json
import shutil
import sys
import tarfile

import numpy as np
import pytest

import segassay
from harness import cli, cli_json, save, save_all, write
from segassay import InputError

THRESHOLD = """
@segmenter
def threshold(image, *, level: int = 128):
    return image.mean(axis=2) > level
"""
TOOL = """
import sys
from PIL import Image
Image.open(sys.argv[1]).point(lambda grey: 255 * (grey > int(sys.argv[3]))).save(sys.argv[2])
"""
PAPER = {"gce": (0.2447, 0.0199), "lce": (0.1552, 0.0147), "huang_dom": (0.737, 0.016)}


def berkeley(tmp_path, dataset):
    text = f'metrics = {list(PAPER)}\n[dataset]\nname = "bsds"\n{dataset}\n[methods.srm]\nsegmenter = "srm"'
    results = segassay.run(write(tmp_path / "campaign.toml", text), tmp_path / "out")
    assert len(results["srm"].per_item) == 100
    for name, (mean, margin) in PAPER.items():
        assert results["srm"][name] == pytest.approx(mean, abs=margin)
    return results


def test_srm_and_the_baselines_reproduce_the_paper_on_bsds500(data, tmp_path):
    baselines = berkeley(tmp_path, f"path = '{data}/bsds500'\nsplit = 'val'").baselines
    assert [baselines["human"][name] for name in PAPER] == pytest.approx([0.0835, 0.0520, 0.871], abs=0.002)
    assert [baselines["one_region"][name] for name in PAPER] == pytest.approx([0, 0, 0.718], abs=0.001)
    # The paper drew its own random pairs, whose variances give it intervals of about 0.02 to 0.03.
    assert [baselines["mismatched"][name] for name in PAPER] == pytest.approx([0.3565, 0.2795, 0.585], abs=0.025)


def test_srm_reproduces_the_paper_on_its_own_1094_annotations(data, tmp_path):
    with tarfile.open(data / "bsds300-seg/human-test.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert len(list(tmp_path.rglob("*.seg"))) == 1094
    srm = berkeley(tmp_path, f"path = 'human'\nimages = '{data}/bsds500/data/images/val'")["srm"]
    assert [srm[f"{name}.best"] for name in PAPER] == pytest.approx([0.1614, 0.1073, 0.788], abs=0.012)


def test_a_sweep_reports_every_variant_and_says_how_it_chose(project):
    methods = '[methods.t]\nsegmenter = "threshold"\nlevel = [0, 100, 250]'
    campaign = project.campaign(methods, 'metrics = ["gce", "dice"]', THRESHOLD)
    method = cli_json("run", campaign, "-o", project.output)["methods"]["t"]
    assert [each["summary"]["gce"] for each in method["variants"].values()] == [0, 0, 0]
    assert method["variants"]["level=0"]["items"]["c"]["dice"] == pytest.approx(2 * 5 / 15)
    assert (method["selection"]["variant"], method["selection"]["by"]) == ("level=100", "dice")
    assert method["summary"]["dice"] == 1
    assert "optimistic" in cli("run", campaign, "-o", project.output).stdout
    saved = segassay.read_labels(project.output / "predictions/t/level=100/a.png")
    assert np.array_equal(saved, segassay.read_labels(project.folder / "truth/a.png"))


def test_an_external_command_gets_arguments_and_no_shell(project):
    for folder in ("images", "truth"):
        shutil.move(project.folder / folder / "a.png", project.folder / folder / "a; touch x {output}.png")
    write(project.folder / "tool.py", TOOL)
    command = json.dumps([sys.executable, "tool.py", "{input}", "{output}", "{level}"])
    project.campaign(f"[methods.tool]\ncommand = {command}\nlevel = [100, 250]")
    variants = project.run()["tool"].datasets[""].scores
    assert {label: scores["dice"] for label, scores in variants.items()} == {"level=100": 1, "level=250": 0}
    assert project.run().computed["predictions"] == 0
    write(project.folder / "tool.py", TOOL.replace(">", "<"))
    assert project.run().computed["predictions"] == 6


def test_saved_masks_need_no_photographs_and_may_meet_several_truths(tmp_path):
    save_all(tmp_path / "alice", a=[1, 1, 0, 0], b=[1, 0, 0, 0])
    save_all(tmp_path / "bob", a=[1, 0, 0, 0], b=[1, 0, 0, 0])
    save_all(tmp_path / "net", a=[255, 255, 0, 0], b=[255, 0, 0, 0])
    text = """
        metrics = ["jaccard"]
        [dataset]
        name = "folder"
        truth = ["alice", "bob"]
        [methods.net]
        predictions = "net"
    """
    results = segassay.run(write(tmp_path / "campaign.toml", text), tmp_path / "out")
    assert dict(results["net"]) == {"jaccard": (0.75 + 1) / 2, "jaccard.best": 1}
    assert results.baselines["human"]["jaccard"] == (0.5 + 1) / 2
    assert results.baselines["one_region"]["jaccard"] == ((0.5 + 0.25) / 2 + 0.25) / 2
    assert results.baselines["mismatched"]["jaccard"] == ((0.5 + 1) / 2 + 0.5) / 2


def test_several_data_sets_are_reported_apart_and_averaged(tmp_path):
    for name, prediction in (("easy", [1, 0]), ("hard", [0, 1])):
        save(tmp_path / name / "a.png", [1, 0])
        save(tmp_path / "net" / name / "a.png", prediction)
    datasets = "".join(f'[datasets.{name}]\nname = "folder"\ntruth = "{name}"\n' for name in ("easy", "hard"))
    campaign = write(
        tmp_path / "c.toml", f'metrics = ["dice"]\n{datasets}[methods.net]\npredictions = "net/{{dataset}}"'
    )
    net = cli_json("run", campaign, "-o", tmp_path / "out")["methods"]["net"]
    assert net["items"] == {"easy/a": {"dice": 1}, "hard/a": {"dice": 0}}
    assert (net["summary"]["dice"], net["datasets"]["hard"]["summary"]["dice"]) == (0.5, 0)


def test_results_are_identical_for_any_number_of_workers(project):
    code = "@segmenter\ndef noisy(image):\n    return np.random.randint(0, 2, image.shape[:2])"
    campaign = project.campaign("[methods.noisy]\n[methods.kmeans]\nk = 2", 'metrics = ["dice", "voi"]', code)
    runs = [cli("run", campaign, "-o", project.folder / str(jobs), "-j", jobs, "--format", "csv") for jobs in (1, 3)]
    assert runs[0].stdout == runs[1].stdout


@pytest.mark.parametrize(
    ("methods", "top", "message"),
    [
        ("[methods.srm]", 'metrcs = ["gce"]', "Did you mean 'metrics'"),
        ("[methods.srm]", 'metrics = ["huangdom"]', "Did you mean 'huang_dom'"),
        ('[methods.x]\nsegmenter = "smr"', "", "Did you mean 'srm'"),
        ('[methods.x]\nsegmentor = "srm"', "", "Did you mean 'segmenter'"),
        ("[methods.srm]\nQ = 3", "", "Did you mean 'q'"),
        ("[methods.srm]\nq = [8, -1]", "", "q of srm must be"),
        ("[methods.srm]\ntimeout = 5", "", "above the first"),
        ('imags = "x"\n[methods.srm]', "", "Did you mean 'images'"),
        ('[methods.x]\ncommand = "tool {input} {output}"', "", "list of arguments"),
        ('[methods.x]\npredictions = "C:\\Users"', "", "single quotes"),
        ("", "", r"\[methods.NAME\]"),
    ],
)
def test_mistakes_are_refused_before_any_work(project, methods, top, message):
    project.campaign(methods, top)
    with pytest.raises(InputError, match=f"campaign.toml.*{message}"):
        project.run()
    assert not project.output.exists()


def test_a_file_from_a_windows_editor_reads_the_same(project):
    campaign = project.campaign("[methods.threshold]", code=THRESHOLD)
    campaign.write_bytes(b"\xef\xbb\xbf" + campaign.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run()["threshold"]["dice"] == 1


def test_the_demo_leaves_a_campaign_that_runs_and_keeps_edits(tmp_path):
    first = cli_json("demo", cwd=tmp_path)
    assert set(first["baselines"]) == {"human", "mismatched", "one_region"}
    assert first["methods"]["srm"]["summary"]["covering"] > first["baselines"]["one_region"]["summary"]["covering"]
    campaign = tmp_path / "segassay-demo/campaign.toml"
    campaign.write_text(campaign.read_text().replace("k = 6", "k = 3"))
    assert "Computed 12 predictions" in cli("demo", cwd=tmp_path).stderr
    write(tmp_path / "campaign.toml", "mine")
    assert "already holds" in cli("demo", "-o", tmp_path, status=2).stderr


def test_a_label_map_reaches_segmenters_and_commands_too(project):
    write(project.folder / "tool.py", TOOL.replace("255 *", "7 *"))
    command = json.dumps([sys.executable, "tool.py", "{input}", "{output}", "100"])
    code = "@segmenter\ndef sevens(image):\n    return 7 * (image[..., 0] > 100)"
    project.campaign(
        f"[methods.sevens]\n[methods.tool]\ncommand = {command}", 'metrics = ["miou"]\nlabel_map = {7 = 1}', code
    )
    assert [results["miou"] for results in project.run().values()] == [1, 1]


def test_a_folder_of_other_results_is_not_overwritten(project):
    project.campaign('[methods.t]\npredictions = "truth"')
    mine = write(project.output / "results.json", "mine")
    with pytest.raises(InputError, match="would be overwritten"):
        project.run()
    assert mine.read_text() == "mine"


def test_the_masks_of_removed_items_are_no_longer_shown(project):
    project.campaign("[methods.threshold]", code=THRESHOLD)
    project.run()
    (project.folder / "truth/b.png").unlink()
    project.run()
    assert sorted(path.name for path in (project.output / "predictions/threshold").iterdir()) == ["a.png", "c.png"]


def test_methods_are_never_scored_against_differently_split_truths(project):
    for name in "abc":
        save(project.folder / "truth" / f"{name}.png", [1, 0, 1, 0, 2, 3])
        for folder in ("binary", "images"):
            save(project.folder / folder / f"{name}.png", [255, 0, 255, 0, 255, 255])
    methods = '[methods.binary]\npredictions = "binary"\n[methods.threshold]'
    options = 'task = "instance"\ncomponents = 8\nmetrics = ["count_difference"]\nbaselines = false'
    project.campaign(methods, options, code=THRESHOLD)
    results = project.run()
    # Both find three pieces, and the truth has three objects in four pieces.
    assert [results[name]["count_difference"] for name in ("binary", "threshold")] == [0, 0]


def test_sub_folders_that_are_passed_over_are_named(project, caplog):
    save(project.folder / "images/1998/d.png", [0, 200])
    project.campaign('[methods.t]\npredictions = "truth"')
    assert list(project.run()["t"].per_item) == ["a", "b", "c"]
    assert f"Passing over {project.folder / 'images/1998'}:" in caplog.text


def test_a_mask_names_no_folder_of_its_author(project):
    code = """
        @segmenter
        def learner(image, *, examples: list[Path]):
            return image[..., 0] > 100
    """
    project.campaign('[methods.learner]\nexamples = ["secret/one.txt"]', code=code)
    write(project.folder / "secret/one.txt", "")
    project.run()
    mask = segassay.read_segmentation(project.output / "predictions/learner/a.png")
    assert mask.provenance["parameters"] == {"examples": ["one.txt"]}
