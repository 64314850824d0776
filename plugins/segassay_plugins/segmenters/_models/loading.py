"""Loading a model of transformers, and giving it a picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import PIL.Image
import torch
import transformers

from segassay_api import Image, InputError
from segassay_plugins.segmenters._models.locating import locate

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Checkpoint:
    """A folder, or one commit of a model on the hub. Code that comes with it is never run."""

    def __init__(self, model: str) -> None:
        self.name = model
        self._place, self._revision = locate(model)
        self.config = self.load(transformers.AutoConfig)

    def load(self, kind: Any, **options: Any) -> Any:
        """Return `kind.from_pretrained` of this checkpoint."""
        try:
            with _quiet():
                return kind.from_pretrained(self._place, revision=self._revision, trust_remote_code=False, **options)
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"transformers cannot load {self.name}: {' '.join(str(error).split())}") from None

    def network(self, kind: Any, device: str | None) -> Any:
        """Return the network, on the GPU if there is one and no other `device` is named."""
        network, report = self.load(kind, dtype=torch.float32, output_loading_info=True)
        if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers.
            raise InputError(
                f"{self.name} has no weights for {missing[0]}, so it is no trained {type(network).__name__}. "
                "Name a checkpoint that was trained for segmentation."
            )
        try:
            return network.to(device or _best_device()).eval()
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"PyTorch cannot use the device {device}: {error}. Try device=cpu.") from None


def as_input(image: Image, height: int, width: int) -> torch.Tensor:
    """Return a picture as 1 x 3 x height x width floats, resized and normalised as for ImageNet."""
    resized = PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BILINEAR)
    pixels = (np.asarray(resized, np.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return torch.from_numpy(pixels).permute(2, 0, 1)[None]


def enlarged(maps: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    """Resize N x h x w maps to N x `shape`, bilinearly."""
    return torch.nn.functional.interpolate(maps[None], shape, mode="bilinear", align_corners=False)[0]


def _best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def _quiet() -> Iterator[None]:
    """A worker's progress bars and notes would break into the run's own."""
    logging: Any = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
