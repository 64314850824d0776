"""Probabilities that are passed as logits are noticed, and true logits are left alone."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

import segassay
from segassay_api import InputError, Probabilities, probabilities

LOGITS = np.random.default_rng(0).normal(0, 2, (2, 3, 20, 24))
MISTAKES = {
    "sigmoid": expit(LOGITS[0, 0]),
    "batch of sigmoids": expit(LOGITS[:, :1]),
    "mask": LOGITS[0, 0] > 0,
    "softmax": softmax(LOGITS[0], axis=0),
    "unsure softmax": softmax(LOGITS[0] / 100, axis=0),
    "batch of half precision": softmax(LOGITS, axis=1).astype(np.float16),
    "classes last": np.moveaxis(softmax(LOGITS[0], axis=0), 0, -1),
}


@pytest.fixture(autouse=True)
def nothing_said_yet():
    probabilities._warn_of_probabilities.cache_clear()


@pytest.mark.parametrize("values", MISTAKES.values(), ids=MISTAKES)
def test_probabilities_are_refused_as_logits(values):
    with pytest.raises(InputError, match=r"almost surely probabilities.*Probabilities\(values\)"):
        Probabilities.from_logits(values)
    assert Probabilities(values, logits=True).logits


def test_the_option_for_files_refuses_them_too():
    truth = LOGITS[0, 0] > 0
    with pytest.raises(InputError, match="almost surely probabilities"):
        segassay.score(MISTAKES["sigmoid"], truth, ["dice"], class_scores="logits")
    assert segassay.score(MISTAKES["sigmoid"], truth, ["dice"], class_scores="probabilities")["dice"] == 1


@pytest.mark.parametrize(
    "values",
    [
        LOGITS,
        LOGITS / 100,
        np.abs(LOGITS),
        log_softmax(LOGITS, axis=1),
        np.zeros((2, 20, 20)),
        np.full((20, 20), 0.5),
        np.stack([np.zeros((20, 20)), np.ones((20, 20))]),
        [[0.1, 0.9]],
    ],
)
def test_true_constant_and_tiny_logits_pass_in_silence(values, caplog):
    Probabilities.from_logits(values)
    assert not caplog.messages


def test_an_untrained_networks_logits_are_taken_with_one_warning(caplog):
    for _ in range(2):
        assert Probabilities.from_logits(0.2 + LOGITS[0, 0] / 100).labels().all()
    assert len(caplog.messages) == 1
    assert "between 0 and 1" in caplog.text
