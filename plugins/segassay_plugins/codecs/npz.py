"""NumPy's `.npz` archives: one array from any program, or any segmentation that segassay wrote."""

import zipfile
from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import BoundaryMap, Hierarchy, InputError, Mask, Probabilities, Segmentation, Stack, codec
from segassay_plugins.codecs._arrays import array_mask
from segassay_plugins.codecs._header import KEY, dump_header, load_header, mask_entries, mask_fields
from segassay_plugins.codecs._npy_stream import read_array

_Arrays = dict[str, NDArray[Any]]
_KINDS: dict[str, type[Segmentation]] = {
    "mask": Mask,
    "stack": Stack,
    "hierarchy": Hierarchy,
    "boundary_map": BoundaryMap,
}
# The first readers of version 1 refuse any other name in a mask's `fields`. The rest goes in `details`.
_MASK_FIELDS = ("spacing", "unit", "orientation", "exif_orientation", "lossy", "colour_coded", "grey_colours", "task")
_PLANES = ("class_probabilities", "class_logits")
"""Compressing these takes long and saves little."""
_NNUNET_NAMES = ("probabilities", "softmax")


@codec(suffixes=[".npz"], reads="labels")
def read_npz_labels(path: Path) -> Segmentation:
    """An archive with one array, or a mask, stack, hierarchy or boundary map that segassay saved."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

        def load(name: str) -> NDArray[Any]:
            with archive.open(members[name]) as stream:
                return read_array(stream, members[name].file_size, path)

        if KEY not in members and len(members) == 1 and (name := next(iter(members))) in _NNUNET_NAMES:
            return _from_nnunet(array_mask(load(name), path))
        if KEY not in members:
            if len(members) != 1:
                raise InputError(
                    f"{path} holds {len(members)} arrays ({', '.join(members)}), so the mask is not known. "
                    "Save it alone: numpy.savez(FILE, mask)."
                )
            return array_mask(load(*members), path)
        header = load_header(load(KEY).tobytes(), path)
        arrays = {name: load(name) for name in members if name != KEY}
    try:
        data: Segmentation = _assemble(header["kind"], header["fields"], header.get("details", {}), arrays)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} does not hold what its segassay header describes ({error}). Save it again.") from None
    return data


def _from_nnunet(mask: Mask) -> Mask:
    """nnU-Net saves classes x z x y x x, as SimpleITK orders a volume: the reverse of the axes of its NIfTI files."""
    return replace(mask, axes="cdhw") if mask.labels.ndim == 4 else mask


@codec(suffixes=[".npz"], writes="labels")
def write_npz_labels(path: Path, data: Segmentation) -> None:
    """Any mask, stack, hierarchy or boundary map, with all its metadata."""
    kind = next(name for name, holder in _KINDS.items() if isinstance(data, holder))
    arrays: _Arrays = {}
    plain, details = _take_apart(data, arrays)
    header = dump_header(kind=kind, fields=plain, details=details)
    arrays[KEY] = np.frombuffer(header, np.uint8)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            # A member opened by name is dated 1980, so equal data gives equal bytes.
            archive.compression = zipfile.ZIP_STORED if name.endswith(_PLANES) else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.ascontiguousarray(array), allow_pickle=False)


def _take_apart(data: Segmentation, arrays: _Arrays, prefix: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
    """Move the array fields to `arrays`, and return the header's `fields` and `details`."""
    if isinstance(data, Stack):
        parts = [_take_apart(mask, arrays, f"{index}/") for index, mask in enumerate(data.masks)]
        return {"masks": [plain for plain, _ in parts]}, {"masks": [details for _, details in parts]}
    plain = {}
    for field in fields(data):
        value = getattr(data, field.name)
        if isinstance(value, np.ndarray):
            arrays[prefix + field.name] = value
        elif value is not None and (field.name in _MASK_FIELDS or not isinstance(data, Mask)):
            plain[field.name] = value
    if not isinstance(data, Mask):
        return plain, {}
    details = mask_entries(data, without=_MASK_FIELDS)
    if data.probabilities:  # A reader that does not know these arrays passes over them, and still gets the labels.
        arrays[prefix + ("class_logits" if data.probabilities.logits else "class_probabilities")] = (
            data.probabilities.planes
        )
        arrays[prefix + "plane_classes"] = np.array(data.probabilities.class_labels)
    plain |= {name: details.pop(name) for name in ("provenance", "segments") if name in details}
    return plain, details


def _assemble(
    kind: str, plain: Mapping[str, Any], details: Mapping[str, Any], arrays: _Arrays, prefix: str = ""
) -> Any:
    if kind == "stack":
        parts = zip(plain["masks"], details.get("masks", repeat({})), strict=False)
        return Stack(
            tuple(_assemble("mask", own, more, arrays, f"{index}/") for index, (own, more) in enumerate(parts))
        )
    holder = _KINDS[kind]
    values = {field.name: arrays[prefix + field.name] for field in fields(holder) if prefix + field.name in arrays}
    given: dict[str, Any] = {**plain, **values}
    if holder is Mask:
        given |= mask_fields({**plain, **details})
        given["probabilities"] = _probabilities(arrays, prefix)
    return holder(**given)


def _probabilities(arrays: _Arrays, prefix: str) -> Probabilities | None:
    for name in _PLANES:
        if prefix + name in arrays:
            found = Probabilities(arrays[prefix + name], logits=name == "class_logits")
            return found.renumbered(arrays[prefix + "plane_classes"].tolist().__getitem__)
    return None
