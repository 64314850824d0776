import numpy as np
import pytest

from segassay.registry.registry import load_registry
from segassay.visuals.kinds import kind_map
from segassay_api import Pair, Protocol


def names(prediction, truth, label=None, **protocol):
    found = kind_map(load_registry(), Pair(prediction, truth, Protocol(**protocol)), label)
    return np.array(list(found.legend))[found.codes]


def test_each_object_has_the_colour_of_its_kind():
    truth, prediction = (
        np.array([[int(digit) for digit in row]]) for row in ("111022220334405009", "110022330444400060")
    )
    expected = ["right"] * 2 + ["outline", "right background"] + ["split"] * 4 + ["right background"] + ["merged"] * 4
    expected += ["right background", "missed", "right background", "false", "void"]
    assert names(prediction, truth, task="instance", ignore=9)[0].tolist() == expected


@pytest.mark.parametrize("order", "CF")
def test_each_voxel_has_the_colour_of_its_kind_in_any_memory_order(order):
    truth = np.zeros((9, 30, 40), np.uint8, order)
    truth[2:7, 2:12, 2:30], truth[4, 20:23, 5:8] = 1, 2
    prediction = np.where(truth == 1, truth, 0).astype(np.uint8, order)
    prediction[:, :, 20:], prediction[4, 12, 10], prediction[1, 25, 35] = 0, 1, 1
    found = names(prediction, truth, task="semantic")
    places = [(4, 6, 10), (4, 12, 10), (4, 6, 27), (4, 21, 6), (1, 25, 35)]
    assert [found[place] for place in places] == [
        "right",
        "boundary",
        "missed extent",
        "missed segment",
        "false segment",
    ]
    assert set(names(prediction, truth, 2, task="semantic").flat) == {"right background", "missed segment"}
