"""What all distance measures of a pair share. Whole masks, single classes and large items each take their own way."""

from typing import Any

from segassay_api import Pair, intermediate
from segassay_plugins.metrics._bits import Grid
from segassay_plugins.metrics._distances.surfaces import Surface, surfaces_in


@intermediate
def packed(pair: Pair) -> Grid:
    """The two masks as bits, cropped to what they hold."""
    if pair.class_key is not None:
        from segassay_plugins.metrics._distances.run_surfaces import pack_runs

        return pack_runs(pair.runs)
    from segassay_plugins.metrics._distances.packing import pack_pair

    return pack_pair(pair.prediction, pair.truth, pair.shape, tuple(map(float, pair.spacing)))


def surfaces(pair: Pair, convention: str) -> tuple[Surface, Surface]:
    """The predicted surface and the true one."""
    return _surfaces(pair, convention == "deepmind")


@intermediate
def _surfaces(pair: Pair, between_pixels: bool) -> tuple[Surface, Surface]:
    if pair.is_in_blocks and len(pair.shape) > 1:
        from segassay_plugins.metrics._distances.block_surfaces import surfaces_in_blocks

        masks: list[Any] = [pair.prediction, pair.truth]
        return surfaces_in_blocks(masks, tuple(map(float, pair.spacing)), between_pixels)
    if pair.class_key is None:
        return surfaces_in(packed(pair), between_pixels)
    from segassay_plugins.metrics._distances.run_surfaces import surfaces_of_runs

    return surfaces_of_runs(pair.runs, between_pixels)
