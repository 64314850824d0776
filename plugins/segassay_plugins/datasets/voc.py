"""Pascal VOC's segmentation tasks."""

from pathlib import Path
from typing import Annotated, Any, Literal

from segassay_api import Host, InputError, Item, Listing, dataset, read_text
from segassay_plugins.datasets._layout import choose_split, files_in, find_root, listed_names

_FOLDERS = {"semantic": "SegmentationClass", "instance": "SegmentationObject"}
_VOID = 255
_CLASSES = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)


@dataset
def voc(
    host: Host,
    *,
    path: Annotated[Path, "A folder at any level of the VOCdevkit archive."],
    split: Annotated[str | None, "A list in ImageSets/Segmentation. Needed if there are several."] = None,
    task: Annotated[Literal["semantic", "instance"], "Score the classes or the objects."] = "semantic",
) -> Listing:
    """Pascal VOC: 20 classes and the background, or their objects, with 255 as void."""
    root = find_root(path, list(_FOLDERS.values()), "Pascal VOC", inner=["JPEGImages", "ImageSets", "Annotations"])
    folder = root / _FOLDERS[task]
    if not (truths := files_in(host, folder, "labels")):
        raise InputError(f"{folder} holds no masks, which the {task} task needs. Unpack the whole archive.")
    lists = root / "ImageSets" / "Segmentation"
    splits = sorted(file.stem for file in lists.glob("[!.]*.txt"))
    names = list(truths)
    if splits:
        listing = lists / f"{choose_split(split, splits, root)}.txt"
        names = listed_names(listing)
        if absent := [name for name in names if name not in truths]:
            raise InputError(
                f"{folder} lacks {len(absent)} of the {len(names)} masks in {listing}, such as {absent[0]}.png. "
                "Choose a split whose truth you have."
            )
    elif split:
        raise InputError(f"{lists / split}.txt does not exist. Leave out split to take every mask.")
    photographs = files_in(host, root / "JPEGImages", "image")
    protocol: dict[str, Any] = {"task": task, "ignore": _VOID}
    if task == "semantic":
        protocol["classes"] = dict(enumerate(_class_names(root)))
    return Listing([Item(name, photographs.get(name), [truths[name]]) for name in names], protocol)


def _class_names(root: Path) -> list[str]:
    """labelme exports any classes in VOC's layout, and names them in this file."""
    own = root / "class_names.txt"
    return read_text(own).strip().splitlines() if own.is_file() else list(_CLASSES)
