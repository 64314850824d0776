import socket

import cv2
import numpy as np
import pytest

import segassay
from mpeg7_documents import extents, read
from segassay import InputError, export
from segassay_plugins.codecs._mpeg7 import parsing

SIZE = (
    "<MediaInformation><MediaProfile><MediaFormat><VisualCoding>"
    '<Frame height="{}" width="{}" rate="25"/></VisualCoding></MediaFormat></MediaProfile></MediaInformation>'
)
SMALL = SIZE.format(5, 6)


def document(folder, body, kind="Image", head=SMALL, prologue=""):
    path = folder / "other.xml"
    path.write_text(
        f'{prologue}<Mpeg7 xmlns="urn:mpeg:mpeg7:schema:2004" xmlns:m="urn:mpeg:mpeg7:schema:2004"><Description>'
        f"<MultimediaContent><{kind}>{head}{body}</{kind}></MultimediaContent></Description></Mpeg7>"
    )
    return path


def region(shapes, identifier="r"):
    return f'<StillRegion id="{identifier}"><SpatialLocator>{shapes}</SpatialLocator></StillRegion>'


def parts(*regions):
    return f"<SpatialDecomposition>{''.join(regions)}</SpatialDecomposition>"


def picture(*rows):
    return [[int(digit) for digit in row] for row in rows]


@pytest.fixture
def own(tmp_path):
    segassay.write_labels(tmp_path / "mask.png", np.eye(3, dtype=np.uint8))
    return export(tmp_path / "mask.png", tmp_path / "own.xml")


