"""Finding the masks and sequences to describe."""

import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from segassay_api import INDEX, Host, InputError, abbreviate, holds_views
from segassay_plugins.codecs._mpeg7.terms import SUFFIXES

_log = logging.getLogger("segassay")


@dataclass(frozen=True)
class Subject:
    """One Image or Video of a document."""

    name: str
    """Its path from the folder that is exported, without a suffix."""
    labels: Path
    is_sequence: bool


def find_subjects(labels: Path, sequence: bool, host: Host) -> list[Subject]:
    """Find the images and videos to describe. A folder is a video if it has an index, or with `sequence`."""
    if labels.name.lower().endswith(SUFFIXES) and not labels.is_dir():
        raise InputError(f"{labels} is a description already. Give the masks.")
    if labels.is_dir():
        subjects = list(_in_folder(labels, "", sequence, host, (labels.resolve(),)))
    elif sequence:
        if labels.is_file():
            raise InputError(f"{labels} is one mask, not a sequence. Give the folder that holds all the frames.")
        subjects = [Subject(name_of(folder_of(labels)), labels, True)]
    else:
        subjects = list(_stills(host.find(labels, "labels"), ""))
    if not subjects:
        raise InputError(f"{labels} holds no mask. Give the folder that `segassay segment` wrote.")
    return subjects


def is_pattern(location: Path) -> bool:
    """Return whether a location is a `{name}` pattern, and not a file that happens to be called so."""
    return "{name}" in str(location) and not location.exists()


def folder_of(location: Path) -> Path:
    """The folder in which a pattern looks. Any other location stands for itself."""
    return next(parent for parent in location.parents if parent.exists()) if is_pattern(location) else location


def name_of(path: Path) -> str:
    """Return the name that a mask or a folder has in the document: a file's stem, or a folder's name."""
    return unicodedata.normalize("NFC", path.stem if path.is_file() else path.resolve().name)


def _in_folder(folder: Path, prefix: str, sequence: bool, host: Host, above: tuple[Path, ...]) -> Iterator[Subject]:
    masks, indexed = _masks(folder, host), (folder / INDEX).is_file()
    if masks and (indexed or sequence):
        yield Subject(prefix.removesuffix("/") or name_of(folder), folder, True)
        return
    if indexed:
        _log.warning(f"Passing over {folder}, which holds no frame yet. Run `segment` again.")
    yield from _stills(masks, prefix)
    for inner in sorted(folder.iterdir()):
        if holds_views(inner):
            _log.warning(f"Passing over {inner}, where `segment` keeps its pictures.")
        elif inner.is_dir() and not inner.name.startswith((".", "__MACOSX")) and inner.resolve() not in above:
            name = unicodedata.normalize("NFC", inner.name)
            yield from _in_folder(inner, f"{prefix}{name}/", sequence, host, (*above, inner.resolve()))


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


def _stills(masks: Mapping[str, Sequence[Path]], prefix: str) -> Iterator[Subject]:
    for name, paths in masks.items():
        if len(paths) > 1:
            raise InputError(
                f"{abbreviate(paths)} all have the name {name!r}. Choose with a pattern: FOLDER/{{name}}.png."
            )
        yield Subject(prefix + name, paths[0], False)
