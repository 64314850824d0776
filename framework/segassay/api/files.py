"""Reading and writing masks and images in any format that a codec knows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segassay.io import Location, codecs, finding
from segassay.io.parts import read_file_or_parts
from segassay.registry.registry import Extra, load_registry
from segassay_api import InputError, Labels, Mask, MaskSequence, Pixels, Segmentation, Stack, as_labels
from segassay_api.errors import abbreviate


def read_labels(path: Location, *, plugins: Iterable[Extra] = ()) -> Labels:
    """Read a mask of any known format. Several annotators, levels or frames lie along a first axis."""
    registry = load_registry(plugins)
    found: Any
    if finding.is_folder(Path(path)):
        from segassay.io.video.sequences import read_sequence

        found = read_sequence(registry, Path(path))
    else:
        found = read_file_or_parts(registry, Path(path))
    if isinstance(found, MaskSequence):
        found = Stack(tuple(map(found.read, found.numbers)))
    found = codecs.as_segmentation(found)
    if not isinstance(found, Mask | Stack):
        raise InputError(f"{path} holds a hierarchy or boundary map. Read it with read_segmentation.")
    masks = found.masks if isinstance(found, Stack) else [found]
    if any(mask.lossy for mask in masks):
        raise InputError(f"{path} is compressed with loss, so its values are not labels. Read it with read_image.")
    if len(shapes := {mask.shape for mask in masks}) > 1:
        raise InputError(f"{path} holds masks of the shapes {abbreviate(sorted(shapes), 3)}. Read them one by one.")
    labels = [as_labels(mask.labels, path) for mask in masks]
    return np.stack(labels) if isinstance(found, Stack) else labels[0]


def read_segmentation(path: Location, *, plugins: Iterable[Extra] = ()) -> Segmentation:
    """Read a mask with its metadata, a stack of annotators, a hierarchy or a boundary map."""
    return codecs.as_segmentation(read_file_or_parts(load_registry(plugins), Path(path)))


def write_labels(path: Location, labels: ArrayLike | Segmentation, *, plugins: Iterable[Extra] = ()) -> None:
    """Write labels in the format of the file's suffix. They read back exactly, or writing is refused."""
    codecs.write_labels(load_registry(plugins), Path(path), codecs.as_segmentation(labels))


def read_image(path: Location, *, plugins: Iterable[Extra] = ()) -> Pixels:
    """Read a photograph or volume, with the file's own channels and bit depth."""
    return np.asarray(codecs.read(load_registry(plugins), Path(path), "image"))
