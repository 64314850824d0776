"""`segment` on a tree of folders as people keep them, and again on the same tree."""

import shutil

import numpy as np
import pytest

import segassay
from harness import plugin, save, try_link, write
from mpeg7_documents import texts, valid
from segassay import InputError, segment_files
from segassay.batch.inputs import find_inputs, masks_for
from segassay.registry.registry import load_registry
from video_clips import lossless, panning

SOURCES = {
    "1999.mkv": "1999.mkv",
    "1999/clip.mkv": "1999/clip.mkv",
    "1999/Été & co/clip": "1999/Été & co/clip.mkv",
    "1999/clip.jpg": "1999/clip.jpg",
    "A.bmp": "A.bmp",
    "a.png": "a.png",
    "b": "b.png",
}


def listed(*inputs, sequence=False, avoided=()):
    images, videos = find_inputs(load_registry(), inputs, sequence, avoided)
    return videos | images


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Segmented into a folder inside itself."""
    root = tmp_path_factory.mktemp("archive")
    for seed, file in enumerate(SOURCES.values()):
        frames = panning(2, seed)
        lossless(root / file, frames) if file.endswith(".mkv") else save(root / file, frames[0])
    for stray in ("1999/clip.srt", "1999/clip.xml", "photo.heic", "._b.png", ".thumbs/b.png"):
        write(root / stray, "")
    try_link(root / "1999/loop", root)
    assert list(segment_files(root, "srm", root / "out", views=["mean"], jobs=1).written) == [*listed(root)]
    return root


def test_every_file_is_found_once_and_the_rest_is_said(archive, caplog):
    assert listed(archive) == {name: archive / file for name, file in SOURCES.items()}
    assert all(f"1 {suffix}" in caplog.text for suffix in (".srt", ".xml", ".heic"))
    assert "keep the suffix" in caplog.text
    with pytest.raises(InputError, match="would both be saved as clip"):
        listed(archive / "1999/clip.mkv", archive / "1999/Été & co")


def test_the_export_names_each_source_with_or_without_media(archive, data, tmp_path):
    for media in (None, shutil.copytree(archive, tmp_path / "copy", symlinks=True)):
        path = segassay.export(archive / "out", (media or archive) / ".all.xml", media=media, colours=True)
        tree = valid(path, data)
        titles = texts(tree, "//m:MultimediaContent/*/m:CreationInformation//m:Title")
        uris = [uri.replace("%C3%89t%C3%A9%20%26%20", "Été & ") for uri in texts(tree, "//m:MediaInstance//m:MediaUri")]
        linked = {name: file for name, file in SOURCES.items() if media or file.endswith(".mkv")}
        assert dict(zip([title for title in titles if title in linked], uris, strict=True)) == linked
        named = [] if media else ["A.bmp", "a.png", "b.png", "clip.jpg"]
        assert sorted(texts(tree, "//m:LocationDescription")) == named
    with pytest.raises(InputError, match="does not show the picture"):
        segassay.export(archive / "out/b.png", tmp_path / "x.xml", media=archive / "a.png")


def test_no_folder_of_the_author_gets_into_a_mask_or_its_description(tmp_path):
    level, image = write(tmp_path / "alice/level", "15"), save(tmp_path / "alice/a.png", [[10, 20]])
    code = f"@segmenter\ndef cut(image): return image[..., 0] > int(Path({str(level)!r}).read_text())"
    mask = segment_files(image, "cut", tmp_path / "out", plugins=[plugin(tmp_path / "cut.py", code)]).written["a"]
    description = segassay.export(mask, tmp_path / "a.xml", colours=True)
    assert b"alice" not in mask.read_bytes() + description.read_bytes()


@pytest.mark.parametrize("damage", [b"", b'{"mask": "a.p', b"[1]\n\xff"])
def test_a_mask_whose_origin_is_lost_is_made_again(tmp_path, damage):
    image = save(tmp_path / "a.png", panning(1)[0])
    mask = segment_files(image, "srm", tmp_path / "out").written["a"]
    (tmp_path / "out/.segassay-origins").write_bytes(damage)
    with pytest.raises(InputError, match="`media`"):
        segassay.export(mask, tmp_path / "a.xml", colours=True)
    segment_files(image, "srm", tmp_path / "out")
    assert "DominantColor" in segassay.export(mask, tmp_path / "a.xml", colours=True).read_text()


def test_what_segment_wrote_is_scored_whole_as_images_and_as_videos(archive, tmp_path, caplog):
    truth = shutil.copytree(archive / "out", tmp_path / "t", ignore=shutil.ignore_patterns("views", ".*", "*.json"))
    (truth / "1999/clip.jpg.png").rename(truth / "1999/clip.png")
    images = segassay.score(archive / "out", truth, ["covering"], jobs=1)
    assert set(images.document()["items"]) == {"1999/clip", "A.bmp", "a.png", "b"} and images["covering"] == 1
    assert str(archive / "out/1999.mkv") in caplog.text and "with --task video" in caplog.text
    videos = segassay.score(archive / "out", truth, ["davis_j"], task="video", jobs=1)
    assert set(videos.document()["items"]) == {name for name, file in SOURCES.items() if file.endswith(".mkv")}
    assert "without --task video" in caplog.text


def test_masks_beside_their_photographs_are_no_input(tmp_path):
    save(tmp_path / "a.jpg", panning(1)[0])
    for _ in range(2):
        assert segment_files(tmp_path, "srm", tmp_path).written == {"a": tmp_path / "a.png"}
    assert listed(tmp_path) == {"a": tmp_path / "a.jpg"}


def test_with_sequence_each_folder_of_images_is_a_video(tmp_path, caplog):
    for file in ("a/0.png", "a/1.png", "b/c/0.png"):
        save(tmp_path / file, [[1]])
    assert list(listed(tmp_path)) == ["a/0", "a/1", "b/c/0"] and "add --sequence" in caplog.text
    lossless(tmp_path / "d.mkv", panning(1))
    assert list(listed(tmp_path, sequence=True)) == ["d", "a", "b/c"]


def test_truths_lie_in_sub_folders_of_the_same_names(tmp_path):
    for file in ("x/a.jpg", "x/a.bmp", "y/a.jpg", "truth/x/a.png", "truth/y/a_gt.png"):
        save(tmp_path / file, [[1]])
    found = masks_for(load_registry(), tmp_path / "truth", listed(tmp_path, avoided=[tmp_path / "truth"]), "truth")
    expected = {"x/a.bmp": "x/a.png", "x/a.jpg": "x/a.png", "y/a": "y/a_gt.png"}
    assert found == {name: tmp_path / "truth" / file for name, file in expected.items()}


def test_an_image_is_segmented_again_only_after_a_change(tmp_path):
    image = save(tmp_path / "a.png", panning(1)[0])

    def remade(spec="srm", **options):
        mask = tmp_path / "out/a.png"
        before = mask.exists() and mask.stat().st_mtime_ns
        return segment_files(image, spec, tmp_path / "out", **options).written["a"].stat().st_mtime_ns != before

    assert [remade(), remade(), remade(fresh=True), remade("srm:q=9"), remade("srm:q=9")] == [1, 0, 1, 1, 0]
    save(image, panning(1, 1)[0])
    assert remade("srm:q=9")


def test_a_file_that_the_segmenter_reads_counts_as_a_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "@segmenter\ndef cut(image): return image[..., 0] > int(Path('level').read_text())"
    image, plugins = save(tmp_path / "a.png", [[10, 20]]), [plugin(tmp_path / "cut.py", code)]
    for level, expected in (("5", [[1, 1]]), ("15", [[0, 1]])):
        write(tmp_path / "level", level)
        assert np.array_equal(
            segassay.read_labels(segment_files(image, "cut", "out", plugins=plugins).written["a"]), expected
        )
