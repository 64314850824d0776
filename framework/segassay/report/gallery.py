"""Each method's worst items as pictures: image, truth, prediction and error map."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segassay import views
from segassay.io import codecs
from segassay.io.colour import to_rgb
from segassay.messages import describe_error
from segassay.protocol.conforming import annotators, conform_prediction, conform_truth
from segassay.protocol.options import bind_options
from segassay.registry.registry import load_registry
from segassay.report.blocks import Block, Example, Gallery, on
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.method_results import MethodResults
from segassay_api import BoundaryMap, Hierarchy, Image, InputError, Labels, Mask, Protocol, Segmentation
from segassay_api.pooling import merit

_WORST, _OPEN, _SIDE, _QUALITY = 3, 4, 280, 80
_MOST_METHODS = 40


def worst_items(dataset: DatasetResults, folder: Path) -> Iterator[Block]:
    metric = dataset.ranking_metric
    for place, method in enumerate(dataset.in_order()):
        name, items = dataset.result(method, metric), list(method.items)
        values = method.values(name)
        order = np.argsort(merit(values, dataset.better(metric)), kind="stable")[: np.isfinite(values).sum()]
        scored = (index for index in order if items[index] not in method.failures)
        examples = []
        for index in islice(scored, _WORST):
            title = f"{items[index]}: {name} {wording.decimal(values[index])}"
            example = Example(wording.marked(title, method.optimistic(name)))
            if place < _MOST_METHODS:
                _illustrate(example, dataset, method, items[index], folder)
            examples.append(example)
        if examples:
            by_class = method.protocol["task"] in ("binary", "semantic")
            legend = views.CLASS_LEGEND if by_class else views.PARTITION_LEGEND
            drawn = any("errors" in example.pictures for example in examples)
            yield Gallery(method.label + on(dataset), examples, legend if drawn else {}, place >= _OPEN)


def _illustrate(example: Example, dataset: DatasetResults, method: MethodResults, item: str, folder: Path) -> None:
    files, predicted = dataset.inputs.get(item, {}), method.predictions.get(item)
    if not predicted:
        example.remark = "Its prediction was not kept as a file of its own."
        return
    remarks: list[str] = []
    try:
        pictures = _pictures(method, dataset.result(method, dataset.ranking_metric), files, folder / predicted, remarks)
        example.pictures = {title: _data_url(picture) for title, picture in pictures.items()}
    except Exception as error:  # The files may have moved, and no picture is worth a failed run.
        remarks = [f"No picture: {describe_error(error)}"]
    example.remark = " ".join(remarks)


def _pictures(
    method: MethodResults, result: str, files: Mapping[str, Any], predicted: Path, remarks: list[str]
) -> dict[str, Image]:
    stated = dict(method.protocol)
    protocol = Protocol(**stated | bind_options({key: value for key, value in stated.items() if value}))
    prediction: Segmentation
    truth_files, image_file = [Path(path) for path in files.get("truths", ()) if path], files.get("image")
    if protocol.task == "video":
        prediction, truths = _middle_frame(predicted, truth_files, remarks)
        image_file = None
    else:
        prediction = codecs.read_segmentation(load_registry(), predicted)
        truths = [m for p in truth_files[:1] for m in annotators(codecs.read_segmentation(load_registry(), p), p)]
    if len(truths) > 1 or len(truth_files) > 1:
        remarks.append("The truth is the first annotator's.")
    truths = [conform_truth(truth, protocol, "The truth") for truth in truths[:1]]
    prediction = conform_prediction(prediction, truths, protocol, predicted)
    threshold = method.details.get(method.results[result].metric, {}).get("threshold")
    shown = _one_level(prediction, threshold, remarks)
    layers = [shown, *(each.labels for each in truths), *(_void(each, protocol) for each in truths)]
    if shown.ndim == 3:
        layers, image_file = _worst_slice(layers, remarks), None
    layers = [np.atleast_2d(layer) for layer in layers]
    image = _photograph(image_file, layers[0].shape, remarks)
    return _drawn(image, [_resized(layer) for layer in layers], protocol)


def _drawn(image: Image | None, layers: Sequence[Labels], protocol: Protocol) -> dict[str, Image]:
    """`layers` holds the prediction, and then the truth and its void if there is one."""

    def shown(labels: Labels) -> Image:
        if labels.dtype.kind == "f":
            return to_rgb(1 - labels, "The prediction")
        if image is not None and protocol.task == "partition":
            return views.boundaries(image, labels)
        return to_rgb(labels, "A mask") if labels.dtype == bool else views.label_colours(labels)

    prediction, *rest = layers
    pictures = {} if image is None else {"image": image}
    if not rest:
        return {**pictures, "prediction": shown(prediction)}
    truth, void = rest[0], rest[1].astype(bool)
    pictures |= {"truth": shown(truth), "prediction": shown(prediction)}
    if protocol.task in ("binary", "semantic"):
        pictures["errors"] = views.class_errors(
            prediction, truth, void, 0 if truth.dtype == bool else protocol.background
        )
    elif prediction.dtype.kind != "f":
        pictures["errors"] = views.partition_errors(prediction, truth, void)
    return pictures


def _middle_frame(predicted: Path, truth_files: Sequence[Path], remarks: list[str]) -> tuple[Mask, list[Mask]]:
    from segassay.io.video.sequences import read_sequence

    sequences = [read_sequence(load_registry(), path) for path in (predicted, *truth_files[:1])]
    shared = sorted(set(sequences[0].numbers).intersection(sequences[-1].numbers))
    frame = shared[len(shared) // 2]
    remarks.append(f"This is frame {frame}.")
    prediction, *truths = (sequence.read(frame) for sequence in sequences)
    return prediction, truths


def _one_level(prediction: Segmentation, threshold: float | None, remarks: list[str]) -> Labels:
    if isinstance(prediction, BoundaryMap):
        return np.asarray(prediction.strength)
    if isinstance(prediction, Mask):
        return prediction.labels
    if isinstance(prediction, Hierarchy):
        level = threshold if threshold is not None else prediction.level or 0.5
        remarks.append(f"Shown at level {level:.3g}, though the score is that of the item's own best level.")
        return prediction.cut(level)
    index = round(threshold) if threshold else len(prediction.masks)
    remarks.append(f"This is level {index} of the prediction.")
    return prediction.masks[index - 1].labels


def _void(truth: Mask, protocol: Protocol) -> Labels:
    void = np.zeros(truth.shape, bool) if truth.void is None else truth.void
    return void if protocol.ignore is None or truth.labels.dtype == bool else void | (truth.labels == protocol.ignore)


def _worst_slice(layers: Sequence[Labels], remarks: list[str]) -> list[Labels]:
    """Across the shortest axis, where prediction and truth differ most."""
    axis = int(np.argmin(layers[0].shape))
    wrong = layers[0] != (layers[1] if layers[1:] else 0)
    index = int(np.moveaxis(wrong, axis, 0).sum(axis=(1, 2)).argmax())
    remarks.append(f"This is slice {index} along axis {axis}.")
    return [layer.take(index, axis) for layer in layers]


def _photograph(file: str | None, shape: tuple[int, ...], remarks: list[str]) -> Image | None:
    if not file:
        return None
    try:
        image = to_rgb(codecs.read(load_registry(), Path(file), "image"), file)
    except InputError as error:
        remarks.append(str(error))
        return None
    height, width = _thumbnail_shape(shape)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _thumbnail_shape(shape: tuple[int, ...]) -> list[int]:
    return [max(1, round(side * _SIDE / max(shape))) for side in shape]


def _resized(labels: Labels) -> Labels:
    sides = zip(labels.shape, _thumbnail_shape(labels.shape), strict=True)
    rows, columns = (np.arange(new) * old // new for old, new in sides)
    return np.asarray(labels.take(rows, 0).take(columns, 1))


def _data_url(picture: Image) -> str:
    """Flat colours are smaller and sharper as PNG, and photographs as JPEG."""
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    flat = (pixels[:, 1:] == pixels[:, :-1]).mean() > 0.85 if pixels.shape[1] > 1 else True
    form, options = (
        ("png", [cv2.IMWRITE_PNG_COMPRESSION, 4]) if flat else ("jpeg", [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
    )
    return (
        f"data:image/{form};base64,{base64.b64encode(cv2.imencode(f'.{form}', pixels, options)[1].tobytes()).decode()}"
    )