@pytest.fixture
def listener():
    """The address of a loopback socket, which must not have been called when the test ends."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_gteditor_boxes(data):
    sequence = read(data / "mpeg7/documents/gteditor-video-boxes.xml")
    assert list(sequence.numbers) == [*range(21, 47), 51, *range(56, 62)]
    for number, label, box in [(21, 1, [56, 86, 144, 220]), (51, 2, [49, 84, 131, 218]), (61, 3, [4, 1, 319, 239])]:
        labels = sequence.read(number).labels
        assert labels.shape == (240, 320)
        assert extents(labels) == {0: [0, 0, 319, 239], label: box}
        assert np.count_nonzero(labels) == (box[2] - box[0] + 1) * (box[3] - box[1] + 1)
    assert sequence.read(46).labels.max() == 1
    with pytest.raises(InputError, match="does not describe frame 47"):
        sequence.read(47)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mediainfo-clip", "no region"),
        ("caliph-photo", "no region"),
        ("opencast-shots", "no region"),
        ("opencast-segments-videotext", "trajectories"),
        ("mpeg-draft-segment-examples", "is not MPEG-7"),
        ("segassay-example-image", "cat.png, which is missing"),
    ],
)
def test_documents_without_usable_regions(data, name, message):
    with pytest.raises(InputError, match=message):
        read(data / f"mpeg7/documents/{name}.xml")


@pytest.mark.parametrize(
    "shape",
    [
        '<Polygon><Coords m:dim="3 2">1 3 -3 0 0 3</Coords></Polygon>',
        '<Polygon><Coords m:dim="2 3">1 3 -3\n0 0 3</Coords></Polygon>',
        '<Polygon><Coords dim="6">1 0 4 0 1 3</Coords></Polygon>',
        '<Poly><Coords m:dim="2 3"> 1 0 4 0 1 3 </Coords></Poly>',
        '<Box m:dim="2 2">1 0 4 3</Box><Polygon><Coords m:dim="3 2">1 3 -3 0 0 3</Coords></Polygon>',
    ],
)
def test_each_tools_polygon(tmp_path, shape):
    labels = segassay.read_labels(document(tmp_path, parts(region(shape))))
    assert labels.tolist() == picture("011110", "011100", "011000", "010000", "000000")


def test_boxes_overlap_in_order_and_are_clipped(tmp_path):
    shapes = ["<Box>-2.0 0 2 2</Box>", '<Box dim="4">2 2 2 1</Box>', "<Box>5 3 9 9</Box>", "<Box>-9 -9 -3 -3</Box>"]
    labels = segassay.read_labels(document(tmp_path, parts(*map(region, shapes))))
    assert labels.tolist() == picture("111000", "111000", "112200", "000003", "000003")


def test_moving_regions_keep_their_labels(tmp_path):
    left, right = "<Box>0 0 0 0</Box>", "<Box>5 0 5 0</Box>"
    frames = {
        "<MediaTimePoint>T00:00:01:5F25</MediaTimePoint>": [region(left, "a"), region(right, "b")],
        "<MediaRelTimePoint>PT1S12N50F</MediaRelTimePoint>": [region(right, "c"), region(left, "d")],
    }
    stills = "".join(f"<StillRegion>{time}{parts(*regions)}</StillRegion>" for time, regions in frames.items())
    moving = "".join(
        f'<MovingRegion><TemporalDecomposition><StillRegionRef idref="{first}"/><StillRegionRef idref="{second}"/>'
        "</TemporalDecomposition></MovingRegion>"
        for first, second in ("ad", "bc")
    )
    body = f"<TemporalDecomposition>{stills}</TemporalDecomposition>"
    sequence = read(
        document(tmp_path, f"{body}<SpatioTemporalDecomposition>{moving}</SpatioTemporalDecomposition>", "Video")
    )
    assert {number: sequence.read(number).labels[0].tolist() for number in sequence.numbers} == {
        30: [1, 0, 0, 0, 0, 2],
        31: [1, 0, 0, 0, 0, 2],
    }


def test_the_size_may_come_from_the_photograph(tmp_path):
    locator = "<MediaLocator><MediaUri>a%20cat.png</MediaUri></MediaLocator>"
    path = document(tmp_path, parts(region("<Box>0 0 1 0</Box>")), head=locator)
    with pytest.raises(InputError, match="gives no picture size"):
        segassay.read_labels(path)
    cv2.imwrite(str(tmp_path / "a cat.png"), np.zeros((2, 3), np.uint8))
    assert segassay.read_labels(path).tolist() == picture("110", "000")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("<Box>3 3 1 1</Box>", "ends before it starts"),
        ("<Box>1 1 2 2 3 3</Box>", "has 6 numbers"),
        ("<Box>1,1,2,2</Box>", "spaces between"),
        ("<Box>0.5 0 1 1</Box>", "whole numbers"),
        ("<Box>0 0 nan 1e30</Box>", "whole numbers"),
        ("<Polygon><Coords>1 2 3</Coords></Polygon>", "an x and a y"),
        ("<Polygon><Coords>1000000 1000000 0 0</Coords></Polygon>", "further than"),
        ("<Box>", "not well-formed"),
    ],
)
def test_bad_shapes(tmp_path, shape, message):
    with pytest.raises(InputError, match=f"other.xml.*{message}"):
        segassay.read_labels(document(tmp_path, parts(region(shape))))


def test_size_limits(tmp_path, monkeypatch):
    regions = parts(region("<Box>0 0 1 1</Box>"))
    with pytest.raises(InputError, match="over the limit"):
        segassay.read_labels(document(tmp_path, regions, head=SIZE.format(10**6, 10**6)))
    with pytest.raises(InputError, match="not well-formed"):
        segassay.read_labels(document(tmp_path, "<a>" * 5000 + "</a>" * 5000))
    monkeypatch.setattr(parsing, "MAX_HELD", 2**17)
    with pytest.raises(InputError, match="without a region"):
        segassay.read_labels(document(tmp_path, "<a/>" * 2**17 + regions))


def test_entities_are_refused(tmp_path, listener):
    (tmp_path / "box.txt").write_text("0 0 1 1")
    for doctype in (
        '[<!ENTITY box "0 0 1 1">]',
        f'[<!ENTITY box SYSTEM "{(tmp_path / "box.txt").as_uri()}">]',
        f'[<!ENTITY box SYSTEM "http://{listener}/box">]',
        f'[<!ENTITY % more SYSTEM "http://{listener}/more"> %more;]',
        f'SYSTEM "http://{listener}/mpeg7.dtd"',
    ):
        path = document(tmp_path, parts(region("<Box>&box;</Box>")), prologue=f"<!DOCTYPE Mpeg7 {doctype}>")
        with pytest.raises(InputError, match="DOCTYPE"):
            segassay.read_labels(path)


@pytest.mark.parametrize("start", ["http://", "//", "file://", "%2F%2F", "//["])
def test_a_remote_mask_is_not_fetched(own, listener, start):
    own.write_text(own.read_text().replace("mask.png", f"{start}{listener}/mask.png"))
    with pytest.raises(InputError, match="only local files"):
        segassay.read_labels(own)


def test_a_remote_schema_is_not_fetched(own, listener):
    schema = own.with_name("remote.xsd")
    schema.write_text(
        f'<schema xmlns="http://www.w3.org/2001/XMLSchema"><include schemaLocation="http://{listener}/a.xsd"/></schema>'
    )
    with pytest.raises(InputError, match="nothing is fetched"):
        export(own.with_name("mask.png"), own, schema=schema)


def test_a_mask_may_be_saved_again_but_not_changed(own):
    cv2.imwrite(str(own.with_name("mask.png")), np.eye(3, dtype=np.uint16))
    assert np.array_equal(segassay.read_labels(own), np.eye(3))
    segassay.write_labels(own.with_name("mask.png"), np.eye(3, dtype=np.uint8)[::-1])
    with pytest.raises(InputError, match="have changed"):
        segassay.read_labels(own)


def test_a_document_is_not_its_own_mask(own):
    own.write_text(own.read_text().replace("mask.png", own.name))
    with pytest.raises(InputError, match="that is a description"):
        segassay.read_labels(own)


@pytest.mark.parametrize("length", [0, 30, 600, -5])
def test_truncation(own, length):
    own.write_bytes(own.read_bytes()[:length])
    with pytest.raises(InputError, match="not well-formed"):
        segassay.read_labels(own)
