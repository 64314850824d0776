"""Pretrained networks. They need the extra `models`, which is imported only when one of them runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from segassay_api import Image, InputError, Labels, Mask, Pixels, Probabilities, Prompt, Range, segmenter
from segassay_plugins.segmenters._models.locating import Device, external_weights_digest, locate, require

if TYPE_CHECKING:
    from segassay_plugins.segmenters._models.huggingface import Pipeline
    from segassay_plugins.segmenters._models.onnx_network import Network
    from segassay_plugins.segmenters._models.sam import EmbeddedImage

_ROUNDING = 1e-5
_Model = Annotated[str, "A name on the Hugging Face hub, optionally with @REVISION, or a folder."]
_Side = Annotated[int, Range(1, 16384)]
_Positive = Annotated[float, Range(0, open=True)]
_KnownSam = Literal[
    "facebook/sam2.1-hiera-tiny",
    "facebook/sam2.1-hiera-small",
    "facebook/sam2.1-hiera-base-plus",
    "facebook/sam2.1-hiera-large",
    "facebook/sam-vit-base",
]
_Sam = Annotated[_KnownSam | str, "A checkpoint of SAM or SAM 2. The larger ones are slower."]


def _hub_revision(*, model: _Model) -> str:
    return locate(model)[1] or ""


def _load_sam(*, model: _Sam = "facebook/sam2.1-hiera-tiny", device: Device = None) -> Any:
    require("torch", "transformers")
    from segassay_plugins.segmenters._models.sam import load

    return load(model, device)


def _embed(image: Image, network: Any) -> "EmbeddedImage":
    from segassay_plugins.segmenters._models.sam import EmbeddedImage

    return EmbeddedImage(image, network)


@segmenter(setup=_load_sam, prepare=_embed, version=_hub_revision, workers=2)
def sam(embedded: "EmbeddedImage", network: Any, prompts: tuple[Prompt, ...]) -> Labels:
    """Segment Anything: a click or a box selects an object, and further clicks correct it. Needs the extra `models`.

    Each label is one object, and each box begins another. A prompt with the label 0 takes away from the object
    under it. All else is 0.

    Source: Kirillov et al., 2023, and Ravi et al., 2024.
    """
    return embedded.segment(prompts)


def _load_pipeline(
    *,
    model: _Model,
    kind: Annotated[
        Literal["semantic", "instance", "panoptic"] | None, "What a model such as Mask2Former was trained for."
    ] = None,
    stuff: Annotated[str, "The numbers of a panoptic model's stuff classes, such as 80-132, or none."] = "",
    device: Device = None,
) -> "Pipeline":
    require("torch", "transformers")
    from segassay_plugins.segmenters._models.huggingface import Pipeline

    return Pipeline(model, kind, stuff, device)


@segmenter(setup=_load_pipeline, version=_hub_revision, workers=1)
def huggingface(
    image: Image,
    pipeline: "Pipeline",
    *,
    min_score: Annotated[float, Range(0, 1), "Objects that score less are left out. For average precision, 0."] = 0.5,
) -> Mask | Probabilities:
    """A semantic, instance or panoptic model of transformers, such as SegFormer. Needs the extra `models`.

    Its classes are paired with the data set's by their names, where both have names.
    """
    return pipeline.segment(image, min_score)


def _load_onnx(
    *,
    model: Annotated[Path, "An .onnx file."],
    channels_last: Annotated[bool, "Its input and output are N x H x W x C, as from TensorFlow."] = False,
) -> "Network":
    require("onnxruntime")
    from segassay_plugins.segmenters._models.onnx_network import Network

    return Network(model, channels_last)


def _external_weights(*, model: Path) -> str:
    require("onnxruntime")
    return external_weights_digest(model)


@segmenter(setup=_load_onnx, version=_external_weights, workers=1, raw=True)
def onnx(
    pixels: Pixels,
    network: "Network",
    *,
    output: Annotated[Literal["logits", "probabilities"], "What the network returns."],
    window: Annotated[tuple[_Side, ...] | None, "By default the network's own size, or else the image's."] = None,
    overlap: Annotated[float, Range(0, 0.9), "The least share of a window that its neighbour covers too."] = 0.5,
    mean: Annotated[tuple[float, ...], "Subtracted from each channel, after 8-bit pixels are scaled to 1."] = (0.0,),
    std: Annotated[tuple[_Positive, ...], "Divides each channel after that."] = (1.0,),
) -> Probabilities:
    """An ONNX network from a picture or volume to class scores, in sliding windows. Needs the extra `models`.

    A network with one output channel scores the foreground.
    """
    from segassay_plugins.segmenters._models.windows import blend_windows

    image = network.as_input(pixels, mean, std)
    scores = blend_windows(network.scores, image, network.window(image.shape[1:], window), overlap)
    if output == "logits":
        return Probabilities.from_logits(scores)
    if scores.min() < 0 or scores.max() > 1 + _ROUNDING:
        raise InputError(
            "The network's output is not between 0 and 1, so it holds no probabilities. Give output=logits."
        )
    return Probabilities(scores)
