"""Any folder of images and masks."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from segassay_api import Host, InputError, Item, Listing, abbreviate, dataset, merge_annotators, pair_by_name


@dataset
def folder(
    host: Host,
    *,
    truth: Annotated[list[Path] | None, "A folder or pattern of masks, or one for each annotator."] = None,
    images: Annotated[Path | None, "A folder or pattern of photographs. Saved masks need none."] = None,
    videos: Annotated[Path | None, "In place of images: video files, or a folder of frames for each."] = None,
) -> Listing:
    """Images or videos and their truths, paired by name.

    For several annotators, list a folder for each, keep each image's masks in a folder of its name, or give a
    pattern such as `truth/{name}_{annotator}.png`.
    """
    if videos is None:
        return Listing(list(_stills(host, truth, images)))
    clips = host.find(videos, "video")
    masks = {name: paths for location in truth or () for name, paths in host.find(location, "video").items()}
    if images or len(truth or ()) > 1:
        raise InputError("With videos, the folder data set takes no images, and one truth folder at most.")
    names = pair_by_name(masks, clips, "video", videos) if truth else {name: name for name in clips}
    return Listing([Item(clip, clips[clip][0], masks.get(name, ())) for name, clip in names.items()], {"task": "video"})


def _stills(host: Host, truth: list[Path] | None, images: Path | None) -> Iterator[Item]:
    if truth is None and images is None:
        raise InputError("The folder data set needs truth = FOLDER, images = FOLDER, or both.")
    photographs = host.find(images, "image") if images else {}
    _name_subfolders(host, [images, *(truth or ())] if images else truth or [])
    if truth is None:
        yield from (Item(name, paths[0]) for name, paths in photographs.items())
        return
    masks = merge_annotators(host.find(_with_subfolders(location, photographs), "labels") for location in truth)
    if images is None:
        yield from (Item(name, truths=paths) for name, paths in masks.items())
        return
    image_names = pair_by_name(list(masks), list(photographs), "image", images)
    for name, paths in masks.items():
        yield Item(image_names[name], photographs[image_names[name]][0], paths)


def _name_subfolders(host: Host, locations: Sequence[Path]) -> None:
    """Say which sub-folders of the first location hold items that are not listed."""
    left = []
    for inner in sorted(locations[0].glob("[!.]*/")) if locations and locations[0].is_dir() else ():
        with suppress(InputError):  # It holds no pictures.
            if not any(other.is_relative_to(inner) for other in locations) and host.find(inner, "image"):
                left.append(inner)
    if left:
        logging.getLogger("segassay").warning(f"Passing over {abbreviate(left, 4)}: give each a [datasets.NAME] table.")


def _with_subfolders(location: Path, photographs: Mapping[str, Sequence[Path]]) -> Path:
    named_after_images = location.is_dir() and any((location / name).is_dir() for name in photographs)
    return location / "{name}" / "*" if named_after_images else location
