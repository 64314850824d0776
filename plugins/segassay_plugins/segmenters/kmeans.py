"""Clustering of pixels by k-means."""

from typing import Annotated

from segassay_api import Image, Labels, Range, segmenter


@segmenter
def kmeans(
    image: Image,
    *,
    k: Annotated[int, Range(1, 1024), "The number of clusters."] = 8,
    position: Annotated[
        float, Range(0, 1000), "The weight of position. At 1, the longer side counts as 255 levels of one channel."
    ] = 0,
    seed: Annotated[int, Range(0), "Seeds the sampling and the starting centres."] = 0,
) -> Labels:
    """Cluster the pixels by RGB colour and, optionally, position. A cluster need not be connected.

    Source: Lloyd, 1982; Arthur and Vassilvitskii, 2007.
    """
    from segassay_plugins.segmenters._common.kmeans import cluster

    return cluster(image, k, position * 255 / max(image.shape[:2]), seed)
