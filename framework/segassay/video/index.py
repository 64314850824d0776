"""The index file, which makes a folder of region maps a sequence."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from segassay.notes import describe_error
from segassay_api import InputError
from segassay_api.drafts import replacing

INDEX = "sequence.json"
_FORMAT, _VERSION = "segassay-sequence", 1


class Frame(NamedTuple):
    number: int
    name: str
    """Its file's name, without the suffix."""
    start: str | None = None
    """Seconds, as an exact fraction such as "1001/30000"."""
    end: str | None = None


@dataclass(frozen=True)
class Index:
    source: str
    """The video, relative to the folder."""
    rotation: int
    provenance: Mapping[str, Any]
    key: str
    """A digest of all that the labels depend on."""
    damage: str | None
    cuts: Sequence[int]
    frames: Sequence[Frame]

    @property
    def times(self) -> dict[int, tuple[Fraction, Fraction]]:
        return {number: (Fraction(start), Fraction(end)) for number, _, start, end in self.frames if start and end}


def write_index(folder: Path, index: Index) -> None:
    with replacing(folder / INDEX) as draft, draft.open("w") as file:
        head = {"format": _FORMAT, "version": _VERSION, **vars(index)}
        del head["frames"]
        file.write(json.dumps(head, default=str).removesuffix("}") + ', "frames": [')
        for position, frame in enumerate(index.frames):
            file.write(f"{',' if position else ''}\n{json.dumps(frame._asdict())}")
        file.write("\n]}\n")


def read_index(folder: Path) -> Index | None:
    """None if the folder has no index of ours."""
    path = folder / INDEX
    if not path.is_file() or _FORMAT.encode() not in (text := path.read_bytes()):
        return None
    try:
        fields = json.loads(text)
        del fields["format"]
        if (version := fields.pop("version")) == _VERSION:
            frames = [Frame(**frame) for frame in fields.pop("frames")]
            index = Index(**fields, frames=frames)
            _ = index.times, folder / index.source, sorted([0, *index.cuts, *(frame.number for frame in frames)])
            return index
    except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise InputError(
            f"{path} is damaged ({describe_error(error)}). Delete it to read the masks by their names."
        ) from None
    raise InputError(f"{path} has format version {version}, but this segassay reads {_VERSION}. Upgrade segassay.")


def relative_reference(source: Path, folder: Path) -> str:
    """The way from a folder to a file, which still holds after both have moved together."""
    target = source.parent.resolve() / source.name
    same_drive = target.drive == folder.resolve().drive
    return (Path(os.path.relpath(target, folder.resolve())) if same_drive else target).as_posix()
