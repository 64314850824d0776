"""A small network that tells foreground from background, pixel by pixel. Masks are compared with its guess."""

from functools import cached_property
from typing import Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from segassay_api import Pixels
from segassay_plugins.surrogate._model import Strict
from segassay_plugins.surrogate._no_reference.photograph import CUES

_BLOCK = 8192  # Pixels at a time, so that every layer's values stay in the processor's cache.
_LARGEST_LOGIT = 30


class Network(Strict):
    """Dense layers with ReLU between them. Each row of a layer holds one unit's weights, and then its bias."""

    layers: tuple[tuple[tuple[float, ...], ...], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _layers_fit_together(self) -> Self:
        inputs = CUES
        for layer in self.layers:
            if {len(unit) for unit in layer} != {inputs + 1}:
                raise ValueError(f"a layer needs units of {inputs} weights and a bias")
            inputs = len(layer)
        if inputs != 1:
            raise ValueError("the last layer needs exactly one unit")
        return self

    @cached_property
    def _arrays(self) -> list[tuple[Pixels, Pixels]]:
        matrices = [np.array(layer, np.float32) for layer in self.layers]
        return [(matrix[:, :-1], matrix[:, -1:]) for matrix in matrices]

    def probability(self, cues: Pixels) -> Pixels:
        """Return each pixel's probability of being foreground, as H x W, from `CUES` x H x W cues."""
        columns = cues.reshape(CUES, -1)
        logits = np.empty(columns.shape[1], np.float32)
        *hidden, (last_weights, last_bias) = self._arrays
        for start in range(0, len(logits), _BLOCK):
            values = columns[:, start : start + _BLOCK]
            for weights, biases in hidden:
                values = weights @ values
                values += biases
                cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO, values)
            logits[start : start + _BLOCK] = last_weights[0] @ values + last_bias[0]
        limited = np.clip(logits.reshape(cues.shape[1:]), -_LARGEST_LOGIT, _LARGEST_LOGIT)
        return np.asarray(1 / (1 + np.exp(-limited)))
