"""`onnx` against SciPy's correlation, and its windows against a naive loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

import segassay
from onnx_models import convolution
from segassay_api import InputError, PluginError
from segassay_plugins.segmenters._models.windows import blend_windows

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (20, 28, 3), np.uint8)
ANY_SIZE = [1, 3, "height", "width"]


def logits_of(channels, weights):
    return np.array([sum(map(lambda c, w: ndimage.correlate(c, w, mode="constant"), channels, row)) for row in weights])


def probabilities(image, model, **settings):
    return segassay.segment(image, "onnx", **{"model": model, "output": "logits", **settings}).probabilities.values


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_picture_is_scaled_and_normalised(tmp_path, channels_last):
    weights, mean, std = RANDOM.normal(size=(4, 3, 3, 3)), (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)
    shape = [1, "height", "width", 3] if channels_last else ANY_SIZE
    model = convolution(tmp_path / "net.onnx", weights, shape, channels_last=channels_last)
    expected = special.softmax(logits_of(np.moveaxis((IMAGE / 255 - mean) / std, 2, 0), weights), axis=0)
    found = probabilities(IMAGE, model, mean=mean, std=std, channels_last=channels_last)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("side", [8, 24, 40])
def test_a_network_of_fixed_size_slides_and_probabilities_are_taken_as_they_are(tmp_path, side):
    weights = RANDOM.normal(size=(3, 3, 1, 1))
    model = convolution(tmp_path / "net.onnx", weights, [1, 3, side, side], then="Softmax")
    expected = special.softmax(logits_of(np.moveaxis(IMAGE / 255, 2, 0), weights), axis=0)
    assert probabilities(IMAGE, model, output="probabilities") == pytest.approx(expected, abs=1e-5)


def test_a_volume_keeps_its_values_and_one_channel_is_the_object(tmp_path):
    volume = RANDOM.integers(-1000, 1000, (9, 10, 11), np.int16)
    model = convolution(tmp_path / "net.onnx", np.ones((1, 1, 1, 1, 1)), [1, 1, "d", "h", "w"])
    found = segassay.segment(volume, "onnx:output=logits,window=4,mean=100.5,std=50", model=model)
    assert np.array_equal(found.labels, volume > 100)
    assert found.probabilities.values[1] == pytest.approx(special.expit((volume - 100.5) / 50), abs=1e-5)


def test_a_coarse_answer_is_enlarged_bilinearly(tmp_path):
    from skimage.transform import resize

    weights = RANDOM.normal(size=(2, 3, 1, 1))
    coarse = logits_of(np.moveaxis(IMAGE / 255, 2, 0), weights)[:, ::4, ::4]
    expected = special.softmax(resize(coarse, (2, 20, 28), order=1, mode="edge"), axis=0)
    model = convolution(tmp_path / "net.onnx", weights, ANY_SIZE, stride=4)
    assert probabilities(IMAGE, model) == pytest.approx(expected, abs=1e-5)


def test_windows_are_blended_by_gaussian_weights():
    image = RANDOM.normal(size=(1, 1, 16)).astype(np.float32)
    total, weights, bell = np.zeros(16), np.zeros(16), np.exp(-((np.arange(8) - 3.5) ** 2) / 2)
    for start in (0, 4, 8):
        total[start : start + 8] += bell * image[0, 0, start : start + 8].mean()
        weights[start : start + 8] += bell
    found = blend_windows(lambda window: np.full_like(window, window.mean()), image, (1, 8), 0.5)
    assert found[0, 0] == pytest.approx(total / weights, abs=1e-6)


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 9)), min_size=2, max_size=3), st.floats(0, 0.9))
def test_windows_of_any_size_cover_each_pixel(sides, overlap):
    shape, window = zip(*sides, strict=True)
    image = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)

    def doubled(part):
        assert part.shape == (2, *window)
        return 2 * part

    assert np.allclose(blend_windows(doubled, image, window, overlap), 2 * image, atol=1e-4)


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        ({"shape": [1, 3, 8, 8]}, {"window": (16,)}, "Leave out window"),
        ({"stride": 3}, {}, "neither the same nor a whole fraction"),
        ({"then": "ArgMax"}, {}, "without its final argmax"),
        ({"shape": [1, 8, 8, 3], "channels_last": True}, {}, "give channels_last=true"),
        ({}, {"mean": (0.1, 0.2)}, "one for each of the 3 channels"),
        ({}, {"output": "probabilities"}, "output=logits"),
    ],
)
def test_a_mismatch_is_explained(tmp_path, network, settings, message):
    model = convolution(tmp_path / "net.onnx", np.ones((2, 3, 1, 1)), **{"shape": ANY_SIZE, **network})
    with pytest.raises((InputError, PluginError), match=message):
        probabilities(IMAGE, model, **settings)


def test_a_campaign_follows_weights_in_a_file_of_their_own(project):
    project.campaign('[methods.onnx]\nmodel = "net.onnx"\noutput = "logits"\nmean = 0.5', 'metrics = ["dice"]')
    for weight, dice in ((1, 1), (-1, 0)):
        (project.folder / "net.data").unlink(missing_ok=True)
        beside = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
        convolution(project.folder / "net.onnx", np.full((1, 3, 1, 1), weight), ANY_SIZE, **beside)
        assert project.run()["onnx"]["dice"] == dice
