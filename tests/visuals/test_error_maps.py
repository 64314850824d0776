"""An error map holds exactly the counts that were scored, under every task and option."""

import numpy as np
import pytest

from pictured import blocks, damaged, entries, scored, tally
from segassay import views
from segassay.visuals.drawing import draw, point_at
from segassay.visuals.scored import Position
from segassay_api import Mask, Segment

FLAT, VOLUME = (12, 16), (3, 12, 16)
shapes = pytest.mark.parametrize("shape", [FLAT, VOLUME])


def iou(counts):
    return counts["right"] / (counts["right"] + counts["missed"] + counts["false"])


def doubled(labels):
    return labels.repeat(2, -1).repeat(2, -2)


BINARY = {
    "plain": (lambda p, t: (p > 1, t > 1), {}),
    "0 and 255": (lambda p, t: ((p > 1) * np.uint8(255), (t > 1) * np.uint8(255)), {}),
    "ignore": (lambda p, t: (p > 1, np.where(t == 3, 255, t > 1).astype(np.uint8)), {"ignore": 255}),
    "background": (lambda p, t: (p % 2 + 1, t % 2 + 1), {"background": 2, "prediction_background": 2}),
    "prediction_background": (lambda p, t: (p % 2, t % 2), {"prediction_background": 1}),
    "threshold": (lambda p, t: (p / 3, t > 1), {"threshold": 0.9}),
    "resize": (lambda p, t: (doubled(p > 1), t > 1), {"resize": True}),
    "label_map": (lambda p, t: (p, t > 1), {"label_map": {1: 0, 3: 2}}),
    "consensus": (lambda p, t: (p > 1, [t > 0, t > 1, t > 2]), {"consensus": "majority"}),
}


@shapes
@pytest.mark.parametrize("case", BINARY)
def test_binary_maps_give_the_scored_overlap(case, shape):
    encode, options = BINARY[case]
    truth = blocks(1, shape)
    scores, item = scored(*encode(damaged(truth, 1, 0.5), truth), "jaccard", task="binary", **options)
    assert 0 < scores["jaccard"] < 1
    assert iou(tally(item)) == pytest.approx(scores["jaccard"])
    assert item.score() == scores["jaccard"]


SEMANTIC = {
    "plain": {},
    "ignore": {"ignore": 3},
    "no background": {"background": None},
    "other background": {"background": 2},
    "some classes": {"classes": {1: "liver", 3: "spleen"}},
    "groups": {"classes": "1+2+3=whole,2+3=core"},
    "label_map": {"label_map": {1: 2, 2: 1}},
    "resize": {"resize": True},
}


@shapes
@pytest.mark.parametrize("case", SEMANTIC)
def test_the_map_of_each_class_gives_its_score(case, shape):
    truth, options = blocks(2, shape), SEMANTIC[case]
    prediction = doubled(damaged(truth, 2, 0.5)) if case == "resize" else damaged(truth, 2, 0.5)
    if case == "label_map":
        prediction = np.array([0, 2, 1, 3], np.uint8)[prediction]
    scores, whole = scored(prediction, truth, "jaccard", task="semantic", **options)
    classes, first = scores.columns["jaccard"].classes, 0 if len(shape) == 3 else None
    assert len(classes) > 1
    missed, false = np.zeros((2, *FLAT), bool)
    for label, column in classes.items():
        _, item = scored(prediction, truth, "jaccard", label, task="semantic", **options)
        assert iou(tally(item)) == pytest.approx(column.value)
        missed |= entries(item, first) == "missed"
        false |= entries(item, first) == "false"
    shown = entries(whole, first)
    for name, pixels in {"missed": missed & ~false, "false": false & ~missed, "wrong class": missed & false}.items():
        assert np.array_equal(shown == name, pixels), name


def test_without_a_background_class_0_is_a_wrong_class():
    _, item = scored(np.array([[0, 1, 0, 2]]), np.array([[0, 0, 1, 2]]), "miou", task="semantic", background=None)
    assert entries(item)[0].tolist() == ["right", "wrong class", "wrong class", "right"]


def test_overlapping_classes_are_judged_one_by_one():
    members = {1: (1, 3), 2: (2, 3)}
    prediction, truth = (Mask(np.array([row]), members=members) for row in ([1, 3, 3, 2, 0], [3, 1, 3, 1, 0]))
    _, item = scored(prediction, truth, "dice", task="semantic")
    assert entries(item)[0].tolist() == ["missed", "false", "right", "wrong class", "right background"]


