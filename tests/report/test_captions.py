"""Tables say what they hold, and promise nothing more."""

from lxml import html

import segassay
from harness import cli, save
from segassay.report import write_report
from segassay.results.wording import MISSED_NOTE


def test_the_report_of_one_item_promises_no_intervals(tmp_path):
    sides = save(tmp_path / "a.png", [[1, 0, 0]]), save(tmp_path / "b.png", [[1, 1, 0]])
    segassay.score(*sides, ["dice"], output=tmp_path / "out")
    captions = [each.text_content() for each in html.parse(write_report(tmp_path / "out")).iter("figcaption")]
    assert any("Scores" in caption for caption in captions)
    assert not any("interval" in caption for caption in captions)


def test_the_status_missed_is_explained_where_it_is_counted(tmp_path):
    truth = save(tmp_path / "truth.png", [[1, 1, 0]])
    for name, labels in (("empty", [[0, 0, 0]]), ("found", [[1, 0, 0]])):
        done = cli("score", save(tmp_path / f"{name}.png", labels), truth, "-m", "dice", "-o", tmp_path / name)
        page = html.parse(tmp_path / name / "report.html").getroot().text_content()
        assert [MISSED_NOTE in done.stdout, MISSED_NOTE in page] == [name == "empty"] * 2


def test_the_terminal_names_the_iou_at_which_objects_match(tmp_path):
    objects = save(tmp_path / "objects.png", [[1, 0, 2]])
    assert "object_f1: iou=0.5," in cli("score", objects, objects, "-m", "object_f1").stdout
