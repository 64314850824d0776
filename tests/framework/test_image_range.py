"""Images without 8 bits share one scale, so that a dark one reaches a segmenter darker than its neighbours."""

import numpy as np
import pytest
import tifffile

import segassay
from harness import cli, cli_json, save, write
from segassay import InputError
from segassay.host import PluginHost
from segassay.registry.registry import load_registry
from segassay_plugins.surrogate._training import find_subjects

DARK, BRIGHT = [[0, 160, 800]], [[0, 160, 4000]]
PLUGINS = """
from segassay_api import Panel, metric, segmenter

@segmenter
def greys(image):
    return image[..., 0]

@segmenter
def above(image, *, level: int = 0):
    return image[..., 0] > level

@metric(better="higher", range=(0, 255), needs=["image"])
def peak(panel: Panel):
    return float(panel.image.max())
"""


@pytest.fixture
def images(tmp_path):
    save(tmp_path / "images/0.png", [[0, 1, 2]])  # The first image says nothing about the others.
    save(tmp_path / "images/1.png", DARK, np.uint16)
    tifffile.imwrite(tmp_path / "images/2.tif", np.uint16(BRIGHT))
    return tmp_path / "images"


def seen(images, **options):
    plugins = [write(images.parent / "mine.py", PLUGINS)]
    done = segassay.segment_files(images, "greys", images.parent / "out", plugins=plugins, jobs=1, **options)
    files = [file for path in done.written.values() for file in (sorted(path.glob("*.png")) or [path])]
    return [segassay.read_labels(file).ravel().tolist() for file in files]


