"""Mean-shift segmentation, in the joint space and on quantised colours."""

import math
from typing import Annotated, Literal

import numpy as np

from segassay_api import Contingency, Image, Labels, Range, segmenter


@segmenter
def mean_shift(
    image: Image,
    *,
    spatial_radius: Annotated[float, Range(1, 100), "The bandwidth in space, in pixels."] = 7,
    colour_radius: Annotated[float, Range(0.1, 500), "The bandwidth in L*u*v*, where L runs from 0 to 100."] = 6.5,
    min_size: Annotated[int, Range(0), "The smallest region, in pixels."] = 20,
    shortcuts: Annotated[bool, "Let like-coloured pixels along a climb share its mode."] = True,
) -> Labels:
    """Mean shift: move each pixel to a mode of position and colour, group the modes, and merge small regions.

    Source: after Comaniciu and Meer, 2002, and their EDISON system.
    """
    from segassay_plugins.segmenters._mean_shift import filter_modes, group_modes

    graph = group_modes(filter_modes(image, spatial_radius, colour_radius, shortcuts), colour_radius)
    graph.merge_small(min_size)
    return graph.finish()


@segmenter
def optimized_mean_shift(
    image: Image,
    *,
    colour_radius: Annotated[float, Range(2, 100), "The bandwidth in L*u*v*, where L runs from 0 to 100."] = 20,
    mode_share: Annotated[float, Range(0.0001, 1), "The share of the image that a colour mode must hold."] = 0.02,
    min_share: Annotated[float, Range(0, 1), "The smallest region, as a share of the image."] = 0.01,
    output: Annotated[
        Literal["regions", "classes"], "Label connected regions, or give regions of one colour mode one label."
    ] = "regions",
) -> Labels:
    """Fast mean shift: find the modes of a quantised colour histogram, then merge small regions, smallest first.

    Source: a reconstruction after Bailer, Schallauer, Haraldsson and Rehatschek, 2005.
    """
    from segassay_plugins.segmenters._colour import to_luv
    from segassay_plugins.segmenters._colour_modes import STEP, Histogram
    from segassay_plugins.segmenters._region_graph import RegionGraph
    from segassay_plugins.segmenters._regions import components, region_sums

    luv = to_luv(image)
    histogram = Histogram.of(luv)
    size = histogram.bins.size
    modes, _, _ = histogram.modes(histogram.points, colour_radius / STEP, mode_share * size)
    classes = histogram.classify(modes)
    labels, count = components(classes)
    graph = RegionGraph(labels, region_sums(labels, count, luv))
    graph.merge_small(math.ceil(min_share * size))
    return graph.finish() if output == "regions" else _majority(graph.finish(), classes)


def _majority(regions: Labels, classes: Labels) -> Labels:
    """Give each region the class of most of its pixels."""
    table = Contingency.count(regions, classes)
    order = np.lexsort((-table.counts, table.rows))
    _, firsts = np.unique(table.rows[order], return_index=True)
    return table.true[order[firsts]].astype(np.int32).take(regions)
