"""What a campaign file selects and refuses, before any work."""

import shutil

import pytest

from harness import save, try_link, write
from segassay.campaign.file import read_campaign
from segassay.io.toml import read_toml
from segassay_api import InputError

SWEEP = "[methods.srm]\nq = [8, 32]"
GROUPED = """
@dataset
def slices(*, numbers: list[int]):
    return [Item(str(n), np.zeros((2, 2)), [np.zeros((2, 2))], group=f"patient{n // 10}") for n in numbers]

@segmenter
def learner(image, *, examples: tuple[Path, ...] = ()):
    return image[..., 0]
"""


def names(file):
    return [
        listing and "".join(item.name for item in listing.items) for listing in read_campaign(file, []).listings("")
    ]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ('exclude = ["b"]', ["ac", None]),
        ('include = "[ab]"\nexclude = ["a*"]', ["b", None]),
        ('exclude = ["b"]\ntuning = { include = ["b"] }', ["ac", "b"]),
        ('include = ["b"]\ntuning = { exclude = ["b"] }', ["b", "ac"]),
        ('exclude = ["b"]\ntuning = { images = "train/i", truth = "train/t" }', ["ac", "x"]),
    ],
)
def test_patterns_select_items(project, lines, expected):
    for folder in "it":
        save(project.folder / "train" / folder / "x.png", [0, 1])
    assert names(project.campaign(f"{lines}\n{SWEEP}")) == expected


def test_excluded_items_are_not_scored(project):
    project.campaign('exclude = ["b"]\n[methods.same]\npredictions = "truth"')
    assert list(project.run()["same"].per_item) == ["a", "c"]


def test_tuning_may_use_another_data_set_and_numbers_name_items(project, data):
    lines = f"tuning = {{ name = 'bsds', path = '{data / 'bsds500'}', split = 'val', include = [3096] }}"
    assert names(project.campaign(f"{lines}\n{SWEEP}")) == ["abc", "3096"]


@pytest.mark.parametrize(
    ("lines", "top", "message"),
    [
        (f'exclude = ["a.png"]\n{SWEEP}', "", "'a.png', which matches no item. Their names are like a, b, c"),
        (f'exclude = ["*"]\n{SWEEP}', "", "No item is left"),
        (f'tuning = {{ include = ["a"] }}\n{SWEEP}', "", "a would be both tuned on and reported"),
        (f'tuning = {{ images = "link", truth = "other" }}\n{SWEEP}', "", "a would be both"),
        (f'tuning = {{ images = "copy", truth = "other" }}\n{SWEEP}', "", r"a \(a copy of b\) would be both"),
        (f'tuning = {{ truth = "other", ignore = 1 }}\n{SWEEP}', "", "Move ignore out of tuning"),
        (f'tuning = {{ splt = "train" }}\n{SWEEP}', "", "In tuning: Unknown key 'splt'"),
        (f'tuning = "train"\n{SWEEP}', "", "keys that differ"),
        (f'{SWEEP}\ntuning = {{ split = "train" }}', "", r"into its \[dataset\] table"),
        (SWEEP, 'exclude = ["a"]', r"into its \[dataset\] table"),
        (SWEEP, 'metrics = ["gce", "lce"]', "the sweep of srm has nothing to go by"),
        (SWEEP, 'metrics = ["temporal_inconsistency"]\nrank_by = "temporal_inconsistency.regions"', "no value is"),
    ],
)
def test_a_wrong_selection_or_tuning_is_refused(project, lines, top, message):
    if not try_link(project.folder / "link", "images") and "link" in lines + top:
        pytest.skip("symbolic links cannot be made here")
    save(project.folder / "other" / "a.png", [0, 1])
    (project.folder / "copy").mkdir()
    shutil.copy(project.folder / "images" / "b.png", project.folder / "copy" / "a.png")
    with pytest.raises(InputError, match=f"campaign.toml.*{message}"):
        names(project.campaign(lines, top))


def test_a_group_may_not_be_on_both_sides(project):
    project.campaign("", code=GROUPED)
    text = 'plugins = ["mine.py"]\n[dataset]\nname = "slices"\nnumbers = [1, 11]\ntuning = { numbers = [%d] }\n' + SWEEP
    assert names(write(project.folder / "apart.toml", text % 21)) == ["111", "21"]
    with pytest.raises(InputError, match="groups patient1 would be both"):
        names(write(project.folder / "mixed.toml", text % 12))
    with pytest.raises(InputError, match=": 11 would be both"):
        names(write(project.folder / "same.toml", text.replace("numbers = [%d]", "include = [11]")))


def test_examples_among_the_reported_items_are_pointed_out(project, caplog):
    method = '[methods.learner]\nexamples = ["truth/b.png"]'
    names(project.campaign(f'exclude = ["b"]\n{method}', code=GROUPED))
    assert not caplog.text
    names(project.campaign(method))
    assert "examples of learner names the files of b" in caplog.text


def test_tuning_without_a_sweep_is_pointed_out(project, caplog):
    names(project.campaign('exclude = ["b"]\ntuning = { include = ["b"] }\n[methods.srm]'))
    assert "Nothing is tuned" in caplog.text


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("name = “srm”", "straight quotes"),
        ("q =\u00a03", "unusual space"),
        ('path = "C:\\Users"', "single quotes"),
        ("on = True", "lower case"),
        ("regions = [None, 3]", '"none" in quotes'),
        ("q = 0,5", "decimal point"),
        ("q = [.5, 1]", "digit on each side"),
        ("q = range(3)", "square brackets"),
        ("split = val", 'needs "quotes"'),
        ("tuning = { split = train }", 'needs "quotes"'),
        ("q: 3", "key = value"),
        ("first = 2", "once"),
    ],
)
def test_bad_toml_shows_its_line_and_its_cure(tmp_path, line, cure):
    with pytest.raises(InputError, match=cure) as caught:
        read_toml(write(tmp_path / "a.toml", f"first = 1\n{line}\nlast = 1\n"), "file")
    assert str(caught.value).endswith(line)
