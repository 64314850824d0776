import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from lxml import etree

import segassay
from harness import try_link
from mpeg7_documents import boxes, check_boxes, extents, find, label_of, numbers, schema_file, texts, valid
from segassay import InputError, export

BOX = np.zeros((100, 60), np.uint8)
BOX[20:80, 10:50] = 3
label_maps = arrays(
    np.int64,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([0, 1, -5, 2**62]),
    fill=st.nothing(),
)


def exported(folder, labels, name="mask.png", **settings):
    segassay.write_labels(folder / name, labels)
    return export(folder / name, folder / "mask.xml", **settings)


def without_mask(path):
    """The document as another tool would have written it, with its shapes alone."""
    tree = etree.parse(path)
    etree.strip_elements(tree, "{*}RelatedMaterial")
    tree.write(path)
    return path


def test_berkeley_images_validate_with_exact_boxes_and_outlines(data, tmp_path):
    photographs = sorted((data / "bsds500/data/images/val").glob("*.jpg"))[:3]
    for photograph in photographs:
        labels = segassay.segment(photograph, "srm:q=128")
        path = exported(tmp_path, labels, f"{photograph.stem}.png", media=photograph, outlines=True, colours=True)
        assert check_boxes(path, valid(path, data)) == 1
        assert np.array_equal(segassay.read_labels(path), labels)
        assert np.array_equal(segassay.read_labels(without_mask(path)), labels)
        path.unlink()  # It has been edited, so the next export would not replace it.
    path = export(tmp_path, tmp_path / "all.xml", media=photographs[0].parent, schema=schema_file(data))
    tree = valid(path, data)
    assert check_boxes(path, tree) == 3
    media = [uri.rpartition("/")[2] for uri in texts(tree, "//m:MediaInstance//m:MediaUri")]
    assert media == [f"{title}.jpg" for title in texts(tree, "//m:Title")]


def test_each_berkeley_annotator_is_a_decomposition(data, tmp_path):
    truth = data / "bsds500/data/groundTruth/val/3096.mat"
    path = export(truth, tmp_path / "truth.xml")
    tree = valid(path, data)
    assert check_boxes(path, tree) == 1
    assert len(find(tree, "//m:SpatialDecomposition")) == 5
    assert np.array_equal(segassay.read_labels(path), segassay.read_labels(truth))


@given(label_maps)
def test_any_labels_come_back_from_the_mask_and_from_the_outlines(data, tmp_path_factory, labels):
    path = exported(tmp_path_factory.mktemp("any"), np.asfortranarray(labels), "mask.npy", outlines=True)
    assert boxes(find(valid(path, data), "//m:SpatialDecomposition")[0]) == extents(labels)
    assert np.array_equal(segassay.read_labels(path), labels)
    assert np.array_equal(segassay.read_labels(without_mask(path)), labels)


