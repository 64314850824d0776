import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import segassay
from segassay.cli.tables import print_scores
from segassay_api import InputError, Pair
from segassay_plugins.surrogate._errors import KINDS, Plant, generator
from segassay_plugins.surrogate._measuring import feature, pair_of
from segassay_plugins.surrogate._model import load_model
from segassay_plugins.surrogate._rosettes import rosette

PLANT = Plant(rosette(generator("unseen"), 160)[1])
TRUTH, WRONG = PLANT.mask, KINDS["cut_leaves"](PLANT, 0.7, generator(0))
EMPTY = np.zeros_like(TRUTH)


def estimate(path, prediction=WRONG, truth=TRUTH, **options):
    spec = f"mhd_surrogate:model={path}"
    scores = segassay.score(prediction, truth, [spec], task="binary", **options)
    return {name.removeprefix(spec) or "value": value for name, value in scores.items()}


def test_unseen_plants_are_estimated_well_and_mostly_inside_their_intervals(trained):
    rows = []
    for seed in range(30):
        plant = Plant(rosette(generator("unseen", seed), 160)[1])
        for make in KINDS.values():
            random = generator(seed)
            mask = make(plant, random.uniform(0.2, 1), random)
            found = estimate(trained[0], mask, plant.mask)
            rows.append(
                [segassay.score(mask, plant.mask, ["mhd"])["mhd"], found["value"], found[".low"], found[".high"]]
            )
    exact, value, low, high = np.transpose(rows)
    assert 1 - np.mean((value - exact) ** 2) / exact.var() > 0.98
    assert 0.82 < np.mean((low <= exact) & (exact <= high)) < 0.97


def test_the_documented_lines_of_numpy_give_the_same_estimate(trained, host):
    page = (Path(__file__).parents[2] / "docs/surrogates.md").read_text(encoding="utf-8")
    scope = {}
    exec(re.search(r"```python\n(import json.*?)```", page, re.DOTALL)[1], scope)
    model = json.loads(trained[0].read_text())
    measured = {term["name"]: feature(host, term["name"], "mhd")(pair_of(WRONG, TRUTH)) for term in model["features"]}
    found = estimate(trained[0])
    assert scope["estimate"](trained[0], measured) == pytest.approx((found["value"], found[".low"], found[".high"]))


def test_identical_and_empty_masks_are_exact(trained):
    assert estimate(trained[0], TRUTH) == {"value": 0, ".low": 0, ".high": 0, ".out_of_range": 0}
    assert estimate(trained[0], EMPTY)["value"] == estimate(trained[0], WRONG, EMPTY)["value"] == math.hypot(160, 160)
    assert math.isnan(estimate(trained[0], EMPTY, EMPTY)["value"])


def test_one_wrong_pixel_in_any_row_is_not_taken_for_none(trained):
    prediction = TRUTH.copy()
    prediction[1, 1] = True
    assert estimate(trained[0], prediction)[".high"] > 0


def test_only_the_kept_features_are_computed(trained, host):
    model, seen = load_model(trained[0]), type(host)(host.registry)
    model.estimate(seen, Pair(WRONG, TRUTH).foreground)
    expected = {"mhd" if term.name.startswith("coarse") else term.name for term in model.features}
    assert {use.name for use in seen.usage.uses} == expected


def test_inputs_unlike_the_training_set_are_flagged(trained, capsys):
    assert estimate(trained[0])[".out_of_range"] == 0
    assert estimate(trained[0], np.roll(TRUTH, 80, axis=0))[".out_of_range"] == 1
    spec = f"mhd_surrogate:model={trained[0]}"
    print_scores(segassay.score(np.pad(WRONG, 100), np.pad(TRUTH, 100), [spec], task="binary"), per_item=False)
    printed = capsys.readouterr().out
    assert f"{spec} ↓ (estimate)" in printed
    assert "image_pixels" in printed


def test_square_pixels_scale_the_estimate_and_others_are_refused(trained):
    plain, scaled = estimate(trained[0]), estimate(trained[0], spacing=(0.25, 0.25))
    assert scaled == pytest.approx({name: value / 4 for name, value in plain.items()})
    with pytest.raises(InputError, match="cannot be converted to the spacing"):
        estimate(trained[0], spacing=(1, 2))
    with pytest.raises(InputError, match="scores images"):
        estimate(trained[0], np.stack([WRONG] * 8), np.stack([TRUTH] * 8))


def test_a_missing_prediction_counts_as_the_diagonal(trained, tmp_path):
    for name in ("truth/a", "truth/b", "predicted/a"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        segassay.write_labels(tmp_path / f"{name}.png", TRUTH)
    found = estimate(trained[0], tmp_path / "predicted", tmp_path / "truth", missing="worst", jobs=1)
    assert found["value"] == math.hypot(160, 160) / 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[1]", "not a surrogate model"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "has version 3"),
        (lambda text: re.sub(r'"deviation": [^,]+', '"deviation": 0', text), "damaged at features.0.deviation"),
        (lambda text: re.sub(r'"intercept": [^,]+', '"intercept": NaN', text), "damaged at intercept"),
        (lambda text: re.sub(r'"name": "\w+"', '"name": "luck"', text), "'luck' is not a feature"),
        (lambda text: text.replace('"interval"', '"other"'), "damaged"),
        (lambda text: text.replace('"mhd"', '"hd95"'), "Score it with error_surrogate"),
    ],
)
def test_a_damaged_or_unsuited_model_is_refused(trained, tmp_path, damage, message):
    path = tmp_path / "model.json"
    with pytest.raises(InputError, match="does not exist"):
        estimate(path)
    path.write_text(damage(trained[0].read_text()))
    with pytest.raises(InputError, match=message):
        estimate(path)