@pytest.mark.parametrize("options", [{}, {"sequence": True, "keep_labels": True}], ids=["images", "frames"])
def test_a_dark_image_has_the_depth_of_its_neighbours(images, options):
    assert seen(images, **options) == [[0, 1, 2], [0, 160 // 16, 800 // 16], [0, 160 // 16, 4000 // 16]]


def test_masks_are_made_again_when_a_brighter_image_changes_the_scale(images):
    seen(images)
    save(images / "3.png", [[0, 0, 16_000]], np.uint16)
    assert seen(images)[1] == [0, 160 // 64, 800 // 64]


@pytest.mark.parametrize(
    ("dark", "bright", "expected"),
    [
        ([0, 5, 20], [0, 100, 200], [0, 5, 20]),
        ([-1000, 0, 20], [-1000, 0, 1550], [0, 100, 102]),
        ([0, 0.5, 1], [0, 0.5, 1.02], [0, 125, 250]),
        ([0, 0, 0], [0, 100, 200], [0, 0, 0]),
    ],
)
def test_floats_share_a_range_too(tmp_path, dark, bright, expected):
    (tmp_path / "images").mkdir()
    for name, values in {"a": dark, "b": bright}.items():
        np.save(tmp_path / f"images/{name}.npy", np.float32([values]))
    assert seen(tmp_path / "images")[0] == expected


def test_fractions_beside_whole_numbers_are_refused(images):
    np.save(images / "3.npy", [[0, 0.5, 1]])
    with pytest.raises(InputError, match="floats up to 1, but others reach 4000"):
        seen(images)


def test_a_blank_image_of_floats_suits_any_scale(images):
    np.save(images / "3.npy", np.zeros((1, 3)))
    assert seen(images)[2:] == [[0, 10, 255], [0, 0, 0]]


@pytest.mark.parametrize(
    ("usual", "extreme", "cure"),
    [
        (np.float32([0, 0.6, 1]), np.float32([0, 100, 200]), "0,1"),
        (np.float32([0, 0.6, 1]), np.float32([-3.4e38, 0, 1]), "0,1"),
        (np.uint16([0, 153, 255]), np.uint16([0, 153, 65535]), "0,255"),
    ],
    ids=["other unit", "no-data value", "hot pixel"],
)
def test_one_extreme_image_does_not_flatten_the_others(tmp_path, usual, extreme, cure):
    (tmp_path / "images").mkdir()
    for name, values in {"a": usual, "b": usual, "c": extreme}.items():
        np.save(tmp_path / f"images/{name}.npy", values[None])
    with pytest.raises(InputError, match=f'2 of 3 images .* image_range="{cure}"'):
        seen(tmp_path / "images")
    assert seen(tmp_path / "images", image_range=cure)[0] == [0, 153, 255]


def test_one_dark_image_does_not_stop_a_run(images):
    save(images / "1.png", [[0, 0, 60_000]], np.uint16)
    save(images / "3.png", [[0, 0, 255]], np.uint16)
    assert seen(images)[3] == [0, 0, 0]


def test_a_given_range_clips_what_lies_beyond(images, tmp_path):
    assert seen(images, image_range=(0, 1023))[2] == [0, 160 // 4, 255]
    plugin = tmp_path / "mine.py"
    cli("segment", images, "--with", "greys", "--plugin", plugin, "-o", tmp_path / "out", "--image-range", "160,415")
    assert segassay.read_labels(tmp_path / "out/1.png").tolist() == [[0, 0, 255]]
    with pytest.raises(InputError, match="lower and then a higher"):
        seen(images, image_range=(5, 5))


def test_the_frames_of_a_folder_do_not_flicker(images):
    with segassay.open_video(images) as video:
        assert [frame[0, 1, 0] for frame in video] == [1, 10, 10]


def test_metrics_get_the_same_scale(images, tmp_path):
    for name in "012":
        save(tmp_path / f"masks/{name}.png", [[0, 1, 1]])
    plugins = [write(tmp_path / "mine.py", PLUGINS)]
    scores = segassay.score(tmp_path / "masks", None, ["peak"], images=images, plugins=plugins, jobs=1)
    assert [row["peak"] for row in scores.per_item.values()] == [2, 50, 250]
    arguments = tmp_path / "masks", "-m", "peak", "--images", images, "--plugin", plugins[0]
    assert cli_json("score", *arguments, "--image-range", "0,65535")["items"]["2"]["peak"] == 4000 // 256
    masks = [np.array([[0, 1, 1]])] * 2
    scores = segassay.score(masks, masks, ["peak"], images=np.uint16([DARK, BRIGHT]), plugins=plugins)
    assert [row["peak"] for row in scores.per_item.values()] == [50, 250]


def test_a_campaign_tunes_and_reports_on_one_scale(images, tmp_path):
    for name in "012":
        save(tmp_path / f"truth/{name}.png", [[0, 0, 1]])
    write(tmp_path / "mine.py", PLUGINS)
    campaign = write(
        tmp_path / "campaign.toml",
        """
plugins = ["mine.py"]
metrics = ["dice"]
baselines = false
[dataset]
name = "folder"
images = "images"
truth = "truth"
include = ["1"]
tuning = { include = ["2"] }
[methods.above]
level = [5, 20]
""",
    )
    for _ in range(2):  # The second run finds the images' values in its store.
        scores = segassay.run(campaign, tmp_path / "out", jobs=1, report=False)["above"].datasets[""].best
        assert (scores["dice"], scores.protocol.image_range) == (1, (0, 4095))


def test_a_view_shows_what_the_segmenter_saw(images, tmp_path):
    save(images / "1.png", np.full((9, 9), 800), np.uint16)
    seen(images, views=["boundaries"])
    assert segassay.read_image(tmp_path / "out/views/boundaries/1.png")[4, 4, 0] == 800 // 16


def test_the_photographs_that_train_a_surrogate_share_a_scale(images, tmp_path):
    for name in "012":
        save(tmp_path / f"truth/{name}.png", [[0, 1, 1]])
    host = PluginHost(load_registry())
    subjects = find_subjects(host, tmp_path / "truth", (), images, ["srm"])
    assert [host.read_image(each.image, each.image_range)[0, 2, 0] for each in subjects] == [2, 50, 250]
