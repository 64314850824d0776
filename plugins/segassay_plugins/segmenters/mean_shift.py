"""Mean-shift segmentation, in the joint space and on quantised colours."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from segassay_api import Frames, Image, Labels, Range, segmenter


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
    from segassay_plugins.segmenters._mean_shift.filtering import filter_modes, group_modes

    graph = group_modes(filter_modes(image, spatial_radius, colour_radius, shortcuts), colour_radius)
    graph.merge_small(min_size)
    return graph.finish()


@segmenter
def optimized_mean_shift(
    frames: Frames,
    *,
    colour_radius: Annotated[float, Range(2, 100), "The bandwidth in L*u*v*, where L runs from 0 to 100."] = 20,
    mode_share: Annotated[float, Range(0.0001, 1), "The share of the image that a colour mode must hold."] = 0.02,
    min_share: Annotated[float, Range(0, 1), "The smallest region, as a share of the image."] = 0.01,
    output: Annotated[
        Literal["regions", "classes"], "Label connected regions, or give regions of one colour mode one label."
    ] = "regions",
    cut_share: Annotated[
        float, Range(0, 1), "On video, start afresh if more than this share of the colour histogram changes."
    ] = 0.4,
) -> Iterator[Labels]:
    """Fast mean shift: find the modes of a quantised colour histogram, then merge small regions, smallest first.

    On video the search starts from the last frame's modes, and regions keep their labels as they move.

    Source: a reconstruction after Bailer, Schallauer, Haraldsson and Rehatschek, 2005.
    """
    from segassay_plugins.segmenters._mean_shift.colour_modes import STEP, Histogram
    from segassay_plugins.segmenters._video.partition import Frame, Ids, connect, majority

    last, ids = None, Ids()
    for image in frames:
        frame, size = Frame(image), image.size // 3
        histogram, least = Histogram.of(frame.luv), math.ceil(min_share * size)
        if last is None or histogram.change_from(last[0]) > cut_share:
            climbs = histogram.climb(colour_radius / STEP, mode_share * size)
            classes = histogram.classify(climbs.modes)
            regions = connect(frame, classes, least)
            ids.restart(regions.count if output == "regions" else len(climbs.modes))
        else:
            # It imports OpenCV and SciPy, which a still image does not need.
            from segassay_plugins.segmenters._mean_shift.mode_regions import follow

            _, earlier, old, old_classes = last
            climbs = histogram.climb(colour_radius / STEP, mode_share * size, earlier)
            old_modes = earlier.modes[majority(old, old_classes)]
            regions, ancestors, classes = follow(old, old_modes, frame, histogram, climbs.modes, least)
            ids.inherit(ancestors if output == "regions" else climbs.ancestors(earlier))
        last = histogram, climbs, regions, classes
        yield ids.paint(regions.labels if output == "regions" else majority(regions, classes).take(regions.labels))
