"""The second stage of M-RSST: merging by a product of powers of cues. Costs here are its logarithm."""

import math
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Integers, Labels, Pixels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.regions import cracks, distinct_pairs, frame_lengths, region_sums
from segassay_plugins.segmenters._rsst.appearance import PIXELS, SHADES, TEXTURES, appearance
from segassay_plugins.segmenters._rsst.merge_queue import merge_greedily
from segassay_plugins.segmenters._rsst.superpixels import absorb, ward

# A region's row starts with its mean colour. Areas and lengths are scaled to an image of PIXELS pixels.
_AREA, _PERIMETER, _FRAME, _SHADES = 3, 4, 5, 6
_TEXTURES = _SHADES + SHADES
_FEATURES = _TEXTURES + TEXTURES  # The sum of a network's features, if there are any.
_LENGTH, _CHORD, _EDGE, _FEATURE_STEP, _FEATURE_SLOPE = range(5)  # A border's row.
_TILE = 24  # The scale at which a border counts as straight or jagged.
_SPECK = 40  # Smaller regions are mostly mixed pixels along an edge, and merge sooner.
_EDGE_PER_GAP = 0.35
_MOST_EXACT = 400  # Neighbours. A region of a photograph seldom has as many.


class Powers(NamedTuple):
    """The exponent of each cue. 0 switches it off."""

    size: float = 0.5
    union: float = 0.3
    mean_colour: float = 0.0
    shades: float = 1.1
    lightness: float = -0.4
    texture: float = 0.7
    edge: float = 2.0
    neck: float = 0.8
    straightness: float = 1.2
    exposure: float = 0.25
    frame: float = -0.5
    feature_angle: float = 0.0
    feature_purity: float = 0.0
    feature_step: float = 0.0
    feature_slope: float = 0.0


WITH_FEATURES = Powers(
    size=0.45,
    union=-0.45,
    shades=1.0,
    lightness=-0.55,
    texture=0.75,
    edge=2.4,
    neck=0.4,
    straightness=1.5,
    exposure=0.1,
    frame=-0.1,
    feature_angle=1.6,
    feature_purity=-0.3,
    feature_step=0.7,
    feature_slope=1.2,
)
"""The powers for an image with DINOv2's features."""

_Model: TypeAlias = tuple[Floats, float, Powers]


class Graph(NamedTuple):
    """The regions and their borders, each as a row of statistics that merging updates."""

    regions: Floats
    pairs: Labels
    """The regions that touch."""
    links: Floats
    """A row for each pair's border."""
    speck: float


def describe(
    luv: NDArray[np.float32], leaves: Labels, count: int, features: NDArray[np.float32] | None = None
) -> Graph:
    """Gather the statistics of the leaves and their borders, so that merging never returns to the pixels.

    Args:
        features: A network's unit vectors, on a coarse grid over the image.
    """
    looks = appearance(luv)
    scale = math.sqrt(PIXELS / leaves.size)
    sums = region_sums(leaves, count, luv)
    means = sums[:, :3] / sums[:, 3:]

    pixels = cracks(leaves)
    pairs, link_of = distinct_pairs(leaves.take(pixels), count)
    lengths = np.bincount(link_of)
    # Smoothing lends an edge's strength to the borders beside it. Their own contrast gives them away.
    most = _EDGE_PER_GAP * np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1) * lengths
    edges = np.minimum(np.bincount(link_of, looks.edges.take(pixels).mean(axis=1)), most)
    links = scale * np.column_stack([lengths, _chords(leaves, pixels, link_of, _TILE / scale), edges])

    frame = scale * frame_lengths(leaves, count)
    perimeter = frame + np.bincount(pairs.ravel(), links[:, _LENGTH].repeat(2), count)
    shades = scale**2 * _histograms(leaves, count, looks.shades, SHADES) @ looks.kinship
    textures = scale**2 * _histograms(leaves, count, looks.textures, TEXTURES)
    regions = np.column_stack([means, scale**2 * sums[:, 3], perimeter, frame, shades, textures])
    if features is not None:
        totals, slopes = _feature_totals(features, leaves, count), _feature_slopes(features, leaves.shape)
        directions = totals / np.linalg.norm(totals, axis=1, keepdims=True)
        steps = np.linalg.norm(directions[pairs[:, 0]] - directions[pairs[:, 1]], axis=1) * lengths
        regions = np.column_stack([regions, scale**2 * totals])
        links = np.column_stack([links, scale * steps, scale * np.bincount(link_of, slopes.take(pixels).mean(axis=1))])
    return Graph(regions, pairs, links, _SPECK * max(1.0, scale**2))


def _feature_totals(features: NDArray[np.float32], leaves: Labels, count: int) -> Floats:
    """The sum of the features over each leaf's pixels, to which they are interpolated one dimension at a time."""
    owners = leaves.ravel().astype(np.intp)
    planes = (cv2.resize(plane, leaves.shape[::-1]) for plane in np.moveaxis(features, 2, 0))
    return np.column_stack([np.bincount(owners, plane.ravel(), count) for plane in planes])


def _feature_slopes(features: NDArray[np.float32], shape: tuple[int, ...]) -> Pixels:
    """How much the features change from one patch to the next, at each pixel."""
    down, across = np.gradient(features, axis=(0, 1))
    slopes: Pixels = cv2.resize(np.sqrt((down**2 + across**2).sum(axis=2)), shape[::-1])
    return slopes


