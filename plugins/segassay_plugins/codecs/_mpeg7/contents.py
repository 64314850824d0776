"""What a document says about each of its images and videos, gathered in one pass."""

import logging
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from lxml import etree

from segassay_api import InputError, check_size, unknown_name
from segassay_plugins.codecs._mpeg7 import terms
from segassay_plugins.codecs._mpeg7.coordinates import BOX_ORDERS
from segassay_plugins.codecs._mpeg7.parsing import Element, finished_elements, name_of, release
from segassay_plugins.codecs._mpeg7.shapes import Shape, shapes_of
from segassay_plugins.codecs._mpeg7.times import seconds_of

_VIDEOS = ("Video", "AudioVisual")
_SEGMENTS = ("VideoSegment", "MovingRegion", *_VIDEOS)
_TAGS = ("Setting", "Frame", "MaterialType", "StillRegion", "StillRegionRef", "Image", "DescriptionUnit", *_SEGMENTS)
_TRAJECTORIES = ("FigureTrajectory", "ParameterTrajectory")


@dataclass(frozen=True)
class Stored:
    """A reference to a label mask."""

    uri: str
    checksum: str | None


@dataclass(frozen=True)
class Region:
    """One region of one picture, as a document describes it."""

    shapes: list[Shape]
    identifier: str | None
    track: Hashable
    """What it shares with the same object on other frames. An integer is the label that the document gives it."""


@dataclass
class Content:
    """One image, whose picture has the number 0, or one video."""

    is_video: bool = False
    title: str | None = None
    media: str | None = None
    size: tuple[int, int] | None = None
    rate: Fraction | None = None
    masks: dict[int, Stored] = field(default_factory=dict)
    regions: defaultdict[int, list[Region]] = field(default_factory=lambda: defaultdict(list))
    shots: list[int] = field(default_factory=list)
    movers: dict[str | None, Hashable] = field(default_factory=dict)
    """The track of each still region that a moving region refers to."""


def read_contents(path: Path) -> list[Content]:
    """The images and videos that have regions."""
    scan = _Scan()
    try:
        for element in finished_elements(path, (*_TAGS, *_TRAJECTORIES)):
            scan.take(element)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path} is not well-formed XML: {error.msg}. Copy or export it again.") from None
    if not scan.contents:
        only = "only regions with trajectories, which are not read" if scan.trajectories else "no region"
        raise InputError(f"{path} describes {only}. Give a document whose still regions have boxes or polygons.")
    if scan.trajectories:
        logging.getLogger("segassay").warning(f"{path}: {scan.trajectories} regions with trajectories are not read.")
    if not scan.box_order and any(content.regions for content in scan.contents):
        logging.getLogger("segassay").warning(f"{path} names no box order, so 2x2 boxes are read as x0 y0 x1 y1.")
    return scan.contents


