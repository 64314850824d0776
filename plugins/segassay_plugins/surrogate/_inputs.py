"""Finding and reading the masks and photographs that the commands are given."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from segassay_api import Bools, Host, InputError, Labels, Mask, abbreviate, as_labels, pair_by_name

Kind = Literal["image", "labels"]

_WANTED = {"labels": ("_label", "_fg"), "image": ("_rgb",)}
_PLANT_TAGS = {"_label", "_fg", "_rgb", "_centers"}
_MOST_COLOURS = 256


def find_files(host: Host, location: Path, kind: Kind) -> Mapping[str, Sequence[Path]]:
    """The files by name. Where each name has several kinds of file side by side, only one kind is taken."""
    found = host.find(location, kind)
    tagged = [match for name in found if (match := re.fullmatch(r"(.+)([_\-.][A-Za-z]{2,})", name))]
    if not location.is_dir() or max(Counter(match[1] for match in tagged).values(), default=0) < 2:
        return found
    tags = {match[2] for match in tagged}
    wanted = [tag for tag in _WANTED[kind] if tag in tags]
    if not wanted or not tags <= _PLANT_TAGS or len(tagged) < len(found):
        patterns = abbreviate(location / f"{{name}}{tag}" for tag in sorted(tags))
        raise InputError(f"{location} holds several kinds of file for one name. Choose with a pattern: {patterns}.")
    pattern = location / f"{{name}}{wanted[0]}"
    logging.getLogger("segassay").warning(f"{location} holds several kinds of file. Reading {pattern}.")
    return host.find(pattern, kind)


def single_files(host: Host, location: Path, kind: Kind) -> dict[str, Path]:
    """Return the one file of each name, and refuse a pattern that matches several."""
    found = find_files(host, location, kind)
    if several := [name for name, paths in found.items() if len(paths) > 1]:
        raise InputError(
            f"{location} matches several files for {abbreviate(several)}. Narrow the pattern to one for each."
        )
    return {name: paths[0] for name, paths in found.items()}


def partners(host: Host, truths: Collection[str], location: Path, kind: Kind) -> dict[str, Path]:
    """Each truth's photograph or prediction."""
    files = single_files(host, location, kind)
    role = "image" if kind == "image" else "prediction"
    return {name: files[other] for name, other in pair_by_name(truths, files, role, location).items()}


def read_plant(host: Host, path: Path) -> Labels:
    """One image's labels, of which all but 0 are foreground."""
    return read_mask(host, path).labels


def read_mask(host: Host, path: Path) -> Mask:
    """One image's mask, with its probabilities if the file holds any."""
    mask = host.read_labels(path)
    if not isinstance(mask, Mask) or mask.lossy or len(mask.shape) != 2:
        raise InputError(f"{path} is not one exact 2-D mask. Save it as a PNG file in which the background is 0.")
    labels = as_labels(mask.labels, path)
    if mask.colour_coded and len(np.unique(labels)) > _MOST_COLOURS:
        raise InputError(f"{path} is a photograph, not a mask. Name the masks with a pattern such as {{name}}_label.")
    return replace(mask, labels=labels)


def foreground_of(labels: Labels, segmenter: str, image: Path) -> Bools:
    """Return a segmenter's labels other than 0. Refuse a partition, in which 0 is just another region."""
    found, areas = np.unique(labels, return_counts=True)
    if len(found) > 2 and found[areas.argmax()] != 0:
        raise InputError(
            f"{segmenter} splits {image} into {len(found)} regions, and the largest is not a background of 0. "
            "Choose a segmenter that returns a foreground, such as plant_kmeans."
        )
    return np.asarray(labels != 0)


def read_truth(host: Host, path: Path) -> Labels:
    """Read a plant's labels, and refuse a mask that has no background."""
    labels = read_plant(host, path)
    if labels.all():
        raise InputError(f"{path} has no background. Label it 0; every other label counts as foreground.")
    return labels


def check_alike(path: Path, shape: tuple[int, ...], truth: Path, true_shape: tuple[int, ...]) -> None:
    """Refuse a photograph or a prediction whose size is not that of its truth."""
    if shape != true_shape:
        raise InputError(f"{path} has shape {shape}, but {truth} has {true_shape}. Make them alike.")


def report_left_out(reasons: Iterable[str]) -> None:
    """Say how many masks training leaves out for each reason, if there are any."""
    if counts := abbreviate(f"{reason} ({count})" for reason, count in Counter(reasons).items()):
        logging.getLogger("segassay").warning(f"Left out of training: {counts}.")
