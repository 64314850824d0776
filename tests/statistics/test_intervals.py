import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import segassay
from harness import write
from segassay.messages import log
from segassay.protocol.options import bind_metrics
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.registry import load_registry
from segassay.results.scores import Scores
from segassay.scoring.records import Record
from segassay.statistics.pooled import Resampling
from segassay.statistics.units import Units
from segassay_api import Protocol, Score, metric


@metric(better="higher", range=(-np.inf, np.inf), worst=0)
def unbounded(pair):
    """A metric whose intervals are never cut to its range."""
    return 0.0


def scores_of(spec, records, groups=None, task="semantic"):
    config = ScoringConfig(Protocol(task=task), bind_metrics(load_registry([unbounded]), [spec]))
    rows = records if isinstance(records, dict) else {str(number): record for number, record in enumerate(records)}
    return Scores(config, {item: [record] for item, record in rows.items()}, groups=groups)


def means(values, groups=None, spec="unbounded"):
    named = {str(item): f"subject {group}" for item, group in enumerate(groups if groups is not None else ())}
    return scores_of(spec, [Record(value=float(value)) for value in values], named).columns[spec]


def confusions(random, count):
    """Hits, predicted and true pixels of two classes, in images of very different sizes."""
    true = random.integers(100, 2000, (count, 2))
    hits = (true * random.beta(6, 2, (count, 1))).astype(int)
    return np.stack([hits, hits + (true - hits)[:, ::-1], true], axis=2)


def miou_of(tables):
    hits, predicted, true = np.moveaxis(tables.sum(axis=0), -1, 0)
    return np.mean(hits / (predicted + true - hits))


def pooled(tables, groups=None):
    records = [Record(counts=[[[label, *row] for label, row in enumerate(table)]]) for table in tables.tolist()]
    return scores_of("miou", records, groups).columns["miou"]


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=40).filter(lambda values: len(set(values)) > 1))
def test_the_normal_interval_of_independent_items_is_students(values):
    expected = stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))
    assert means([*values, np.nan]).interval == pytest.approx(expected)
    shares = means(np.divide(values, 1000), spec="dice")
    assert shares.interval == pytest.approx(np.clip(np.divide(expected, 1000), 0, 1))


def test_equal_values_have_no_variance():
    assert means([0.1] * 3).variance == 0


def test_copies_of_an_item_in_its_group_do_not_narrow_the_intervals():
    values = np.random.default_rng(0).random(15)
    copied = means(values.repeat(8), np.arange(15).repeat(8))
    single = means(values, np.arange(15))
    assert copied.interval == pytest.approx(single.interval)
    assert copied.bootstrap == pytest.approx(single.bootstrap)
    assert np.ptp(means(values.repeat(8)).interval) < np.ptp(single.interval) / 2


def test_one_unit_has_no_interval():
    column = means([0.1, 0.5, 0.9], [1, 1, 1])
    assert np.isnan([*column.interval, *column.bootstrap]).all()
    alone = pooled(confusions(np.random.default_rng(0), 1))
    assert np.isnan([*alone.interval, *alone.bootstrap]).all()


@pytest.mark.parametrize("count", [200, 20_000])
def test_the_bootstrap_agrees_with_scipy(count):
    values = np.random.default_rng(1).exponential(size=count)
    found = stats.bootstrap([values], np.mean, n_resamples=2000, method="percentile", batch=100, rng=0)
    assert means(values).bootstrap == pytest.approx(found.confidence_interval, abs=0.3 * found.standard_error)


@pytest.mark.parametrize("count", [60, 6000])
def test_a_pooled_bootstrap_agrees_with_a_naive_one(count):
    random = np.random.default_rng(2)
    tables = confusions(random, count)
    naive = [miou_of(tables[random.integers(count, size=count)]) for _ in range(1500)]
    assert pooled(tables).bootstrap == pytest.approx(np.quantile(naive, [0.025, 0.975]), abs=0.5 * np.std(naive))


def test_a_pooled_normal_interval_is_the_jackknifes():
    tables = confusions(np.random.default_rng(3), 12)
    left_out = [miou_of(np.delete(tables, item, axis=0)) for item in range(12)]
    expected = stats.t.interval(0.95, 11, miou_of(tables), np.sqrt(11 * np.var(left_out)))
    assert pooled(tables).interval == pytest.approx(expected)


