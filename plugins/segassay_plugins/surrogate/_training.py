"""From truths to a model, with a report of how good and how fast it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from segassay_api import Bools, Host, InputError
from segassay_plugins.surrogate._inputs import find_files, partners
from segassay_plugins.surrogate._measuring import FEATURES
from segassay_plugins.surrogate._model import Model
from segassay_plugins.surrogate._probing import describe, examples, measure_costs, seconds
from segassay_plugins.surrogate._samples import Recipe, Subject, collect
from segassay_plugins.surrogate._validation import CrossValidation, Trainer, check_enough, make_folds, r_squared

Report: TypeAlias = dict[str, Any]

MODELS = ("full", "irl1", "greedy", "pruned", "cost_aware")
_TOLERANCES = (0.001, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.5, 1.0, 2.0)


def find_subjects(
    host: Host,
    truth: Path,
    predictions: Sequence[Path],
    images: Path | None,
    segmenters: Sequence[str],
    no_reference: bool = False,
) -> list[Subject]:
    """Pair each truth with its saved predictions and, for segmenters or `no_reference`, with its photograph."""
    truths = find_files(host, truth, "labels")
    for spec in segmenters:
        host.segmenter(spec)  # A mistyped name stops the run here, and not in each worker.
    needed = bool(segmenters) or no_reference
    if images and not needed:
        raise InputError("--images is only read by segmenters. Name one with --with, or leave it out.")
    if needed and not images and not any(truth.glob("*_rgb.*")):
        reader = "Estimates without truth" if no_reference else "Segmenters"
        raise InputError(f"{reader} need the photographs. Give their folder or pattern with --images.")
    photographs = partners(host, truths, images or truth / "{name}_rgb", "image") if needed else {}
    saved = {str(location): partners(host, truths, location, "labels") for location in predictions}
    shared = host.image_range(photographs.values())
    return [
        Subject(name, path, photographs.get(name), {source: files[name] for source, files in saved.items()}, shared)
        for name, paths in truths.items()
        for path in paths
    ]


def train(
    host: Host, subjects: Sequence[Subject], recipe: Recipe, keep: str, tolerance: float, relative_error: float
) -> tuple[Model, Report]:
    """Fit and test every model, and return the one to `keep`."""
    exact = host.metric(recipe.metric)
    samples = collect(host, subjects, recipe)
    check_enough(samples, recipe.metric)
    plants = set(samples.plants)
    pairs = examples(host, [subject for subject in subjects if subject.name in plants], recipe)
    target, costs = describe(host, recipe.metric, pairs, samples.values), measure_costs(host, recipe.metric, pairs)
    trainer = Trainer(samples, target, costs, tolerance, relative_error)
    by_plant, at_random = make_folds(samples, recipe.seed)
    exact_seconds = seconds(exact, pairs)
    models, reports = {}, {}
    for name in MODELS:
        models[name], reports[name] = _assess(trainer, name, by_plant, at_random)
        time = seconds(partial(models[name].estimate, host), pairs)
        reports[name] |= {"seconds": time, "speedup": exact_seconds / time}
    sources = {source: samples.values[samples.sources == source] for source in samples.sources.tolist()}
    usable = trainer.fit("cost_aware", np.ones(len(samples.values), np.bool_)).regression.usable
    return models[keep], {
        "metric": recipe.metric,
        "saved": keep,
        "samples": len(samples.values),
        "plants": len(plants),
        "folds": len(by_plant),
        "sources": {name: {"samples": len(y), "median": float(np.median(y))} for name, y in sources.items()},
        "redundant_features": [name for index, name in enumerate(FEATURES) if index not in usable],
        "models": reports,
        "sparsity": {name: _sparsity(trainer, name, by_plant) for name in ("irl1", "greedy")},
        "seconds": {"exact": exact_seconds, "features": costs.own, "shared": costs.shared},
    }


def _assess(trainer: Trainer, name: str, by_plant: Sequence[Bools], at_random: Sequence[Bools]) -> tuple[Model, Report]:
    samples = trainer.samples
    everything = np.ones(len(samples.values), np.bool_)
    fit, tested = trainer.fit(name, everything), CrossValidation(trainer, name, by_plant)
    offered = FEATURES[: len(fit.coefficients)]
    sources = {source: samples.sources == source for source in samples.sources.tolist()}
    return trainer.model(fit, tested.interval(everything)), {
        **tested.over_folds(),
        **tested.on(everything),
        "random_folds": CrossValidation(trainer, name, at_random).over_folds(),
        "r2": r_squared(samples.values, trainer.predict(fit)),
        "features": fit.kept,
        "coefficients": dict(zip(offered, fit.coefficients.tolist(), strict=True)),
        "selection_rates": {each: float(np.mean([each in fit.kept for fit in tested.fits])) for each in offered},
        "sources": {
            source: {**tested.on(rows), "left_out_r2": _left_out(trainer, name, rows, by_plant)}
            for source, rows in sources.items()
        },
    }


def _left_out(trainer: Trainer, name: str, source: Bools, by_plant: Sequence[Bools]) -> float:
    """R² on one source of error, by fits that saw neither that source nor the plant. The plants are split in two."""
    half = np.any(by_plant[::2], axis=0)
    if min((half & ~source).sum(), (~half & ~source).sum()) < 2:
        return np.nan
    first, second = (trainer.predict(trainer.fit(name, rows & ~source)) for rows in (~half, half))
    return r_squared(trainer.samples.values[source], np.where(half, first, second)[source])


def _sparsity(trainer: Trainer, name: str, folds: Sequence[Bools]) -> list[Report]:
    """The paper's Figure 3: accuracy against the number of features, as the error bound is loosened."""
    return [
        {"tolerance": tolerance, **CrossValidation(replace(trainer, tolerance=tolerance), name, folds).over_folds()}
        for tolerance in _TOLERANCES
    ]