@shapes
@pytest.mark.parametrize("options", [{}, {"ignore": 3}, {"resize": True}], ids=str)
def test_partition_maps_give_the_two_errors_of_huang_and_dom(options, shape):
    truth = blocks(3, shape)
    prediction = damaged(np.array([5, 5, 9, 2], np.uint8)[truth], 3, labels=7)
    scores, item = scored(
        doubled(prediction) if "resize" in options else prediction, truth, "huang_dom", task="partition", **options
    )
    counts = tally(item)
    wrong = counts["split off"] + counts["merged in"] + 2 * counts["split off and merged in"]
    assert 1 - wrong / (2 * (truth.size - counts["void"])) == pytest.approx(scores["huang_dom"])


def nuclei(shape):
    """Five true objects: one exact, one a little short, one at an IoU of just 0.5, one missed, one shifted away."""
    truth, prediction = np.zeros((2, *shape), np.uint8)
    for number, row in enumerate((0, 2, 4, 6, 8), 1):
        truth[..., row, 2:10] = number
    for label, row, columns in ((7, 0, (2, 10)), (1, 2, (2, 9)), (4, 4, (2, 6)), (2, 8, (8, 15)), (9, 10, (0, 3))):
        prediction[..., row, slice(*columns)] = label
    return prediction, truth


@shapes
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("object_f1", {}),
        ("pq", {}),
        ("object_f1:iou=0.9", {}),
        ("object_f1", {"ignore": 4}),
        ("object_f1", {"components": True}),
        ("object_f1", {"prediction_background": 99}),
        ("object_f1", {"resize": True}),
    ],
    ids=str,
)
def test_object_maps_show_the_objects_that_were_counted(metric, options, shape):
    prediction, truth = nuclei(shape)
    if "components" in options:
        prediction, truth, options = prediction > 0, truth > 0, {"components": 8 if shape == FLAT else 26}
    if "prediction_background" in options:
        prediction[prediction == 0] = 99
    scores, item = scored(
        doubled(prediction) if "resize" in options else prediction, truth, metric, task="instance", **options
    )
    at = Position(0 if len(shape) == 3 else None)
    shown, predicted, true = entries(item, at.number), item.prediction(at).labels, item.truth(at).labels
    found = {
        "matched": len(set(true[shown == "right"])),
        "false": len(set(predicted[np.isin(shown, ["false", "missed and false"])])),
        "missed": len(set(true[np.isin(shown, ["missed", "missed and false"])])),
    }
    details = scores.columns[metric].details
    assert found == {outcome: np.ravel(details[outcome])[0] for outcome in found}
    assert min(found.values()) > 0


def test_a_missed_nucleus_is_missed_and_a_match_takes_the_colour_of_its_truth():
    _, item = scored(*nuclei(FLAT), "object_f1", task="instance")
    shown = entries(item)
    assert shown[[0, 2, 6, 8, 10], [2, 9, 2, 8, 0]].tolist() == [
        "right",
        "missed part",
        "missed",
        "missed and false",
        "false",
    ]
    true, predicted = (draw(item, Position(), side, "labels", None).picture for side in ("truth", "prediction"))
    assert np.array_equal(true[0, 2], predicted[0, 2])
    assert not np.array_equal(true[2, 2], predicted[8, 12])  # Both have the number 2.


def test_a_binary_metric_sees_only_the_foreground_of_objects():
    scores, item = scored(*nuclei(FLAT), "jaccard", task="instance")
    assert iou(tally(item)) == pytest.approx(scores["jaccard"])


def test_panoptic_maps_know_categories_crowds_and_void():
    labels = np.array([[1, 1, 2, 2, 3, 3, 0, 0]])
    truth = Mask(labels, segments=(Segment(1, 10), Segment(2, 20), Segment(3, 10, crowd=True)))
    prediction = Mask(np.where(labels, labels, 4), segments=tuple(Segment(label, 10) for label in (1, 2, 3, 4)))
    options = {"task": "panoptic", "ignore": 0, "classes": {10: "person", 20: "road"}}
    scores, item = scored(prediction, truth, "pq", **options)
    assert [scores.columns["pq"].details[outcome] for outcome in ("matched", "false", "missed")] == [1, 1, 1]
    assert entries(item)[0, ::2].tolist() == ["right", "missed and false", "not scored", "void"]
    assert entries(scored(prediction, truth, "pq", 20, **options)[1])[0, :4:2].tolist() == ["not scored", "missed"]
    assert point_at(item, Position(), "prediction", 2, 0) == {
        "truth": "road (object 2)",
        "prediction": "person (object 2)",
        "counts as": "missed and false",
    }


