"""An ONNX network from a picture or volume to a score for each class and pixel."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from scipy import ndimage

from segassay_api import InputError, Pixels
from segassay_plugins.segmenters._models.windows import Channels

_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


class Network:
    """A session of ONNX Runtime, on a GPU if it has one. Only the network's first output is used."""

    def __init__(self, model: Path, channels_last: bool) -> None:
        self._model, self._channels_last = model, channels_last
        providers = [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
        try:
            self._session = onnxruntime.InferenceSession(model, providers=[*providers, "CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise InputError(f"{model} cannot be loaded as an ONNX model: {error}") from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) not in (4, 5) or inputs[0].type not in _INPUT_TYPES:
            raise InputError(f"{model} must take one input: floats of shape N x C x H x W, or N x C x D x H x W.")
        self._input, self._output = inputs[0], self._session.get_outputs()[0]
        sizes = [size if isinstance(size, int) and size > 0 else None for size in self._input.shape[1:]]
        self._channels = sizes.pop(-1 if channels_last else 0)
        self._sides = sizes

    def as_input(self, pixels: Pixels, mean: tuple[float, ...], std: tuple[float, ...]) -> Channels:
        """Return (pixels - mean) / std with the channels first. 8-bit pixels are divided by 255 before that."""
        axes = len(self._sides)
        if pixels.ndim not in (axes, axes + 1):
            raise InputError(f"{self._model} takes {axes} axes of space, but the image has shape {pixels.shape}.")
        image = np.moveaxis(pixels, -1, 0) if pixels.ndim > axes else pixels[None]
        if self._channels == 3 and len(image) in (1, 4):  # Grey, or colour with transparency.
            image = image[[0, 0, 0]] if len(image) == 1 else image[:3]
        if self._channels not in (None, len(image)):
            order = "leave out channels_last" if self._channels_last else "give channels_last=true"
            raise InputError(
                f"{self._model} takes {self._channels} channels, but the image has {len(image)}. "
                f"If its input {self._input.shape} has the channels at the other end, {order}."
            )
        if not {len(mean), len(std)} <= {1, len(image)}:
            raise InputError(f"mean and std need one value, or one for each of the {len(image)} channels.")
        offset, spread = (np.array(values, np.float32).reshape(-1, *[1] * axes) for values in (mean, std))
        scaled = image.astype(np.float32) / np.float32(255 if pixels.dtype == np.uint8 else 1)
        return np.asarray((scaled - offset) / spread)

    def window(self, shape: tuple[int, ...], asked: tuple[int, ...] | None) -> tuple[int, ...]:
        """Return the window's sides: those that the network fixes, or else the asked ones, or else the image's."""
        sides = shape if asked is None else asked * len(shape) if len(asked) == 1 else asked
        if len(sides) != len(shape):
            raise InputError(f"window needs one side, or one for each of the {len(shape)} axes.")
        window = tuple(fixed or side for fixed, side in zip(self._sides, sides, strict=True))
        if asked and window != sides:
            raise InputError(f"{self._model} takes only inputs of shape {self._input.shape}. Leave out window.")
        return window

    def scores(self, window: Channels) -> Channels:
        """Return the output for one window, with the classes first and at the window's size."""
        batch = (np.moveaxis(window, 0, -1) if self._channels_last else window)[None]
        try:
            feed = {self._input.name: np.ascontiguousarray(batch, _INPUT_TYPES[self._input.type])}
            (output,) = self._session.run([self._output.name], feed)
        except Exception as error:
            raise InputError(
                f"{self._model} fails on an input of shape {batch.shape}. Give a size that it takes, as in "
                f"window=512. ONNX Runtime says: {error}"
            ) from None
        if output.dtype.kind != "f" or output.ndim != batch.ndim:
            raise InputError(
                f"{self._model} returns {output.dtype} of shape {output.shape}, but must return a score for each "
                "class and pixel. Export it without its final argmax."
            )
        scores = np.moveaxis(output[0], -1, 0) if self._channels_last else output[0]
        return self._enlarged(scores.astype(np.float32, copy=False), window.shape[1:])

    def _enlarged(self, scores: Any, shape: tuple[int, ...]) -> Channels:
        """A network such as SegFormer answers at a fraction of the size. Any other size means that it crops."""
        sizes = scores.shape[1:]
        if sizes == shape:
            return np.asarray(scores)
        if any(side % size for side, size in zip(shape, sizes, strict=True)):
            raise InputError(
                f"{self._model} returns {sizes} pixels for {shape}, which is neither the same nor a whole fraction. "
                "Give a window that its stride divides, as in window=512."
            )
        factors = np.divide(shape, sizes)
        return np.stack([ndimage.zoom(plane, factors, order=1, mode="nearest", grid_mode=True) for plane in scores])
