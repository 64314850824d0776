"""Cityscapes' pixel-level semantic task."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from segassay_api import CITYSCAPES_TRAINING_IDS, Host, InputError, Item, Listing, Mask, Source, dataset
from segassay_plugins.datasets._layout import choose_split, find_root, implied, read_mask, subfolders, tagged_files

_VOID = 255
_RAW_IDS = range(34)
# The scored classes, in the order of their training ids.
_CLASSES = (
    "road",
    "sidewalk",
    "building",
    "wall",
    "fence",
    "pole",
    "traffic light",
    "traffic sign",
    "vegetation",
    "terrain",
    "sky",
    "person",
    "rider",
    "car",
    "truck",
    "bus",
    "train",
    "motorcycle",
    "bicycle",
)
_PHOTOGRAPH, _RAW, _TRAINING = "_leftImg8bit", "_gtFine_labelIds", "_gtFine_labelTrainIds"


@dataset
def cityscapes(
    host: Host,
    *,
    path: Annotated[Path, "The folder that holds gtFine, or one above or inside it."],
    split: Annotated[str | None, "A folder in gtFine. Needed if there are several."] = None,
    numbering: Annotated[
        Literal["train", "raw"] | None, "What predictions hold: training ids 0-18, or raw ids 0-33 as in labelIds."
    ] = None,
) -> Listing:
    """Cityscapes street scenes, scored on the 19 training classes with all others void."""
    root = find_root(path, ["gtFine"], "Cityscapes", inner=["leftImg8bit"])
    splits = [folder.name for folder in subfolders(root / "gtFine")]
    split = implied(path, root, "split", split, splits)
    split = choose_split(split, splits, root) if splits or split else ""
    if split == "test":
        raise InputError(f"The masks in {root / 'gtFine/test'} are blank: Cityscapes withholds them. Set split to val.")
    folder = root / "gtFine" / split
    truths: dict[str, Source] = {**_in_cities(host, folder, _TRAINING)}
    truths |= {name: partial(_training_ids, host, file) for name, file in _in_cities(host, folder, _RAW).items()}
    if not truths:
        raise InputError(f"{folder} holds no file named *{_RAW}.png. Unpack gtFine_trainvaltest.zip.")
    photographs = _in_cities(host, root / "leftImg8bit" / split, _PHOTOGRAPH)
    protocol: dict[str, Any] = {
        "task": "semantic",
        "ignore": _VOID,
        "background": None,
        "prediction_background": None,
        "classes": dict(enumerate(_CLASSES)),
    }
    if numbering == "raw":
        protocol["label_map"] = dict(CITYSCAPES_TRAINING_IDS)
    elif numbering == "train":
        protocol["label_map"] = "none"
    items = [
        Item(
            name,
            photographs.get(name),
            [truths[name]],
            aliases=tuple(name + tag for tag in (_PHOTOGRAPH, _TRAINING if numbering != "raw" else _RAW)),
        )
        for name in sorted(truths)
    ]
    return Listing(items, protocol)


def _in_cities(host: Host, folder: Path, tag: str) -> Mapping[str, Path]:
    kind: Literal["image", "labels"] = "image" if tag == _PHOTOGRAPH else "labels"
    cities = [folder, *subfolders(folder)]
    return {name: file for city in cities for name, file in tagged_files(host, city, kind, tag).items()}


def _training_ids(host: Host, path: Path) -> Mask:
    import cv2

    raw = read_mask(host, path).labels
    if raw.min() < 0 or raw.max() > _RAW_IDS[-1]:
        raise InputError(f"{path} holds other values than Cityscapes' raw ids, 0 to 33. Unpack it again.")
    table = np.array([CITYSCAPES_TRAINING_IDS.get(value, _VOID) for value in range(256)], np.uint8)
    return Mask(cv2.LUT(raw.astype(np.uint8, copy=False), table))
