"""Video files and folders of frames, behind one interface."""

import operator
import os
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Self

from segassay.io import codecs
from segassay.io.colour import ImageRange, extent_of, to_rgb
from segassay.io.extents import range_of_files
from segassay.io.video.numbering import frame_files, frame_numbers
from segassay.registry.registry import Extra, Registry, load_registry
from segassay_api import Frames, Image, InputError, Pixels, Video


class FrameFolder:
    """The images of a folder or pattern, in numeric order."""

    times = None
    rotation = 0
    damage = None

    def __init__(
        self, registry: Registry, location: Path, raw: bool = False, image_range: ImageRange | None = None
    ) -> None:
        self._registry, self._raw, self._range = registry, raw, image_range
        found = frame_files(location, codecs.suffixes(registry, "image"))
        self.names, self.files, self.numbers = list(found), list(found.values()), frame_numbers(found)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, position: int) -> Image:
        path = self.files[position]
        pixels: Pixels = codecs.read(self._registry, path, "image")
        if self._raw:
            return pixels
        if self._range is None and extent_of(pixels):  # Each on its own scale, the frames would flicker.
            self._range = range_of_files(self._registry, self.files)
        return to_rgb(pixels, path, self._range)

    def __iter__(self) -> Frames:
        return (self[position] for position in range(len(self)))

    def close(self) -> None:
        """No file stays open."""


class OpenVideo:
    """A video as a sequence of upright RGB frames. `len`, `damage` and negative indices decode it to its end once."""

    def __init__(self, video: Video) -> None:
        self._video: Video | None = video

    @property
    def times(self) -> Sequence[Fraction] | None:
        """The second at which each frame starts, and then the end of the last. None for a folder."""
        return self._open.times

    @property
    def rotation(self) -> int:
        """The degrees by which the stored frames are turned, anticlockwise."""
        return self._open.rotation

    @property
    def damage(self) -> str | None:
        """If the file is truncated or corrupt, a sentence that says how far it decodes."""
        return self._open.damage

    def __len__(self) -> int:
        return len(self._open)

    def __getitem__(self, number: int) -> Image:
        number = operator.index(number)
        if number < 0 and number < -len(self):
            raise IndexError(f"There is no frame {number}: the video has {len(self):,}.")
        return self._open[number + len(self) if number < 0 else number]

    def __iter__(self) -> Frames:
        return iter(self._open)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the video, if one is open."""
        if self._video is not None:
            self._video.close()
        self._video = None

    @property
    def _open(self) -> Video:
        if self._video is None:
            raise InputError("This video is closed. Open it again.")
        return self._video


def open_video(path: str | os.PathLike[str], *, plugins: Iterable[Extra] = ()) -> OpenVideo:
    """Open a video file, or a folder or pattern of frames. `video[i]` is the i-th frame of a sequential decode."""
    return OpenVideo(open_source(load_registry(plugins), Path(path)))


def open_source(registry: Registry, path: Path, raw: bool = False, image_range: ImageRange | None = None) -> Video:
    """The caller closes it. With `raw`, the images of a folder keep their own channels and bit depth."""
    if not path.is_file():
        return FrameFolder(registry, path, raw, image_range)
    video: Video = codecs.read(registry, path, "video")
    return video


def frame_of(video: Video, number: int) -> Image:
    """The photograph for a mask's frame number. In a folder, that is the file with this number in its name."""
    if isinstance(video, FrameFolder):
        position = bisect_left(video.numbers, number)
        if position == len(video) or video.numbers[position] != number:
            raise InputError(f"{video.files[0].parent} has no frame {number}. Number the frames as the masks are.")
        return video[position]
    try:
        return video[number]
    except IndexError as error:
        raise InputError(str(error)) from None


def is_video(registry: Registry, path: Path) -> bool:
    """A file that could be either, such as a GIF, is a video if it has a second frame."""
    name = path.name.lower()
    if not name.endswith(tuple(codecs.suffixes(registry, "video"))):
        return False
    if not name.endswith(tuple(codecs.suffixes(registry, "image"))):
        return True
    try:
        with closing(open_source(registry, path)) as video:
            video[1]
    except (InputError, IndexError):
        return False
    return True
