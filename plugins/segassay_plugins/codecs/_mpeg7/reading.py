"""A document's images and videos as masks."""

import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from segassay_api import Host, InputError, Item, Listing, Mask, MaskSequence, Segmentation, abbreviate
from segassay_plugins.codecs._mpeg7.contents import Content, Stored, read_contents
from segassay_plugins.codecs._mpeg7.references import local_file
from segassay_plugins.codecs._mpeg7.regions import checksum, regions_of
from segassay_plugins.codecs._mpeg7.shapes import Shape, draw
from segassay_plugins.codecs._mpeg7.terms import SUFFIXES


def read_single(path: Path, host: Host) -> Segmentation | MaskSequence:
    """Return the labels of a document that describes exactly one image or video."""
    contents = read_contents(path)
    if len(contents) > 1:
        raise InputError(
            f"{path} describes {len(contents):,} images or videos ({abbreviate(_names(contents, path), 3)}), not one. "
            "Give it to `score` in place of a folder, or export one of them by itself."
        )
    return _labels(contents[0], path, host)


def read_listing(path: Path, host: Host) -> Listing:
    """Return an item for each image or video of a document, named by its title."""
    contents = read_contents(path)
    names = _names(contents, path)
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{path} describes several things named {repeated[0]!r}. Give each its own Title.")
    items = []
    for name, content in zip(names, contents, strict=True):
        source: Any = partial(_labels, content, path, host) if len(contents) > 1 else path
        items.append(Item(name, _media(content, path), [source]))
    return Listing(items, {"task": "video"} if all(content.is_video for content in contents) else {})


def _names(contents: Sequence[Content], path: Path) -> list[str]:
    """Our own title is the mask's name. Another tool's is prose, so the name of its media serves better."""
    return [
        (PureWindowsPath(unquote(content.media)).stem if content.media and not content.masks else content.title)
        or f"{path.stem}-{place}"
        for place, content in enumerate(contents)
    ]


def _labels(content: Content, path: Path, host: Host) -> Segmentation | MaskSequence:
    if content.masks and content.regions:
        raise InputError(f"{path} names a mask for some frames and not for others. Export it again.")
    if content.masks:
        read: Any = partial(_stored, content.masks, path, host)
    else:
        read = partial(_drawn, _size(content, path, host), _labelled(content), path)
    if not content.is_video:
        found: Segmentation = read(0)
        return found
    files = {number: _mask_file(stored, path) for number, stored in content.masks.items()}
    numbers = sorted(content.masks or content.regions)
    return MaskSequence(numbers, read, files, cuts=content.shots[1:], source=_media(content, path))


def _stored(masks: Mapping[int, Stored], path: Path, host: Host, number: int) -> Segmentation:
    if number not in masks:
        raise _no_frame(path, number)
    file = _mask_file(masks[number], path)
    found = host.read_labels(file)
    if masks[number].checksum not in (None, checksum(regions_of(found, file))):
        raise InputError(f"The labels in {file} have changed since {path} described them. Export them again.")
    return found


def _mask_file(stored: Stored, path: Path) -> Path:
    file = local_file(stored.uri, path)
    if file is None:
        raise InputError(f"{path} refers to the mask {stored.uri}, but only local files are read. Refer to a copy.")
    if not os.path.isfile(file):
        raise InputError(f"{path} refers to the mask {file}, which is missing. Keep the masks with their description.")
    if file.name.lower().endswith(SUFFIXES):
        raise InputError(f"{path} refers to {file} as a mask, but that is a description. Export the labels again.")
    return file


def _drawn(
    size: tuple[int, int], frames: Mapping[int, Sequence[tuple[int, list[Shape]]]], path: Path, number: int
) -> Mask:
    if number not in frames:
        raise _no_frame(path, number)
    return draw(size, frames[number])


def _no_frame(path: Path, number: int) -> InputError:
    return InputError(f"{path} does not describe frame {number}.")


def _labelled(content: Content) -> dict[int, list[tuple[int, list[Shape]]]]:
    """Objects that the document gives no label get the free ones from 1, in its own order."""
    given = {region.track for regions in content.regions.values() for region in regions}
    free = (label for label in count(1) if label not in given)
    labels: dict[Hashable, int] = {track: track for track in given if isinstance(track, int)}

    def label_of(track: Hashable, identifier: str | None) -> int:
        if identifier and not isinstance(track, int):
            track = content.movers.get(identifier, track)
        if track not in labels:
            labels[track] = next(free)
        return labels[track]

    return {
        number: [(label_of(region.track, region.identifier), region.shapes) for region in regions]
        for number, regions in content.regions.items()
    }


def _media(content: Content, path: Path) -> Path | None:
    media = local_file(content.media, path) if content.media else None
    return media if media and (os.path.isfile(media) or os.path.isdir(media)) else None


def _size(content: Content, path: Path, host: Host) -> tuple[int, int]:
    if content.size:
        return content.size
    if not (media := _media(content, path)):
        beside = f", or put {content.media} beside it" if content.media else ""
        raise InputError(f"{path} gives no picture size. Add MediaInformation with a Frame's width and height{beside}.")
    if content.is_video:
        with closing(host.open_video(media)) as video:
            picture = video[0]
    else:
        picture = host.read_image(media)
    return picture.shape[0], picture.shape[1]
