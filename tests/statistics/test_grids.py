import pytest

from segassay.registry.registry import load_registry
from segassay.results.grids import Grid
from segassay.results.ranking_result import ranking_result
from segassay_api import InputError, Metric

GRID = Grid([f"on={on},q={q}" for on in ("true", "false") for q in (100, 8, 32)])


def test_lines_run_along_the_longest_parameter_in_numeric_order():
    assert GRID.lines() == {f"on={on}": [f"on={on},q={q}" for q in (8, 32, 100)] for on in ("true", "false")}


@pytest.mark.parametrize("labels", [["flags=a=1,b=2", "flags=c"], ["a=1,a=2", "a=3"], ["a=1,b=1", "a=2,b=2"]])
def test_values_that_look_like_settings_stay_whole(labels):
    assert Grid(labels).lines() == {"": labels}


def test_only_a_winner_at_the_end_of_its_numbers_is_pointed_out():
    assert "srm is best at q=100, where its sweep ends" in GRID.edge_note("srm", "on=true,q=100")
    assert not GRID.edge_note("srm", "on=true,q=32")
    assert not Grid(["blur=0", "blur=1", "blur=2"]).edge_note("srm", "blur=0")
    assert not Grid(["space=rgb", "space=lab", "space=luv"]).edge_note("srm", "space=rgb")


def test_the_ranking_result_is_the_named_one_or_the_first_fair_one():
    metric_of = {"gce": "gce", "gce.best": "gce", "voi.ods": "voi", "voi.ois": "voi"}
    metrics = {name: load_registry().get(Metric, name) for name in ("gce", "voi")}
    found = [ranking_result(metric_of, metrics, rank_by) for rank_by in (None, "gce", "voi", "voi.ois")]
    assert found == ["voi.ods", "gce", "voi.ods", "voi.ois"]
    assert ranking_result({"gce": "gce"}, metrics) == "gce"
    with pytest.raises(InputError, match="but the results are gce, "):
        ranking_result(metric_of, metrics, "voi.best")
