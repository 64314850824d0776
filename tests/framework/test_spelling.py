"""An error names an option as its reader would give it."""

import pickle
import re
import tomllib

import numpy as np
import pytest

import segassay
from segassay import InputError
from segassay.api import scoring
from segassay.campaign.messages import with_keys
from segassay.protocol.options import OPTIONS, bind_options
from segassay.protocol.spelling import respelled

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


@pytest.mark.parametrize(
    ("flags", "meant"),
    [
        ("--components 8 --components-on truth", {"components": 8, "components_on": "truth"}),
        ("--axes ldhw --threshold 1e-05", {"axes": "ldhw", "threshold": 1e-5}),
        ("--spacing 0.5,2 --unit mm --resize", {"spacing": "0.5,2", "unit": "mm", "resize": True}),
        ("--no-soft --prediction-background #ff0000", {"soft": False, "prediction_background": "#ff0000"}),
        ("--classes '1=a \"b\",2=c\\d' --label-map -1", {"classes": '1=a "b",2=c\\d', "label_map": "-1"}),
    ],
)
def test_options_in_a_row_can_be_pasted(flags, meant):
    assert eval(f"dict({respelled(flags, OPTIONS, 'python')})") == meant
    lines = re.split(", | and ", with_keys(flags).removesuffix(" (each on its own line)"))
    assert tomllib.loads("\n".join(lines)) == meant
    bind_options(meant)


@pytest.mark.parametrize(
    "cause",
    [
        "The command exited with status 2. unrecognized arguments: --threshold 0.5",
        "ValueError: start me with --size 512",
        "Unready: start me with --size 512 (net.py, line 3)",
    ],
)
def test_the_options_of_the_users_own_program_keep_their_spelling(cause):
    assert with_keys(cause) == cause
