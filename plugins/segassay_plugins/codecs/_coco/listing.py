"""A COCO file as items, each of which holds only its own image's annotations."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from segassay_api import Drawing, InputError, Item, Listing, Source, without_collection
from segassay_plugins._rle import pycocotools
from segassay_plugins.codecs._coco.masks import Names, instance_mask, instances_on, panoptic_mask
from segassay_plugins.codecs._coco.schema import (
    Instance,
    Instances,
    Panoptic,
    PanopticImage,
    Photograph,
    read_document,
)

_ID_DIGITS = 12
_LARGEST_SHARE = 1.5  # A normalised corner may lie a little outside its image.


@without_collection()  # Collecting would take as long as the reading itself.
def read_listing(path: Path, photographs: Path | None = None) -> Listing:
    """Return a file's images as items. `photographs` is the folder in which their file names start."""
    document = read_document(path)
    if isinstance(document, Instances):
        pycocotools("mask")  # Refuse at once, and not in every worker.
        _refuse_normalised(path, document)
    is_results = document.images is None
    images, by_image = _images_of_results(path, document) if is_results else _listed_images(path, document)
    class_names = {category.id: category.name for category in document.categories if category.name}

    protocol: dict[str, Any] = (
        {"task": "panoptic", "ignore": 0} if isinstance(document, Panoptic) else {"task": "instance"}
    )
    if categories := document.categories:
        protocol["classes"] = {category.id: category.name or str(category.id) for category in categories}
        if isinstance(document, Panoptic) and all(category.isthing is not None for category in categories):
            protocol["things"] = tuple(category.id for category in categories if category.isthing)

    items = []
    names = _names(images)
    ids_are_plain = {str(image.id) for image in images}.isdisjoint(names)
    for image, name, own in zip(images, names, by_image, strict=True):
        if isinstance(document, Panoptic):
            truth = _panoptic(path, image, own, class_names)
        else:
            truth = _instances(path, image, own, is_results, class_names)
        if unknown := categories and _categories_in(own) - protocol["classes"].keys():
            raise InputError(f'{path} uses category {min(unknown)}, which is not among its "categories". Add it there.')
        photograph = photographs / image.file_name if photographs and image.file_name else None
        aliases = _aliases(image, is_results, ids_are_plain)
        items.append(Item(name, photograph, [truth], aliases=tuple(alias for alias in aliases if alias != name)))
    if isinstance(document, Panoptic):
        return Listing(items, protocol, other_tasks=("instance", "semantic"))
    return Listing(items, protocol, omits_empty=is_results, other_tasks=("semantic",))


def _refuse_normalised(path: Path, document: Instances) -> None:
    """Stop if all polygons lie in the first pixel. They would enclose nothing, and every object would be missed."""
    shapes = (entry["segmentation"] for entry in document.annotations)
    polygons = [polygon for shape in shapes if isinstance(shape, list) for polygon in shape if any(polygon)]
    if polygons and all(max(polygon) <= _LARGEST_SHARE for polygon in polygons):
        raise InputError(
            f"The polygons in {path} have corners from 0 to 1, as YOLO's do, but COCO counts in pixels. "
            "Multiply each x by its image's width, and each y by its height."
        )


def _listed_images(path: Path, document: Instances | Panoptic) -> tuple[list[Photograph], list[list[Any]]]:
    """Return the images that a file lists, and the annotations of each."""
    images = document.images or []
    ids = Counter(str(image.id) for image in images)
    if repeated := [image_id for image_id, count in ids.items() if count > 1]:
        raise InputError(f"{path} gives the id {repeated[0]} to several images. Make the ids distinct.")
    by_id: dict[str, list[Any]] = {image_id: [] for image_id in ids}
    for annotation in document.annotations:
        image_id = str(annotation["image_id"])
        if image_id not in by_id:
            raise InputError(f'{path} annotates image {image_id}, which is not among its "images". Add it.')
        by_id[image_id].append(annotation)
    return images, list(by_id.values())


