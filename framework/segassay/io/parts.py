"""One mask that is stored as a file for each of its classes or objects."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io import codecs, finding
from segassay.registry.registry import Registry
from segassay_api import Bools, InputError, Mask, Source, abbreviate, mask_from_classes, mask_from_objects

_NUMBERED_CLASS = re.compile(r"(?:(?:class|label)[_\- ]?)?(\d{1,9})", re.IGNORECASE)
_TOLERANCE = 1e-3  # Of a pixel.


@dataclass(frozen=True)
class Parts:
    """A source that a worker calls to join the files into one `Mask`."""

    registry: Registry
    pattern: Path
    """It finds the files again, such as `truth/case1/{class}.nii.gz`."""
    files: Sequence[Path]
    classes: Sequence[int] | None = None
    """The class of each file. None if each is an object."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    """Those of all items, so that a class has one number throughout."""

    def __str__(self) -> str:
        return str(self.pattern)

    def __call__(self) -> Mask:
        masks = (read_part(self.registry, path) for path in self.files)
        first = next(masks)
        voids: list[Bools] = []
        planes = self._planes(first, masks, voids)
        if self.classes is None:
            joined = mask_from_objects(planes)
        else:
            joined = mask_from_classes(zip(self.classes, planes, strict=True), max(0, *self.classes, *self.class_names))
        return replace(
            joined,
            spacing=first.spacing,
            unit=first.unit,
            orientation=first.orientation,
            exif_orientation=first.exif_orientation,
            axes=first.axes,
            grid=first.grid,
            void=voids[0] if voids else None,
            class_names=self.class_names,
            arbitrary_numbers=joined.arbitrary_numbers or bool(self.class_names),
        )

    def _planes(self, first: Mask, rest: Iterable[Mask], voids: list[Bools]) -> Iterator[Bools]:
        """Yield each file's foreground, one at a time, and keep the union of their voids in `voids`."""
        for path, mask in zip(self.files, chain([first], rest), strict=True):
            if mask.shape != first.shape or not _lie_alike(mask, first):
                raise InputError(
                    f"{path} and {self.files[0]} are parts of one mask, but differ in their shape or position. "
                    "Save all parts on one grid."
                )
            if not is_binary(mask):
                raise InputError(
                    f"{path} is one part of a mask, but holds more than 0 and one other value. Save it as a binary "
                    f"mask, or if it is a whole mask, choose it with a pattern such as FOLDER/{{name}}/{path.name}."
                )
            if mask.void is not None:
                voids[:] = [mask.void | voids[0] if voids else mask.void]
            yield foreground(mask)


def parts_of(
    registry: Registry, found: Mapping[str, tuple[Path, Mapping[Path, str]]], kind: str
) -> dict[str, list[Source]]:
    """Return each item's source, from its pattern and from its files with their part names.

    `kind` is "class" or "object". Classes are numbered alphabetically over all items, unless their names are numbers.
    """
    numbers, class_names = _class_numbers({part for _, files in found.values() for part in files.values()})
    sources: dict[str, list[Source]] = {}
    for name, (pattern, files) in found.items():
        paths = sorted((path.absolute() for path in files), key=lambda path: finding.natural(str(path)))
        if kind == "object":
            sources[name] = [Parts(registry, pattern.absolute(), paths)] if paths else []
            continue
        if len(set(files.values())) < len(files):
            raise InputError(f"{name} has a class twice among {abbreviate(files)}. Choose one kind with a pattern.")
        class_of = {path.absolute(): numbers[part] for path, part in files.items()}
        sources[name] = [Parts(registry, pattern.absolute(), paths, [class_of[path] for path in paths], class_names)]
    return sources


def parts_by_pattern(registry: Registry, patterns: Mapping[str, Path]) -> dict[str, list[Source]]:
    """Return the sources that a `{class}` or `{object}` pattern finds. It is given once for each sub-folder."""
    found: dict[str, tuple[Path, dict[Path, str]]] = {}
    kind = None
    for folder, pattern in patterns.items():
        kind = finding.parts_in(pattern)
        for name, part, path in finding.matches(pattern, codecs.mask_suffixes(registry)):
            own = Path(str(pattern).replace("{name}", name))
            found.setdefault(f"{folder}/{name}".removeprefix("/"), (own, {}))[1][path] = part
    return parts_of(registry, found, kind or "object")


def read_file_or_parts(registry: Registry, location: Path) -> Any:
    """Read a file of labels as its codec returns it, or the one mask of a pattern such as `case1/{class}.nii.gz`."""
    if finding.parts_in(location) not in ("class", "object"):
        return codecs.read(registry, location, "labels")
    sources = list(chain(*parts_by_pattern(registry, {"": location}).values()))
    if len(sources) != 1 or not isinstance(sources[0], Parts):
        raise InputError(f"{location} matches the files of {len(sources)} masks, but one is needed.")
    return sources[0]()


def files_behind(sources: Iterable[object]) -> Iterator[Path]:
    """Yield the sources that are paths, and the files of those that are parts."""
    for source in sources:
        if isinstance(source, Parts):
            yield from source.files
        elif isinstance(source, Path):
            yield source


def source_record(source: object) -> str | None:
    """Return the absolute path or pattern from which a source can be read again, if it has one."""
    if isinstance(source, Parts):
        return str(source.pattern)
    return str(source.absolute()) if isinstance(source, Path) else None


def read_part(registry: Registry, path: Path) -> Mask:
    """Read a file that must hold a single label map."""
    mask = codecs.read_segmentation(registry, path)
    if not isinstance(mask, Mask):
        raise InputError(f"{path} holds several segmentations, so it cannot be one part of a mask. Move it away.")
    return mask


def foreground(mask: Mask) -> Bools:
    """Return the pixels that are neither background nor void."""
    marked: Bools = mask.labels != (mask.background or 0)
    return marked if mask.void is None else marked & ~mask.void


def is_binary(mask: Mask) -> bool:
    """Return whether a mask holds at most one value besides its background."""
    marked = foreground(mask)
    count = np.count_nonzero(marked)
    top = mask.labels.max() if mask.void is None else mask.labels.max(where=marked, initial=0)
    return not count or count == np.count_nonzero(mask.labels == top)


def _lie_alike(one: Mask, other: Mask) -> bool:
    if one.grid is None or other.grid is None:
        return one.grid is other.grid
    first, second = (np.array([mask.grid.origin, *mask.grid.steps]) for mask in (one, other) if mask.grid)
    return first.shape == second.shape and np.allclose(first, second, 0, _TOLERANCE * np.abs(first[1:]).max())


def _class_numbers(names: set[str]) -> tuple[dict[str, int], dict[int, str]]:
    """Return the number of each part's name, and the names that a mask should state."""
    numbers = {name: 0 for name in names if name.lower() == "background"}
    classes = sorted(names - numbers.keys(), key=lambda name: (finding.natural(name.lower()), name))
    stated = {name: int(match[1]) for name in classes if (match := _NUMBERED_CLASS.fullmatch(name))}
    if len(stated) == len(classes):
        return numbers | stated, {}
    return numbers | {name: number for number, name in enumerate(classes, 1)}, dict(enumerate(classes, 1))
