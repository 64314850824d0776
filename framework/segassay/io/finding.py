"""Patterns such as `masks/{name}_gt.png`, and the names of the files in one folder."""

import glob
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from segassay.io.name_tables import SourcesByName
from segassay_api import InputError, abbreviate, is_hidden

ZARR = ".zarr"
_ZARR_FILES = ("zarr.json", ".zarray", ".zgroup")
_HDF5 = (".h5", ".hdf5", ".hdf")
_DOT, _NUMBER = re.compile(r"\."), re.compile(r"\d+")
_PART = re.compile(r"\{(annotator|class|object)(?:=([^{}/]*))?\}")
_PLACEHOLDER = re.compile(r"(\{name\}|\{(?:annotator|class|object)(?:=[^{}/]*)?\}|\*)")


class Match(NamedTuple):
    """A file that fits a pattern."""

    name: str
    part: str
    """What stands in place of `{annotator}`, `{class}` or `{object}`."""
    path: Path


def is_store(path: Path) -> bool:
    """Return whether a path is one array's home but no file: a Zarr folder, or a data set inside an HDF5 file."""
    if os.path.isdir(path):
        return path.name.lower().endswith(ZARR) or any(os.path.isfile(path / name) for name in _ZARR_FILES)
    return holder_of(path) != path


def holder_of(path: Path) -> Path:
    """Return `cells.h5` for `cells.h5/labels`, and any other path as it is."""
    if ".h" not in str(path).lower():
        return path
    return next((each for each in path.parents if each.suffix.lower() in _HDF5 and each.is_file()), path)


def is_file(path: Path) -> bool:
    """Return whether a path is something that one codec reads: a file or a store."""
    return path.is_file() or is_store(path)


def is_folder(path: Path) -> bool:
    """Return whether a path is a folder in which to look for files. A Zarr store is not."""
    return path.is_dir() and not is_store(path)


def is_pattern(location: Path) -> bool:
    """Return whether a location has a placeholder such as `{name}`, and is not a file that is really called so."""
    text = str(location)
    return ("{name}" in text or _PART.search(text) is not None) and not location.exists()


def parts_in(location: Path) -> str | None:
    """Return what a pattern says that an item's several files are: "annotator", "class" or "object"."""
    kinds = {kind for kind, _ in _PART.findall(str(location))} if is_pattern(location) else set()
    if len(kinds) > 1:
        raise InputError(f"{location} has both {{{min(kinds)}}} and {{{max(kinds)}}}. A pattern takes one of them.")
    return min(kinds, default=None)


def root_of(location: Path) -> Path:
    """Return the folder in which a pattern starts to look. Any other location stands for itself."""
    if not is_pattern(location):
        return location
    return Path(*takewhile(lambda part: not _PLACEHOLDER.search(part), location.parts))


def find(location: Path, suffixes: Collection[str], descriptions: Collection[str] = ()) -> SourcesByName[Path]:
    """Return the files of one folder, a pattern or a single file, by name. It is an error if there are none.

    Hidden files and other kinds are passed over. So are the `descriptions` among the suffixes, in a folder that also
    holds the masks which they describe.
    """
    if is_pattern(location):
        found = by_name((match.name, match.path) for match in matches(location, suffixes))
        if not found:
            raise InputError(f"No file matches {location}.")
    elif is_folder(location):
        found = _children(location, suffixes, descriptions)
    elif is_file(location):
        found = by_name([(stem(location, suffixes), location)])
    else:
        before, star, after = str(location).rpartition("*")
        hint = f" A pattern needs {{name}}, as in '{before}{{name}}{after}'." if star else ""
        raise InputError(f"{location} does not exist.{hint}")
    if not allows_several(location):
        refuse_namesakes(found)
    return found


def allows_several(location: Path) -> bool:
    """Return whether a location is a pattern that may give an item more than one file."""
    return is_pattern(location) and ("*" in str(location) or parts_in(location) is not None)


def refuse_namesakes(found: SourcesByName[Path]) -> None:
    """Stop where two files, such as `a.png` and `a.tif`, have one name."""
    for name in found.several():
        paths, own = found[name], name.rpartition("/")[2]
        patterns = abbreviate(normal(str(path)).replace(f"{name}.", "{name}.") for path in paths)
        raise InputError(
            f"{abbreviate(path.name for path in paths)} in {paths[0].parent} all have the name {own!r}. "
            f"Choose one kind with a pattern: {patterns}."
        )


def by_name(named: Iterable[tuple[str, Path | str]]) -> SourcesByName[Path]:
    """Group files by their names, in natural order."""
    found = SourcesByName[Path]()
    for name, path in named:
        found.add_file(name, str(path))
    for name in found.several():
        found[name] = sorted(found[name], key=lambda path: natural(str(path)))
    found.order(sorted(found, key=natural))
    return found


