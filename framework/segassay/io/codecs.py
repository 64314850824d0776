"""Choosing the codec for a file, and calling it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io import finding
from segassay.io.class_tables import with_class_table
from segassay.io.large import loaded_unless_in_session
from segassay.io.name_tables import SourcesByName
from segassay.messages import describe_error
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry, origin
from segassay_api import (
    Codec,
    Drawing,
    InputError,
    Labels,
    Mask,
    PluginError,
    Probabilities,
    Scan,
    Segmentation,
    as_array,
    as_labels,
    in_blocks,
    mask_from_objects,
)
from segassay_api.atomic import atomic_write
from segassay_api.codecs import Reads, Writes
from segassay_api.parameters import bind

SAVED_SUFFIXES = (".png", ".npz", ".nii.gz")
"""The suffixes from which `save` chooses."""

_HEAD = 512


def suffixes(registry: Registry, kind: Reads) -> set[str]:
    """Return the file endings that some codec reads as `kind`."""
    return {suffix for codec in _readers(registry, kind) for suffix in codec.suffixes}


def descriptions(registry: Registry) -> set[str]:
    """The suffixes of files that describe masks for other systems."""
    return _written_suffixes(registry, "description")


def mask_suffixes(registry: Registry) -> set[str]:
    """The suffixes of masks themselves, without those of their descriptions."""
    return suffixes(registry, "labels") - descriptions(registry)


def find(registry: Registry, location: Path, kind: Reads) -> SourcesByName[Path]:
    """The files at a location that some codec reads as `kind`, by name."""
    return finding.find(location, suffixes(registry, kind), descriptions(registry))


def reader(registry: Registry, path: Path, kind: Reads) -> Bound[Codec]:
    """The codec that reads a file, ready to call."""
    return _bound(registry, codec_for(registry, path, kind))


def codec_for(registry: Registry, path: Path, kind: Reads, content: bytes | None = None) -> Codec:
    """The codec that suits the file's suffix and first bytes. If they disagree, the bytes decide.

    Args:
        content: The file's bytes, if the caller has read them already.
    """
    holder, head = finding.holder_of(path), (content or b"")[:_HEAD]
    is_zarr = content is None and os.path.isdir(path) and finding.is_store(path)
    try:
        if content is None and not is_zarr:
            with open(holder, "rb", buffering=0) as file:
                head = file.read(_HEAD)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    if kind == "labels" and (drawn := shapes_reader(registry, path)):
        return drawn
    name, ranks = finding.ZARR if is_zarr else holder.name.lower(), {}
    for codec in _readers(registry, kind):
        if name.endswith(codec.suffixes) or head.startswith(codec.magic):
            magic = max((len(start) for start in codec.magic if head.startswith(start)), default=0)
            is_its_kind = bool(magic) or not codec.magic
            # A codec that knows the content comes before one that takes any file, and that before one that declines.
            recognition = 1 if codec.recognises is None else 2 * codec.recognises(path)
            ranks[codec] = (is_its_kind, recognition, _suffix_length(codec, path), magic)
    if not ranks and kind == "labels":  # Its codec can best say what is wrong with a file that it does not recognise.
        declined = [codec for codec in _readers(registry, "shapes") if name.endswith(codec.suffixes)]
        ranks = dict.fromkeys(declined[:1], (True, 0, 0, 0))
    if not ranks:
        known = ", ".join(sorted(suffixes(registry, kind)))
        raise InputError(f"No codec reads {path} as {kind}. Save it as one of {known}, or add a codec plugin.")
    return _best(ranks, path)


def shapes_reader(registry: Registry, path: Path) -> Codec | None:
    """The codec that reads this file as one image's drawn shapes, if its suffix and its content suit one."""
    name = path.name.lower()
    for codec in _readers(registry, "shapes"):
        if name.endswith(codec.suffixes):
            with suppress(OSError):
                if codec.recognises is None or codec.recognises(path):
                    return codec
    return None


@lru_cache(maxsize=16)
def _readers(registry: Registry, kind: Reads) -> list[Codec]:
    return [codec for codec in registry.all(Codec) if codec.reads == kind]


def read(registry: Registry, path: Path, kind: Reads) -> Any:
    """What the file holds, as its codec returns it. An image is its pixels alone."""
    found = _decode(registry, path, kind)
    if kind == "labels" and in_blocks(found):
        found = Mask(found)
    if kind == "labels" and isinstance(found, Mask):
        return with_class_table(loaded_unless_in_session(found, path), path)
    return found.pixels if isinstance(found, Scan) else found


def read_scan(registry: Registry, path: Path) -> Scan:
    """An image with its axes, spacing and position, where the file states them."""
    found = _decode(registry, path, "image")
    return found if isinstance(found, Scan) else Scan(np.asarray(found))


