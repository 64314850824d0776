"""An MPEG-7 document as it is being written: the elements that images and videos share."""

import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from lxml import etree
from lxml.builder import E

from segassay_api import Image
from segassay_plugins.codecs._mpeg7 import terms
from segassay_plugins.codecs._mpeg7.coordinates import box_numbers
from segassay_plugins.codecs._mpeg7.references import reference
from segassay_plugins.codecs._mpeg7.regions import Regions, checksum

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_AT_ONCE = 512  # Regions whose text is formatted in one call.
_CONTENT = {"Image": "urn:mpeg:mpeg7:cs:ContentCS:2001:4.1", "Video": "urn:mpeg:mpeg7:cs:ContentCS:2001:4.2"}


@dataclass(frozen=True)
class Detail:
    """What is said about each region."""

    outlines: bool
    colours: bool
    box_order: str
    left_out: Collection[int]


@contextmanager
def new_document(path: Path, detail: Detail) -> Iterator["Document"]:
    """Start an MPEG-7 file, and yield the `Document` to which its contents are added."""
    with path.open("wb") as file, etree.xmlfile(file, encoding="UTF-8") as stream:
        stream.write_declaration()
        # Tags are written bare, and so fall into the default namespace that the root declares.
        with stream.element("Mpeg7", xmlns=terms.MPEG7, nsmap={"mpeg7": terms.MPEG7, "xsi": terms.XSI}):
            document = Document(file, stream, path.parent, detail)
            setting = E.Setting(name="box_order", value=detail.box_order)
            document.add(E.DescriptionMetadata(E.Instrument(E.Tool(E.Name("segassay"), href=terms.TOOL), setting)))
            with document.open("Description", {terms.TYPE: "ContentEntityType"}):
                yield document


def annotation(kind: str, value: object) -> str:
    """Return the markup of a TextAnnotation that holds one keyword."""
    return (
        f'<TextAnnotation type="{kind}">'
        f"<KeywordAnnotation><Keyword>{value}</Keyword></KeywordAnnotation></TextAnnotation>"
    )


@dataclass(frozen=True)
class Document:
    """An MPEG-7 file being written. lxml escapes whatever holds a file name; regions go faster as plain text."""

    file: BinaryIO
    stream: Any
    folder: Path
    detail: Detail

    def open(self, tag: str, attributes: dict[str, str] | None = None) -> AbstractContextManager[None]:
        """Return a context in which all that is added goes inside this element."""
        self.stream.write("\n")
        return self.stream.element(tag, attributes)  # type: ignore[no-any-return]

    def decomposition(self, kind: str, gap: bool) -> AbstractContextManager[None]:
        """Open a decomposition, such as a Spatial one. With `gap`, its parts do not cover the whole."""
        return self.open(f"{kind}Decomposition", {"gap": str(gap).lower(), "overlap": "false"})

    def add(self, element: etree._Element) -> None:
        """Write a finished element."""
        self.stream.write("\n", element)

    def add_text(self, markup: str) -> None:
        """Write markup as it is. It must hold no text of the user's, since nothing is escaped."""
        self.stream.flush()
        self.file.write(f"\n{markup}".encode("ascii"))

    @contextmanager
    def content(self, kind: str, identifier: str, media: Path | str | None, shape: tuple[int, ...]) -> Iterator[None]:
        """Open an Image or a Video, and say its size and where it is. Text is the name of its file alone."""
        with self.open("MultimediaContent", {terms.TYPE: f"{kind}Type"}), self.open(kind, {"id": identifier}):
            self.add_format(kind, shape, media)
            yield

    def add_format(self, kind: str, shape: tuple[int, ...], media: Path | str | None = None) -> None:
        """Write the size of an image or video, and where it is if that is known."""
        frame = E.Frame(height=str(shape[0]), width=str(shape[1]))
        profile = E.MediaProfile(E.MediaFormat(E.Content(href=_CONTENT[kind]), E.VisualCoding(frame)))
        if media:
            where = self._locator(media) if isinstance(media, Path) else E.LocationDescription(_printable(media))
            profile.append(E.MediaInstance(E.InstanceIdentifier(), where))
        self.add(E.MediaInformation(profile))

    def add_title(self, title: str) -> None:
        """Write the name of an image or video."""
        self.add(E.CreationInformation(_creation(title)))

    def add_mask(self, picture: str, title: str, mask: Path, layers: list[Regions]) -> None:
        """Write a picture's name, where its mask is, and a checksum by which a reader knows that mask."""
        material = E.RelatedMaterial(E.MaterialType(href=terms.MASK), self._locator(mask))
        self.add(E.CreationInformation(_creation(title), material, id=f"{picture}.mask"))
        self.add_text(annotation(terms.CHECKSUM, checksum(layers)))

    def add_regions(self, picture: str, prefix: str, regions: Regions, image: Image | None) -> list[int]:
        """Decompose a picture into still regions with the ids `PREFIX.rLABEL`, and return their labels."""
        labels = regions.labels
        kept = np.flatnonzero(np.isin(labels, list(self.detail.left_out), invert=True))
        if not len(kept):
            return []
        outlines, colours = self._outlines(regions), self._colours(regions, image)
        boxes = box_numbers(regions.boxes, self.detail.box_order)
        columns = [labels, labels, *boxes.T, *(np.array(texts, object) for texts in (outlines, colours) if texts)]
        line = (
            f'\n<StillRegion id="{prefix}.r%d"><CreationInformationRef idref="{picture}.mask"/>'
            f'{annotation(terms.LABEL, "%d")}<SpatialLocator><Box mpeg7:dim="2 2">%d %d %d %d</Box>'
            f"{'%s' * bool(outlines)}</SpatialLocator>{'%s' * bool(colours)}</StillRegion>"
        )
        with self.decomposition("Spatial", gap=len(kept) < len(labels)):
            self.stream.flush()
            for rows in np.array_split(kept, len(kept) // _AT_ONCE + 1):
                values = np.stack([column[rows] for column in columns], axis=1).ravel().tolist()
                self.file.write((line * len(rows) % tuple(values)).encode("ascii"))
        described: list[int] = labels[kept].tolist()
        return described

    def _outlines(self, regions: Regions) -> list[str]:
        if not self.detail.outlines:
            return []
        from segassay_plugins.codecs._mpeg7.outlines import polygons

        return polygons(regions)

    def _colours(self, regions: Regions, image: Image | None) -> list[str]:
        if image is None or not self.detail.colours:
            return []
        from segassay_plugins.codecs._mpeg7.colours import descriptors

        return descriptors(regions, image)

    def _locator(self, target: Path) -> etree._Element:
        return E.MediaLocator(E.MediaUri(reference(target, self.folder)))


def _creation(title: str) -> etree._Element:
    return E.Creation(E.Title(_printable(title)))


def _printable(name: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", name)
