"""Finding the images and videos in a tree of folders, and leaving out what `segment` wrote there."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from segassay.io import codecs, finding
from segassay.io.ownership import made_by_segment
from segassay.io.video.opening import is_video
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api.errors import abbreviate
from segassay_api.video import INDEX, VIEWS


@dataclass(frozen=True)
class Walk:
    registry: Registry
    sequence: bool
    """A folder of images is one video."""
    avoided: Collection[Path]
    """Resolved folders that hold no input, such as the output."""
    passed_over: list[Path] = field(default_factory=list)
    """The files of other kinds."""

    def inputs(self, folder: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
        """Each input with its name, which is its path from `folder` without the suffix."""
        above = *above, folder.resolve()
        try:
            entries = [path for path in folder.iterdir() if not path.name.startswith(finding.HIDDEN)]
            entries.sort(key=lambda path: finding.natural(path.name))
            folders = [path for path in entries if path.is_dir()]
        except PermissionError:
            if not prefix:
                raise
            log.warning(f"Passing over {folder}, which you have no permission to read.")
            return
        suffixes = (*codecs.suffixes(self.registry, "image"), *codecs.suffixes(self.registry, "video"))
        files: list[Path] = []
        for path in entries:
            if not path.is_dir():
                (files if path.name.lower().endswith(suffixes) else self.passed_over).append(path)
        files = self._without_masks(files, is_output=above[0] in self.avoided)
        folders = [path for path in folders if path.resolve() not in (*above, *self.avoided) and not self._ours(path)]
        if self.sequence and not all(is_video(self.registry, path) for path in files):
            if rest := [*folders, *(path for path in files if is_video(self.registry, path))]:
                log.warning(
                    f"The images of {folder} are one video, without {abbreviate((path.name for path in rest), 3)}."
                )
            yield prefix.removesuffix("/") or finding.normal(above[-1].name), folder
            return
        yield from ((prefix + finding.stem(path, suffixes), path) for path in files)
        for inner in folders:
            yield from self.inputs(inner, f"{prefix}{finding.normal(inner.name)}/", above)

    def _without_masks(self, files: list[Path], is_output: bool) -> list[Path]:
        """Telling a mask from a photograph takes decoding it, so the first PNG says whether to look at the others."""
        pictures = [path for path in files if path.suffix == ".png"]
        if not pictures:
            return files
        owns = partial(made_by_segment, self.registry)
        masks = set(filter(owns, pictures)) if is_output or owns(pictures[0]) else set()
        return [path for path in files if path not in masks]

    def _ours(self, folder: Path) -> bool:
        """Whether it is a sequence or the views of an earlier run."""
        if folder.name != VIEWS and not os.path.isfile(folder / INDEX):
            return False
        first = next(folder.rglob("[!.]*.png"), None)
        return first is not None and made_by_segment(self.registry, first)
