"""The pictures of the last report, for when the masks that they show can no longer be read."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from html.parser import HTMLParser
from pathlib import Path

from segassay.report.blocks import Example, Legend

_PICTURE = re.compile(r"data:image/(png|jpeg);base64,[\w+/=]+")


@dataclass
class EarlierPictures:
    """The page is only read if a picture is missing."""

    page: Path

    def find(self, gallery: str, title: str) -> tuple[Example, Legend] | None:
        """An example with pictures, and the legend of its errors. Its title holds its score, so it is never stale."""
        found = self._galleries.get(gallery, _Gallery())
        example = next((each for each in found.examples if each.title == title and each.pictures), None)
        return (example, found.legend) if example else None

    @cached_property
    def _galleries(self) -> dict[str, "_Gallery"]:
        reader = _Reader()
        if self.page.is_file():
            reader.feed(self.page.read_text(encoding="utf-8", errors="replace"))
        return reader.galleries


@dataclass
class _Gallery:
    examples: list[Example] = field(default_factory=list)
    legend: Legend = field(default_factory=dict)


class _Reader(HTMLParser):
    """Reads back what page.html writes for a gallery. Each text belongs to the tag that was opened last."""

    def __init__(self) -> None:
        super().__init__()
        self.galleries: dict[str, _Gallery] = {}
        self._gallery, self._example = _Gallery(), Example("")
        self._legend: Legend = {}
        self._tag, self._kind, self._style = "", "", ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self._tag, self._kind, self._style = tag, attributes.get("class", ""), attributes.get("style", "")
        if self._kind == "example":
            self._example = Example("")
            self._gallery.examples.append(self._example)
        elif tag == "img" and _PICTURE.fullmatch(attributes.get("src", "")):
            self._example.pictures[attributes.get("alt", "")] = attributes["src"]
        elif tag == "p":
            self._legend = self._example.legend if "classes" in self._kind else self._gallery.legend

    def handle_endtag(self, tag: str) -> None:
        follows_swatch = self._kind == "swatch"  # A colour's name comes after its swatch.
        self._tag, self._kind = "", "colour name" if follows_swatch else ""
        if tag == "details":
            self._gallery, self._example = _Gallery(), Example("")

    def handle_data(self, data: str) -> None:
        if self._tag == "summary":
            self.galleries[data] = self._gallery
        elif self._tag == "strong":
            self._example.title = data
        elif self._tag == "span" and self._kind == "remark":
            self._example.remark = data
        elif self._kind == "colour name":
            red, green, blue = map(int, re.findall(r"\d+", self._style))
            self._legend[data] = red, green, blue
