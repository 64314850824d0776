"""Listing the files of a folder or pattern by item name."""

import glob
import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import Path

from segassay_api import InputError
from segassay_api.errors import abbreviate
from segassay_api.video import VIEWS

HIDDEN = (".", "__MACOSX")
_PLACEHOLDER = re.compile(r"(\{name\}|\{annotator\}|\*)")


def is_pattern(location: Path) -> bool:
    return "{name}" in str(location) and not location.exists()


def root_of(location: Path) -> Path:
    """The folder in which a pattern starts to look. Any other location stands for itself."""
    if not is_pattern(location):
        return location
    return Path(*takewhile(lambda part: not _PLACEHOLDER.search(part), location.parts))


def find(location: Path, suffixes: Collection[str], descriptions: Collection[str] = ()) -> dict[str, list[Path]]:
    """The files of a folder, a pattern or a single file, by name. Hidden files and other kinds are passed over.

    So are the `descriptions` among the suffixes, in a folder that holds the masks which they describe.
    """
    if is_pattern(location):
        found, several = _matches(location, suffixes), bool(re.search(r"\{annotator\}|\*", str(location)))
    elif location.is_dir():
        found, several = _children(location, suffixes, tuple(descriptions)), False
    elif location.is_file():
        found, several = [(stem(location, suffixes), location)], False
    else:
        hint = " A pattern needs {name}, as in masks/{name}_label.png." if "*" in str(location) else ""
        raise InputError(f"{location} does not exist.{hint}")
    by_name: dict[str, list[Path]] = {}
    for name, path in sorted(found, key=lambda entry: (natural(entry[0]), natural(str(entry[1])))):
        by_name.setdefault(name, []).append(path)
    for name, paths in by_name.items():
        if len(paths) > 1 and not several:
            patterns = abbreviate(normal(str(path)).replace(f"{name}.", "{name}.") for path in paths)
            raise InputError(
                f"{abbreviate(path.name for path in paths)} in {paths[0].parent} all have the name {name!r}. "
                f"Choose one kind with a pattern: {patterns}."
            )
    return by_name


def find_sequences(location: Path, suffixes: Collection[str] = ()) -> dict[str, Path]:
    """The sub-folders of a folder, and its files with one of `suffixes`, by name; if there are none, itself."""
    if is_pattern(location):
        before, _, after = str(location).partition("{name}")
        matches = map(Path, glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}"))
        found = {normal(str(path).removeprefix(before).removesuffix(after)): path for path in matches}
        if not found:
            raise InputError(f"Nothing matches {location}.")
    elif location.exists():
        found = {}
        for path in _visible(location) if location.is_dir() else ():
            if (path.is_dir() and path.name != VIEWS) or path.name.lower().endswith(tuple(suffixes)):
                name = normal(path.name) if path.is_dir() else stem(path, suffixes)
                if found.setdefault(name, path) != path:
                    raise InputError(f"{found[name]} and {path} have the same name. Choose one kind with a pattern.")
        found = found or {normal(location.resolve().stem if location.is_file() else location.resolve().name): location}
    else:
        raise InputError(f"{location} does not exist.")
    return {name: found[name] for name in sorted(found, key=natural)}


def holds_sequences(location: Path) -> bool:
    """Whether a folder has sub-folders and no mask of its own, and the first of them holds numbered files."""
    inner = sorted(_visible(location)) if location.is_dir() else []
    folders = [path for path in inner if path.is_dir() and path.name != VIEWS]
    if not folders or any(path.suffix.lower() == ".png" for path in inner):
        return False
    return sum(path.stem.isdigit() for path in _visible(folders[0])) > 1


def stem(path: Path, suffixes: Collection[str]) -> str:
    """A file's name without its suffix, which may have two parts, as `.nii.gz` has."""
    name = path.name
    dots = (dot.start() for dot in re.finditer(r"\.", name))
    return normal(name[: next((at for at in dots if name[at:].lower() in suffixes), len(name) - len(path.suffix))])


def normal(name: str) -> str:
    """macOS stores é as two characters, where other systems store one."""
    return unicodedata.normalize("NFC", name)


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(len(part.lstrip("0")) if index % 2 else 0, part) for index, part in enumerate(re.split(r"(\d+)", name))]


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(HIDDEN)]


def _children(folder: Path, suffixes: Collection[str], descriptions: tuple[str, ...]) -> list[tuple[str, Path]]:
    visible = _visible(folder)
    endings = tuple(suffixes)
    found = [
        (stem(path, suffixes), path) for path in visible if path.name.lower().endswith(endings) and not path.is_dir()
    ]
    if found:
        return [entry for entry in found if not entry[1].name.lower().endswith(descriptions)] or found
    if inner := sorted(path.name for path in visible if path.is_dir()):
        raise InputError(
            f"{folder} holds only folders ({abbreviate(inner, 3)}). Name one of them, or use a pattern: "
            f"{folder}/{{name}}/* if each folder is an image, or {folder}/*/{{name}} to look in them all. "
            "If each is a video, give --task video, or in a campaign `videos` in place of `images`."
        )
    raise InputError(f"{folder} holds no file that can be read ({', '.join(sorted(suffixes))}).")


def _matches(pattern: Path, suffixes: Collection[str]) -> list[tuple[str, Path]]:
    root = root_of(pattern)
    rest = normal(pattern.relative_to(root).as_posix())
    ending = next((suffix for suffix in sorted(suffixes, key=len, reverse=True) if rest.lower().endswith(suffix)), "")
    if not ending and re.search(r"\.\w+$", rest) and any(root.glob(f"{'*/' * rest.count('/')}*{Path(rest).suffix}")):
        ending = Path(rest).suffix
    body = "".join(_expressions(_PLACEHOLDER.split(rest[: len(rest) - len(ending)].removesuffix(".*"))))
    endings = "|".join(map(re.escape, [ending] if ending else suffixes))
    expression = re.compile(f"{body}(?i:{endings})")
    found = []
    for relative in glob.iglob("*/" * rest.count("/") + "*", root_dir=root):
        match = expression.fullmatch(normal(Path(relative).as_posix()))
        if match and not (root / relative).is_dir():
            found.append((match["name"], root / relative))
    if not found:
        raise InputError(f"No file matches {pattern}.")
    return found


def _expressions(pieces: Iterable[str]) -> Iterable[str]:
    named = False
    for piece in pieces:
        if piece == "{name}":
            yield "(?P=name)" if named else "(?P<name>[^/]+)"
            named = True
        else:
            yield {"{annotator}": "[^/]+?", "*": "[^/]*?"}.get(piece) or re.escape(piece)