def _chords(leaves: Labels, pixels: Labels, link_of: Labels, tile: float) -> Floats:
    """The length of each border, with its piece in each square of side `tile` pulled straight."""
    rows, columns = np.divmod(pixels[:, 0], leaves.shape[1])
    tiles = rows // tile * (leaves.shape[1] // tile + 1) + columns // tile
    keys = np.column_stack([link_of, link_of.max(initial=0) + 1 + tiles]).astype(np.int32)
    pieces, piece_of = distinct_pairs(keys, keys.max(initial=0) + 1)
    # The normals along a path add up to the normal of its chord.
    signs = np.sign(np.diff(leaves.take(pixels))).ravel()
    upright = pixels[:, 1] - pixels[:, 0] == 1
    lengths = np.hypot(np.bincount(piece_of, signs * upright), np.bincount(piece_of, signs * ~upright))
    return np.bincount(pieces[:, 0], lengths).astype(np.float64)


@kernel
def _histograms(leaves: Labels, count: int, classes: Labels, bins: int) -> Floats:
    histograms = np.zeros((count, bins))
    for y in range(leaves.shape[0]):
        for x in range(leaves.shape[1]):
            histograms[leaves[y, x], classes[y, x]] += 1
    return histograms


@kernel
def merge_syntactically(graph: Graph, powers: Powers) -> tuple[Integers, Floats]:
    """Merge the graph, overwriting it. Return each node's parent and cost."""
    regions, pairs, links, speck = graph
    return merge_greedily(len(regions), pairs, (regions, speck, powers), _price, _join, links, _MOST_EXACT)


@kernel(fastmath=True, error_model="numpy")
def _price(model: _Model, a: int, b: int, links: Floats, link: int) -> float:
    """Each cue is divided by a typical value, so that switching it off leaves the default cut about where it was."""
    regions, speck, powers = model
    length, area_a, area_b = links[link, _LENGTH], regions[a, _AREA], regions[b, _AREA]
    around_a, around_b = regions[a, _PERIMETER], regions[b, _PERIMETER]
    union = area_a + area_b
    size = area_a * area_b / union
    both = math.sqrt(area_a * area_b)
    shades = 1 - _affinity(regions[a, _SHADES:_TEXTURES], regions[b, _SHADES:_TEXTURES]) / both
    texture = 1 - _affinity(regions[a, _TEXTURES:_FEATURES], regions[b, _TEXTURES:_FEATURES]) / both
    cost = (
        powers.size * math.log(size / 2200)
        + math.log(size / (size + speck))
        + powers.union * math.log(union / 30_000)
        + powers.mean_colour * math.log((math.sqrt(ward(regions, a, b) / size) + 1) / 40)
        + powers.shades * math.log((shades + 0.03) / 0.5)
        + powers.lightness * math.log((abs(regions[a, 0] - regions[b, 0]) + 3) / 15)
        + powers.texture * math.log((texture + 0.02) / 0.1)
        + powers.edge * math.log((links[link, _EDGE] / length + 0.1) / 3)
        + powers.neck * math.log(3 * math.sqrt(size) / length)
        + powers.straightness * math.log((links[link, _CHORD] / length + 0.1) / 0.85)
        + powers.exposure * math.log((1.1 - length / min(around_a, around_b)) / 0.7)
        + powers.frame * math.log((min(regions[a, _FRAME] / around_a, regions[b, _FRAME] / around_b) + 0.1) / 0.15)
    )
    if regions.shape[1] > _FEATURES:
        cost += _feature_price(model, a, b, links, link)
    return float(cost)


@kernel(fastmath=True, error_model="numpy")
def _feature_price(model: _Model, a: int, b: int, links: Floats, link: int) -> float:
    regions, _, powers = model
    product = square_a = square_b = 0.0
    for column in range(_FEATURES, regions.shape[1]):
        product += regions[a, column] * regions[b, column]
        square_a += regions[a, column] ** 2
        square_b += regions[b, column] ** 2
    lengths = math.sqrt(square_a * square_b)
    # The mean of unit vectors has length 1 if they all agree, and less the more they differ.
    purity = lengths / (regions[a, _AREA] * regions[b, _AREA])
    return (
        powers.feature_angle * math.log((1 - product / lengths + 0.1) / 0.3)
        + powers.feature_purity * math.log(purity / 0.7)
        + powers.feature_step * math.log((links[link, _FEATURE_STEP] / links[link, _LENGTH] + 0.1) / 0.4)
        + powers.feature_slope * math.log((links[link, _FEATURE_SLOPE] / links[link, _LENGTH] + 0.1) / 0.4)
    )


@kernel(fastmath=True)
def _affinity(first: Floats, second: Floats) -> float:
    """Bhattacharyya's overlap of two histograms. A few stray pixels barely move it, however odd their colour."""
    overlap = 0.0
    for index in range(len(first)):
        overlap += math.sqrt(first[index] * second[index])
    return overlap


@kernel
def _join(model: _Model, kept: int, gone: int, links: Floats, link: int) -> None:
    regions = model[0]
    absorb(regions, kept, gone)
    for column in range(_PERIMETER, regions.shape[1]):
        regions[kept, column] += regions[gone, column]
    regions[kept, _PERIMETER] -= 2 * links[link, _LENGTH]
