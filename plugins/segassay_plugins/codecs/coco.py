"""COCO's JSON files."""

from pathlib import Path

from segassay_api import Listing, codec


@codec(suffixes=[".json"], reads="listing")
def coco_json(path: Path) -> Listing:
    """COCO instances (polygons and RLE), results lists, and panoptic files with their folder of PNGs.

    The PNGs of `NAME.json` are in the folder `NAME` beside it. Instances and results need the extra `coco`.
    """
    from segassay_plugins.codecs._coco.listing import read_listing

    return read_listing(path)
