"""`export`: describing saved labels for other systems."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from segassay.io import Location
from segassay.io.exporting import bind_format, write_description
from segassay.registry.registry import Extra, load_registry
from segassay_api import InputError


def export(
    labels: Location, output: Location, format: str = "mpeg7", *, plugins: Iterable[Extra] = (), **settings: Any
) -> Path:
    """Describe saved labels in one file, and return its path. The file refers to the masks, so keep them with it.

    Args:
        labels: A mask, a sequence's folder, or a folder of masks and sequences.
        format: A spec such as "mpeg7" or "mpeg7:outlines=true".
        settings: The format's own, such as media="cat.jpg" or colours=True.
    """
    if not isinstance(labels, str | os.PathLike):
        raise InputError("A description refers to saved masks. Save the labels with write_labels, and give the path.")
    return write_description(bind_format(load_registry(plugins), format, settings), Path(labels), Path(output))