@pytest.mark.parametrize("kinds", [2, 3, 40])
def test_outlines_of_noise_are_those_of_opencv(tmp_path, kinds):
    labels = np.random.default_rng(kinds).integers(kinds, size=(60, 70), dtype=np.uint8)
    path = exported(tmp_path, labels, outlines=True)
    for region in find(etree.parse(path), "//m:StillRegion"):
        ours = []
        for polygon in find(region, ".//m:Polygon"):
            vertices = np.reshape(numbers(polygon[0].text), (2, -1)).cumsum(axis=1).T.astype(np.int32)
            ours.append((polygon.get("unlocatedRegion") == "true", border(vertices)))
        inside = (labels == label_of(region)).view(np.uint8)
        contours, tree = cv2.findContours(inside, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        assert sorted(ours) == sorted(
            (links[3] >= 0, border(each)) for each, links in zip(contours, tree[0], strict=True)
        )
    assert np.array_equal(segassay.read_labels(without_mask(path)), labels)


def border(vertices):
    drawn = cv2.polylines(np.zeros((60, 70), np.uint8), [np.ascontiguousarray(vertices)], True, 1)
    return np.flatnonzero(drawn).tolist()


@pytest.mark.parametrize(
    ("order", "expected"), [("corners", "10 20 49 79"), ("xm", "10 39 20 59"), ("bim", "10 49 20 79")]
)
def test_box_orders(data, tmp_path, order, expected):
    path = exported(tmp_path, BOX, box_order=order, background=0)
    assert texts(valid(path, data), "//m:Box") == [expected]
    assert np.array_equal(segassay.read_labels(without_mask(path)), BOX)


def test_a_polygon_is_all_x_then_all_y_as_steps(tmp_path):
    tree = etree.parse(exported(tmp_path, BOX, outlines=True, background=0))
    assert texts(tree, "//m:Coords") == ["10 39 0 -39 20 0 59 0"]


@pytest.mark.parametrize(
    ("settings", "labels", "gaps"),
    [
        ({}, [0, 3], ["false"]),
        ({"ignore": 255}, [0, 3], ["false"]),
        ({"background": 0}, [3], ["true"]),
        ({"ignore": 3}, [0], ["true"]),
        ({"ignore": 3, "background": 0}, [], []),
    ],
)
def test_only_declared_labels_are_left_out(data, tmp_path, settings, labels, gaps):
    path = exported(tmp_path, BOX, **settings)
    tree = valid(path, data)
    assert [label_of(region) for region in find(tree, "//m:StillRegion")] == labels
    assert find(tree, "//m:SpatialDecomposition/@gap") == gaps
    assert np.array_equal(segassay.read_labels(path), BOX)


def test_dominant_colours_with_their_shares(data, tmp_path):
    image = np.full((*BOX.shape, 3), (200, 100, 32), np.uint8)
    image[20:80, 10:20] = 0, 0, 255
    # Two shades on either side of a histogram cell's edge are one colour.
    image[20:80, 20:50:2], image[20:80, 21:50:2] = (126, 0, 0), (130, 0, 0)
    cv2.imwrite(str(tmp_path / "photo.png"), image[..., ::-1])
    tree = valid(exported(tmp_path, BOX, colours=True, media=tmp_path / "photo.png"), data)
    found = [
        [[part.text for part in value] for value in find(each, "m:Value")]
        for each in find(tree, "//m:VisualDescriptor")
    ]
    assert found == [[["31", "25 12 4"]], [["23", "16 0 0"], ["7", "0 0 31"]]]


def test_noise_has_at_most_eight_colours(data, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), np.random.default_rng(0).integers(256, size=(100, 60, 3), dtype=np.uint8))
    tree = valid(exported(tmp_path, BOX, colours=True, media=tmp_path / "photo.png"), data)
    for descriptor in find(tree, "//m:VisualDescriptor"):
        shares = numbers(" ".join(texts(descriptor, ".//m:Percentage")))
        assert shares == sorted(shares, reverse=True)
        assert 24 <= sum(shares) <= 31


ODD_NAMES = ["a b", "R&D", "猫 и ёж", "e\u0301", "50% #1", "a%20b", "it's [1]; x=+"]
if sys.platform == "linux":
    ODD_NAMES += ['<"a:b?\\>', "bell\a\n", os.fsdecode(b"caf\xe9")]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_names_resolve_after_the_folder_has_moved(data, tmp_path, name):
    before, after = tmp_path / "before", tmp_path / name
    segassay.write_labels(before / name / f"{name}.png", BOX)
    shutil.copy(before / name / f"{name}.png", before / f"{name}.png")
    export(before / name, before / "text" / f"{name}.xml", media=before / f"{name}.png", schema=schema_file(data))
    before.rename(after)
    path = after / "text" / f"{name}.xml"
    tree = valid(path, data)
    assert check_boxes(path, tree) == 1
    assert all(uri.isascii() and " " not in uri for uri in texts(tree, "//m:MediaUri"))
    assert np.array_equal(segassay.read_labels(path), BOX)


