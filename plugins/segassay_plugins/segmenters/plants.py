"""Segmenters that separate a plant, seen from above, from its background."""

from typing import Annotated

from segassay_api import Bools, Image, Range, segmenter

MinArea = Annotated[int, Range(0), "Pieces of fewer pixels are dropped."]


@segmenter
def plant_kmeans(image: Image) -> Bools:
    """Split the pixels into two clusters of RGB colour, and take the greener one as plant. Nothing is cleaned up.

    Source: the first of the four segmenters in Minervini et al., 2013.
    """
    from segassay_plugins.segmenters._greenery import two_means

    return two_means(image, image)


@segmenter
def rosette_tracker(image: Image, *, min_area: MinArea = 30) -> Bools:
    """Fit three Gaussians to the hues, and take the one nearest to green as plant.

    Source: a reconstruction of De Vylder et al., 2012, not their program.
    """
    from segassay_plugins.segmenters._greenery import green_hues, without_specks

    return without_specks(green_hues(image), min_area)


@segmenter
def plant_contour(
    image: Image,
    *,
    texture: Annotated[bool, "Add a texture channel to the two of colour."] = False,
    smoothing: Annotated[float, Range(0.3, 20), "The sigma, in pixels, of the Gaussian that smooths the outline."] = 1.5,
    steps: Annotated[int, Range(0), "The most steps that the contour takes."] = 80,
    min_area: MinArea = 30,
) -> Bools:
    """Move a vector-valued active contour over the a* and b* channels and, optionally, texture.

    Source: Minervini, Abdelsamea and Tsaftaris, 2014.
    """
    from segassay_plugins.segmenters._contour import evolve, features
    from segassay_plugins.segmenters._greenery import two_means, without_specks

    channels = features(image, texture)
    return evolve(channels, without_specks(two_means(channels, image), min_area), smoothing, steps)