def test_draws_depend_on_the_names_and_not_on_their_order():
    records = {f"item{n}": Record(value=v) for n, v in enumerate(np.random.default_rng(4).random(50).tolist())}
    forwards, backwards = (scores_of("dice", dict(rows)) for rows in (records.items(), reversed(records.items())))
    assert forwards.columns["dice"].replicates.tolist() == backwards.columns["dice"].replicates.tolist()


def test_intervals_cover_95_percent_of_skewed_means():
    random = np.random.default_rng(5)
    columns = [means(random.beta(5, 2, 25)) for _ in range(1000)]
    assert 0.93 <= coverage([column.interval for column in columns], 5 / 7) <= 0.97
    assert 0.93 <= coverage([column.bootstrap for column in columns], 5 / 7) <= 0.97


def test_intervals_cover_95_percent_with_correlated_frames_only_if_they_are_grouped():
    random, grouped, ungrouped = np.random.default_rng(6), [], []
    for _ in range(600):
        videos = np.arange(20).repeat(random.integers(3, 15, 20))
        values = random.normal(size=20)[videos] + random.normal(0, 0.5, len(videos))
        grouped.append(means(values, videos))
        ungrouped.append(means(values).interval)
    assert 0.925 <= coverage([column.interval for column in grouped], 0) <= 0.975
    assert 0.92 <= coverage([column.bootstrap for column in grouped], 0) <= 0.975
    assert coverage(ungrouped, 0) < 0.7


def test_intervals_cover_95_percent_of_pooled_miou():
    random = np.random.default_rng(7)
    truth = miou_of(confusions(random, 200_000))
    columns = [pooled(confusions(random, 25)) for _ in range(500)]
    assert 0.925 <= coverage([column.interval for column in columns], truth) <= 0.975
    assert 0.9 <= coverage([column.bootstrap for column in columns[:100]], truth) <= 0.99


def test_intervals_cover_95_percent_of_ods():
    random, levels = np.random.default_rng(8), np.linspace(0.1, 0.9, 9)

    def curves(count):
        return 0.5 + random.random((count, 1)) + (levels - random.normal(0.5, 0.15, (count, 1))) ** 2

    def ods():
        records = [Record(thresholds=levels.tolist(), levels=curve) for curve in curves(30).tolist()]
        return scores_of("voi", records, task="partition").columns["voi.ods"]

    truth, columns = curves(200_000).mean(axis=0).min(), [ods() for _ in range(400)]
    assert 0.925 <= coverage([column.interval for column in columns], truth) <= 0.975
    assert 0.9 <= coverage([column.bootstrap for column in columns[:100]], truth) <= 0.99
    assert columns[0].optimistic


def test_a_data_frame_keeps_names_and_values():
    values = {"007": 0.1 + 0.2, "NA": 0.5, "=1+1": np.nan}
    frame = scores_of("dice", {item: Record(value=value) for item, value in values.items()}).to_frame()
    items = frame[frame["scope"] == "item"]
    assert list(items["item"]) == list(values)
    np.testing.assert_array_equal(items["value"], list(values.values()))
    assert frame[frame["scope"] == "summary"]["value"].item() == pytest.approx(0.4)


def test_resampling_does_not_repeat_the_warnings_of_a_pool(caplog):
    def pool(entries):
        log.warning("odd")
        return Score(sum(entries))

    resampling = Resampling(pool, {"a": 1, "b": 2}, Units("ab", {}))
    assert sorted(score.value for score in resampling.left_out) == [1, 2]
    log.warning("later")
    assert caplog.messages == ["later"]


def test_coco_ap_is_pooled_again_for_its_interval(tmp_path):
    mask = {"size": [1, 3], "counts": [1, 1, 1]}
    found = [{"id": k, "image_id": k, "category_id": 1, "segmentation": mask, "score": 1} for k in range(3)]
    images = [{"id": k, "file_name": f"{k}.jpg", "height": 1, "width": 3} for k in range(3)]
    truth = write(tmp_path / "t.json", json.dumps({"images": images, "annotations": found, "categories": [{"id": 1}]}))
    scores = segassay.score(write(tmp_path / "r.json", json.dumps(found[:2])), truth, ["coco_ap"], jobs=1)
    assert scores["coco_ap"] == pytest.approx(67 / 101)  # Precision is 1 up to a recall of 2/3.
    assert sorted(scores.columns["coco_ap"].left_out) == pytest.approx([51 / 101, 51 / 101, 1])
    assert scores.columns["coco_ap"].interval == (0, 1)
