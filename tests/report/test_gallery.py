"""The report's pictures of the worst items, wherever their masks come from and wherever they have gone."""

import base64
import io
import json
import shutil
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from lxml import html
from PIL import Image

import campaigns
import segassay
from harness import plugin, save
from segassay import views
from segassay.registry.registry import load_registry
from segassay.report import write_report
from segassay.report.inputs import RunInputs
from segassay.results.runs import read_run

ALL = ["image", "truth", "prediction", "errors"]


def gallery(folder):
    (section,) = html.parse(folder / "report.html").xpath("//section[h2='Worst items']")
    return section


def shown(folder):
    return [example.xpath(".//img/@alt") for example in gallery(folder).find_class("example")]


def afresh(folder, **options):
    """Without the last report, whose pictures would be kept."""
    (folder / "report.html").unlink(missing_ok=True)
    return write_report(folder, **options).parent


def colour_at(folder, name, x, y, example=0):
    """`x` and `y` are shares of the picture."""
    (url,) = gallery(folder).find_class("example")[example].xpath(f".//img[@alt='{name}']/@src")
    picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return picture.getpixel((int(x * picture.width), int(y * picture.height)))


def test_a_cityscapes_project_keeps_its_pictures_when_renamed_and_when_its_data_are_gone(tmp_path):
    results = campaigns.cityscapes(tmp_path / "old")
    assert shown(results) == [ALL]
    assert colour_at(results, "errors", 7 / 12, 0.3) == views.CLASS_LEGEND["wrong class"]
    assert gallery(results).xpath(".//p[contains(@class, 'classes')]/span/text()") == ["road", "car", "void"]
    first = html.tostring(gallery(results))

    results = (tmp_path / "old").rename(tmp_path / "new") / "results"
    assert html.tostring(gallery(afresh(results))) == first
    shutil.rmtree(tmp_path / "new/data")
    assert html.tostring(gallery(write_report(results).parent)) == first


@pytest.mark.parametrize("command", ["run", "score"])
def test_coco_shows_truths_and_images_without_a_detection(command, tmp_path):
    if command == "run":
        campaigns.coco(tmp_path / "old", report=False)
    else:
        segassay.score(*campaigns.coco_files(tmp_path / "old"), output=tmp_path / "old/results", jobs=1)
    results = afresh((tmp_path / "old").rename(tmp_path / "new") / "results")
    assert shown(results) == [ALL[1:]] * 2
    assert colour_at(results, "errors", 0.3, 0.5) == views.BLUE
    assert [colour_at(results, "errors", x, 0.5, 1) for x in (0.1, 0.7)] == [views.CLASS_LEGEND["right"], views.BLUE]


def test_a_data_set_from_a_plugin_is_drawn_only_with_that_plugin(tmp_path):
    code = """
        @dataset
        def made():
            truth = lambda: np.tri(6, 9, dtype=np.uint8)
            return [Item("a", lambda: 200 * truth(), [truth], spacing=(3, 1))]
        """
    file = plugin(tmp_path / "mine.py", code)
    text = "plugins = ['mine.py']\nseeds = [1, 2]\nmetrics = ['dice']\n[dataset]\nname = 'made'\n[methods.kmeans]\n"
    results = campaigns.run(tmp_path, text)
    assert shown(results) == [ALL] * 2
    assert "--plugin" in gallery(afresh(results)).text_content()
    assert shown(afresh(results, plugins=[file])) == [ALL] * 2


def scored_project(folder, width=2):
    save(folder / "truth/a.png", [[0] * (4 - width) + [1] * width])
    save(folder / "masks/a.png", [[0, 0, 0, 1]])
    return campaigns.run(
        folder, "[dataset]\nname = 'folder'\ntruth = 'truth'\n[methods.m]\npredictions = 'masks'\n", report=False
    )


def opened(results):
    """The truth's file, and whether the item counts as changed."""
    inputs = RunInputs(load_registry(), read_run(results).datasets[""])
    (method,) = inputs.dataset.methods
    item = inputs.scored(inputs.load("a"), inputs.prediction(method, "a"), method, inputs.focus(method, "a", "dice"))
    return item.loaded.item.truths[0], inputs.has_changed(item, method, "a", "dice")


