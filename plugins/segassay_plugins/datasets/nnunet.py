"""Data sets in nnU-Net's layout, which `dataset.json` describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from segassay_api import Host, InputError, Item, Listing, dataset
from segassay_plugins._text_files import read_json

_FOLDERS = {"train": ("labelsTr", "imagesTr"), "test": ("labelsTs", "imagesTs")}
_PREPROCESSED = "gt_segmentations"
_FIRST_CHANNEL = "_0000"
_EXAMPLE = '"labels": {"background": 0, "liver": 1}'


@dataset
def nnunet(
    host: Host,
    *,
    path: Annotated[Path, "dataset.json, or the folder that holds it."],
    split: Annotated[Literal["train", "test"], "Whether the truths are in labelsTr or labelsTs."] = "train",
    truth: Annotated[Path | None, "The folder of true masks, if they are kept elsewhere."] = None,
) -> Listing:
    """A data set in nnU-Net's layout, with the classes, regions and ignore label of its dataset.json."""
    if path.is_dir() and path.name in (_PREPROCESSED, *_FOLDERS["train"], *_FOLDERS["test"]):
        path, split = path.parent, "test" if path.name in _FOLDERS["test"] else split
    file = path / "dataset.json" if path.is_dir() else path
    description = _read(file)
    ending = str(description.get("file_ending", ".nii.gz"))
    labels, images = (file.parent / name for name in _FOLDERS[split])
    if truth is None:
        preprocessed = file.parent / _PREPROCESSED
        truth = preprocessed if split == "train" and preprocessed.is_dir() and not labels.is_dir() else labels
    if not truth.is_dir():
        raise InputError(f"{truth} is not a folder. Set truth to the folder of true masks.")
    if not any(mask.name.endswith(ending) for mask in truth.iterdir()):
        raise InputError(f"{truth} holds no {ending} file. Correct the file_ending in {file}.")
    items = []
    for name, masks in host.find(truth / f"{{name}}{ending}", "labels").items():
        image = images / f"{name}{_FIRST_CHANNEL}{ending}"
        items.append(Item(name, image if image.is_file() else None, masks, aliases=(name + _FIRST_CHANNEL,)))
    return Listing(items, _protocol(_labels(description["labels"], file), file))


def _read(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise InputError(f"Cannot find {file}. Set path to nnU-Net's dataset.json.")
    description = read_json(file)
    if not isinstance(description, dict) or not isinstance(description.get("labels"), dict):
        raise InputError(f"{file} does not name its labels. Add them, as in {_EXAMPLE}.")
    return description


def _labels(table: Mapping[str, Any], file: Path) -> dict[str, list[int]]:
    """Return the labels of each name. Numbers may be written as text, and nnU-Net v1 writes them first."""
    entries = list(table.items())
    if all(map(str.isdecimal, table)) and not any(str(name).isdecimal() for name in table.values()):
        entries = [(str(name), number) for number, name in entries]
    labels: dict[str, list[int]] = {}
    for name, value in entries:
        numbers = [str(number).strip() for number in (value if isinstance(value, list) else [value])]
        if not numbers or not all(map(str.isdecimal, numbers)):
            raise InputError(f"{file} gives {name!r} the label {value!r}. Give a whole number, or a list of them.")
        if name in labels:
            raise InputError(f"{file} has two labels called {name!r}. Rename one.")
        labels[name] = sorted(set(map(int, numbers)))
    return labels


def _protocol(labels: Mapping[str, list[int]], file: Path) -> dict[str, Any]:
    ignore = labels.get("ignore", [None])
    if len(ignore) > 1 or labels.get("background", [0]) != [0]:
        raise InputError(f"In {file}, the background must be 0, and ignore must be one number.")
    scored = {name: numbers for name, numbers in labels.items() if name != "ignore" and numbers != [0]}
    if not scored:
        raise InputError(f"{file} has no label to score. Add them, as in {_EXAMPLE}.")
    classes: dict[str, str] = {}
    for name, numbers in scored.items():
        known = classes.setdefault("+".join(map(str, numbers)), name)
        if known != name:
            raise InputError(f"{file} gives {known!r} and {name!r} the same labels. Remove one.")
    allowed = sorted({0}.union(*scored.values()))
    return {"task": "semantic", "classes": classes, "labels": allowed, "ignore": ignore[0]}
