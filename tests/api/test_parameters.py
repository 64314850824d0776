from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segassay.registry.binding import parse_spec
from segassay_api import InputError, PluginError, Range, metric, segmenter
from segassay_api.parameters import bind


@segmenter
def example(
    image,
    *,
    level: Annotated[int, Range(0, 255)] = 128,
    sigma: "float | None" = None,
    mode: Literal["fast", "exact"] = "fast",
    smooth: bool = False,
    size: tuple[int, int] = (1, 1),
    weights: Path = Path("best.pt"),
    unannotated=1.5,
):
    return image


def value(name, given):
    return bind(example.parameters, {name: given}, "example", Path("/base"))[name]


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("level", "7", 7),
        ("level", 7.0, 7),
        ("level", np.uint8(7), 7),
        ("sigma", "1e-2", 0.01),
        ("sigma", "none", None),
        ("mode", "Exact", "exact"),
        ("smooth", "false", False),
        ("size", "2,3", (2, 3)),
        ("size", [2, 3], (2, 3)),
        ("weights", "a/b.pt", Path("/base/a/b.pt")),
        ("unannotated", "2", 2.0),
    ],
)
def test_text_and_values_bind_alike(name, given, expected):
    assert value(name, given) == expected
    assert type(value(name, given)) is type(expected)


@pytest.mark.parametrize(
    ("name", "given", "expects"),
    [
        ("level", 256, "from 0 to 255"),
        ("level", 1.5, "whole number"),
        ("level", True, "whole number"),
        ("sigma", "nan", "a number"),
        ("mode", "quick", "fast, exact"),
        ("smooth", 2, "true or false"),
        ("size", [1], "list of 2"),
    ],
)
def test_a_wrong_value_is_refused_with_what_is_expected(name, given, expects):
    with pytest.raises(InputError, match=f"{name} of example must be .*{expects}"):
        value(name, given)


@given(st.sampled_from(list(example.parameters)), st.text() | st.floats() | st.lists(st.integers()) | st.none())
def test_any_value_binds_to_something_stable_or_is_refused(name, given):
    try:
        bound = value(name, given)
    except InputError as error:
        assert name in str(error)
    else:
        assert value(name, bound) == bound


def test_a_list_is_a_sweep_only_for_a_scalar():
    assert example.parameters["level"].is_sweep([1, 2])
    assert not example.parameters["size"].is_sweep([1, 2])
    assert example.parameters["size"].is_sweep([[1, 2], [3, 4]])


def test_a_spec_may_hold_lists_and_odd_paths():
    assert parse_spec(r"net:size=2,3, weights=C:\a,b.pt") == ("net", {"size": "2,3", "weights": r"C:\a,b.pt"})


def test_mistakes_in_a_declaration_say_what_to_do():
    with pytest.raises(PluginError, match=r"must take \(image\)"):
        segmenter(name="two")(lambda image, level: image)
    with pytest.raises(PluginError, match="finite value for items that fail"):
        metric(better="lower", name="unbounded")(lambda pair: 0)
