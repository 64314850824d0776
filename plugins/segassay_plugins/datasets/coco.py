"""COCO, and other data sets in its format."""

from pathlib import Path
from typing import Annotated, Literal

from segassay_api import InputError, Listing, dataset


@dataset
def coco(
    *,
    path: Annotated[Path, "A COCO JSON file, or the folder that holds `annotations` and the split's photographs."],
    split: Annotated[str, "The split to read from a folder."] = "val2017",
    kind: Annotated[Literal["instances", "panoptic"], "The annotations to read from a folder."] = "instances",
    images: Annotated[Path | None, "The folder of photographs, if it is not PATH/SPLIT."] = None,
) -> Listing:
    """COCO instances or panoptic segments, with their categories and crowds."""
    from segassay_plugins.codecs._coco.listing import read_listing

    if path.is_dir():
        if images is None and (path / split).is_dir():
            images = path / split
        path = path / "annotations" / f"{kind}_{split}.json"
    if images is not None and not images.is_dir():
        raise InputError(f"{images} is not a folder. Set images to the folder of photographs.")
    return read_listing(path, images)
