from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy.io import loadmat, savemat
from scipy.sparse import csc_array

from segassay_api import Hierarchy, InputError
from segassay_plugins.codecs.matlab import read_matlab_labels
from segassay_plugins.codecs.seg import read_seg_labels

LABELS = np.array([[0, 0, 300], [1, 1, 1]])
SEG = "format ascii cr\nwidth 3\nheight 2\nsegments 3\ndata\n0 0 0 1\n300 0 2 2\n1 1 0 2\n"


def cell(*entries):
    result = np.empty(len(entries), object)
    for index, entry in enumerate(entries):
        result[index] = entry
    return result


def read_mat(folder, variables, **options):
    savemat(folder / "a.mat", variables, **options)
    return read_matlab_labels(folder / "a.mat")


def read_seg(folder, text, encoding="ascii"):
    (folder / "a.seg").write_bytes(text.encode(encoding))
    return read_seg_labels(folder / "a.seg")


def test_ground_truth_equals_scipys(data):
    path = data / "bsds500/data/groundTruth/val/101085.mat"
    expected = loadmat(path, simplify_cells=True)["groundTruth"]
    for mask, annotation in zip(read_matlab_labels(path).masks, expected, strict=True):
        assert np.array_equal(mask.labels, annotation["Segmentation"])
        assert np.array_equal(mask.boundaries, annotation["Boundaries"])
        assert mask.labels.flags.c_contiguous
        assert mask.task == "partition"


def test_segs_and_ucm2(data):
    path = data / "bsds500/five-images/segs/2018.mat"
    assert np.array_equal([mask.labels for mask in read_matlab_labels(path).masks], list(loadmat(path)["segs"][0]))
    hierarchy = read_matlab_labels(data / "bsds500/five-images/ucm2/2018.mat")
    assert isinstance(hierarchy, Hierarchy)
    assert hierarchy.shape == (481, 321)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("value", [LABELS, LABELS / 2, LABELS > 0, np.stack([LABELS, LABELS + 1])])
def test_one_plain_array(tmp_path, value, compressed):
    assert np.array_equal(read_mat(tmp_path, {"x": value}, do_compression=compressed).labels, value)


@pytest.mark.parametrize("name", ["matrix", "3dmatrix", "sparse", "minus"])
@pytest.mark.parametrize("origin", ["6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"])
def test_files_that_matlab_wrote_in_either_byte_order(name, origin):
    path = Path(scipy.io.__file__).parent / f"matlab/tests/data/test{name}_{origin}.mat"
    expected = loadmat(path)[f"test{name}"]
    assert np.array_equal(read_matlab_labels(path).labels, expected.toarray() if name == "sparse" else expected)


def test_a_wrong_type_code_is_refused(tmp_path):
    read_mat(tmp_path, {"x": LABELS})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[-LABELS.nbytes - 8] = 14
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match="type code 14"):
        read_matlab_labels(tmp_path / "a.mat")


def test_a_sparse_array(tmp_path):
    assert np.array_equal(read_mat(tmp_path, {"x": csc_array(LABELS)}).labels, LABELS)


@pytest.mark.parametrize("truth", [cell({"Segmentation": LABELS}), {"Segmentation": LABELS}, cell(LABELS)])
def test_ground_truth_as_users_build_it(tmp_path, truth):
    (mask,) = read_mat(tmp_path, {"groundTruth": truth, "note": "mine"}).masks
    assert np.array_equal(mask.labels, LABELS)
    assert (mask.boundaries, mask.task) == (None, "partition")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"a": LABELS, "b": LABELS}, r"2 variables \(a, b\)"),
        ({"segs": cell(LABELS), "ucm2": LABELS}, "2 variables"),
        ({"a": "text"}, "array of numbers"),
        ({"a": {"b": LABELS}}, "struct a"),
        ({"segs": cell(LABELS, LABELS.T)}, "one shape"),
        ({"segs": cell()}, "none"),
        ({"groundTruth": cell({"Boundaries": LABELS})}, "field Segmentation"),
        ({"groundTruth": cell({"Segmentation": LABELS, "Boundaries": LABELS.T})}, "Boundaries of shape"),
    ],
)
def test_unusable_variables_are_refused(tmp_path, variables, message):
    with pytest.raises(InputError, match=message):
        read_mat(tmp_path, variables)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", r"7\.3.*'-v7'"), (b"# Created by Octave", "'-v7'")],
)
def test_other_versions_are_refused_with_the_cure(tmp_path, content, message):
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_matlab_labels(tmp_path / "a.mat")


def test_a_truncated_mat_file_is_refused(tmp_path, data):
    (tmp_path / "a.mat").write_bytes((data / "bsds500/five-images/segs/2018.mat").read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated"):
        read_matlab_labels(tmp_path / "a.mat")


@pytest.mark.parametrize("compressed", [False, True])
def test_the_size_limit_applies(tmp_path, monkeypatch, compressed):
    monkeypatch.setattr("segassay_api.limits.MAX_PIXELS", 5)
    with pytest.raises(InputError, match="2x3, over the limit"):
        read_mat(tmp_path, {"x": LABELS}, do_compression=compressed)


def test_real_seg_files_equal_painting_each_run(data):
    files = list((data / "bsds300-seg/human").rglob("*.seg"))
    assert len(files) == 20
    for file in files:
        mask = read_seg_labels(file)
        painted = np.full((481, 321) if file.stem == "101085" else (321, 481), -1)
        for line in file.read_text().partition("\ndata\n")[2].splitlines():
            label, row, first, last = map(int, line.split())
            painted[row, first : last + 1] = label
        assert np.array_equal(mask.labels, painted)
        assert mask.task == "partition"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SEG.replace("\n", "\r\n"), "utf-8-sig"),
        (SEG.replace("\n", "\r"), "utf-16"),
        (SEG.replace("\n", " \n\n").replace(" ", "\t").upper(), "ascii"),
        ("user José\n# note\n" + SEG.strip() + " # last", "cp1252"),
        ("height 2\nwidth 3\ndata\n1 1 0 2\n300 0 2 2\n0 0 0 1", "ascii"),
    ],
)
def test_seg_as_users_save_it(tmp_path, text, encoding):
    assert np.array_equal(read_seg(tmp_path, text, encoding).labels, LABELS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0 0 1", "0 0 0 0", "line 7: no run covers row 0, column 1"),
        ("0 0 0 1", "\n0 0 0 2", "line 8: two runs cover row 0, column 2"),
        ("1 1 0 2\n", "", "line 7: no run covers row 1, column 0"),
        ("1 1 0 2", "1 1 0 3", "line 8: 1 1 0 3 is no run"),
        ("1 1 0 2", "1 2 0 2", "line 8: 1 2 0 2 is no run"),
        ("1 1 0 2", "1 1 2 0", "line 8: 1 1 2 0 is no run"),
        ("1 1 0 2", "-1 1 0 2", "line 8: -1 1 0 2 is no run"),
        ("1 1 0 2", "1 1 0", "line 8: '1 1 0' is not a run"),
        ("300 0", "1.5 0", "line 7: '1.5 0 2 2' is not a run"),
        ("width 3", "width 0", "needs a line 'width N'"),
        ("height 2\n", "", "needs a line 'height N'"),
        ("width 3", "width 3000000000", "over the limit"),
        ("data\n", "", "no line 'data'"),
        ("ascii", "binary", "format 'binary cr'"),
        (SEG.partition("data\n")[2], "", "no runs"),
    ],
)
def test_bad_seg_files_are_refused_with_the_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_seg(tmp_path, SEG.replace(old, new))
