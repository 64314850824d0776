"""Parsing and validating XML as a stream, without entities and without the network."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from segassay_api import InputError
from segassay_plugins.codecs._mpeg7.references import local_file

Element = etree._Element
_SAFE: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": False}
_CHUNK = 2**16
MAX_HELD = 2**26
"""The most bytes that may pass without an element that we know, since all of them stay in memory."""


def finished_elements(path: Path, tags: Sequence[str], schema: etree.XMLSchema | None = None) -> Iterator[Element]:
    """Yield the elements with these names, in any namespace, as each one ends. The caller may `release` them."""
    names = [f"{{*}}{tag}" for tag in ("Mpeg7", *tags)]
    parser = etree.XMLPullParser(
        ("start", "end"), tag=names, schema=schema, remove_comments=True, remove_pis=True, collect_ids=False, **_SAFE
    )
    root, held = None, 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            parser.feed(chunk)
            held += len(chunk)
            for event, element in parser.read_events():
                if root is None:
                    root = _checked_root(element.getroottree(), path)
                if event == "end":
                    held = 0
                    yield element
            if held > MAX_HELD:
                raise InputError(f"{path} goes on for over {MAX_HELD >> 20} MB without a region. Split or trim it.")
        _checked_root(parser.close().getroottree(), path)


def release(element: Element) -> None:
    """Free an element that has been read, so that a large document takes little memory."""
    element.clear()
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def name_of(element: Element | None) -> str:
    """Return an element's tag without its namespace, or an empty text for None."""
    return "" if element is None else str(element.tag).rpartition("}")[2]


def _checked_root(tree: etree._ElementTree, path: Path) -> Element:
    if name_of(tree.getroot()) != "Mpeg7":
        raise InputError(f"{path} is not MPEG-7: its root is <{name_of(tree.getroot())}>. Give a mask in its place.")
    if tree.docinfo.doctype:
        raise InputError(f"{path} has a DOCTYPE, whose entities are never expanded. MPEG-7 needs none: remove it.")
    return tree.getroot()


class _LocalOnly(etree.Resolver):
    def __init__(self, schema: Path) -> None:
        self._schema = schema
        self.refused: list[str] = []

    def resolve(self, system_url: str | None, public_id: str | None, context: Any, /) -> Any:
        if system_url and "://" in system_url and not local_file(system_url, self._schema):
            self.refused.append(system_url)
            return self.resolve_string("", context)
        return None


def load_schema(path: Path) -> etree.XMLSchema:
    """Read the user's copy of the MPEG-7 schema. It may include local files only."""
    if not path.is_file():
        raise InputError(f"The schema {path} is no file. Give the main file of your copy, such as mpeg7-2001.xsd.")
    parser, resolver = etree.XMLParser(**_SAFE), _LocalOnly(path)
    parser.resolvers.add(resolver)
    try:
        return etree.XMLSchema(etree.fromstring(path.read_bytes(), parser, base_url=path.absolute().as_uri()))
    except etree.LxmlError as error:
        if resolver.refused:
            raise InputError(
                f"The schema {path} needs {resolver.refused[0]}, and nothing is fetched. Point it to a local copy."
            ) from None
        raise InputError(
            f"Cannot use {path} as a schema: {error}. Give the main file of a whole copy, such as mpeg7-2001.xsd."
        ) from None


def validate(path: Path, schema: etree.XMLSchema, schema_file: Path) -> None:
    """Check a document against the schema as a stream, and refuse it at the first fault."""
    try:
        for element in finished_elements(
            path, ["StillRegion", "StillRegionRef", "MovingRegion", "VideoSegment", "MultimediaContent"], schema
        ):
            release(element)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"The description is not valid under {schema_file}, and was not saved: {error.msg} "
            "Is that the MPEG-7 schema of 2001?"
        ) from None
