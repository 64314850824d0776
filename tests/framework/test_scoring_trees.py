"""Scoring masks that lie in sub-folders."""

import pytest

import segassay
from harness import save, try_link
from segassay import InputError


def make(root, *files):
    """The masks of each sub-folder differ from those of the others."""
    for file in files:
        save(root / file, [0, 1, "x/" in file, "y/" in file])


def dice(root, pred="p", truth="t", **options):
    truths = [root / each for each in truth.split()]
    items = segassay.score(root / pred, truths, ["dice"], jobs=1, **options).document()["items"]
    return {name.removesuffix("_gt"): values["dice"] for name, values in items.items()}


@pytest.mark.parametrize("truth", ["t", "t/{name}_gt.png", "t t"])
def test_sub_folders_pair_by_their_paths(tmp_path, truth):
    for name in ("a", "x/a", "x/y/a"):
        make(tmp_path, f"p/{name}.png", f"t/{name}_gt.png", f"i/{name}.jpg")
    make(tmp_path, "p/views/mean/a.png", "p/.old/a.png")
    try_link(tmp_path / "p/x/loop", tmp_path / "p")
    assert dice(tmp_path, truth=truth, images=tmp_path / "i", output=tmp_path / "o") == {"a": 1, "x/a": 1, "x/y/a": 1}


def test_a_sub_folder_without_predictions_is_missing_and_one_without_truths_is_said(tmp_path, caplog):
    make(tmp_path, "p/x/a.png", "t/x/a.png", "t/y/a.png")
    with pytest.raises(InputError, match="no prediction for 1 of 2 truths: y/a"):
        dice(tmp_path)
    assert dice(tmp_path, missing="worst") == {"x/a": 1, "y/a": 0}
    assert dice(tmp_path, "t", "p") == {"x/a": 1} and "nothing pairs with them: y/a" in caplog.text


def test_flat_folders_say_which_sub_folders_they_pass_over(tmp_path, caplog):
    make(tmp_path, "t/a.png", "t/old/a.png", "t/p/a.png", "t/p/drafts/a.png")
    assert dice(tmp_path, "t/p") == {"a": 1}
    assert [message.split(": ")[0] for message in caplog.messages if "Passing" in message] == [
        f"Passing over {tmp_path / folder}" for folder in ("t/p/drafts", "t/old")
    ]


def test_photographs_that_share_a_name_pair_by_their_suffixes(tmp_path):
    make(tmp_path, "i/a.bmp", "i/a.gif", "i/b.bmp", "p/a.bmp.png", "p/a.gif.png", "p/b.png")
    assert list(dice(tmp_path, truth="p", images=tmp_path / "i")) == ["a.bmp", "a.gif", "b"]


def test_numbered_images_that_segment_took_one_by_one_are_no_video(tmp_path):
    make(tmp_path, *(f"{side}/val/{number}.png" for side in "it" for number in (2018, 3063)))
    segassay.segment_files(tmp_path / "i", "srm", tmp_path / "p", jobs=1)
    assert list(dice(tmp_path, task=None)) == ["val/2018", "val/3063"]
