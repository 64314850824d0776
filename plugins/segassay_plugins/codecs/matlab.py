"""MATLAB files: the Berkeley benchmark's three kinds, and plain arrays."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from segassay_api import InputError, Labels, Mask, Segmentation, Stack, codec
from segassay_plugins.codecs._arrays import array_mask

if TYPE_CHECKING:
    from segassay_plugins.codecs._mat_file import Value


@codec(suffixes=[".mat"], reads="labels")
def read_matlab_labels(path: Path) -> Segmentation:
    """MATLAB files with Berkeley's `groundTruth`, `segs` or `ucm2`, or with one array."""
    from segassay_plugins.codecs._mat_file import read_variables

    variables = read_variables(path)
    names = [name for name in variables if name in ("groundTruth", "segs", "ucm2")] or list(variables)
    if len(names) != 1:
        raise InputError(
            f"{path} holds {len(names)} variables ({', '.join(names)}), so the mask is not known. "
            "Save it alone: save(FILE, 'NAME')."
        )
    value = variables[names[0]]
    if value.name == "ucm2":
        from segassay_plugins.codecs._ucm import from_ucm

        return from_ucm(value.array(), path)
    if not (value.is_cell or value.is_struct):
        return Mask(_labels(value, path))
    if value.name == "groundTruth":
        entries = value.cells() if value.is_cell else [value]
        masks = tuple(mask for entry in entries for mask in _annotations(entry, path))
    elif value.is_struct:
        raise InputError(f"{path} holds the struct {value.name}. Save its field with the labels as a plain array.")
    else:
        masks = tuple(Mask(_labels(entry, path)) for entry in value.cells())
    if len(shapes := {mask.shape for mask in masks}) != 1:
        raise InputError(f"{names[0]} in {path} must hold label maps of one shape, but has {sorted(shapes) or 'none'}.")
    return Stack(masks)


def _labels(value: "Value", path: Path) -> Labels:
    return np.require(array_mask(value.array(), path).labels, requirements="W")


def _annotations(entry: "Value", path: Path) -> list[Mask]:
    if not entry.is_struct:
        return [Mask(_labels(entry, path), task="partition")]
    return [_annotation(record, path) for record in entry.records()]


def _annotation(record: dict[str, "Value"], path: Path) -> Mask:
    if "Segmentation" not in record:
        raise InputError(f"Each struct in groundTruth of {path} needs the field Segmentation.")
    labels = _labels(record["Segmentation"], path)
    boundaries = _labels(record["Boundaries"], path) != 0 if "Boundaries" in record else None
    if boundaries is not None and boundaries.shape != labels.shape:
        raise InputError(f"{path} has Boundaries of shape {boundaries.shape} for a Segmentation of {labels.shape}.")
    return Mask(labels, boundaries=boundaries, task="partition")
