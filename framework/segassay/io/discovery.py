"""`discover`: the one walk through a tree of folders, for masks, images and videos alike."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from segassay.compact import LazyList
from segassay.io import codecs, finding
from segassay.io.drawings import masks_among
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import Folder, InputError, is_hidden
from segassay_api.video import is_views_folder

Kind: TypeAlias = Literal["labels", "image", "video", "media"]
"""What to look for. "media" are images and videos together."""

_RUN_STORE = "results.sqlite"
_PROBABILITIES = {"probabilities.npy", "softmax.npy"}


def discover(registry: Registry, location: Path, kind: Kind, avoided: Collection[Path] = ()) -> Iterator[Folder]:
    """Yield a folder and then, in natural order, those below it, each with the files that a codec reads as `kind`.

    A pattern is applied in each folder, from the one in which it starts. A single file is a folder that holds only it.

    These are not entered: hidden folders, links that lead in a circle, a run's output, the resolved folders in
    `avoided`, and any that the caller removes from a folder's `subfolders` before asking for the next.
    """
    root = finding.root_of(location)
    suffixes = suffixes_of(registry, kind)
    if finding.is_folder(root):
        pattern = location.relative_to(root) if root != location else None
        if pattern and kind == "labels":
            suffixes = codecs.suffixes(registry, kind)  # A pattern may ask for the descriptions of masks.
        yield from _Walk(registry, kind, suffixes, pattern, avoided).folders(root, "", (root.resolve(),))
    else:
        yield Folder("", location.parent, finding.find(location, suffixes), [])


def suffixes_of(registry: Registry, kind: Kind) -> set[str]:
    """Return the endings of the files of one kind. Descriptions of masks, such as MPEG-7, are not among them."""
    if kind == "media":
        return codecs.suffixes(registry, "image") | codecs.suffixes(registry, "video")
    return codecs.mask_suffixes(registry) if kind == "labels" else codecs.suffixes(registry, kind)


@dataclass(frozen=True)
class _Walk:
    registry: Registry
    kind: Kind
    suffixes: Collection[str]
    pattern: Path | None
    avoided: Collection[Path]

    def folders(self, path: Path, name: str, above: tuple[Path, ...]) -> Iterator[Folder]:
        try:
            folder = self._listed(path, name, above)
        except OSError as error:
            if not name:
                raise InputError(f"Cannot list {path}: {error.strerror}.") from None
            log.warning(f"Passing over {path}: {error.strerror}.")
            return
        yield folder
        for inner in folder.subfolders:
            inner_name = folder.item_name(finding.normal(inner))
            yield from self.folders(path / inner, inner_name, (*above, (path / inner).resolve()))

    def _listed(self, path: Path, name: str, above: tuple[Path, ...]) -> Folder:
        endings = tuple(self.suffixes)
        files, subfolders, others = [], [], []
        with os.scandir(path) as entries:
            for entry in entries:
                if is_hidden(entry.name):
                    continue
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                is_folder = is_folder and not entry.name.lower().endswith(finding.ZARR)
                if is_folder and self._may_enter(path / entry.name, above):
                    subfolders.append(entry.name)
                elif not is_folder and not self.pattern and entry.name.lower().endswith(endings):
                    files.append(entry.name)
                else:
                    others.append(entry.name)
        if self.pattern:
            matches = finding.matches(path / self.pattern, self.suffixes)
            found = finding.by_name((match.name, match.path) for match in matches)
        else:
            if self.kind == "labels":
                files, others = self._with_shapes(path, files, others, bool(subfolders))
            start = os.path.join(path, "")
            found = finding.by_name((finding.stem(file, self.suffixes), start + file) for file in files)
        for own in found.several() if self.kind == "labels" else ():
            found[own] = [file for file in found[own] if not _holds_probabilities(file)] or found[own]
        return Folder(name, path, found, sorted(subfolders, key=finding.natural), sorted(others))

    def _with_shapes(
        self, path: Path, rasters: list[str], others: list[str], has_subfolders: bool
    ) -> tuple[list[str], list[str]]:
        """Return the names of a folder's masks and of its other entries, once files of drawn shapes are considered."""
        endings = tuple(codecs.suffixes(self.registry, "shapes"))
        candidates = [path / name for name in others if name.lower().endswith(endings)]
        if not candidates:
            return rasters, others
        masks = masks_among(self.registry, LazyList(rasters, path.joinpath), candidates)
        if has_subfolders and not rasters and not any(file.stat().st_size for file in masks):
            return rasters, others  # An empty log beside folders of masks is no image without objects.
        names = [file.name for file in masks]
        return (rasters, others) if names == rasters else (names, list({*others, *rasters}.difference(names)))

    def _may_enter(self, folder: Path, above: tuple[Path, ...]) -> bool:
        if folder.resolve() in (*above, *self.avoided) or os.path.isfile(folder / _RUN_STORE):
            return False
        return self.kind != "labels" or not is_views_folder(folder)


def _holds_probabilities(path: Path) -> bool:
    """Return whether this is the archive that nnU-Net saves beside a mask of the same name."""
    if path.suffix.lower() == ".npz":
        import zipfile

        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return not _PROBABILITIES.isdisjoint(archive.namelist())
    return False
