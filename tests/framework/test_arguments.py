"""The arguments of the Python functions: one value in place of a list, and values that make no sense."""

import numpy as np
import pytest
from PIL import Image

import segassay
from harness import IMPORTS, write
from segassay import Accumulator, InputError, score
from segassay.registry.registry import load_registry
from segassay_api import Metric, Point, segmenter

PREDICTION, TRUTH = np.array([[1, 1, 0, 0]]), np.array([[1, 0, 0, 0]])
HALF = '@metric(better="higher", range=(0, 1))\ndef half(pair: Pair) -> float:\n    "A half."\n    return 0.5\n'


def test_an_accumulator_takes_one_metric_plugin_file_or_name_without_a_list(tmp_path):
    file = str(write(tmp_path / "half.py", IMPORTS + HALF))
    jaccard = load_registry().get(Metric, "jaccard")
    for name, arguments in (("half", {"metrics": "half", "plugins": file}), ("jaccard", {"metrics": jaccard})):
        accumulator = Accumulator(**arguments, task="binary")
        accumulator.update(PREDICTION, TRUTH, names=7)
        assert accumulator.compute().per_item == {"7": {name: 0.5}}


def test_one_prompt_needs_no_list():
    @segmenter
    def clicked(image, prompts):
        """Mark the first click."""
        labels = np.zeros(image.shape[:2], np.uint8)
        labels[prompts[0].position] = 1
        return labels

    assert segassay.segment(np.zeros((2, 2, 3), np.uint8), clicked, prompts=Point((0, 1))).tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("count", [1, 3])
def test_each_item_needs_exactly_one_image(count):
    with pytest.raises(InputError, match=f"There are 2 items, but {count} images"):
        score([PREDICTION] * 2, [TRUTH] * 2, "dice", images=[np.zeros((1, 4, 3), np.uint8)] * count)


@pytest.mark.parametrize("option", ["ignore", "background", "prediction_background", "label_map"])
def test_a_number_that_no_label_can_have_is_refused(option):
    with pytest.raises(InputError, match="cannot be a label"):
        score(PREDICTION, TRUTH, "dice", **{option: 2**64 - 1})


def test_an_accumulator_refuses_impossible_axes_and_spacings():
    with pytest.raises(InputError, match="ndim"):
        Accumulator("dice", task="binary", ndim=-1)
    with pytest.raises(InputError, match="spacing must be"):
        Accumulator("dice", task="binary").update(PREDICTION, TRUTH, spacing="1,1")


def test_a_folder_is_read_as_one_array_only_if_its_masks_are_exact_and_of_one_shape(tmp_path):
    mask = np.eye(16, dtype=np.uint8) * 255
    for folder, suffix, second in (("lossy", "jpg", mask), ("uneven", "png", mask[:8])):
        (tmp_path / folder).mkdir()
        for number, pixels in enumerate((mask, second)):
            Image.fromarray(pixels).save(tmp_path / folder / f"{number}.{suffix}")
    with pytest.raises(InputError, match="compressed with loss"):
        segassay.read_labels(tmp_path / "lossy")
    with pytest.raises(InputError, match=r"shapes \(8, 16\), \(16, 16\)"):
        segassay.read_labels(tmp_path / "uneven")