def _decode(registry: Registry, path: Path, kind: Reads) -> Any:
    codec = reader(registry, path, kind)
    try:
        return codec.call(codec.plugin.function, path)
    except InputError as error:
        raise (error if path.name in str(error) else InputError(f"{path}: {error}")) from None
    except Exception as error:
        raise InputError(f"Cannot read {path}: {describe_error(error)}. Is it damaged? Save it again.") from error


def read_segmentation(registry: Registry, path: Path) -> Segmentation:
    """Read a file of labels. A plain array comes back as a `Mask`."""
    return as_segmentation(read(registry, path, "labels"))


def as_segmentation(value: Any) -> Segmentation:
    """Make a `Mask` of an array, a tensor, probabilities or a dict of objects. What a masked array hides is void."""
    if type(value) is np.ndarray:
        return Mask(value)
    if isinstance(value, Segmentation):
        return value
    if isinstance(value, Drawing):
        return value()
    if isinstance(value, np.ma.MaskedArray):
        return Mask(value.data, void=np.ma.getmaskarray(value))
    if isinstance(value, Probabilities):
        return Mask.from_probabilities(value)
    if isinstance(value, Mapping):
        return _listed_objects(value)
    return Mask(as_array(value))


def _listed_objects(entry: Mapping[str, Any]) -> Mask:
    """One image's objects, as torchmetrics and torchvision list them."""
    if "masks" not in entry:
        raise InputError(
            f"A dict of objects needs the key 'masks', and may have 'scores' and 'labels'. This one has {list(entry)}. "
            "For a network's output, take its logits: Probabilities.from_logits(output['out'])."
        )
    return mask_from_objects(
        entry["masks"], entry.get("scores"), entry.get("labels"), crowd=entry.get("iscrowd"), areas=entry.get("area")
    )


def write_labels(registry: Registry, path: Path, labels: Labels | Segmentation) -> None:
    """Save labels in the format that the path's suffix names."""
    segmentation = as_segmentation(labels)
    if isinstance(segmentation, Mask):
        segmentation = replace(segmentation, labels=as_labels(segmentation.labels))
    write(registry, path, segmentation, "labels")


def save(registry: Registry, stem: Path, segmentation: Segmentation) -> Path:
    """Write a segmentation under the suffix that suits it, and return its path."""
    path = stem.with_name(stem.name + _saved_suffix(segmentation))
    write_labels(registry, path, segmentation)
    return path


def _saved_suffix(segmentation: Segmentation) -> str:
    """NIfTI for the mask of a medical scan, so that a viewer lays it over the scan. Otherwise PNG, if it fits."""
    if not isinstance(segmentation, Mask) or segmentation.probabilities:
        return ".npz"
    if segmentation.axes in ("wh", "whd"):
        return ".nii.gz"
    labels = segmentation.labels
    return ".png" if labels.ndim == 2 and labels.min() >= 0 and labels.max() < 2**24 else ".npz"


def writers(registry: Registry, path: Path, kind: Writes) -> list[Codec]:
    """Return the codecs that can write `kind` to a path with this suffix."""
    return [codec for codec in registry.all(Codec) if codec.writes == kind and _suffix_length(codec, path)]


def write(registry: Registry, path: Path, data: object, kind: Writes) -> None:
    """Save data with the codec that suits the path's suffix best. No reader meets half the file."""
    ranks = {codec: _suffix_length(codec, path) for codec in writers(registry, path, kind)}
    if not ranks:
        known = ", ".join(sorted(_written_suffixes(registry, kind)))
        raise InputError(f"No codec writes {kind} to {path}. End its name with one of {known}.")
    codec = _bound(registry, _best(ranks, path))
    with atomic_write(path) as draft:
        try:
            codec.call(codec.plugin.function, draft, data)
        except InputError as error:
            message = str(error).replace(draft.name, path.name)
            raise InputError(message if path.name in message else f"Cannot write {path}: {message}") from None


def _written_suffixes(registry: Registry, kind: Writes) -> set[str]:
    return {suffix for codec in registry.all(Codec) if codec.writes == kind for suffix in codec.suffixes}


def _suffix_length(codec: Codec, path: Path) -> int:
    name = path.name.lower()
    return max((len(suffix) for suffix in codec.suffixes if name.endswith(suffix)), default=0)


def _best(ranks: dict[Codec, Any], path: Path) -> Codec:
    top = max(ranks.values())
    best, *rivals = (codec for codec, rank in ranks.items() if rank == top)
    if rivals:
        raise PluginError(
            f"Two codecs take {path}: {best.name} ({origin(best)}) and {rivals[0].name} ({origin(rivals[0])}). "
            "Give one a longer suffix or magic."
        )
    return best


def _bound(registry: Registry, codec: Codec) -> Bound[Codec]:
    return Bound(registry, codec, bind(codec.parameters, {}, codec.name), codec.name)
