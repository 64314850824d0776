"""Segment Anything: one embedding for each picture, and one quick decoding for each prompt."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
import transformers

from segassay_api import Box, Image, InputError, Integers, Labels, Point, Prompt
from segassay_plugins.segmenters._models.loading import Checkpoint, as_input, enlarged

_NETWORKS = {"sam": "SamModel", "sam2": "Sam2Model", "sam2_video": "Sam2Model"}
_POINTS_OF_A_SCRIBBLE = 3
_DECODINGS_KEPT = 256  # Each takes 256 kB.
_History: TypeAlias = tuple[Prompt, ...]
"""The prompts that concern one object, in order. The first one gives it its label."""


def load(model: str, device: str | None) -> Any:
    """Return the network of a SAM or SAM 2 checkpoint."""
    checkpoint = Checkpoint(model)
    kind = checkpoint.config.model_type
    if kind not in _NETWORKS:
        cure = "Register it in a plugin of your own." if kind.startswith("sam") else f"Try huggingface:model={model}."
        raise InputError(f"{model} is a {kind} model, not SAM or SAM 2. {cure}")
    return checkpoint.network(getattr(transformers, _NETWORKS[kind]), device)


class EmbeddedImage:
    """A picture as the encoder has seen it.

    A mask depends on the prompts alone, so a drawing that is opened again gives the same mask. The results for
    earlier prompts are kept, so a further click costs one decoding, and undoing it none.
    """

    def __init__(self, image: Image, network: Any) -> None:
        self._network, self._shape = network, image.shape[:2]
        self._side = side = network.config.prompt_encoder_config.image_size
        if network.config.model_type == "sam":  # It keeps the proportions and pads, where SAM 2 stretches.
            height, width = (max(1, round(size * side / max(self._shape))) for size in self._shape)
        else:
            height = width = side
        self._seen = height, width
        self._scale = np.divide(self._seen, self._shape)
        pixels = torch.nn.functional.pad(as_input(image, height, width), (0, side - width, 0, side - height))
        with torch.inference_mode():
            self._embedding = network.get_image_embeddings(pixels.to(network.device))
        self._decodings: dict[_History, torch.Tensor] = {}
        self._masks: dict[_History, Integers] = {}

    @torch.inference_mode()
    def segment(self, prompts: Sequence[Prompt]) -> Labels:
        """Return each object with its label, and 0 elsewhere. Where objects overlap, the smaller one is on top."""
        objects: list[_History] = []
        for prompt in prompts:
            concerned = self._objects_concerned(objects, prompt)
            for index in concerned:
                objects[index] += (prompt,)
                self._logits(objects[index])  # Step by step, since each decoding starts from the one before.
            if not concerned and (prompt.label or isinstance(prompt, Box)):
                objects.append((prompt,))
        self._masks = {each: self._masks[each] if each in self._masks else self._pixels(each) for each in objects}
        labels = np.zeros(self._shape, np.int32)
        for history in sorted(objects, key=lambda each: -len(self._masks[each])):
            labels.put(self._masks[history], history[0].label)
        return labels

    def _objects_concerned(self, objects: list[_History], prompt: Prompt) -> list[int]:
        """A box begins an object. Any other prompt corrects the objects under it, or else the latest one."""
        if isinstance(prompt, Box):
            return []
        labels = [history[0].label for history in objects]
        candidates = [index for index, label in enumerate(labels) if label and prompt.label in (0, label)]
        return [index for index in candidates if self._covers(objects[index], prompt)] or candidates[-1:]

    def _covers(self, history: _History, prompt: Prompt) -> bool:
        logits = self._logits(history)
        cells = (_positions(prompt) + 0.5) * self._scale * len(logits) / self._side
        rows, columns = torch.from_numpy(cells.astype(np.int64)).T
        return bool((logits[rows, columns] > 0).any())

    def _pixels(self, history: _History) -> Integers:
        """The flat indices of an object's pixels."""
        logits = self._logits(history)[None]
        if self._seen != (self._side, self._side):
            logits = enlarged(logits, (self._side, self._side))[:, : self._seen[0], : self._seen[1]]
        return np.flatnonzero(enlarged(logits, self._shape).numpy() > 0)

    def _logits(self, history: _History) -> torch.Tensor:
        logits = self._decodings.pop(history) if history in self._decodings else self._decode(history)
        self._decodings[history] = logits
        if len(self._decodings) > _DECODINGS_KEPT:
            del self._decodings[next(iter(self._decodings))]
        return logits

    def _decode(self, history: _History) -> torch.Tensor:
        inputs = {}
        points, signs = [], []
        for prompt in history:
            if isinstance(prompt, Box):
                inputs["input_boxes"] = self._coordinates([prompt.start, np.subtract(prompt.stop, 1)]).view(1, 1, 4)
            else:
                positions = _positions(prompt)
                points += list(positions)
                signs += [int(prompt.label > 0)] * len(positions)
        if points:
            inputs["input_points"] = self._coordinates(points)[None, None]
            inputs["input_labels"] = torch.tensor([[signs]])
        if len(history) > 1:
            inputs["input_masks"] = self._logits(history[:-1])[None, None]
        # One point may mean a part or the whole, so the network offers three masks and rates them.
        is_ambiguous = len(history) == len(points) == 1
        inputs = {name: value.to(self._network.device) for name, value in inputs.items()}
        output = self._network(image_embeddings=self._embedding, multimask_output=is_ambiguous, **inputs)
        best: torch.Tensor = output.pred_masks[0, 0, output.iou_scores[0, 0].argmax()]
        return best.cpu().clone()

    def _coordinates(self, positions: Sequence[Any]) -> torch.Tensor:
        """Turn (row, column) in the picture into (x, y) in the network's input."""
        return torch.tensor(np.array(positions) * self._scale, dtype=torch.float32).flip(-1)


def _positions(prompt: Prompt) -> Integers:
    """SAM knows no scribbles, so one counts as a few points along it."""
    assert not isinstance(prompt, Box)
    if isinstance(prompt, Point):
        return np.array([prompt.position])
    count = min(len(prompt.positions), _POINTS_OF_A_SCRIBBLE)
    middles = (np.arange(count) + 0.5) * len(prompt.positions) / count
    return np.array([prompt.positions[int(middle)] for middle in middles])
