"""Finding the masks and sequences to describe, and the media of each."""

import logging
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from segassay_api import Host, InputError
from segassay_api.errors import some
from segassay_plugins.codecs._mpeg7.terms import SUFFIXES

_INDEX, _VIEWS = "sequence.json", "views"


@dataclass(frozen=True)
class Subject:
    """One Image or Video of a document."""

    name: str
    labels: Path
    media: Path | None
    is_sequence: bool


def find_subjects(labels: Path, media: Path | None, sequence: bool, host: Host) -> list[Subject]:
    """With `sequence`, every folder of masks is a sequence. Without, only those with an index are."""
    if media and not media.exists() and not is_pattern(media):
        raise InputError(f"The media {media} does not exist.")
    if labels.name.lower().endswith(SUFFIXES) and not labels.is_dir():
        raise InputError(f"{labels} is a description already. Give the masks.")
    if labels.is_dir():
        subjects = list(_in_folder(labels, "", media, sequence, host, (labels.resolve(),)))
    elif sequence:
        if labels.is_file():
            raise InputError(f"{labels} is one mask, not a sequence. Give the folder that holds all the frames.")
        subjects = [Subject(folder_of(labels).resolve().name, labels, media, True)]
    else:
        subjects = _stills({name: list(paths) for name, paths in host.find(labels, "labels").items()}, "", media, host)
    if not subjects:
        raise InputError(f"{labels} holds no mask. Give the folder that `segassay segment` wrote.")
    if len(subjects) > 1 and media and media.is_file():
        raise InputError(
            f"{labels} holds {len(subjects):,} masks or sequences, but {media} is one file. "
            "Give the folder of media, or add --sequence if the masks are the frames of a video."
        )
    return subjects


def is_pattern(location: Path) -> bool:
    return "{name}" in str(location) and not location.exists()


def folder_of(location: Path) -> Path:
    """The folder in which a pattern looks. Any other location stands for itself."""
    return next(parent for parent in location.parents if parent.exists()) if is_pattern(location) else location


def name_of(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem if path.is_file() else path.resolve().name)


def _in_folder(
    folder: Path, prefix: str, media: Path | None, sequence: bool, host: Host, above: tuple[Path, ...]
) -> Iterator[Subject]:
    masks = {} if (folder / _INDEX).is_file() else _masks(folder, host)
    if (folder / _INDEX).is_file() or (sequence and masks):
        yield Subject(prefix.removesuffix("/") or name_of(folder), folder, media, True)
        return
    yield from _stills(masks, prefix, media, host)
    for inner in sorted(folder.iterdir()):
        if inner.name == _VIEWS and inner.is_dir() and all(path.is_dir() for path in inner.glob("[!.]*")):
            logging.getLogger("segassay").warning(f"Passing over {inner}, where `segment` keeps its pictures.")
        elif inner.is_dir() and not inner.name.startswith((".", "__MACOSX")) and inner.resolve() not in above:
            name = unicodedata.normalize("NFC", inner.name)
            own = _inner_media(media, name)
            found = list(_in_folder(inner, f"{prefix}{name}/", own, sequence, host, (*above, inner.resolve())))
            if media and not own and found and not (inner / _INDEX).is_file():
                raise InputError(f"{media} has no video or folder named {name}, for {inner}. Add it, or omit --media.")
            yield from found


def _masks(folder: Path, host: Host) -> dict[str, list[Path]]:
    """The masks directly in a folder. An earlier description, which may share a mask's name, is none."""
    try:
        found = host.find(folder / "{name}*", "labels")
    except InputError:  # Nothing matches.
        return {}
    masks = {
        name: [path for path in paths if not path.name.lower().endswith(SUFFIXES)] for name, paths in found.items()
    }
    return {name: paths for name, paths in masks.items() if paths}


def _stills(masks: dict[str, list[Path]], prefix: str, media: Path | None, host: Host) -> list[Subject]:
    for name, paths in masks.items():
        if len(paths) > 1:
            raise InputError(f"{some(paths)} all have the name {name!r}. Choose with a pattern: FOLDER/{{name}}.png.")
    photographs = dict.fromkeys(masks, media)
    if masks and media and not media.is_file():
        photographs.update(images_named(list(masks), media, host))
    return [Subject(prefix + name, paths[0], photographs[name], False) for name, paths in masks.items()]


def images_named(names: list[str], media: Path, host: Host) -> dict[str, Path]:
    found = host.find(media, "image")
    if missing := [name for name in names if len(found.get(name, ())) != 1]:
        raise InputError(
            f"{media} has no single image for {some(missing)}. "
            "Name images as their masks are, or say where the name is with a pattern: FOLDER/{name}_rgb.png."
        )
    return {name: found[name][0] for name in names}


def _inner_media(media: Path | None, name: str) -> Path | None:
    """The folder or video that has the name of a folder of masks."""
    if media is None or media.is_file():
        return media
    folder = folder_of(media)
    if (folder / name).is_dir():
        return folder / name
    files = [path for path in folder.iterdir() if unicodedata.normalize("NFC", path.stem) == name]
    if len(files) > 1:
        raise InputError(f"{some(sorted(files))} could each be the video of {name}. Export that sequence by itself.")
    return files[0] if files else None
