import pytest

from segassay_api import InputError
from segassay_plugins.datasets.davis import davis


def archive(root, folders, lists):
    for folder in folders:
        for name in ("bear", "cows"):
            (root / "DAVIS" / folder / name).mkdir(parents=True)
    for name, text in lists.items():
        file = root / "DAVIS/ImageSets" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return root / "DAVIS"


@pytest.mark.parametrize("level", ["", "Annotations", "Annotations/480p", "JPEGImages/480p"])
def test_the_sample(data, level):
    listing = davis.function(path=data / "davis" / level)
    assert [item.name for item in listing.items] == ["blackswan", "car-shadow", "kite-surf", "libby"]
    assert listing.items[3].image == data / "davis/JPEGImages/480p/libby"
    assert listing.protocol == {"task": "video", "ids": "given"}


def test_2016_lists_files(tmp_path):
    text = "".join(f"/JPEGImages/1080p/cows/{n}.jpg /Annotations/1080p/cows/{n}.png \n" for n in range(2))
    root = archive(tmp_path, ["Annotations/480p", "Annotations/1080p"], {"1080p/val.txt": text})
    (item,) = davis.function(path=tmp_path, resolution="1080p").items
    assert (item.name, item.image, item.truths) == ("cows", None, [root / "Annotations/1080p/cows"])
    with pytest.raises(InputError, match="one of: 1080p, 480p"):
        davis.function(path=root, resolution="4k")


def test_2017_lists_sequences(tmp_path):
    lists = {"2016/val.txt": "cows", "2017/val.txt": "bear\n", "2017/train.txt": "cows\ndog\n"}
    root = archive(tmp_path, ["Annotations/480p", "Annotations_unsupervised/480p"], lists)
    assert davis.function(path=root, split="val").items[0].truths == [root / "Annotations/480p/bear"]
    listing = davis.function(path=root, split="val", unsupervised=True)
    assert listing.items[0].truths == [root / "Annotations_unsupervised/480p/bear"]
    assert listing.protocol == {"task": "video", "ids": "matched", "ignore": 255}
    with pytest.raises(InputError, match="several splits"):
        davis.function(path=root)
    with pytest.raises(InputError, match="lacks 1 of the split's 2 sequences: dog"):
        davis.function(path=root, split="train")
