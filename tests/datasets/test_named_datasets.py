import shutil
import tarfile

import numpy as np
import pytest
from PIL import Image

import segassay
from segassay.host import PluginHost
from segassay.registry.registry import load_registry
from segassay_api import InputError
from segassay_plugins.datasets.bsds import bsds
from segassay_plugins.datasets.cityscapes import cityscapes
from segassay_plugins.datasets.leaves import leaves
from segassay_plugins.datasets.voc import voc

FRAME = "frankfurt_000000_000294"


@pytest.fixture(scope="module")
def host():
    return PluginHost(load_registry())


def lay_out(root, *files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def names(listing):
    return [item.name for item in listing.items]


@pytest.fixture
def bsr(tmp_path):
    return lay_out(
        tmp_path,
        *(f"BSR/BSDS500/data/groundTruth/{name}.mat" for name in ("val/10", "val/9", "train/1", "test/2")),
        *(f"BSR/BSDS500/data/images/{name}" for name in ("val/10.jpg", "val/9.JPG", "val/Thumbs.db", "test/Thumbs.db")),
        "BSR/bench/data/groundTruth/7.mat",
        "__MACOSX/BSR/BSDS500/data/groundTruth/val/._9.mat",
    )


@pytest.fixture
def bsds300(tmp_path):
    root = lay_out(
        tmp_path / "BSDS300",
        *(f"human/{name}.seg" for name in ("color/1/5", "color/2/5", "gray/1/5", "gray/1/6")),
        "images/test/5.jpg",
        "images/train/6.jpg",
    )
    (root / "iids_test.txt").write_bytes(b"\xef\xbb\xbf5\r\n\r\n")
    return root


@pytest.mark.parametrize(
    "level",
    ["", "BSR", "BSR/BSDS500", *(f"BSR/BSDS500/data/{inner}" for inner in ("", "images", "groundTruth", "images/val"))],
)
def test_bsds500_at_any_level(host, bsr, level):
    listing = bsds(host, path=bsr / level, split="val")
    assert [(item.name, item.image.name, item.truths[0].name) for item in listing.items] == [
        ("9", "9.JPG", "9.mat"),
        ("10", "10.jpg", "10.mat"),
    ]
    assert listing.protocol == {"task": "partition"}


@pytest.mark.parametrize("split", ["train", "test"])
def test_photographs_are_optional(host, bsr, split):
    assert [item.image for item in bsds(host, path=bsr, split=split).items] == [None]


def test_a_split_is_never_guessed(host, bsr):
    with pytest.raises(InputError, match="Set split to one of: test, train, val"):
        bsds(host, path=bsr)
    assert names(bsds(host, path=bsr / "BSR/BSDS500/data/groundTruth/train")) == ["1"]
    with pytest.raises(InputError, match="folder of 'train', but split is 'val'"):
        bsds(host, path=bsr / "BSR/BSDS500/data/groundTruth/train", split="val")
    assert names(bsds(host, path=bsr / "BSR/bench")) == ["7"]
    with pytest.raises(InputError, match="Leave out split"):
        bsds(host, path=bsr / "BSR/bench", split="val")


@pytest.mark.parametrize(
    ("level", "shown", "count"),
    [("..", "both", 3), ("", "color", 2), ("human", "gray", 1), ("images", "both", 3), ("human/color", "both", 2)],
)
def test_bsds300_at_any_level(host, bsds300, level, shown, count):
    (item,) = bsds(host, path=bsds300 / level, split="test", shown=shown).items
    assert (item.name, item.image.name, len(item.truths)) == ("5", "5.jpg", count)


def test_bsds300_has_no_val_and_says_what_it_is_called(host, bsds300):
    assert names(bsds(host, path=bsds300, split="train")) == ["6"]
    with pytest.raises(InputError, match="BSDS300 calls 'test' are 'val' in BSDS500"):
        bsds(host, path=bsds300, split="val")


def test_unusable_paths_are_refused(host, bsr, bsds300):
    with pytest.raises(InputError, match="not a folder"):
        bsds(host, path=bsr / "absent")
    with pytest.raises(InputError, match="no folder named groundTruth or human"):
        bsds(host, path=lay_out(bsr / "other", "a.jpg"))
    with pytest.raises(InputError, match="Leave out shown"):
        bsds(host, path=bsr / "BSR", split="val", shown="gray")
    with pytest.raises(InputError, match="no photograph of split 'test'"):
        bsds(host, path=bsds300, split="test", images=bsr / "BSR/BSDS500/data/images/val")
    shutil.copytree(bsds300, bsr / "copy")
    with pytest.raises(InputError, match="more than once"):
        bsds(host, path=bsr, split="test")


def test_the_real_bsds500(host, data):
    listing = bsds(host, path=data / "bsds500", split="val")
    assert sorted(names(listing)) == sorted((data / "bsds300-seg/iids_test.txt").read_text().split())
    assert all(item.image.stem == item.name == item.truths[0].stem for item in listing.items)


def test_the_papers_1094_annotations_with_photographs_kept_elsewhere(host, data, tmp_path):
    with tarfile.open(data / "bsds300-seg/human-test.tar.xz") as archive:
        lay_out(tmp_path, *(member.name for member in archive if member.isfile()))
    for shown, count in (("both", 1094), ("color", 546), ("gray", 548)):
        items = bsds(host, path=tmp_path, images=data / "bsds500/data/images/val", shown=shown).items
        assert sum(len(item.truths) for item in items) == count
        assert [item.image.stem for item in items] == [item.name for item in items]
    assert len(items) == 100
    with pytest.raises(InputError, match=r"no iids_test\.txt"):
        bsds(host, path=tmp_path, split="test")


def test_voc_splits_classes_and_void(host, tmp_path):
    root = lay_out(
        tmp_path / "VOCdevkit/VOC2012",
        *(f"Segmentation{kind}/{name}.png" for kind in ("Class", "Object") for name in "ab"),
        "JPEGImages/b.jpg",
        "ImageSets/Segmentation/train.txt",
    )
    (root / "ImageSets/Segmentation/val.txt").write_text("b\n")
    (root / "ImageSets/Segmentation/test.txt").write_text("c\n")
    listing = voc(host, path=tmp_path, split="val")
    (item,) = listing.items
    assert (item.image, item.truths) == (root / "JPEGImages/b.jpg", [root / "SegmentationClass/b.png"])
    classes = listing.protocol["classes"]
    assert (len(classes), classes[2], classes[15], listing.protocol["ignore"]) == (21, "bicycle", "person", 255)
    objects = voc(host, path=root / "JPEGImages", split="val", task="instance")
    assert objects.items[0].truths == [root / "SegmentationObject/b.png"]
    assert objects.protocol == {"task": "instance", "ignore": 255}
    with pytest.raises(InputError, match="Set split to one of"):
        voc(host, path=root)
    with pytest.raises(InputError, match="lacks 1 of the 1 masks"):
        voc(host, path=root, split="test")


def test_a_labelme_export_in_vocs_layout(host, data):
    listing = voc(host, path=data / "semantic/voc_palette")
    assert names(listing) == ["2011_000003", "2011_000006"]
    assert listing.protocol["classes"][16] == "potted plant"


def test_cityscapes_ids_equal_the_published_training_ids(host, data):
    root = data / "semantic/cityscapes"
    raw, training = (np.array(Image.open(root / f"gtFine/{FRAME}_gtFine_label{kind}Ids.png")) for kind in ("", "Train"))
    listing = cityscapes(host, path=root, numbering="raw")
    (item,) = listing.items
    assert (item.name, item.image.name) == (FRAME, f"{FRAME}_leftImg8bit.png")
    # The two files were scaled down separately and differ at a few edges, so each raw id goes by its majority.
    published = {value: np.bincount(training[raw == value]).argmax() for value in np.unique(raw).tolist()}
    assert np.array_equal(item.truths[0]().labels, np.vectorize(published.get)(raw))
    assert published.items() <= listing.protocol["label_map"].items()
    assert (len(listing.protocol["classes"]), listing.protocol["classes"][13]) == (19, "car")
    assert cityscapes(host, path=root, numbering="train").protocol["label_map"] == "none"
    assert "label_map" not in cityscapes(host, path=root).protocol  # So that raw ids stop the run.


def test_cityscapes_splits_and_cities(host, tmp_path):
    lay_out(
        tmp_path,
        *(f"gtFine/{name}_gtFine_labelIds.png" for name in ("val/b/b_1", "val/a/a_1", "test/c/c_1")),
        "gtFine/val/a/a_1_gtFine_color.png",
        "leftImg8bit/val/a/a_1_leftImg8bit.png",
    )
    listing = cityscapes(host, path=tmp_path / "gtFine/val")
    assert [(item.name, item.image is None) for item in listing.items] == [("a_1", False), ("b_1", True)]
    with pytest.raises(InputError, match="blank"):
        cityscapes(host, path=tmp_path, split="test")
    Image.new("L", (2, 2), 255).save(tmp_path / "gtFine/val/a/a_1_gtFine_labelIds.png")
    with pytest.raises(InputError, match="raw ids"):
        listing.items[0].truths[0]()


@pytest.mark.parametrize(("folder", "table", "count"), [("A1", "A1.csv", 45), ("Ara2013", "Leaf_counts.csv", 12)])
def test_leaves_agree_with_the_published_counts(host, data, folder, table, count):
    rows = (line.lower().split(",") for line in (data / "plants" / folder / table).read_text().splitlines())
    published = {name[:8]: int(number) for name, number in rows}
    listing = leaves(host, path=data / "plants" / folder)
    assert (len(listing.items), listing.protocol) == (count, {"task": "instance"})
    for item in listing.items:
        assert item.image.name == f"{item.name}_rgb.png"
        assert np.count_nonzero(np.unique(host.read_labels(item.truths[0]).labels)) == published[item.name]


def test_leaf_foreground_comes_from_its_file_or_from_the_labels(host, data, tmp_path):
    listing = leaves(host, path=data / "plants/A1", task="foreground")
    assert (listing.items[0].truths[0].name, listing.protocol) == ("plant001_fg.png", {"task": "binary"})
    shutil.copy(data / "plants/A1/plant001_label.png", tmp_path)
    (derived,) = leaves(host, path=tmp_path, task="foreground").items[0].truths
    assert np.array_equal(derived().labels, host.read_labels(listing.items[0].truths[0]).labels)


def test_leaves_refuses_a_folder_of_sets_and_an_unlabelled_photograph(host, data, tmp_path):
    with pytest.raises(InputError, match="one of its folders: A1, Ara2013"):
        leaves(host, path=data / "plants")
    with pytest.raises(InputError, match=r"b_rgb\.png"):
        leaves(host, path=lay_out(tmp_path, "a_label.png", "b_rgb.png"))


@pytest.mark.parametrize("saved", [{"_rgb": "_label"}, {"_label": "_label", "_rgb": "_rgb"}])
def test_leaf_predictions_pair_with_their_plant_and_photographs_do_not(data, tmp_path, saved):
    (tmp_path / "masks").mkdir()
    for plant in ("plant001", "plant002"):
        shutil.copy(data / f"plants/Ara2013/{plant}_label.png", tmp_path)
        for tag, source in saved.items():
            shutil.copy(data / f"plants/Ara2013/{plant}{source}.png", tmp_path / f"masks/{plant}{tag}.png")
    (tmp_path / "campaign.toml").write_text(
        'metrics = ["dice"]\n[dataset]\nname = "leaves"\npath = "."\n[methods.saved]\npredictions = "masks"\n'
    )
    assert segassay.run(tmp_path / "campaign.toml", output=tmp_path / "out", jobs=1)["saved"]["dice"] == 1
