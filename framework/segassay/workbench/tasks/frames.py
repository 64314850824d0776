"""Reading what is shown: an image or a frame, its truths, and a video's shots."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2

from segassay.io import codecs
from segassay.io.colour import to_rgb
from segassay.io.video.opening import FrameFolder, open_source
from segassay.io.video.sequences import read_sequence
from segassay.protocol.conforming import annotators
from segassay.segmenting.shots import find_cuts
from segassay.visuals.backdrops import brightened
from segassay.workbench.allowed_paths import Source
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Mask, Pixels, Scan, Segmentation, Video

_THUMBNAIL = 360
_STEP = 4  # The page reads a few frames ahead, and skips some while a key is held down.
_BLOCK_FRAMES, _BLOCK_BYTES = 32, 2**27


@dataclass(frozen=True)
class Picture:
    """An encoded picture, with facts about it for the page."""

    data: bytes
    facts: Mapping[str, Any] = field(default_factory=dict)
    media_type: str = "image/bmp"

    @classmethod
    def of(cls, image: Image, **facts: Any) -> "Picture":
        """Uncompressed, since over loopback that is both exact and the quickest."""
        return cls(cv2.imencode(".bmp", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes(), facts)


@dataclass(frozen=True)
class Still:
    """An image, or the frame at one position of a video."""

    source: Source
    position: int = 0

    def scan(self, workspace: Workspace) -> Scan:
        """The pixels, with the spacing that an image's file states."""
        return workspace.recall("scan", self, lambda: self._decode(workspace))

    def pixels(self, workspace: Workspace) -> Pixels:
        """The values that an image's file holds, or a frame in RGB."""
        return self.scan(workspace).pixels

    def raw_scan(self, workspace: Workspace) -> Scan:
        """As `scan`, but a frame in a folder keeps its own channels and bit depth too."""
        scan = self.scan(workspace)
        video = open_video(workspace, self.source) if self.source.video else None
        if isinstance(video, FrameFolder):
            return Scan(codecs.read(workspace.registry, video.files[self.position], "image"))
        return scan

    def image(self, workspace: Workspace) -> Image:
        """The picture in RGB."""
        return to_rgb(self.pixels(workspace), self.source.path, self.source.image_range)

    def shown(self, workspace: Workspace) -> Image:
        """A dim image, as from a fluorescence microscope, is brightened. A frame is not, or the video would flicker."""
        image = self.image(workspace)
        return image if self.source.video else brightened(image)

    def number(self, workspace: Workspace) -> int:
        """The number that its mask has."""
        self.pixels(workspace)
        video = open_video(workspace, self.source)
        return video.numbers[self.position] if isinstance(video, FrameFolder) else self.position

    def masks(self, workspace: Workspace, path: Path) -> Segmentation | None:
        """What a file holds, or what a sequence holds for this frame."""
        if not self.source.video:
            return recall_masks(workspace, path)
        sequence = workspace.recall("sequence", _version(path), lambda: read_sequence(workspace.registry, path))
        number = self.number(workspace)
        return sequence.read(number) if number in sequence.numbers else None

    def truths(self, workspace: Workspace, paths: Sequence[Path]) -> list[Mask]:
        """One mask for each annotator."""
        return [mask for path in paths if (found := self.masks(workspace, path)) for mask in annotators(found, path)]

    def _decode(self, workspace: Workspace) -> Scan:
        if not self.source.video:
            return codecs.read_scan(workspace.registry, self.source.path)
        recent_frames = workspace.recall("frames", self.source, _FrameCache)
        try:
            return Scan(recent_frames.frame(open_video(workspace, self.source), self.position))
        except IndexError:
            raise InputError(f"{self.source.path.name} has no frame {self.position}.") from None


class _FrameCache:
    """A step back costs a decode from the last key frame, so the frames before it are kept for the steps to come."""

    def __init__(self) -> None:
        self._block: dict[int, Image] = {}
        self._position, self._bytes = -1, 1

    def frame(self, video: Video, position: int) -> Image:
        stepped_back = 0 < self._position - position <= _STEP
        if stepped_back and position not in self._block and not isinstance(video, FrameFolder):
            first = max(position - min(_BLOCK_FRAMES, _BLOCK_BYTES // self._bytes), 0)
            self._block = {each: video[each] for each in range(first, position + 1)}
        image = self._block[position] if position in self._block else video[position]
        self._position, self._bytes = position, image.nbytes
        return image


def recall_masks(workspace: Workspace, path: Path) -> Segmentation:
    """Read a file of masks, unless the worker still has this version of it."""
    return workspace.recall("masks", _version(path), lambda: codecs.read_segmentation(workspace.registry, path))


def _version(path: Path) -> tuple[Path, int]:
    return path, path.stat().st_mtime_ns if path.exists() else 0


def open_video(workspace: Workspace, source: Source) -> Video:
    """Open a video, unless the worker has it open."""
    return workspace.recall("video", source, lambda: _open(workspace, source))


def _open(workspace: Workspace, source: Source) -> Video:
    return open_source(workspace.registry, source.path, image_range=source.image_range)


def photograph(workspace: Workspace, still: Still) -> Picture:
    """The picture as it is shown."""
    return Picture.of(still.shown(workspace))


def thumbnail(workspace: Workspace, still: Still) -> Picture:
    """The picture as a small JPEG."""
    image = still.shown(workspace)
    scale = min(1, _THUMBNAIL / max(image.shape[:2]))
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    small = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return Picture(cv2.imencode(".jpg", small)[1].tobytes(), media_type="image/jpeg")


def frame_numbers(workspace: Workspace, source: Source) -> list[int] | None:
    """The numbers in the names of a folder's frames. A video file's frames count from 0, and give None."""
    video = open_video(workspace, source)
    return list(video.numbers) if isinstance(video, FrameFolder) else None


def timeline(workspace: Workspace, source: Source) -> dict[str, Any]:
    """A video's number of frames, its cuts, and any damage."""

    def look_through() -> dict[str, Any]:
        with closing(_open(workspace, source)) as video:
            cuts = find_cuts(video[position] for position in range(len(video)))
            numbers = list(video.numbers) if isinstance(video, FrameFolder) else None
            return {"count": len(video), "cuts": cuts, "numbers": numbers, "damage": video.damage}

    return workspace.recall("timeline", source, look_through)
