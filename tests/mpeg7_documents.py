"""Looking into MPEG-7 documents without segassay's own reader."""

import os
from functools import cache
from urllib.parse import unquote_to_bytes

import numpy as np
from lxml import etree

import segassay

NS = {"m": "urn:mpeg:mpeg7:schema:2001"}


def schema_file(data):
    return data / "mpeg7/schema/mpeg7-2001.xsd"


@cache
def _schema(data):
    return etree.XMLSchema(file=str(schema_file(data)))


def valid(path, data):
    """The parsed document, once it has passed the official schema and the checks that the schema leaves out."""
    tree = etree.fromstring(path.read_bytes()).getroottree()
    _schema(data).assertValid(tree)
    assert set(tree.xpath("//@idref")) <= set(tree.xpath("//@id"))
    for element in tree.xpath("//m:Box | //m:Coords", namespaces=NS):
        assert np.prod(numbers(element.get(f"{{{NS['m']}}}dim"))) == len(numbers(element.text))
    for uri in texts(tree, "//m:MediaUri"):
        assert not uri.startswith("/")
        assert target(path, uri).exists()
    return tree


def target(document, uri):
    return document.parent / os.fsdecode(unquote_to_bytes(uri))


def find(element, path):
    return element.xpath(path, namespaces=NS)


def texts(element, path):
    return [each.text for each in find(element, path)]


def numbers(text):
    return [int(word) for word in text.split()]


def label_of(region):
    (text,) = texts(region, "m:TextAnnotation[@type='urn:segassay:label']//m:Keyword")
    return int(text)


def boxes(decomposition):
    regions = find(decomposition, "m:StillRegion")
    return {label_of(region): numbers(texts(region, "m:SpatialLocator/m:Box")[0]) for region in regions}


def extents(labels):
    found = {}
    for label in np.unique(labels):
        rows, columns = np.nonzero(labels == label)
        found[int(label)] = [columns.min(), rows.min(), columns.max(), rows.max()]
    return found


def check_boxes(path, tree, left_out=()):
    """Compare the boxes of each picture with the mask that it refers to. Returns the number of pictures."""
    pictures = find(tree, "//*[m:CreationInformation/m:RelatedMaterial]")
    for picture in pictures:
        (uri,) = texts(picture, "m:CreationInformation/m:RelatedMaterial//m:MediaUri")
        labels = segassay.read_labels(target(path, uri))
        layers = labels.reshape(-1, *labels.shape[-2:])
        expected = [{k: box for k, box in extents(layer).items() if k not in left_out} for layer in layers]
        assert [boxes(each) for each in find(picture, "m:SpatialDecomposition")] == [e for e in expected if e]
    return len(pictures)


def read(path):
    """A mask or a sequence, as the codec gives it."""
    from segassay.io import codecs
    from segassay.registry.registry import load_registry

    return codecs.read(load_registry(), path, "labels")
