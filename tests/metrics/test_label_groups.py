import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segassay
from segassay.protocol.classes import class_options
from segassay_api import InputError, Mask, Pair, Protocol, metric

GROUPS = {"WT": (1, 2, 4), "TC": (1, 4), "ET": (4,)}
TYPED = "1+2+4=WT,1+4=TC,4=ET"


def maps(seed, shape=(9, 12)):
    return np.random.default_rng(seed).choice([0, 0, 1, 2, 4], (2, *shape))


def by_class(scores, name):
    return {row["name"]: row["mean"] for row in scores.to_dict()["classes"][name].values()}


@given(st.integers(0, 1000))
def test_a_group_scores_as_the_union_of_its_labels(seed):
    prediction, truth = maps(seed)
    names = ["dice", "hd95", "nsd", "jaccard"]
    scores = segassay.score(prediction, truth, [*names, "miou"], classes=TYPED)
    for name in names:
        expected = {
            group: segassay.score(np.isin(prediction, labels), np.isin(truth, labels), [name], task="binary")[name]
            for group, labels in GROUPS.items()
        }
        assert list(by_class(scores, name).items()) == list(expected.items())
        assert scores[name] == pytest.approx(np.mean(list(expected.values())))
    assert by_class(scores, "miou") == by_class(scores, "jaccard")


@pytest.mark.parametrize(
    "written",
    [
        " 1 + 2 + 4 = WT, 4+1=TC, 4=ET,",
        "WT=1+2+4,TC=1+4,ET=4",
        ["1+2+4=WT", "1+4=TC", "4=ET"],
        {"WT": [1, 2, 4], "TC": [1, 4], "ET": 4},
        {"1+2+4": "WT", "1+4": "TC", "4": "ET"},
        {(1, 2, 4): "WT", (1, 4): "TC", 4: "ET"},
    ],
)
def test_ways_to_write_groups(written):
    assert class_options(written)["label_groups"] == GROUPS


@pytest.mark.parametrize("written", ["1+=WT", "1+2=A,3+4=A", "1=a,1=b", "1+,2", "a+b=c", "liver", "1,,2"])
def test_unreadable_classes_are_refused(written):
    with pytest.raises(InputError, match="class"):
        class_options(written)


@pytest.mark.parametrize("names", ["background,a,b", "0=background,1=a,2=b,4=c", "background,a,b,c,d"])
def test_naming_classes_changes_no_number(names):
    metrics = ["dice", "miou", "pixel_accuracy"]
    assert dict(segassay.score(*maps(0), metrics, classes=names)) == dict(
        segassay.score(*maps(0), metrics, task="semantic")
    )


def test_numbers_select_even_the_background():
    assert list(by_class(segassay.score(*maps(0), ["dice"], classes="0,2"), "dice")) == ["0", "2"]


def test_a_pixel_in_several_groups_counts_once_for_accuracy():
    prediction, truth = np.array([[0, 1, 2, 4, 4, 2]]), np.array([[0, 1, 1, 4, 0, 0]])
    scores = segassay.score(prediction, truth, ["pixel_accuracy", "accuracy"], classes=TYPED)
    assert dict(scores) == {"pixel_accuracy": 2 / 3, "accuracy": 3 / 6}
    with pytest.raises(InputError, match="Leave out -m confusion"):
        segassay.score(prediction, truth, ["confusion"], classes=TYPED)


def test_a_parameter_may_differ_by_class():
    prediction, truth = maps(1)
    spec = "nsd:tolerance=0,tolerance@TC=1,tolerance@ET=2"
    found = by_class(segassay.score(prediction, truth, [spec], classes=TYPED), spec)
    for tolerance, group in enumerate(GROUPS):
        alone = f"nsd:tolerance={tolerance}"
        assert found[group] == by_class(segassay.score(prediction, truth, [alone], classes=TYPED), alone)[group]


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("nsd:tolerance@TX=1", {"classes": TYPED}),
        ("nsd:tolerance@liver=1", {"task": "semantic"}),
        ("nsd:tolerance@1=1", {"task": "binary"}),
        ("nsd:tolerance@TC=-1", {"classes": TYPED}),
        ("nsd:tolerant@TC=1", {"classes": TYPED}),
    ],
)
def test_a_class_parameter_that_would_do_nothing_is_refused(spec, options):
    with pytest.raises(InputError):
        segassay.score(*(maps(1) > 0).astype(int), [spec], **options)


def test_a_pooled_binary_metric_pools_each_group_alone():
    def pool(items):
        return sum(hits for hits, _ in items) / sum(true for _, true in items)

    @metric(better="higher", range=(0, 1), binary=True, pool=pool, worst=lambda pair: [0, int(pair.truth.sum())])
    def pooled_recall(pair):
        return [pair.overlap.true_positives, int(pair.truth.sum())]

    predictions, truths = maps(2, (3, 9, 12))
    accumulator = segassay.Accumulator([pooled_recall], classes=TYPED)
    accumulator.update(predictions, truths)
    expected = {name: np.isin(predictions, each)[np.isin(truths, each)].mean() for name, each in GROUPS.items()}
    assert by_class(accumulator.compute(), "pooled_recall") == pytest.approx(expected)


def test_rules_for_empty_masks():
    prediction, truth = np.array([[2, 2, 0, 0]]), np.array([[2, 2, 1, 0]])
    usual = segassay.score(prediction, truth, ["dice", "hd95"], classes=TYPED)
    assert math.isnan(by_class(usual, "dice")["ET"])
    assert by_class(usual, "hd95")["TC"] == math.hypot(1, 4)
    ruled = segassay.score(prediction, truth, ["dice", "hd95"], classes=TYPED, both_empty="best", missed_distance=374)
    assert by_class(ruled, "dice") == {"WT": 0.8, "TC": 0, "ET": 1}
    assert by_class(ruled, "hd95") == {"WT": 1, "TC": 374, "ET": 0}


def test_each_side_has_its_own_overlapping_classes():
    truth = Mask(np.array([[0, 1, 3, 3, 2, 5]]), members={1: (1, 3), 2: (2, 3)})
    prediction = Mask(np.array([[1, 1, 1, 7, 7, 3]]), members={1: (1, 7), 2: (7,)})
    pair = Pair(prediction, truth, Protocol(task="semantic"))
    assert pair.classes == [1, 2, 3, 5]
    assert [pair.of_class(key).overlap for key in (1, 2, 3)] == [(3, 2, 0, 1), (2, 0, 1, 3), (0, 1, 0, 5)]
    assert pair.of_class(2).truth.sum() == 3
    grouped = Pair(prediction, truth, Protocol(task="semantic", label_groups={"both": (2, 5)}))
    assert grouped.labels_of("both") == ((5, 7), (2, 3, 5))


def test_a_missing_case_is_worst_in_every_group(tmp_path):
    for folder, names in (("p", "a"), ("t", "ab")):
        (tmp_path / folder).mkdir()
        for name in names:
            np.save(tmp_path / folder / f"{name}.npy", np.array([[0, 2, 2, 0], [0, 0, 0, 0]], np.uint8))
    options = {"classes": TYPED, "both_empty": "best", "missed_distance": 374, "missing": "worst", "jobs": 1}
    scores = segassay.score(tmp_path / "p", tmp_path / "t", ["dice", "hd95", "miou"], **options)
    assert by_class(scores, "dice") == dict.fromkeys(GROUPS, 0.5)
    assert by_class(scores, "hd95") == dict.fromkeys(GROUPS, 187)
    assert by_class(scores, "miou") == {"WT": 0.2, "TC": 0, "ET": 0}
