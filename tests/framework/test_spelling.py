"""An error names an option as its reader would give it."""

import pickle

import numpy as np
import pytest

import segassay
from segassay import InputError
from segassay.api import scoring

TRUTH = np.array([[0, 1, 2, 255]])


def test_python_names_keywords_and_the_command_line_flags():
    with pytest.raises(InputError, match='Give ignore=255 if it is void, or ignore="none" if'):
        segassay.score(TRUTH, TRUTH, ["miou"])
    with pytest.raises(InputError, match="Give --ignore 255 if it is void, or --ignore none if"):
        scoring.score(TRUTH, TRUTH, ["miou"])
    assert segassay.score(TRUTH, TRUTH, ["miou"], ignore="none")["miou"] == 1


def test_an_accumulator_names_keywords():
    accumulator = segassay.Accumulator(["miou"])
    accumulator.update(TRUTH, TRUTH)
    with pytest.raises(InputError, match="Give ignore=255"):
        accumulator.compute()


def test_the_exported_functions_can_be_sent_to_a_pool():
    assert pickle.loads(pickle.dumps(segassay.score)) is segassay.score
