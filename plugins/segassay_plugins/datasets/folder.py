"""Any folder of images and masks."""

from pathlib import Path
from typing import Annotated

from segassay_api import Host, InputError, Listing, Task, dataset


@dataset
def folder(
    host: Host,
    *,
    truth: Annotated[list[Path] | None, "A folder or pattern of masks, or one for each annotator."] = None,
    images: Annotated[Path | None, "A folder or pattern of photographs. Saved masks need none."] = None,
    videos: Annotated[Path | None, "In place of images: video files, or a folder of frames for each."] = None,
    paired_with: Annotated[list[Path] | None, "The saved predictions. A campaign fills this in."] = None,
    scored_as: Annotated[Task | None, "The task, where it is known. A campaign fills this in."] = None,
) -> Listing:
    """Images or videos and their truths, found and paired by name as `segassay score` does it.

    For several annotators, list a folder for each, keep each image's masks in a folder of its name, or give a
    pattern such as `truth/{name}_{annotator}.png`.
    """
    if not (truth or images or videos):
        raise InputError("The folder data set needs truth = FOLDER, images = FOLDER, or both.")
    if videos and (images or len(truth or ()) > 1):
        raise InputError("With videos, the folder data set takes no images, and one truth folder at most.")
    return host.list_items(truth or (), videos or images, paired_with or (), "video" if videos else scored_as)
