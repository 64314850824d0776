"""Finding a data set's folders from whichever level of its archive the user names."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from segassay_api import Host, InputError, Mask, as_labels, is_hidden, read_text

_DEEPEST = 4


def subfolders(folder: Path) -> list[Path]:
    """The visible folders in `folder`, without those that macOS adds to archives."""
    if not folder.is_dir():
        return []
    children = sorted(folder.iterdir(), key=str)  # As paths, Windows would sort them without regard to capitals.
    return [child for child in children if not is_hidden(child.name) and child.is_dir()]


def find_root(path: Path, markers: Sequence[str], title: str, inner: Sequence[str] = ()) -> Path:
    """The folder that holds one of `markers`.

    It is the nearest one at or below `path`, unless `path` lies in a marker or in one of the `inner` folders beside it.
    """
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Unpack {title} and set path to its folder.")

    def is_root(folder: Path) -> bool:
        return any((folder / marker).is_dir() for marker in markers)

    if is_root(path):
        return path
    for folder in _enclosing(path):
        if folder.name in (*markers, *inner) and is_root(folder.parent):
            return folder.parent
    level = [path]
    for _ in range(_DEEPEST):
        level = [child for folder in level for child in subfolders(folder)]
        roots = [folder for folder in level if is_root(folder)]
        # Archives hold a few loose examples beside the data set itself, which is divided into folders.
        roots = [root for root in roots if any(subfolders(root / marker) for marker in markers)] or roots
        if len(roots) > 1:
            raise InputError(f"{path} holds {title} more than once: {', '.join(map(str, roots))}. Set path to one.")
        if roots:
            return roots[0]
    raise InputError(f"{path} holds no folder named {' or '.join(markers)}. Set path to the unpacked {title}.")


def _enclosing(path: Path) -> Iterator[Path]:
    yield (path := path.resolve())
    yield from path.parents[:2]


def implied(path: Path, root: Path, setting: str, given: str | None, choices: Sequence[str]) -> str | None:
    """The value of a setting, which a path such as `groundTruth/val` states as well."""
    parts = path.resolve().parts[len(root.resolve().parts) :]
    named = next((part for part in parts if part in choices), None)
    if named and given and named != given:
        raise InputError(f"{path} is the folder of {named!r}, but {setting} is {given!r}. Set path to {root}.")
    return given or named


def choose_split(split: str | None, present: Sequence[str], root: Path, hint: str = "") -> str:
    """The split that was asked for, or the only one that there is."""
    if split is not None and split in present:
        return split
    if split is None and len(present) == 1:
        return present[0]
    problem = "has several splits" if split is None and present else f"has no split {split!r}"
    raise InputError(f"{root} {problem}. Set split to one of: {', '.join(present) or '(none found)'}. {hint}".strip())


def files_in(host: Host, folder: Path, kind: Literal["image", "labels"]) -> Mapping[str, Path]:
    """The files of a folder by name, or none if it is absent or empty."""
    if not any(not is_hidden(file.name) and file.is_file() for file in folder.glob("*")):
        return {}
    return {name: paths[0] for name, paths in host.find(folder, kind).items()}


def tagged_files(host: Host, folder: Path, kind: Literal["image", "labels"], tag: str) -> Mapping[str, Path]:
    """The files whose names end in `tag`, by the rest of the name."""
    if not any(folder.glob(f"[!.]*{tag}.*")):
        return {}
    return {name: paths[0] for name, paths in host.find(folder / f"{{name}}{tag}", kind).items()}


def read_mask(host: Host, path: Path) -> Mask:
    """Read one exact label map, for a data set that derives its truth from it."""
    mask = host.read_labels(path)
    if not isinstance(mask, Mask) or mask.lossy:
        raise InputError(f"{path} is not one exact label map. Use the data set's original PNG file.")
    return Mask(as_labels(mask.labels, path))


def listed_names(path: Path) -> list[str]:
    """The names in a split's text file."""
    return list(dict.fromkeys(read_text(path).split()))
