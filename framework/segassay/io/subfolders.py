"""Masks in sub-folders, as `segment` leaves them: which folders count, and the names of what they hold."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from segassay.io import codecs, finding
from segassay.io.finding import normal
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import InputError
from segassay_api.codecs import Reads
from segassay_api.errors import abbreviate
from segassay_api.origins import ORIGINS
from segassay_api.video import INDEX, holds_views


@dataclass(frozen=True)
class Tree:
    """A folder or pattern of masks. Its sub-folders are named by their paths from it, and itself by ""."""

    registry: Registry
    location: Path
    avoided: Collection[Path] = ()
    """Resolved folders that serve another purpose, though they may lie inside this one."""
    listed: Collection[str] = ()
    """The names of the items, if the location is a file that lists them."""

    @cached_property
    def folders(self) -> list[str]:
        """Those that hold masks."""
        if not finding.is_pattern(self.location) and not self.location.is_dir():
            return list(folders_of(self.listed))
        root = finding.root_of(self.location)
        return list(self._walk(root, "", (root.resolve(),)))

    @cached_property
    def clips(self) -> list[str]:
        """The sub-folders that `segment` wrote for videos."""
        return [folder for folder in self.folders if folder and os.path.isfile(self.location / folder / INDEX)]

    @cached_property
    def stills(self) -> list[str]:
        """The folders that `segment` wrote for images."""
        return [folder for folder in self.folders if os.path.isfile(self.location / folder / ORIGINS)]

    def _walk(self, folder: Path, name: str, above: tuple[Path, ...]) -> Iterator[str]:
        _, inside, files = next(os.walk(folder, onerror=_say_unreadable if name else None), ("", [], []))
        if self._holds_masks(name, (file.lower() for file in files if not file.startswith(finding.HIDDEN))):
            yield name
        for inner in sorted((each for each in inside if not each.startswith(finding.HIDDEN)), key=finding.natural):
            if (real := (folder / inner).resolve()) not in (*above, *self.avoided) and not holds_views(folder / inner):
                yield from self._walk(folder / inner, f"{name}/{inner}".removeprefix("/"), (*above, real))

    def _holds_masks(self, folder: str, names: Iterable[str]) -> bool:
        if finding.is_pattern(self.location):
            with suppress(InputError):  # Nothing matches.
                return bool(codecs.find(self.registry, within(self.location, folder), "labels"))
            return False
        endings = tuple(codecs.mask_suffixes(self.registry))
        return any(name.endswith(endings) for name in names)


def image_folders(pred: Tree, truths: Sequence[Tree]) -> list[list[str]]:
    """For each side, the folders to score. Sub-folders count if the sides have one in common; else that is said."""
    sides = [pred, *truths]
    # A pattern may start far above its files, so it is followed down only where another side leads.
    plain = [side for side in sides if not finding.is_pattern(side.location)]
    if not any(folder for side in plain for folder in side.folders):
        return [[""] for _ in sides]
    videos = {normal(folder) for side in plain for folder in side.clips} | {*pred.listed}
    folders = [[folder for folder in side.folders if normal(folder) not in videos] for side in sides]
    true = {normal(folder) for each in folders[1:] or folders for folder in each}
    if not any(folder and normal(folder) in true for folder in folders[0]):
        folders = [[""] for _ in sides]
    for side, taken in zip(sides, folders, strict=True):
        left = [folder for folder in side.folders if folder and folder not in taken]
        if side in plain and set(taken) & set(side.folders):  # Otherwise it is refused, with the cure.
            clips = [folder for folder in left if normal(folder) in videos]
            _pass_over(side, clips, "videos are scored apart, with --task video")
            _pass_over(
                side, [folder for folder in left if folder not in clips], "the other side has no such sub-folder"
            )
    return [each or [""] for each in folders]


def video_folders(tree: Tree, pred: Tree) -> dict[str, Path]:
    """The sequences at any depth, by name, where `pred` is what `segment` wrote for videos and perhaps images."""
    stills = {normal(folder) for folder in ("", *pred.stills)}
    left = [folder for folder in tree.folders if normal(folder) in stills]
    _pass_over(tree, left, "the masks of images there are scored apart, without --task video")
    return {normal(folder): tree.location / folder for folder in tree.folders if normal(folder) not in stills}


def find_in(registry: Registry, location: Path, folders: Iterable[str], kind: Reads) -> dict[str, list[Path]]:
    """The files of these sub-folders, under names such as `1998/cat`."""
    return {
        f"{normal(folder)}/{name}".removeprefix("/"): paths
        for folder in folders
        for name, paths in codecs.find(registry, within(location, folder), kind).items()
    }


def folders_of(names: Iterable[str]) -> Collection[str]:
    return dict.fromkeys(name.rpartition("/")[0] for name in names)


def within(location: Path, folder: str) -> Path:
    """A sub-folder, or the same pattern in it."""
    root = finding.root_of(location)
    return root / folder / location.relative_to(root)


def _pass_over(tree: Tree, folders: Collection[str], why: str) -> None:
    if folders:
        log.warning(f"Passing over {abbreviate((tree.location / folder for folder in folders), 4)}: {why}.")


def _say_unreadable(error: OSError) -> None:
    log.warning(f"Passing over {error.filename}: {error.strerror}.")