class _Scan:
    def __init__(self) -> None:
        self.contents: list[Content] = []
        self.box_order: str | None = None
        self.trajectories = 0
        self._content = Content()
        self._has_mask = False
        """Whether the picture being read names its mask, so that its regions need not be kept."""
        self._segments: dict[Element | None, object] = {}
        self._shot: Element | None = None

    def take(self, element: Element) -> None:
        name, content = name_of(element), self._content
        if name == "StillRegion":
            if name_of(element.getparent()) in ("TemporalDecomposition", "SpatioTemporalDecomposition"):
                self._picture(element, _frame_number(element, content.rate))
            elif self._has_mask:
                release(element)
        elif name == "StillRegionRef":
            if not content.masks and name_of(owner := _segment_of(element)) == "MovingRegion":
                content.movers[element.get("idref")] = self._track(owner, 0)
            release(element)
        elif name == "MaterialType":
            self._has_mask |= element.get("href") == terms.MASK
        elif name == "Frame" and content.size is None:
            _take_format(element, content)
        elif name == "Setting" and element.get("name") == "box_order":
            self.box_order = element.get("value", "")
            if self.box_order not in BOX_ORDERS:
                raise unknown_name("box order", self.box_order, BOX_ORDERS)
        elif name in _TRAJECTORIES:
            self.trajectories += 1
        elif name in ("VideoSegment", "MovingRegion"):
            self._segments.pop(element, None)
            release(element)
        elif name == "DescriptionUnit" or name_of(element.getparent()) == "MultimediaContent":
            self._finish(element)

    def _finish(self, element: Element) -> None:
        content = self._content
        content.is_video = bool(content.masks or content.regions) or name_of(element) in _VIDEOS
        content.title = element.findtext("{*}CreationInformation/{*}Creation/{*}Title")
        content.media = element.findtext("{*}MediaLocator/{*}MediaUri") or element.findtext(
            "{*}MediaInformation/{*}MediaProfile/{*}MediaInstance/{*}MediaLocator/{*}MediaUri"
        )
        if not content.is_video:
            self._picture(element, 0)
        if content.masks or content.regions:
            self.contents.append(content)
        self._content = Content()
        release(element)

    def _picture(self, picture: Element, number: int) -> None:
        content, segment = self._content, _segment_of(picture)
        kind = picture.find(f"{{*}}CreationInformation/{{*}}RelatedMaterial/{{*}}MaterialType[@href='{terms.MASK}']")
        if kind is not None:
            uri = kind.findtext("../{*}MediaLocator/{*}MediaUri", "")
            content.masks[number] = Stored(uri, _annotation(picture, terms.CHECKSUM))
            if segment is not self._shot:
                self._shot = segment
                content.shots.append(number)
        else:
            order = self.box_order or "corners"
            inner = [
                (each, shapes)
                for each in picture.iterdescendants("{*}StillRegion")
                if (shapes := shapes_of(each, order))
            ]
            for place, (region, shapes) in enumerate(inner or [(picture, shapes_of(picture, order))]):
                label = _annotation(region, terms.LABEL)
                track = self._track(segment, place) if label is None else _whole(label, region)
                if shapes:
                    content.regions[number].append(Region(shapes, region.get("id"), track))
        self._has_mask = False
        release(picture)

    def _track(self, segment: Element | None, place: int) -> Hashable:
        return self._segments.setdefault(segment, object()), place


def _segment_of(element: Element) -> Element | None:
    return next(element.iterancestors(*(f"{{*}}{name}" for name in _SEGMENTS)), None)


def _annotation(element: Element, kind: str) -> str | None:
    text = element.findtext(f"{{*}}TextAnnotation[@type='{kind}']/{{*}}KeywordAnnotation/{{*}}Keyword")
    return text and " ".join(text.split())


def _take_format(frame: Element, content: Content) -> None:
    height, width = (_whole(frame.get(side, "0"), frame) for side in ("height", "width"))
    if height > 0 and width > 0:
        check_size((height, width), f"The frame on line {frame.sourceline}")
        content.size = height, width
    try:
        content.rate = Fraction(float(frame.get("rate", "0"))) or None
    except (ValueError, OverflowError):
        raise InputError(f"The frame rate on line {frame.sourceline} is no number. Correct it.") from None


def _frame_number(frame: Element, rate: Fraction | None) -> int:
    if number := _annotation(frame, terms.FRAME):
        return _whole(number, frame)
    point = next(frame.iterchildren("{*}MediaRelIncrTimePoint", "{*}MediaTimePoint", "{*}MediaRelTimePoint"), None)
    if point is None:
        raise InputError(f"The still region on line {frame.sourceline} has no time. Give it a MediaTimePoint.")
    count, text = 1, point.text or ""
    if name_of(point) == "MediaRelIncrTimePoint":
        count, text = _whole(text, point), point.get("mediaTimeUnit", "")
        if not text or not rate:
            return count
    if (seconds := seconds_of(text)) is None:
        raise InputError(f"{text!r} on line {point.sourceline} is no media time. Write it as T00:01:02:9F25.")
    if not rate:
        raise InputError(f"The time on line {point.sourceline} names no frame without a rate. Give the Frame a rate.")
    return round(count * seconds * rate)


def _whole(text: str, element: Element) -> int:
    try:
        if abs(number := int(text)) < 2**63:
            return number
    except ValueError:
        pass
    raise InputError(f"{text!r} on line {element.sourceline} must be a whole number. Correct it.")
