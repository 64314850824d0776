"""scikit-image's segmenters, for comparison."""

import math
from typing import Annotated

import numpy as np

from segassay_api import Image, Labels, Range, segmenter

_Sigma = Annotated[float, Range(0, 100), "The width of the Gaussian that smooths the image first, in pixels."]


@segmenter
def felzenszwalb(
    image: Image,
    *,
    scale: Annotated[float, Range(0, open=True), "The paper's k. Larger values give larger regions."] = 300,
    sigma: _Sigma = 0.8,
    min_share: Annotated[float, Range(0, 1), "The smallest region, as a share of the image."] = 0.005,
) -> Labels:
    """Graph-based merging that keeps a border where it is stronger than the variation on either side.

    Source: Felzenszwalb and Huttenlocher, 2004, through scikit-image.
    """
    from skimage import segmentation

    least = math.ceil(min_share * (image.size // 3))
    return np.asarray(segmentation.felzenszwalb(image, scale=scale, sigma=sigma, min_size=least))


@segmenter
def slic(
    image: Image,
    *,
    regions: Annotated[int, Range(1), "Roughly how many superpixels to make."] = 100,
    compactness: Annotated[float, Range(0.001), "Larger values give squarer superpixels."] = 10,
    sigma: _Sigma = 0,
) -> Labels:
    """SLIC superpixels: local k-means on position and L*a*b* colour.

    Source: Achanta et al., 2012, through scikit-image.
    """
    from skimage import segmentation

    return np.asarray(segmentation.slic(image, n_segments=regions, compactness=compactness, sigma=sigma, start_label=0))


@segmenter
def watershed(
    image: Image,
    *,
    sigma: _Sigma = 2,
    depth: Annotated[float, Range(0, 1000), "A basin that is shallower than this, in L*u*v* a pixel, is not kept."] = 1,
) -> Labels:
    """Flood the L*u*v* gradient from its deep minima.

    Source: Beucher and Meyer, 1993, through scikit-image.
    """
    from scipy import ndimage
    from skimage import segmentation
    from skimage.morphology import local_minima, reconstruction

    from segassay_plugins.segmenters._common.colour import to_luv

    smooth = ndimage.gaussian_filter(to_luv(image), (sigma, sigma, 0))
    slopes = [ndimage.correlate1d(smooth, [-0.5, 0, 0.5], axis) for axis in (0, 1)]
    gradient = np.linalg.norm(np.dstack(slopes), axis=2)
    cross = ndimage.generate_binary_structure(2, 1)
    filled = reconstruction(gradient + depth, gradient, "erosion", cross)
    markers, count = ndimage.label(local_minima(filled, cross))
    return np.asarray(segmentation.watershed(gradient, markers) - 1 if count else markers)


@segmenter
def quickshift(
    image: Image,
    *,
    kernel_size: Annotated[float, Range(1, 100), "The width of the Gaussian that estimates the density."] = 5,
    max_distance: Annotated[float, Range(0), "The longest link. Larger values give larger regions."] = 10,
    ratio: Annotated[float, Range(0, 1), "The weight of colour against position."] = 1,
    sigma: _Sigma = 0,
    seed: Annotated[int, Range(0), "Seeds the breaking of ties."] = 0,
) -> Labels:
    """Quick shift: link each pixel to the nearest one of higher density in position and L*a*b* colour.

    Source: Vedaldi and Soatto, 2008, through scikit-image.
    """
    from skimage import segmentation

    return np.asarray(segmentation.quickshift(image, ratio, kernel_size, max_distance, sigma=sigma, rng=seed))
