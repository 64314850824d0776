"""NRRD volumes, and 3D Slicer's `.seg.nrrd` with named segments that may overlap. Arrays count x first."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segassay_api import Mask, Scan, codec, mask_from_classes
from segassay_plugins.codecs._damage import damaged
from segassay_plugins.codecs._nrrd_file import read_nrrd
from segassay_plugins.codecs._placing import as_scan

_SUFFIXES = [".nrrd", ".nhdr"]
_MAGIC = [b"NRRD000"]
_PLAIN_AXES = ("wh", "whd")


@codec(suffixes=_SUFFIXES, magic=_MAGIC, reads="image")
def read_nrrd_image(path: Path) -> Scan:
    """NRRD scans, also with the voxels in a second file."""
    return as_scan(read_nrrd(path)[0], path)


@codec(suffixes=[*_SUFFIXES, ".seg.nrrd", ".seg.nhdr"], magic=_MAGIC, reads="labels")
def read_nrrd_labels(path: Path) -> Mask:
    """NRRD label volumes with their position in the patient, and Slicer's named, overlapping segments."""
    mask, notes = read_nrrd(path)
    if not any(key.startswith(("Segment0_", "Segmentation_")) for key in notes):
        return mask
    try:
        segments = _segments(notes, is_layered=mask.axes not in _PLAIN_AXES)
    except ValueError as error:
        raise damaged(path, "Slicer", error) from None
    # Slicer may crop the file to its segments.
    mask = replace(mask, cropped=True, exact=True)
    if mask.axes in _PLAIN_AXES:
        return replace(mask, class_names={segment.value: segment.name for segment in segments if segment.name})
    return _flattened(mask, segments, path)


@dataclass(frozen=True)
class _Segment:
    name: str
    layer: int
    value: int


def _segments(notes: dict[str, str], *, is_layered: bool) -> list[_Segment]:
    segments: list[_Segment] = []
    while any(f"Segment{len(segments)}_{key}" in notes for key in ("ID", "Name", "LabelValue")):
        index = len(segments)
        # Before Slicer 4.11, each segment had a layer to itself and the value 1.
        layer = int(notes.get(f"Segment{index}_Layer", index if is_layered else 0))
        value = int(notes.get(f"Segment{index}_LabelValue", 1))
        segments.append(_Segment(notes.get(f"Segment{index}_Name", ""), layer, value))
    return segments


def _flattened(layers: Mask, segments: list[_Segment], path: Path) -> Mask:
    """Lay the layers over each other. Segments keep their values if no two share one, and else count from 1."""
    axes = layers.axes or ""
    if len(axes.strip("?c")) != len(axes) - 1:
        raise damaged(path, "Slicer", f"its shape {layers.shape} is not that of layers of a volume")
    stack = np.moveaxis(layers.labels, 0 if axes[0] in "?c" else -1, 0)
    numbers = [segment.value for segment in segments]
    if len(set(numbers)) < len(numbers) or not all(0 < number < 2**8 for number in numbers):
        numbers = list(range(1, len(segments) + 1))
    for segment in segments:
        if not 0 <= segment.layer < len(stack):
            raise damaged(path, "Slicer", f"a segment is in layer {segment.layer}, but it has {len(stack)} layers")
    numbered = dict(zip(numbers, segments, strict=True))
    volumes = [np.asfortranarray(layer) for layer in stack]
    planes = ((number, volumes[segment.layer] == segment.value) for number, segment in numbered.items())
    flat = mask_from_classes(planes, max(numbers)) if numbers else Mask(np.zeros_like(volumes[0]))
    names = {number: segment.name for number, segment in numbered.items() if segment.name}
    return replace(layers, labels=flat.labels, axes=axes.strip("?c"), class_names=names, members=flat.members)