def test_references_resolve_from_a_linked_folder(data, tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    if not try_link(tmp_path / "link", tmp_path / "deep/er"):
        pytest.skip("symbolic links cannot be made here")
    segassay.write_labels(tmp_path / "mask.png", BOX)
    path = export(tmp_path / "mask.png", tmp_path / "link/mask.xml")
    assert texts(valid(path, data), "//m:MediaUri") == ["../../mask.png"]
    assert np.array_equal(segassay.read_labels(path), BOX)


def test_one_document_is_scored_as_its_masks_are(tmp_path):
    for name, labels in {"a": BOX, "b": BOX.T}.items():
        segassay.write_labels(tmp_path / f"pred/{name}.png", labels)
        segassay.write_labels(tmp_path / f"truth/{name}.png", np.roll(labels, 5, axis=0))
    one = export(tmp_path / "pred/a.png", tmp_path / "one.xml")
    assert segassay.score(one, tmp_path / "truth/a.png", ["dice"], task="binary")["dice"] == pytest.approx(55 / 60)
    both = export(tmp_path / "pred", tmp_path / "both.xml")
    scores = segassay.score(both, tmp_path / "truth", ["dice"], task="binary", jobs=1)
    assert scores["dice"] == pytest.approx((55 / 60 + 35 / 40) / 2)
    with pytest.raises(InputError, match=r"describes 2 images or videos \(a, b\)"):
        segassay.read_labels(both)


@pytest.mark.parametrize(
    ("labels", "output", "settings", "message"),
    [
        ("mask.png", "mask.png", {}, "ends in .xml"),
        ("absent.png", "x.xml", {}, "does not exist"),
        ("empty", "x.xml", {}, "holds no mask"),
        ("volume.npy", "x.xml", {}, "regions are 2-D"),
        ("photo.jpg", "x.xml", {}, "compressed with loss"),
        ("old.xml", "x.xml", {}, "is a description already"),
        ("mask.png", "x.xml", {"colours": True}, "`media`"),
        ("mask.png", "x.xml", {"colours": True, "media": "photo.jpg"}, "is 8x8, but the mask"),
        ("mask.png", "x.xml", {"media": "photo.jpg"}, "is 8x8, but the mask"),
        ("mask.png", "x.xml", {"media": "empty"}, "no single image for mask"),
        ("mask.png", "x.xml", {"media": "absent.jpg"}, "does not exist"),
        (".", "x.xml", {"media": "photo.jpg"}, "is one file"),
        ("mask.png", "x.xml", {"sequence": True}, "not a sequence"),
        ("mask.png", "x.xml", {"box_order": "xywh"}, "one of corners, xm, bim"),
        ("mask.png", "x.xml", {"rate": "30/0"}, "30000/1001"),
        ("mask.png", "x.xml", {"format": "mpeg"}, "Did you mean 'mpeg7'"),
        ("mask.png", "x.xml", {"schema": "mask.png"}, "as a schema"),
    ],
)
def test_refusals_leave_no_file(tmp_path, monkeypatch, labels, output, settings, message):
    monkeypatch.chdir(tmp_path)
    segassay.write_labels("mask.png", BOX)
    segassay.write_labels("volume.npy", np.zeros((2, 3, 4), int))
    cv2.imwrite("photo.jpg", np.zeros((8, 8), np.uint8))
    export("mask.png", "old.xml")
    os.mkdir("empty")
    before = sorted(os.listdir())
    with pytest.raises(InputError, match=message):
        export(labels, output, **settings)
    assert sorted(os.listdir()) == before


def test_the_users_schema_decides(data, tmp_path):
    stricter = shutil.copytree(data / "mpeg7/schema", tmp_path / "schema", copy_function=shutil.copyfile)
    visual = stricter / "visual-2001.xsd"
    visual.write_bytes(visual.read_bytes().replace(b'<minLength value="4"/>', b'<minLength value="5"/>'))
    with pytest.raises(InputError, match=r"not valid under.*Box"):
        exported(tmp_path, BOX, schema=stricter / "mpeg7-2001.xsd")
    assert not (tmp_path / "mask.xml").exists()


def test_the_command(data, tmp_path):
    segassay.write_labels(tmp_path / "mask.png", BOX)
    options = ["-o", "x.xml", "--background", "0", "--box-order", "xm", "--schema", schema_file(data)]
    command = [sys.executable, "-m", "segassay", "export", "mpeg7", "mask.png", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert texts(valid(tmp_path / "x.xml", data), "//m:Box") == ["10 39 20 59"]
