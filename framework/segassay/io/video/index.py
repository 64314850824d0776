"""The index file, which makes a folder of region maps a sequence."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from segassay.messages import describe_error
from segassay_api import InputError
from segassay_api.atomic import atomic_write
from segassay_api.video import SEQUENCE_INDEX_FILE

_FORMAT, _VERSION = "segassay-sequence", 1
_SECONDS = re.compile(r"[0-9]{1,20}(/[1-9][0-9]{0,19})?")


class Frame(NamedTuple):
    """One frame of a sequence: its number in the video, its file and its times."""

    number: int
    name: str
    """Its file's name, without the suffix."""
    start: str | None = None
    """Seconds, as an exact fraction such as "1001/30000"."""
    end: str | None = None


@dataclass(frozen=True)
class Index:
    """What `sequence.json` says about a folder of masks."""

    source: str
    """The video, relative to the folder."""
    rotation: int
    provenance: Mapping[str, Any]
    key: str
    """A digest of all that the labels depend on."""
    damage: str | None
    cuts: Sequence[int]
    frames: Sequence[Frame]
    lookups: Sequence[Sequence[str]] = field(default_factory=list)
    """What the segmenter turned to while it ran, which the key cannot know beforehand."""

    @property
    def times(self) -> dict[int, tuple[Fraction, Fraction]]:
        """The seconds at which each frame starts and ends, by its number, where they are known."""
        return {number: (Fraction(start), Fraction(end)) for number, _, start, end in self.frames if start and end}


def write_index(folder: Path, index: Index) -> None:
    """Save a folder's `sequence.json`, with a line for each frame."""
    with atomic_write(folder / SEQUENCE_INDEX_FILE) as draft, draft.open("w") as file:
        head = {"format": _FORMAT, "version": _VERSION, **vars(index)}
        del head["frames"]
        file.write(json.dumps(head, default=str).removesuffix("}") + ', "frames": [')
        for position, frame in enumerate(index.frames):
            file.write(f"{',' if position else ''}\n{json.dumps(frame._asdict())}")
        file.write("\n]}\n")


def read_index(folder: Path) -> Index | None:
    """None if the folder has no index of ours."""
    path = folder / SEQUENCE_INDEX_FILE
    if not path.is_file() or _FORMAT.encode() not in (text := path.read_bytes()):
        return None
    try:
        fields = json.loads(text)
        del fields["format"]
        if (version := fields.pop("version")) == _VERSION:
            frames = [Frame(**frame) for frame in fields.pop("frames")]
            return _checked(Index(**fields, frames=frames))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged ({describe_error(error)}). Delete it to read the masks by their names."
        ) from None
    raise InputError(f"{path} has format version {version}, but this segassay reads {_VERSION}. Upgrade segassay.")


def relative_reference(source: Path, folder: Path) -> str:
    """The way from a folder to a file, which still holds after both have moved together."""
    target = source.parent.resolve() / source.name
    same_drive = target.drive == folder.resolve().drive
    return (Path(os.path.relpath(target, folder.resolve())) if same_drive else target).as_posix()


def _checked(index: Index) -> Index:
    frames = index.frames
    numbers = [frame.number for frame in frames]
    texts = [index.source, *(frame.name for frame in frames), *(part for each in index.lookups for part in each)]
    seconds = [time for frame in frames for time in (frame.start, frame.end)]
    if not all(type(number) is int and 0 <= number < 2**63 for number in (*numbers, *index.cuts)):
        raise InputError("frames and cuts must be whole numbers from 0")
    if not frames or any(earlier >= later for earlier, later in pairwise(numbers)):
        raise InputError("it must list frames, in rising order")
    if not all(isinstance(text, str) and b"\0" not in os.fsencode(text) for text in texts):
        raise InputError("names must be text")
    if len({frame.name for frame in frames}) < len(frames):
        raise InputError("two frames have one name")
    if any(seconds) and not all(isinstance(time, str) and _SECONDS.fullmatch(time) for time in seconds):
        raise InputError('the start and end of each frame must be fractions such as "6/5"')
    if not isinstance(index.provenance, dict) or any(len(lookup) != 3 for lookup in index.lookups):
        raise InputError("its provenance or lookups have the wrong form")
    return index
