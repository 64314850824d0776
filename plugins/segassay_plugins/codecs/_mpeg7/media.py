"""Finding the photograph or video that masks were made from, and refusing any other."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from segassay_api import Host, Image, InputError, Mask, mean_colour, read_mask_origins
from segassay_plugins.codecs._mpeg7.subjects import Subject, folder_of, is_pattern

_COLOUR_SLACK = 6  # Of 255. Re-encoding a picture moves its mean colour by less.


class Media:
    """What `--media` names: one file, or a folder or pattern that is laid out as the masks are."""

    def __init__(self, given: Path | None, labels: Path, count: int, host: Host) -> None:
        if given and not given.exists() and not is_pattern(given):
            raise InputError(f"The media {given} does not exist.")
        if given and given.is_file() and count > 1:
            raise InputError(
                f"{labels} holds {count:,} masks or sequences, but {given} is one file. "
                "Give the folder of media, or add --sequence if the masks are the frames of a video."
            )
        self._given, self._labels, self._host = given, labels, host
        self._listed: dict[tuple[Path, str], Mapping[str, Sequence[Path]]] = {}
        self._origins = lru_cache(maxsize=1)(read_mask_origins)

    def of(self, subject: Subject, recorded: Path | None) -> Path | None:
        """The given media of a subject. None if there is none, or if it knows its own and the given ones lack it."""
        if self._given is None or self._given.is_file():
            return self._given
        inner, _, name = subject.name.rpartition("/")
        folder = folder_of(self._given) / inner
        where = folder / self._given.relative_to(folder_of(self._given))
        if recorded and not is_pattern(self._given) and os.path.exists(folder / recorded.name):
            return folder / recorded.name
        if not subject.is_sequence:  # A mask may have kept its photograph's suffix, as `clip.jpg.png` has.
            found = folder / name if os.path.isfile(folder / name) else self._named(name, where, "image")
        elif subject.labels == self._labels:  # The given folder or pattern may itself be the frames.
            found = self._named(name, where, "video") or where
        else:
            found = self._named(name, where, "video") or self._named(name, folder, "video")
        if found or (recorded and os.path.exists(folder_of(recorded))):
            return found
        raise _lacks(where, "video or folder of frames" if subject.is_sequence else "image", name)

    def recorded(self, mask: Mask, file: Path) -> Path | None:
        """Where the photograph was when `segment` made the mask."""
        origin = self._origins(file.parent).get((file.name, str(mask.provenance.get("key"))))
        return Path(os.path.normpath(file.parent.resolve() / origin.source)) if origin else None

    def image(self, name: str, where: Path) -> Path:
        """Return the photograph of this name, or raise an error that says where it was looked for."""
        if found := self._named(name, where, "image"):
            return found
        raise _lacks(where, "image", name)

    def _named(self, name: str, where: Path, kind: Literal["image", "video"]) -> Path | None:
        if (where, kind) not in self._listed:
            self._listed[where, kind] = {}
            with suppress(InputError):  # It holds none. The `*` lets other names have several files.
                anything = kind == "image" and where.is_dir()
                self._listed[where, kind] = self._host.find(where / "{name}*" if anything else where, kind)
        paths = self._listed[where, kind].get(name, ())
        return paths[0] if len(paths) == 1 else None


def check_fits(image: Image, media: object, mask: Mask, file: Path) -> None:
    """Refuse a picture whose size or mean colour is not that of the one from which the mask was made."""
    (height, width), noted = mask.shape, mask.provenance.get("source_colour")
    if image.shape[:2] != mask.shape:
        fault = f"is {image.shape[1]}x{image.shape[0]}, but the mask {file} is {width}x{height}"
    elif noted and any(abs(now - then) > _COLOUR_SLACK for now, then in zip(mean_colour(image), noted, strict=False)):
        fault = f"does not show the picture that {file} was made from"
    else:
        return
    raise InputError(f"{media} {fault}. Give the media that was segmented (--media).")


def _lacks(where: Path, what: str, name: str) -> InputError:
    return InputError(
        f"{where} has no single {what} for {name}. "
        "Name the media as their masks are, or say where the name is with a pattern: FOLDER/{name}_rgb.png."
    )
