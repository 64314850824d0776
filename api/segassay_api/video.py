"""Videos, their label sequences, and what a video metric receives."""

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

from segassay_api.arrays import Image
from segassay_api.errors import InputError
from segassay_api.masks import Mask
from segassay_api.pair import Pair
from segassay_api.protocol import Protocol
from segassay_api.user_files import is_hidden

Frames: TypeAlias = Iterator[Image]
"""What a video segmenter receives: the frames of one shot."""
SEQUENCE_INDEX_FILE = "sequence.json"
"""The file that makes a folder of masks a sequence."""
VIEWS = "views"
"""The folder of pictures that `segment` leaves beside its masks."""


def is_views_folder(folder: Path) -> bool:
    """Return whether this is the folder of pictures that `segment` leaves: named `views`, with only sub-folders."""
    if folder.name != VIEWS or not folder.is_dir():
        return False
    return all(path.is_dir() or is_hidden(path.name) for path in folder.iterdir())


def mean_colour(image: Image) -> list[int]:
    """Return the mean red, green and blue. A mask notes them as `source_colour`, to know its picture again."""
    return [round(float(value)) for value in image.mean(axis=0, dtype="f4").mean(axis=0)]


class Video(typing.Protocol):
    """Frames numbered from 0 in the order of a sequential decode, upright and in RGB."""

    @property
    def times(self) -> Sequence[Fraction] | None:
        """The second at which each frame starts, the first at 0, and then the second at which the last one ends."""

    @property
    def rotation(self) -> int:
        """The degrees by which stored frames are turned, anticlockwise."""

    @property
    def damage(self) -> str | None:
        """If the file is truncated or corrupt, a sentence that says how far it decodes."""

    def __len__(self) -> int: ...

    def __getitem__(self, number: int) -> Image: ...

    def __iter__(self) -> Frames: ...

    def close(self) -> None:
        """Close the file."""


@dataclass(frozen=True, eq=False)
class MaskSequence:
    """The masks of a video's frames, read one at a time. A label stands for the same region throughout."""

    numbers: Sequence[int]
    """The frames that have a mask, in rising order."""
    read: Callable[[int], Mask]
    """Gives the mask of a frame number."""
    files: Mapping[int, Path] = field(default_factory=dict)
    times: Mapping[int, tuple[Fraction, Fraction]] = field(default_factory=dict)
    """The seconds at which each frame starts and ends, where they are known."""
    cuts: Sequence[int] = ()
    """The frames, other than the first, that begin a shot."""
    source: Path | None = None
    """The video."""
    provenance: Mapping[str, Any] = field(default_factory=dict)


class Clip:
    """A predicted sequence beside a true one: what a video metric receives. It takes `intermediate`s too."""

    def __init__(
        self,
        prediction: MaskSequence | None,
        truth: MaskSequence | None,
        protocol: Protocol,
        frame: Callable[[int], Image] | None = None,
    ) -> None:
        """`prediction` is None where a method failed, and a metric is asked for its worst value."""
        self._prediction, self._truth, self._frame = prediction, truth, frame
        self.protocol = protocol

    @property
    def prediction(self) -> MaskSequence:
        """The predicted masks."""
        if self._prediction is None:
            raise InputError("There is no prediction.")
        return self._prediction

    @property
    def truth(self) -> MaskSequence:
        """The true masks."""
        if self._truth is None:
            raise InputError("This metric needs a truth.")
        return self._truth

    def frame(self, number: int) -> Image:
        """Return the picture of a frame number."""
        if self._frame is None:
            raise InputError("This metric looks at the frames. Give them with --images.")
        return self._frame(number)

    def pair(self, number: int) -> Pair:
        """One frame's masks, read anew. A frame that the prediction lacks is refused."""
        return Pair(self.prediction.read(number), self.truth.read(number), self.protocol)

    def without_prediction(self) -> "Clip":
        """Return this clip as it is for a method that failed."""
        return Clip(None, self._truth, self.protocol, self._frame)