def matches(pattern: Path, suffixes: Collection[str]) -> Iterator[Match]:
    """Yield the files that fit a pattern. Without `{name}`, they are all named after the pattern's folder."""
    root = root_of(pattern)
    rest = normal(pattern.relative_to(root).as_posix())
    ending = next((suffix for suffix in sorted(suffixes, key=len, reverse=True) if rest.lower().endswith(suffix)), "")
    if not ending and re.search(r"\.\w+$", rest) and any(root.glob(f"{'*/' * rest.count('/')}*{Path(rest).suffix}")):
        ending = Path(rest).suffix
    body = "".join(_expressions(_PLACEHOLDER.split(rest[: len(rest) - len(ending)].removesuffix(".*"))))
    endings = "|".join(map(re.escape, [ending] if ending else suffixes))
    expression = re.compile(f"{body}(?i:{endings})")
    only_name = normal(root.resolve().name)
    for relative, inner in _candidates(root, rest):
        name = normal(Path(relative).as_posix())
        match = None if inner else expression.fullmatch(name)
        if not match and (inner or ZARR in name.lower()) and is_store(root / relative / inner):
            match = re.fullmatch(body, f"{name}/{inner}" if inner else name)  # What lies in a store has no suffix.
        if match and not is_folder(root / relative):
            groups = match.groupdict()
            yield Match(groups.get("name", only_name), groups.get("part", ""), root / relative / inner)


def _candidates(root: Path, pattern: str) -> Iterator[tuple[str, str]]:
    """Yield the paths at a pattern's depth. If it leads into HDF5 files, yield those, each with the path inside."""
    parts = pattern.split("/")
    depth = next((k for k, part in enumerate(parts) if part.lower().endswith(_HDF5)), len(parts) - 1)
    for relative in glob.iglob("*/" * depth + "*", root_dir=root):
        yield relative, "/".join(parts[depth + 1 :])


def stem(file: Path | str, suffixes: Collection[str]) -> str:
    """Return a file's name without its suffix, which may have two parts.

    >>> stem(Path("scan.v2.nii.gz"), [".nii.gz"])
    'scan.v2'
    """
    name = os.path.basename(file)
    for dot in _DOT.finditer(name):
        if name[dot.start() :].lower() in suffixes:
            return normal(name[: dot.start()])
    return normal(Path(name).stem)


def normal(name: str) -> str:
    """Return a name in one Unicode form: macOS stores é as two characters, where other systems store one."""
    return unicodedata.normalize("NFC", name)


def natural(name: str) -> str:
    """Return a sort key that puts 1 before 02, and 02 before 10."""
    return _NUMBER.sub(_sortable, name)


def _sortable(number: re.Match[str]) -> str:
    """A number is set off from the text, and begins with its length. Its padding only breaks a tie."""
    digits = number[0].lstrip("0")
    return f"\0{chr(len(digits))}{digits}{chr(len(number[0]))}"


def _children(folder: Path, suffixes: Collection[str], descriptions: Collection[str]) -> SourcesByName[Path]:
    visible = [path for path in folder.iterdir() if not is_hidden(path.name)]
    endings = tuple(suffixes)
    files = [path for path in visible if path.name.lower().endswith(endings) and not is_folder(path)]
    if files:
        masks = [path for path in files if not path.name.lower().endswith(tuple(descriptions))]
        return by_name((stem(path, suffixes), path) for path in masks or files)
    if inner := sorted(path.name for path in visible if path.is_dir()):
        raise InputError(
            f"{folder} holds only folders ({abbreviate(inner, 3)}). Name one of them, or use a pattern: "
            f"{folder}/{{name}}/* if each folder is an image, or {folder}/*/{{name}} to look in them all. "
            "If each is a video, give --task video."
        )
    raise InputError(f"{folder} holds no file that can be read ({', '.join(sorted(suffixes))}).")


def _expressions(pieces: Iterable[str]) -> Iterator[str]:
    """Yield the regular expression for each piece of a pattern. A repeated placeholder repeats its text."""
    seen = set()
    for piece in pieces:
        part = _PART.fullmatch(piece)
        if piece == "{name}":
            group, allowed = "name", "[^/]+"
        elif part:
            group, allowed = "part", "|".join(map(re.escape, part[2].split(","))) if part[2] else "[^/]+?"
        else:
            yield "[^/]*?" if piece == "*" else re.escape(piece)
            continue
        yield f"(?P={group})" if group in seen else f"(?P<{group}>{allowed})"
        seen.add(group)
