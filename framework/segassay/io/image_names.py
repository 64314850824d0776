"""Where an image's name differs from its mask's: a kept suffix, a channel's number, or a folder for each case."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from segassay.io import cases, codecs, evidence, finding
from segassay.io.name_tables import SourcesByName
from segassay.io.sides import Side
from segassay.messages import log
from segassay_api import Folder, InputError, Item
from segassay_api.pairing import match_names

_CHANNEL = re.compile(r"_00\d\d$")
_FIRST_CHANNEL = "_0000"
"""nnU-Net names the images of the case `a` as `a_0000`, `a_0001` and so on."""


def mask_names(images: Sequence[Item], masks: Collection[str]) -> dict[str, str]:
    """Return the name under which to look for each image's mask: without a kept suffix, or a channel's number."""
    subjects = {}
    for item in images:
        suffix = item.image.suffix if isinstance(item.image, Path) and item.name not in masks else ""
        subjects[item.name] = item.name.removesuffix(suffix)
    channels = _cases_of_channels(set(subjects.values()), masks)
    return {name: channels.get(subject, subject) for name, subject in subjects.items()}


def images_in(side: Side, folders: Sequence[Folder], own: cases.Cases, names: Sequence[str]) -> SourcesByName[Path]:
    """Return one image for each name."""
    files = SourcesByName[Path]()
    wanted = set(names)
    for folder in folders:
        for name, paths in folder.files.items():
            # Where masks have kept the suffixes of their photographs, a name may have several files.
            whole = {folder.item_name(finding.normal(path.name)): path for path in paths}
            files.update((full, [path]) for full, path in whole.items() if full in wanted)
            if rest := [path for full, path in whole.items() if full not in wanted]:
                files[folder.item_name(name)] = rest
    for name, folder in own.items():
        pictures = [
            path for stem, paths in folder.files.items() if not evidence.names_whole_mask(stem) for path in paths
        ]
        if len(pictures) != 1:
            example = next(iter(pictures), Path("image.png")).name.replace(folder.path.name, "{name}")
            raise InputError(
                f"{folder.path} holds {len(pictures)} images, but {name} needs one. "
                f"Choose it with a pattern, such as '{side.location / '{name}' / example}'."
            )
        files[name] = pictures
    if not files:
        with suppress(InputError):  # Stores count only where there is no other image, as they may be its labels.
            return codecs.find(side.registry, side.location, "canvas")
        return codecs.find(side.registry, side.location, "image")  # It says why there is none.
    if not finding.allows_several(side.location):
        finding.refuse_namesakes(files)
    if channels := _cases_of_channels(files, names):
        if len(set(channels.values())) < len(channels):
            log.warning(
                f"{side.location} has several channels for each case. The first, {_FIRST_CHANNEL}, is its image."
            )
        return SourcesByName((case, files[case + _FIRST_CHANNEL][:1]) for case in channels.values())
    for name in files.several():
        files[name] = files[name][:1]
    return files


def _cases_of_channels(images: Collection[str], masks: Collection[str]) -> dict[str, str]:
    """Return the case of each image, if all are named as nnU-Net names channels and the masks as the cases."""
    if not all(_CHANNEL.search(name) and _CHANNEL.sub(_FIRST_CHANNEL, name) in images for name in images):
        return {}
    case_of = {name: _CHANNEL.sub("", name) for name in images}
    found = set(case_of.values())
    if found.isdisjoint(masks) and (match_names(masks, images) or not match_names(masks, found)):
        return {}
    return case_of