def _images_of_results(path: Path, document: Instances | Panoptic) -> tuple[list[Photograph], list[list[Any]]]:
    """Return the images that results mention, and the results of each.

    Where all give a file name, that tells the images apart: such programs often make up their ids.
    """
    listed: Sequence[Instance | PanopticImage] = document.annotations
    by_name = isinstance(document, Instances) and all(result["file_name"] for result in listed)
    images: dict[str, Photograph] = {}
    results: defaultdict[str, list[Any]] = defaultdict(list)
    for number, result in enumerate(listed):
        key = result["file_name"] if by_name else result["image_id"]
        if key is None:
            raise InputError(f'{path} has no "image_id" in result {number}. Give all an "image_id" or a "file_name".')
        if str(key) not in images:
            image_id = key if result["image_id"] is None else result["image_id"]
            images[str(key)] = Photograph(id=image_id, file_name=result["file_name"] if by_name else None)
        results[str(key)].append(result)
    return list(images.values()), list(results.values())


def _aliases(image: Photograph, is_results: bool, ids_are_plain: bool) -> list[str]:
    """Return the other names that the image may have on the other side."""
    is_number = str(image.id).isdigit()
    if not is_results:  # A bare number could be the file name of another image: 1.jpg often has the id 0.
        return [str(image.id), _id_name(image)] if ids_are_plain or not is_number else [_id_name(image)]
    if image.file_name:
        return [_without_suffix(image.file_name), _id_name(image)]
    # Label images are often named by the id, with leading zeros.
    return list(dict.fromkeys(str(image.id).zfill(width) for width in range(_ID_DIGITS + 1 if is_number else 1)))


def _without_suffix(file_name: str) -> str:
    file = PureWindowsPath(file_name)  # It takes either kind of slash.
    return unicodedata.normalize("NFC", (file.parent / file.stem).as_posix())


def _id_name(image: Photograph) -> str:
    return f"image_id={image.id}"


def _names(images: Sequence[Photograph]) -> list[str]:
    """The files' stems; with their folders if stems repeat; the ids as a last resort."""
    ids = list(map(_id_name, images))
    paths = [_without_suffix(image.file_name) for image in images if image.file_name]
    stems = [path.rpartition("/")[2] for path in paths]
    return next((names for names in (stems, paths) if len(set(names)) == len(images)), ids)


def _categories_in(annotations: Sequence[Any]) -> set[int]:
    return {entry["category_id"] for each in annotations for entry in each.get("segments_info", [each])}


def _instances(path: Path, image: Photograph, own: Sequence[Instance], is_results: bool, names: Names) -> Source:
    source = f"Image {image.id} of {path}"
    sizes = (entry["segmentation"]["size"] for entry in own if isinstance(entry["segmentation"], dict))
    shape = (image.height, image.width) if image.height and image.width else next(sizes, None)
    entries = [
        {
            "category_id": entry["category_id"],
            "iscrowd": entry["iscrowd"],
            "score": entry["score"],
            # pycocotools sizes a result by its box, if it has one.
            "area": (entry["bbox"] and entry["bbox"][2] * entry["bbox"][3]) if is_results else entry["area"],
            "segmentation": entry["segmentation"],
        }
        for entry in own
    ]
    if shape is not None:
        return partial(instance_mask, source, image.id, shape, entries, names)
    refusal = f'{source} has no size. Give its "height" and "width" under "images", or its masks as RLE.'
    return Drawing(partial(instances_on, source, image.id, entries, names), refusal)


def _panoptic(path: Path, image: Photograph, own: Sequence[PanopticImage], names: Names) -> Source:
    source = f"Image {image.id} of {path}"
    if len(own) != 1:
        raise InputError(f"{source} has {len(own)} panoptic annotations, but needs exactly one.")
    png = path.with_suffix("") / own[0]["file_name"]
    if not png.parent.is_dir():
        raise InputError(f"The PNG files of {path} belong in the folder {png.parent}, which does not exist.")
    return partial(panoptic_mask, source, image.id, png, own[0]["segments_info"], names)
