"""A COCO file as items, each of which holds only its own image's annotations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from segassay_api import InputError, Item, Listing, Mask
from segassay_plugins._rle import pycocotools
from segassay_plugins.codecs._coco.masks import instance_mask, panoptic_mask
from segassay_plugins.codecs._coco.schema import Instance, Panoptic, PanopticImage, Photograph, Runs, read_document


def read_listing(path: Path, photographs: Path | None = None) -> Listing:
    document = read_document(path)
    by_image: defaultdict[str, list[Any]] = defaultdict(list)
    for annotation in document.annotations:
        by_image[str(annotation.image_id)].append(annotation)
    is_results = document.images is None
    images = document.images or [Photograph(id=own[0].image_id) for own in by_image.values() if is_results]
    ids = Counter(str(image.id) for image in images)
    if repeated := [image_id for image_id, count in ids.items() if count > 1]:
        raise InputError(f"{path} gives the id {repeated[0]} to several images. Make the ids distinct.")
    if strays := [image_id for image_id in by_image if image_id not in ids]:
        raise InputError(f'{path} annotates image {strays[0]}, which is not among its "images". Add it there.')

    protocol: dict[str, Any] = (
        {"task": "panoptic", "ignore": 0} if isinstance(document, Panoptic) else {"task": "instance"}
    )
    if categories := document.categories:
        protocol["classes"] = {category.id: category.name or str(category.id) for category in categories}
        if isinstance(document, Panoptic) and all(category.isthing is not None for category in categories):
            protocol["things"] = tuple(category.id for category in categories if category.isthing)

    items = []
    names = _names(images)
    ids_are_plain = ids.keys().isdisjoint(names)
    for image, name in zip(images, names, strict=True):
        own = by_image[str(image.id)]
        truth = (
            _panoptic(path, image, own) if isinstance(document, Panoptic) else _instances(path, image, own, is_results)
        )
        if unknown := categories and _categories_in(own) - protocol["classes"].keys():
            raise InputError(f'{path} uses category {min(unknown)}, which is not among its "categories". Add it there.')
        photograph = photographs / image.file_name if photographs and image.file_name else None
        # A bare number could be the file name of another image: 1.jpg often has the id 0.
        plain = [str(image.id)] if not str(image.id).isdigit() or (ids_are_plain and not is_results) else []
        aliases = tuple(alias for alias in (*plain, _id_name(image)) if alias != name)
        items.append(Item(name, photograph, [truth], aliases=aliases))
    return Listing(items, protocol, omits_empty=is_results and not isinstance(document, Panoptic))


def _id_name(image: Photograph) -> str:
    return f"image_id={image.id}"


def _names(images: Sequence[Photograph]) -> list[str]:
    """The files' stems; with their folders if stems repeat; the ids as a last resort."""
    ids = list(map(_id_name, images))
    files = [PureWindowsPath(image.file_name) for image in images if image.file_name]  # Takes either kind of slash.
    stems = [file.stem for file in files]
    paths = [(file.parent / file.stem).as_posix() for file in files]
    return next(names for names in (stems, paths, ids) if len(set(names)) == len(images))


def _categories_in(annotations: Sequence[Instance | PanopticImage]) -> set[int]:
    return {
        entry.category_id
        for annotation in annotations
        for entry in (annotation.segments_info if isinstance(annotation, PanopticImage) else [annotation])
    }


def _instances(path: Path, image: Photograph, own: Sequence[Instance], is_results: bool) -> Callable[[], Mask]:
    pycocotools("mask")  # Refuse at once, and not in every worker.
    source = f"Image {image.id} of {path}"
    sizes = (entry.segmentation.size for entry in own if isinstance(entry.segmentation, Runs))
    shape = (image.height, image.width) if image.height and image.width else next(sizes, None)
    if shape is None:
        raise InputError(f'{source} has no size. Give its "height" and "width" under "images", or its masks as RLE.')
    entries = [
        {
            "category_id": entry.category_id,
            "iscrowd": entry.iscrowd,
            "score": entry.score,
            # pycocotools sizes a result by its box, if it has one.
            "area": (entry.bbox and entry.bbox[2] * entry.bbox[3]) if is_results else entry.area,
            "segmentation": dict(entry.segmentation) if isinstance(entry.segmentation, Runs) else entry.segmentation,
        }
        for entry in own
    ]
    return partial(instance_mask, source, image.id, shape, entries)


def _panoptic(path: Path, image: Photograph, own: Sequence[PanopticImage]) -> Callable[[], Mask]:
    source = f"Image {image.id} of {path}"
    if len(own) != 1:
        raise InputError(f"{source} has {len(own)} panoptic annotations, but needs exactly one.")
    png = path.with_suffix("") / own[0].file_name
    if not png.parent.is_dir():
        raise InputError(f"The PNG files of {path} belong in the folder {png.parent}, which does not exist.")
    return partial(panoptic_mask, source, image.id, png, [dict(segment) for segment in own[0].segments_info])