def test_an_object_that_another_covers_is_still_shown():
    from pycocotools.mask import encode

    def mask(*spans):
        labels, segments = np.zeros((2, 12), np.uint8), []
        for label, (start, stop) in enumerate(spans, 1):
            own = np.zeros_like(labels, order="F")
            labels[:, start:stop], own[:, start:stop] = label, 1
            segments.append(Segment(label, 1, area=own.sum(), rle=encode(own)))
        return Mask(labels, segments=tuple(segments))

    scores, item = scored(mask((0, 10)), mask((2, 4), (0, 10)), "object_recall", task="instance")
    assert scores["object_recall"] == 0.5
    assert entries(item)[0, [0, 2, 11]].tolist() == ["right", "missed", "right background"]
    assert item.truth(Position()).labels[0, 2] == 1


def dancers(frames=5):
    truth = np.zeros((frames, 12, 16), np.uint8)
    truth[:, 2:8, 1:6], truth[:, 2:8, 9:14] = 1, 2
    return truth


@pytest.mark.parametrize("options", [{}, {"ids": "matched"}, {"resize": True}, {"label_map": {1: 2, 2: 1}}], ids=str)
def test_video_maps_give_each_frames_j(options):
    truth = dancers()
    truth[:, 8:10, 1:6] = 255
    prediction = damaged(np.where(truth == 255, 1, truth), 4, 0.4, labels=3)
    if "ids" in options or "label_map" in options:
        prediction = np.array([0, 2, 1], np.uint8)[prediction]
    scores, item = scored(
        doubled(prediction) if "resize" in options else prediction, truth, "davis_j", task="video", **options
    )
    values = []
    for number in range(5) if "ids" in options else range(1, 4):
        at, shown = Position(number), entries(item, number)
        predicted, true = item.prediction(at).labels, item.truth(at).labels
        own = []
        for partner, label in item.errors(at).partners.items():
            right = np.count_nonzero((shown == "right") & (true == label))
            missed = np.count_nonzero(np.isin(shown, ["missed", "wrong object"]) & (true == label))
            false = np.count_nonzero(np.isin(shown, ["false", "wrong object"]) & (predicted == partner))
            own.append(right / (right + missed + false))
        assert item.value(at) == pytest.approx(np.mean(own))
        values += own
    assert np.mean(values) == pytest.approx(scores["davis_j"])


def test_exchanged_ids_are_wrong_unless_ids_are_matched():
    truth = dancers()
    exchanged = np.array([0, 2, 1], np.uint8)[truth]
    assert set(entries(scored(exchanged, truth, "davis_jf", task="video")[1], 2)[truth[2] > 0]) == {"wrong object"}
    _, item = scored(exchanged, truth, "davis_jf", task="video", ids="matched")
    assert set(entries(item, 2)[truth[2] > 0]) == {"right"}


def test_a_correctly_found_part_of_a_mostly_missed_object_is_right():
    truth = (dancers() == 1) * np.uint8(255)
    prediction = truth.copy()
    prediction[:, 3:] = 0
    assert set(entries(scored(prediction, truth, "davis_j", task="video")[1], 2)[prediction[2] > 0]) == {"right"}


def test_a_volume_metric_sees_a_label_that_changes_in_time():
    truth = dancers()
    prediction = truth.copy()
    prediction[3][truth[3] == 1] = 7
    _, item = scored(prediction, truth, "volume_recall", task="video")
    assert np.array_equal(entries(item, 3) == "split off", truth[3] == 1)
    assert item.worst().number == 3


def test_each_annotator_has_a_map_and_the_picture_has_the_legends_colours():
    truths = [blocks(seed) > 1 for seed in (5, 6)]
    for annotator, truth in enumerate(truths):
        _, item = scored(truths[0], truths, "dice", annotator=annotator, task="binary")
        drawing = draw(item, Position(), "prediction", "errors", None)
        assert np.array_equal(drawing.picture, views.class_errors(truths[0], truth))
        assert drawing.legend["missed"] == views.BLUE
