"""Semantic, instance and panoptic models of transformers, each with its own pre- and post-processing."""

import inspect
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import transformers
from transformers.models.auto import modeling_auto
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from segassay_api import Image, InputError, Mask, Probabilities, mask_from_objects
from segassay_plugins.segmenters._models.loading import Checkpoint, enlarged

_QUERY_MODELS = {
    **modeling_auto.MODEL_FOR_INSTANCE_SEGMENTATION_MAPPING_NAMES,
    **modeling_auto.MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING_NAMES,
}
"""These predict a set of masks, each with a class, from which any kind of result can be made."""


class Pipeline:
    """A checkpoint's network and image processor."""

    def __init__(self, model: str, kind: str | None, stuff: str, device: str | None) -> None:
        checkpoint = Checkpoint(model)
        config = checkpoint.config
        self._by_pixel = config.model_type in modeling_auto.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES
        self.kind = _checked_kind(model, config.model_type, self._by_pixel, kind)
        self._stuff = _class_numbers(stuff, config.num_labels) if self.kind == "panoptic" else []
        name = "AutoModelForSemanticSegmentation" if self._by_pixel else _QUERY_MODELS[config.model_type]
        self._network = checkpoint.network(getattr(transformers, name), device)
        self._processor = checkpoint.load(AutoImageProcessor)
        if config.model_type.startswith("eomt"):
            _check_eomt(model, self.kind, self._processor)
        else:  # The output is stretched over the whole picture, so the network must see all of it and nothing else.
            self._processor.do_center_crop = self._processor.do_pad = False
            self._processor.pad_size = None
        # transformers calls a class that nobody has named LABEL_0, and so on.
        self._names = {label: name for label, name in config.id2label.items() if name != f"LABEL_{label}"}

    @torch.inference_mode()
    def segment(self, image: Image, min_score: float) -> Mask | Probabilities:
        """Return the result at the image's size. Objects that score below `min_score` are left out."""
        inputs = self._processor(image, return_tensors="pt", input_data_format="channels_last")
        outputs = self._network(**inputs.to(self._network.device))
        shape = image.shape[:2]
        if self._by_pixel:
            logits = enlarged(outputs.logits[0], shape)
            return Probabilities.from_logits(logits, self._names if len(logits) > 1 else {})
        for name, value in outputs.items():  # Some post-processing works on the CPU alone.
            if isinstance(value, torch.Tensor):
                outputs[name] = value.cpu()
        post_process = getattr(self._processor, f"post_process_{self.kind}_segmentation", None)
        if post_process is None:
            raise InputError(f"This model has no {self.kind} result. Give another kind.")
        # Stuff is fused afterwards, since transformers gives other objects the same id once it has fused some.
        offered = {"threshold": min_score, "return_binary_maps": True, "label_ids_to_fuse": set()}
        taken = {name: value for name, value in offered.items() if name in inspect.signature(post_process).parameters}
        (result,) = post_process(outputs, target_sizes=[shape], **taken)
        if self.kind == "semantic":
            return Mask(result.numpy(), class_names=self._names)
        return self._objects(result["segmentation"], result["segments_info"], shape)

    def _objects(self, found: torch.Tensor, infos: list[dict[str, Any]], shape: tuple[int, ...]) -> Mask:
        """`found` is a stack of masks, which may overlap, in the order of `infos`, or a map of their ids."""
        pieces: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for place, info in enumerate(infos):
            pieces[("stuff", info["label_id"]) if info["label_id"] in self._stuff else ("thing", place)].append(place)
        planes, scores, classes = np.zeros((len(pieces), *shape), bool), [], []
        for plane, places in zip(planes, pieces.values(), strict=True):
            for place in places:
                plane |= (found[place] > 0 if found.ndim == 3 else found == infos[place]["id"]).numpy()
            scores.append(max(infos[place]["score"] for place in places))
            classes.append(infos[places[0]]["label_id"])
        objects = mask_from_objects(planes, scores, classes)
        return replace(objects, class_names=self._names)


def _checked_kind(model: str, model_type: str, by_pixel: bool, kind: str | None) -> str:
    if by_pixel:
        if kind not in (None, "semantic"):
            raise InputError(f"{model} gives each pixel a class, and knows no objects. Leave out kind={kind}.")
        return "semantic"
    if model_type.startswith("sam"):
        raise InputError(f"{model} needs prompts. Use sam:model={model}.")
    if model_type not in _QUERY_MODELS:
        raise InputError(f"{model} is a {model_type} model, which transformers does not use for segmentation.")
    if model_type in ("oneformer", "videomt"):
        raise InputError(f"{model} needs more input than a picture. Register it in a plugin of your own.")
    if kind is None:
        raise InputError(
            f"{model} does not say what it was trained for. Give kind=semantic, kind=instance or kind=panoptic."
        )
    return kind


def _check_eomt(model: str, kind: str, processor: Any) -> None:
    """Only EoMT's semantic result is joined from tiles, and only the other two have their padding cut off."""
    if kind != "semantic" and processor.do_split_image:
        raise InputError(f"{model} cuts a picture into tiles, and knows no objects. Give kind=semantic.")
    if kind == "semantic" and processor.do_pad and not processor.do_split_image:
        raise InputError(f"{model} pads a picture, which distorts a semantic result. Give kind=panoptic or instance.")


def _class_numbers(text: str, count: int) -> list[int]:
    """Read "0-2,5" as [0, 1, 2, 5]."""
    if text.lower() == "none":
        return []
    ranges = [re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part) for part in text.split(",")]
    ends = [(int(found[1]), int(found[2] or found[1])) for found in ranges if found]
    if len(ends) < len(ranges) or not all(first <= last < count for first, last in ends):
        raise InputError(
            f"A panoptic model does not say which of its classes 0 to {count - 1} are stuff, such as sky, with one "
            "segment each. Give their numbers, as in stuff=80-132 for COCO, stuff=0-10 for Cityscapes, or stuff=none."
        )
    return [number for first, last in ends for number in range(first, last + 1)]
