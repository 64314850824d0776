"""`export`: describing saved labels for other systems."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from segassay.io import Location, codecs
from segassay.io.exporting import bind_format, one_for_each_image, write_description
from segassay.io.histories import with_unsaved_strokes
from segassay.messages import log
from segassay.registry.registry import Extra, load_registry
from segassay.scoring.large import in_blocks_or_whole
from segassay_api import InputError, abbreviate
from segassay_api.passes import Session


def export(
    labels: Location, output: Location, format: str = "mpeg7", *, plugins: Iterable[Extra] = (), **settings: Any
) -> Path:
    """Describe saved labels in one file, and return its path. An MPEG-7 file refers to the masks, so keep them.

    Args:
        labels: A mask, a sequence's folder, or a folder of masks and sequences.
        output: The file. A GeoJSON file holds one image, so for a folder of masks it is a folder, with a file for each.
        format: A spec such as "geojson", "coco", "mpeg7" or "mpeg7:outlines=true".
        settings: The format's own, such as media="cat.jpg" or colours=True.
    """
    if not isinstance(labels, str | os.PathLike):
        raise InputError("A description refers to saved masks. Save the labels with write_labels, and give the path.")
    registry = load_registry(plugins)
    codec = bind_format(registry, format, settings)
    if behind := with_unsaved_strokes(Path(labels), codecs.mask_suffixes(registry)):
        log.warning(
            f"The export lacks strokes that were drawn on {abbreviate(behind)} but never saved there. "
            "To include them, open each such mask in `segassay view`, let it be replaced, and export again."
        )
    if not codec.plugin.one_image:
        return write_description(codec, Path(labels), Path(output))
    for file in one_for_each_image(codec, Path(labels), Path(output)):
        in_blocks_or_whole(Session(), partial(write_description, *file))
    return Path(output)
