"""Reading the scribbles for an interactive segmenter."""

from pathlib import Path

from segassay.io import codecs
from segassay.io.parts import read_file_or_parts
from segassay.registry.registry import Registry
from segassay_api import InputError, Labels, Mask, as_labels


def read_scribbles(registry: Registry, path: Path) -> Labels:
    """Return the labels where the user drew, and 0 elsewhere."""
    found = codecs.as_segmentation(read_file_or_parts(registry, path))
    if not isinstance(found, Mask) or found.lossy:
        raise InputError(f"{path} is no single exact label map. Save scribbles as PNG, with 0 where nothing is drawn.")
    return as_labels(found.labels, path)
