"""Statistical region merging."""

import math
from typing import Annotated

from segassay_api import Image, Labels, Range, segmenter


@segmenter
def srm(
    image: Image,
    *,
    q: Annotated[float, Range(0, open=True), "Statistical complexity. Larger values give more regions."] = 32,
    min_share: Annotated[float, Range(0, 1), "The smallest region, as a share of the image."] = 0.001,
) -> Labels:
    """Statistical region merging: join neighbours, most alike first, while their means differ by chance alone.

    Source: Nock and Nielsen, 2004.
    """
    from segassay_plugins.segmenters._common.region_graph import RegionGraph
    from segassay_plugins.segmenters._srm import merge_statistically

    graph = RegionGraph(*merge_statistically(image, q))
    graph.merge_small(math.ceil(min_share * (image.size // 3)))
    return graph.finish()