def test_files_are_found_beside_a_copy_and_at_home_if_the_results_moved_alone(tmp_path):
    results = scored_project(tmp_path / "first")
    shutil.copytree(tmp_path / "first", tmp_path / "deep/copy", copy_function=shutil.copyfile)
    (tmp_path / "deep/copy/truth/a.png").touch()
    assert opened(tmp_path / "deep/copy/results") == (tmp_path / "deep/copy/truth/a.png", False)
    assert opened(results.rename(tmp_path / "deep/alone")) == (tmp_path / "first/truth/a.png", False)


@pytest.mark.parametrize("old", [PurePosixPath("/scratch/project"), PureWindowsPath("Q:/work/project")], ids=str)
def test_a_project_from_another_system_keeps_its_pictures(tmp_path, old):
    def as_written_there(value):
        if isinstance(value, dict):
            return {key: as_written_there(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(as_written_there, value))
        if isinstance(value, str) and Path(value).is_relative_to(tmp_path):
            return str(old.joinpath(*Path(value).relative_to(tmp_path).parts))
        is_in_the_run = isinstance(value, str) and Path(value).is_relative_to("predictions")
        return str(type(old)(*Path(value).parts)) if is_in_the_run else value

    save(tmp_path / "images/a.png", [[0, 0, 200, 200]])
    save(tmp_path / "truth/a.png", [[0, 0, 0, 1]])
    plugin(tmp_path / "mine.py", "@segmenter\ndef bright(image):\n    return image[..., 0] > 100")
    text = "plugins = ['mine.py']\n[dataset]\nname = 'folder'\nimages = 'images'\ntruth = 'truth'\n[methods.bright]"
    record = campaigns.run(tmp_path, text, report=False) / "run.json"
    record.write_text(json.dumps(as_written_there(json.loads(record.read_bytes()))))
    assert shown(afresh(record.parent)) == [ALL]


def test_masks_that_were_not_scored_are_never_drawn(tmp_path):
    other = scored_project(tmp_path / "other", width=3)
    results = scored_project(tmp_path / "first")
    assert opened(shutil.copytree(results, other.with_name("guest")))[1]
    save(tmp_path / "first/masks/a.png", [[0, 0, 1, 1]])
    assert "have changed since they were scored" in gallery(afresh(results)).text_content()


def test_a_run_of_0_2_0_finds_its_files_in_another_place(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released/0.2.0", tmp_path / "project")
    results = tmp_path / "project/run"
    assert "origin" not in json.loads((results / "run.json").read_text())
    assert {tuple(pictures) for pictures in shown(afresh(results))} == {tuple(ALL)}


def test_a_hierarchy_is_shown_at_its_items_own_level(tmp_path):
    from segassay_api import Hierarchy

    leaves = np.tile(np.arange(12) // 4, (6, 1))
    for name, altitudes in {"low": (0.1, 0.3), "high": (0.7, 0.9)}.items():
        save(tmp_path / f"truth/{name}.png", leaves // 2)
        (tmp_path / "trees").mkdir(exist_ok=True)
        tree = Hierarchy(leaves, np.array([3, 3, 4, 4, 4]), np.array([0, 0, 0, *altitudes]))
        segassay.write_labels(tmp_path / f"trees/{name}.npz", tree)
    segassay.score(tmp_path / "trees", tmp_path / "truth", ["covering"], levels=4, output=tmp_path / "out", jobs=1)
    remarks = {each[0].text.partition(":")[0]: each[1].text for each in gallery(tmp_path / "out").find_class("example")}
    assert remarks == {"low": "Shown at level 0.2.", "high": "Shown at level 0.8."}


def test_a_file_for_each_class_is_numbered_as_it_was_scored(tmp_path):
    """Case b has no kidney, so on its own its liver would be the first class."""
    left, right = [[1, 1, 0, 0]] * 2, [[0, 0, 1, 1]] * 2
    for name, pixels in {"a/kidney": left, "a/liver": right, "b/liver": right}.items():
        save(tmp_path / f"truth/{name}.png", pixels)
        save(tmp_path / f"net/{name}.png", pixels)
    save(tmp_path / "net/b/kidney.png", left)
    patterns = [tmp_path / side / "{name}/{class}.png" for side in ("net", "truth")]
    segassay.score(*patterns, ["dice"], output=tmp_path / "out", jobs=1)
    assert gallery(tmp_path / "out").find_class("example")[0][0].text == "b: dice 0.5000"
    colours = [colour_at(tmp_path / "out", "errors", x, 0.5) for x in (0.2, 0.8)]
    assert colours == [views.CLASS_LEGEND["false"], views.CLASS_LEGEND["right"]]
