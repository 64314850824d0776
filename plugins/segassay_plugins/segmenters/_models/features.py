"""What DINOv2 sees in each patch of a picture, as a short vector."""

import math
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from segassay_api import Image, InputError
from segassay_plugins.segmenters._models.loading import Checkpoint, as_input

_PATCHES = 3456  # 48 x 72 for a photograph, whatever its size.
_DIMENSIONS = 8  # With more, the parts of an object stay apart for longer.


def load(model: str, device: str | None) -> Any:
    """Return the network of a DINOv2 checkpoint."""
    checkpoint = Checkpoint(model)
    if checkpoint.config.model_type != "dinov2":
        raise InputError(f"{model} is a {checkpoint.config.model_type} model. Try features=facebook/dinov2-small.")
    return checkpoint.network(transformers.Dinov2Model, device)


def patch_features(image: Image, network: Any) -> NDArray[np.float32]:
    """Return rows x columns x 8 unit vectors: the last layer's, along the directions that this picture uses most."""
    rows = min(max(round(math.sqrt(_PATCHES * image.shape[0] / image.shape[1])), 2), _PATCHES // 2)
    columns, side = round(_PATCHES / rows), network.config.patch_size
    with torch.inference_mode():
        output = network(as_input(image, rows * side, columns * side).to(network.device))
    patches = output.last_hidden_state[0, 1:]  # The first token is the whole picture's.
    return _shortened(patches.cpu().numpy()).reshape(rows, columns, -1)


def _shortened(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    vectors = _of_length_one(vectors)
    _, directions = np.linalg.eigh(vectors.T @ vectors)
    return _of_length_one(vectors @ directions[:, -_DIMENSIONS:])


def _of_length_one(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
