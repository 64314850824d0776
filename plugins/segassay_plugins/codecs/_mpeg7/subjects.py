"""Finding the masks and sequences to describe."""

import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from segassay_api import SEQUENCE_INDEX_FILE, Host, InputError, abbreviate, is_views_folder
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
        subjects = list(_in_tree(labels, sequence, host))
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


def _in_tree(top: Path, sequence: bool, host: Host) -> Iterator[Subject]:
    for folder in host.discover(top, "labels"):
        indexed = (folder.path / SEQUENCE_INDEX_FILE).is_file()
        if folder.files and (indexed or sequence):
            folder.subfolders.clear()
            yield Subject(folder.name or name_of(top), folder.path, True)
            continue
        if indexed:
            _log.warning(f"Passing over {folder.path}, which holds no frame yet. Run `segment` again.")
        yield from _stills(folder.files, folder.item_name(""))
        for views in filter(is_views_folder, (folder.path / name for name in folder.others)):
            _log.warning(f"Passing over {views}, where `segment` keeps its pictures.")


def _stills(masks: Mapping[str, Sequence[Path]], prefix: str) -> Iterator[Subject]:
    for name, paths in masks.items():
        if len(paths) > 1:
            raise InputError(
                f"{abbreviate(paths)} all have the name {name!r}. Choose with a pattern: FOLDER/{{name}}.png."
            )
        yield Subject(prefix + name, paths[0], False)
