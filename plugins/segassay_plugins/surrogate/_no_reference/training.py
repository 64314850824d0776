"""From photographs and their truths to a model that needs no truth, with a report of how good it is."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from segassay_api import Bools, Floats, Host, InputError
from segassay_plugins.surrogate._errors import generator
from segassay_plugins.surrogate._intervals import calibrate
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._no_reference.assessing import Report, assess
from segassay_plugins.surrogate._no_reference.features import FEATURES, OF_PROBABILITIES, SCENE
from segassay_plugins.surrogate._no_reference.fitting import Fitter
from segassay_plugins.surrogate._no_reference.learning import PIXELS, Drawn, learn
from segassay_plugins.surrogate._no_reference.model import Estimator, NoReferenceModel
from segassay_plugins.surrogate._no_reference.photograph import SPLITS
from segassay_plugins.surrogate._no_reference.samples import (
    Recipe,
    Segmented,
    draw_pixels,
    measure_samples,
    read_foreground,
    segment_all,
)
from segassay_plugins.surrogate._probing import describe
from segassay_plugins.surrogate._samples import Subject

_FOLDS = 5
_FEWEST_PHOTOGRAPHS, _FEWEST_SAMPLES = _FOLDS, 20
_MOST_PIXELS_OF_ONE = 3000  # More of one photograph would teach nothing new.


def train(host: Host, subjects: Sequence[Subject], recipe: Recipe) -> tuple[NoReferenceModel, Report]:
    """Fit and test a model.

    A photograph's features come from a network that never saw it, so that the formula learns how the network behaves
    on new photographs. The saved network learns from all of them.
    """
    host.metric(recipe.metric)  # A mistyped name stops the run here, and not in each worker.
    _check_photographs(len({subject.name for subject in subjects}))
    found = segment_all(host, subjects, recipe)
    samples = [sample for each in found for sample in each.samples]
    values = np.array([sample.value for sample in samples])
    _check_samples(found, values, recipe.metric)
    target = _target(host, recipe.metric, found, values)
    split = max(SPLITS, key=lambda side: sum(each.split_dice[side] for each in found))

    photographs = _photograph_names(found)
    names = sorted(set(photographs))
    fold_of = dict(zip(names, generator(recipe.seed).permutation(len(names)) % _FOLDS, strict=True))
    folds = [int(fold_of[name]) for name in photographs]
    count = min(math.ceil(PIXELS / len(found)), _MOST_PIXELS_OF_ONE)
    drawn = list(host.map(partial(draw_pixels, host, recipe, split, count), [each.subject for each in found]))
    lessons = [_without_fold(drawn, folds, fold) for fold in (*range(_FOLDS), None)]
    *networks, saved_network = host.map(partial(learn, seed=recipe.seed), lessons)
    jobs = [(each, networks[fold]) for each, fold in zip(found, folds, strict=True)]
    measured, network_values = zip(*host.map(partial(measure_samples, host, recipe, split, target), jobs), strict=True)

    rows = [row for each in measured for row in each]
    columns = {
        name: np.array([row.get(name, np.nan) for row in rows]) for name in (*FEATURES, *OF_PROBABILITIES, *SCENE)
    }
    sizes = [len(each.samples) for each in found]
    fitter = Fitter(columns, values, np.repeat(folds, sizes), target)
    report = assess(fitter, samples, np.repeat(photographs, sizes))
    report.update(split=split, network=float(np.nanmedian(network_values)))
    uses_probabilities = bool(report["probabilities"] and report["probabilities"]["used"])
    ranged = (*FEATURES, *SCENE, *(OF_PROBABILITIES if uses_probabilities else ()))
    model = NoReferenceModel(
        target=target,
        plain=_estimator(fitter, np.ones(len(values), np.bool_), with_probabilities=False),
        with_probabilities=_estimator(fitter, fitter.have_probabilities, True) if uses_probabilities else None,
        ranges={name: (float(np.nanmin(columns[name])), float(np.nanmax(columns[name]))) for name in ranged},
        image_pixels=(min(each.pixels for each in found), max(each.pixels for each in found)),
        empty_truths=any(each.empty for each in found),
        split=split,
        network=saved_network,
    )
    return model, report


def _photograph_names(found: Sequence[Segmented]) -> list[str]:
    """Copies of a photograph take the name of the first, so that none is tested on a network that learned another."""
    first: dict[bytes, str] = {}
    return [first.setdefault(each.digest, each.subject.name) for each in found]


def _without_fold(drawn: Sequence[list[Drawn]], folds: Sequence[int], held_out: int | None) -> list[Drawn]:
    return [part for parts, fold in zip(drawn, folds, strict=True) if fold != held_out for part in parts]


def _estimator(fitter: Fitter, served: Bools, with_probabilities: bool) -> Estimator:
    """The formula of all samples, with an interval from the held-out estimates of those that it serves."""
    everything = np.ones_like(served)
    held_out = fitter.held_out(everything, with_probabilities)
    interval = calibrate(held_out[served], fitter.values[served], fitter.target.perfect)
    return Estimator(formula=fitter.fit(everything, with_probabilities), interval=interval)


def _target(host: Host, metric: str, found: Sequence[Segmented], values: Floats) -> Target:
    """Describe the metric from a few masks that have a true foreground."""
    examples = []
    for each in [each for each in found if not each.empty][:3]:
        truth = read_foreground(host, each.subject)
        examples += [(sample.mask(truth.shape), truth) for sample in each.samples[:4]]
    return describe(host, metric, examples, values)


def _check_photographs(count: int) -> None:
    if count < _FEWEST_PHOTOGRAPHS:
        raise InputError(
            f"Testing on unseen photographs needs {_FEWEST_PHOTOGRAPHS} or more different ones that have a truth and a "
            f"mask with some foreground, not {count}. Add some."
        )


def _check_samples(found: Sequence[Segmented], values: Floats, metric: str) -> None:
    _check_photographs(len({each.digest for each in found if not each.empty}))
    if len(values) < _FEWEST_SAMPLES:
        raise InputError(
            f"{len(values)} masks are too few to learn from; {_FEWEST_SAMPLES} is the least. "
            "Add truths or segmenters, or raise --degraded."
        )
    if not np.ptp(values):
        raise InputError(f"{metric} is {values[0]:g} on every mask, so there is nothing to learn.")
