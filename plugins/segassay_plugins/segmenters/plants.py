"""Segmenters that separate a plant, seen from above, from its background."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np

from segassay_api import Bools, Host, Image, InputError, Pixels, Range, segmenter

Prior = Callable[[Image], Pixels]
MinArea = Annotated[int, Range(0), "Pieces of fewer pixels are dropped."]


@segmenter
def plant_kmeans(image: Image) -> Bools:
    """Split the pixels into two clusters of RGB colour, and take the greener one as plant. Nothing is cleaned up.

    Source: Lloyd, 1982; Otsu, 1979.
    """
    from segassay_plugins.segmenters._plants.greenery import greener_cluster

    return greener_cluster(image)


@segmenter
def rosette_tracker(image: Image, *, min_area: MinArea = 30) -> Bools:
    """Fit a mixture of Gaussians to the hues, and take the green ones as plant.

    Source: a reconstruction of De Vylder et al., 2012, not their program.
    """
    from segassay_plugins.segmenters._plants.greenery import green_hues, without_specks

    return without_specks(green_hues(image), min_area)


def _learn_prior(
    host: Host,
    *,
    examples: Annotated[list[Path] | None, "Photographs to learn from: files, folders or patterns."] = None,
    masks: Annotated[list[Path] | None, "The examples' masks, paired by name. 0 is background."] = None,
) -> Prior | None:
    if not examples and not masks:
        return None
    if not examples or not masks:
        raise InputError("plant_contour learns from photographs and their masks. Give both examples and masks.")
    from segassay_plugins.segmenters._plants.prior import learn

    return learn(host, examples, masks).probability


@segmenter(setup=_learn_prior)
def plant_contour(
    image: Image,
    prior: Prior | None,
    *,
    texture: Annotated[bool, "Add a texture channel to the two of colour."] = True,
    prior_weight: Annotated[float, Range(0, 1), "The examples' share of the force on the contour."] = 0.6,
    smoothing: Annotated[float, Range(0.1, 20), "The sigma, in pixels, with which the outline is smoothed."] = 1.5,
    steps: Annotated[int, Range(0), "The most steps that the contour takes."] = 80,
    min_area: MinArea = 30,
) -> Bools:
    """Move an active contour over colour and texture. It can learn from a few labelled plants.

    Source: Minervini, Abdelsamea and Tsaftaris, 2014, with another start and another prior.
    """
    from segassay_plugins.segmenters._plants.contour import evolve, texture_of, to_lab
    from segassay_plugins.segmenters._plants.greenery import green_side, likely_pieces, without_specks

    light, a, b = to_lab(image)
    channels = [a, b, texture_of(light, a)] if texture else [a, b]
    weights = np.full(len(channels), 1 / len(channels))
    if prior is None:
        start = green_side(a)
    else:
        channels.append(prior(image))
        start, weights = likely_pieces(channels[-1]), np.append((1 - prior_weight) * weights, prior_weight)
    return without_specks(evolve(channels, weights, without_specks(start, min_area), smoothing, steps), min_area)
