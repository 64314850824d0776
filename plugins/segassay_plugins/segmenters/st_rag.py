"""Spatio-temporal segmentation on region adjacency graphs."""

import math
from collections.abc import Iterator
from typing import Annotated

from segassay_api import Frames, Labels, Range, segmenter

_FINER_SCALE = 0.1
_FINER_SIZE = 0.05


@segmenter
def st_rag(
    frames: Frames,
    *,
    scale: Annotated[float, Range(0, open=True), "Felzenszwalb's k. Larger values give larger regions."] = 550,
    sigma: Annotated[float, Range(0, 100), "The width of the Gaussian that smooths each frame, in pixels."] = 0.8,
    min_share: Annotated[float, Range(0.0005, 1), "The smallest new region, as a share of the frame."] = 0.005,
    tolerance: Annotated[
        float, Range(0, open=True), "The change of L*u*v* colour between frames up to which a region keeps its label."
    ] = 12,
) -> Iterator[Labels]:
    """Segment the first frame along a spanning tree, then regroup finer regions of each later frame to follow it.

    Source: a reconstruction after Galmar and Huet, 2006, on Felzenszwalb and Huttenlocher, 2004.
    """
    from segassay_plugins.segmenters._video.lineage import ancestors
    from segassay_plugins.segmenters._video.partition import Frame, Ids, Partition, connect, majority, regroup
    from segassay_plugins.segmenters._video.spanning_tree import contours, grow_regions

    regions, ids = None, Ids()
    for image in frames:
        frame, least = Frame(image), math.ceil(min_share * (image.size // 3))
        finer = _FINER_SCALE * scale, sigma, math.ceil(_FINER_SIZE * least), contours(frame.grey)
        parts = Partition(frame, *grow_regions(image, *finer))
        if regions is None or regions.labels.shape != image.shape[:2]:
            # Made of whole fine regions, like those of later frames, or borders would jump on the second one.
            coarse, _ = grow_regions(image, scale, sigma, least)
            regions = connect(frame, majority(parts, coarse).astype(coarse.dtype).take(parts.labels), least)
            ids.restart(regions.count)
        else:
            regions, sources = regroup(parts, ancestors(regions, parts, tolerance), least)
            ids.inherit(sources)
        yield ids.paint(regions.labels)
