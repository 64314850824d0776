"""A Python argument of the wrong type is refused by its name."""

import re

import numpy as np
import pytest

import segassay
from segassay import Accumulator, InputError

MASK, RAGGED = np.eye(4, dtype=np.uint8), [[0, 1], [1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: segassay.segment_files("a", "srm", "b", frames=5), "frames must be text, a slice or None, not 5."),
        (lambda: segassay.segment_files("a", "srm", "b", fresh="no"), "fresh must be True or False, not 'no'."),
        (lambda: segassay.segment_files(["a", 3], "srm", "b"), "inputs must be text, a path or a list of such"),
        (lambda: segassay.compare("a", "b", tolerance="0.1"), "tolerance must be a number, not '0.1'."),
        (lambda: segassay.read_labels(MASK), "path must be text or a path, not array("),
        (lambda: segassay.score(MASK, MASK, [len]), "metrics must be text, a Metric,"),
        (lambda: segassay.segment(RAGGED), "differ in length"),
        (lambda: segassay.score(MASK, RAGGED), "differ in length"),
        (lambda: Accumulator(task="binary").update(MASK, MASK, spacing="1"), "spacing must be a number"),
        (lambda: Accumulator(task="binary").merge([]), "other must be an Accumulator, not list."),
    ],
)
def test_a_wrong_type_is_named(call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call()


def test_what_stands_for_the_right_type_is_taken():
    accumulator = Accumulator((name for name in ["dice"]), ndim=np.int64(2), plugins=None, task="binary")
    accumulator.update(MASK, MASK, spacing=[np.float32(1), np.array(2.0)], names=[7])
    assert accumulator.compute().per_item["7"]["dice"] == 1
