"""Classical segmenters of bright nuclei, whose masks `estimates.py` learns from and is tested on."""

import numpy as np
from scipy import ndimage
from skimage import filters
from sklearn.mixture import GaussianMixture

from segassay_api import Bools, Floats, Image, Probabilities, segmenter


def _grey(image: Image, sigma: float) -> Floats:
    return ndimage.gaussian_filter(image.mean(axis=2), sigma)


@segmenter
def nuclei_otsu(image: Image) -> Bools:
    """Otsu's threshold, without smoothing."""
    grey = _grey(image, 0)
    return grey > filters.threshold_otsu(grey)


@segmenter
def nuclei_triangle(image: Image) -> Bools:
    """Zack's triangle threshold, with holes filled."""
    grey = _grey(image, 1)
    return ndimage.binary_fill_holes(grey > filters.threshold_triangle(grey))


@segmenter
def nuclei_local(image: Image) -> Bools:
    """Pixels that are brighter than their surroundings."""
    grey = _grey(image, 1)
    return grey > _grey(image, 12) + 0.1 * grey.std()


@segmenter
def nuclei_mixture(image: Image) -> Probabilities:
    """The probability of the brighter of two Gaussians."""
    grey = _grey(image, 1)
    mixture = GaussianMixture(2, random_state=0).fit(grey[::4, ::4].reshape(-1, 1))
    chances = mixture.predict_proba(grey.reshape(-1, 1))[:, np.argmax(mixture.means_)]
    return Probabilities(chances.reshape(1, *grey.shape))
