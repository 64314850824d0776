"""The paths that the workbench was given. Every name in a request becomes a file here, or is refused."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from segassay.hashing import digest
from segassay.io import codecs, finding
from segassay.io.colour import ImageRange
from segassay.io.histories import TRUTH
from segassay.io.video.opening import is_video
from segassay.registry.registry import Registry
from segassay.workbench.truths import image_truths, video_truths
from segassay_api import InputError, SegassayError, is_hidden
from segassay_api._files import can_write_in

SEGMENTED = "segmented"
OTHER_OUTPUT = "start `segassay view` again with another folder as -o"
"""Ends a message, since the page itself cannot choose an output."""


class Forbidden(SegassayError):
    """A request named something outside the given paths."""


@dataclass(frozen=True)
class Source:
    """An image, a video or a folder of frames."""

    path: Path
    name: str
    video: bool
    changed: int
    """When it was last written, so that a worker reads an edited file again."""
    image_range: ImageRange | None = None
    """Black and white, if the user or a campaign has settled them."""

    @classmethod
    def at(cls, registry: Registry, path: Path, image_range: ImageRange | None = None) -> "Source":
        """Describe the source at this path."""
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        suffixes = codecs.suffixes(registry, "image") | codecs.suffixes(registry, "video")
        name = finding.normal(path.name) if path.is_dir() else finding.stem(path, suffixes)
        return cls(path, name, path.is_dir() or is_video(registry, path), path.stat().st_mtime_ns, image_range)


@dataclass(frozen=True)
class AllowedPaths:
    """What the user gave on the command line."""

    registry: Registry
    root: Path
    output: Path
    """Holds `truth`, `segmented` and `.strokes`, in a sub-folder for each sub-folder of the root."""
    truth: Path | None = None
    sequence: bool = False
    output_is_spare: bool = False
    """The pictures' folder cannot be written and no output was given, so it lies in the user's home."""
    image_range: ImageRange | None = None

    @classmethod
    def given(
        cls, registry: Registry, path: Path, output: Path | None, truth: Path | None, sequence: bool
    ) -> "AllowedPaths":
        """Check the command line's paths, and choose the output."""
        for location in (path, truth):
            if location and not location.exists() and not (location is truth and finding.is_pattern(location)):
                raise InputError(f"{location} does not exist.")
        if sequence and not path.is_dir():
            raise InputError(f"{path} is one file. With --sequence, give the folder that holds the frames.")
        if truth and truth.is_file() and path.is_dir():
            raise InputError(f"{truth} is one file, but {path} is a folder. Give a folder or pattern as --truth.")
        root = path.resolve()
        beside = root.parent if sequence or root.is_file() else root
        if output and not _can_save_in(output.resolve()):
            raise InputError(f"Nothing could be saved in {output}. Choose a folder that you can write to (-o).")
        spare = Path.home() / "segassay" / f"{beside.name}-{digest(str(beside))[:6]}"
        use_spare = output is None and not _can_save_in(beside) and _can_save_in(spare)
        output = output or (spare if use_spare else beside)
        return cls(registry, root, output.resolve(), truth and truth.resolve(), sequence, use_spare)

    @cached_property
    def single(self) -> bool:
        """Whether one picture or video was opened, and not a folder of them."""
        return self.sequence or self.root.is_file()

    @property
    def base(self) -> Path:
        """What the names in requests are relative to."""
        return self.root.parent if self.single else self.root

    def readable(self, path: Path) -> Path:
        """`path`, if it lies under a given path once its links are followed."""
        truths = [finding.root_of(self.truth)] if self.truth else []
        if self.output_is_spare:
            truths.append(self.base / TRUTH)
        return under(path, self.root, *truths, *(self.output / kind for kind in (TRUTH, SEGMENTED)))

    def folder(self, name: str) -> Path:
        """The path that a request names."""
        return under(self.base / _relative(name), self.root)

    def source(self, item: str) -> Source:
        """The picture or video that a request names."""
        path = self.folder(item)
        if path.is_dir():
            if not self.sequence:
                raise InputError(f"{item or path.name} is a folder. If it holds frames, open it with --sequence.")
            self.whole_folder(path)
        return Source.at(self.registry, path, self.image_range)

    def written(self, item: str, kind: str, *names: str) -> Path:
        """The path of something that is made from `item`."""
        return self.writable(self.output.joinpath(_relative(item).parent, kind, *names))

    def writable(self, path: Path) -> Path:
        """`path`, if it lies under the output."""
        return under(path, self.output)

    def truths(self, item: str, source: Source) -> tuple[Path, ...]:
        """A file for each annotator, or a video's folder of masks."""
        found = self._truths(item, source)
        if not found and self.output_is_spare and not self.truth:  # Those beside the pictures can still be read.
            return replace(self, output=self.base)._truths(item, source)
        return found

    def _truths(self, item: str, source: Source) -> tuple[Path, ...]:
        if self.truth and self.truth.is_file():
            return (self.truth,)
        if self.truth and finding.is_pattern(self.truth):
            location = self.truth
        else:
            location = self.truth / _relative(item).parent if self.truth else self.written(item, TRUTH)
        if not finding.root_of(location).exists():
            return ()
        if source.video:
            found = video_truths(self.registry, source.path, source.name, location, bool(self.truth and self.single))
        else:
            found = image_truths(self.registry, source.path, source.name, location, by_affix=bool(self.truth))
        return tuple(self.whole_folder(self.readable(path)) for path in found)

    def listing(self, name: str) -> list[dict[str, Any]]:
        """A folder's sub-folders, campaigns, videos and images."""
        images, videos = (tuple(codecs.suffixes(self.registry, kind)) for kind in ("image", "video"))
        folder = self.base if self.single else self.folder(name)
        if not folder.is_dir():
            raise InputError(f"There is no folder {name}.")
        entries = []
        for path in [self.root] if self.single else folder.iterdir():
            if is_hidden(path.name) or (path.is_symlink() and not path.resolve().is_relative_to(self.root)):
                continue
            if path.is_dir():
                kind = "video" if self.sequence else "campaign" if is_campaign(path) else "folder"
            elif path.name.lower().endswith(images + videos):
                kind = "image" if path.name.lower().endswith(images) else "video"
            else:
                continue
            entries.append({"name": path.name, "path": path.relative_to(self.base).as_posix(), "kind": kind})
        return sorted(entries, key=lambda entry: (entry["kind"] in ("image", "video"), finding.natural(entry["name"])))

    def whole_folder(self, folder: Path) -> Path:
        """`folder`, if none of its files is a link that leads elsewhere."""
        for path in folder.iterdir() if folder.is_dir() else ():
            if path.is_symlink():
                self.readable(path)
        return folder


def is_campaign(folder: Path) -> bool:
    """Whether a folder is the output of `run` or `score -o`."""
    return (folder / "results.json").is_file() and (folder / "run.json").is_file()


def _can_save_in(folder: Path) -> bool:
    """Whether the folder can be written, or else made. On Windows, even its drive may not exist."""
    existing = next((path for path in (folder, *folder.parents) if os.path.exists(path)), None)
    return existing is not None and can_write_in(existing)


def _relative(name: str) -> Path:
    path = Path(name)
    if path.anchor or ".." in path.parts or "\0" in name:
        raise Forbidden(f"{name!r} lies outside the paths that the workbench was given.")
    return path


def under(path: Path, *roots: Path) -> Path:
    """Return `path` if it lies under one of the roots once its links are followed, and refuse it otherwise."""
    if "\0" in str(path) or not any(map(path.resolve().is_relative_to, roots)):
        raise Forbidden(f"{path.name!r} lies outside the paths that the workbench was given.")
    return path
