"""Training the network on pixels that are drawn from the photographs and their truths."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from segassay_api import Bools, Image, InputError, Pixels
from segassay_plugins.surrogate._no_reference.degrading import relit
from segassay_plugins.surrogate._no_reference.network import Network
from segassay_plugins.surrogate._no_reference.photograph import CUES, Photograph, Split

PIXELS = 70_000
"""How many pixels are drawn from all photographs together, however many those are."""

_HIDDEN_UNITS = (24,)
_SCHEDULE = ((0.01, 18), (0.001, 4))  # Learning rates, each with its number of passes.
_LEAST_DEVIATION = 1e-3  # The colours of a grey photograph are 0 but for rounding, which must not be magnified.
_NEARBY = np.ones((9, 9), np.uint8)
_DIGITS = 5


class Drawn(NamedTuple):
    """Some pixels: a row of cues for each, and whether it is foreground."""

    cues: Pixels
    classes: Bools


def draw(image: Image, truth: Bools, split: Split, count: int, random: np.random.Generator) -> Iterator[Drawn]:
    """Draw about `count` pixels from a photograph and a relit copy. Half lie on or beside the foreground."""
    nearby = np.flatnonzero(cv2.dilate(truth.view(np.uint8), _NEARBY))
    quarter = math.ceil(count / 4)
    for photograph in (Photograph(image), Photograph(relit(image, random))):
        pixels = random.integers(truth.size, size=2 * quarter)
        if len(nearby):
            pixels[:quarter] = random.choice(nearby, quarter)
        start = 0
        for strip in photograph.cues(photograph.split(split)):
            inside = pixels[(start <= pixels) & (pixels < start + strip[0].size)]
            yield Drawn(strip.reshape(CUES, -1)[:, inside - start].T, truth.ravel()[inside])
            start += strip[0].size


def learn(drawn: Sequence[Drawn], seed: int) -> Network:
    """Fit the network to these pixels."""
    # Workers that only segment or draw pixels need not wait for scikit-learn.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    cues, classes = (np.concatenate(column) for column in zip(*drawn, strict=True))
    if classes.all() or not classes.any():
        raise InputError("Too few truths show both a foreground and a background to learn from. Add some that do.")
    means, deviations = cues.mean(axis=0), np.maximum(cues.std(axis=0), _LEAST_DEVIATION)
    classifier = MLPClassifier(
        _HIDDEN_UNITS, alpha=0.003, batch_size=min(512, len(cues)), random_state=seed, warm_start=True
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The passes are few on purpose.
        for rate, passes in _SCHEDULE:
            classifier.set_params(learning_rate_init=rate, max_iter=passes).fit((cues - means) / deviations, classes)
    weights, biases = [matrix.T for matrix in classifier.coefs_], list(classifier.intercepts_)
    # The first layer takes over the standardisation, so that the saved network reads the cues as they are.
    weights[0] = weights[0] / deviations
    biases[0] = biases[0] - weights[0] @ means
    layers = [np.column_stack(layer) for layer in zip(weights, biases, strict=True)]
    return Network(layers=tuple(tuple(_rounded(unit) for unit in layer) for layer in layers))


def _rounded(values: Pixels) -> tuple[float, ...]:
    return tuple(float(f"{value:.{_DIGITS}g}") for value in values)
