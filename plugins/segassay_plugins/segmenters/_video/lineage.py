"""ST-RAG's matching: which region of the last frame each fine region of this frame continues. -1 means none."""

import heapq
from collections import defaultdict
from dataclasses import replace

import numpy as np

from segassay_api import Contingency, Floats, Integers, Labels
from segassay_plugins.segmenters._common.regions import adjacency, centres
from segassay_plugins.segmenters._video.motion import Tracks, carry, cut, track
from segassay_plugins.segmenters._video.partition import Partition, winners

_REST_SHARE, _REST_GAP = 0.95, 0.25
_LEAST_TRACKS = 3
_TRACK_SHARE = 0.6
_GRID_SHARE = 0.5
_REACH = 32
_MOST_COST = 1.5


def ancestors(old: Partition, new: Partition, tolerance: float) -> Integers:
    """Return for each new region the old one that it continues, or -1. Each stage matches what is still left."""
    tracks = track(old.frame, new.frame)
    chosen = _by_rest(old, new)
    for stage in (_by_points, _by_grid):
        chosen = np.where(chosen >= 0, chosen, stage(old, new, tracks, tolerance))
    return _by_subgraphs(old, new, _candidates(old, new, tracks, chosen < 0, tolerance), chosen.tolist())


def _gaps(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.linalg.norm(first - second, axis=-1))


def _by_rest(old: Partition, new: Partition) -> Integers:
    """A region lies in one old region, and its pixels have kept their mean colour."""
    chosen = winners(Contingency.count(new.labels, old.labels), _REST_SHARE * new.sums[:, 3])
    earlier = replace(new, frame=old.frame)
    return np.where(_gaps(new.colours, earlier.colours) < _REST_GAP, chosen, -1)


def _by_points(old: Partition, new: Partition, tracks: Tracks, tolerance: float) -> Integers:
    """Most of a region's tracks come from one old region, which is of like colour."""
    sources, targets = old.labels[tuple(tracks.starts.T)], new.labels[tuple(tracks.ends.T)]
    needed = np.maximum(_TRACK_SHARE * np.bincount(targets, minlength=new.count), _LEAST_TRACKS - 1)
    chosen = winners(Contingency.count(targets, sources), needed)
    return np.where(_gaps(new.colours, old.colours[chosen]) < tolerance, chosen, -1)


def _by_grid(old: Partition, new: Partition, tracks: Tracks, tolerance: float) -> Integers:
    """Cell by cell, most of a region is covered by like-coloured pieces of one old region."""
    before, after = cut(old), cut(new)
    table = Contingency.count(after.labels, carry(before, new.frame, tracks), ignore=-1)
    alike = _gaps(after.colours[table.predicted], before.colours[table.true]) < tolerance
    regions, sources = after.within(new)[table.predicted], before.within(old)[table.true]
    votes = Contingency(regions[alike], sources[alike], table.counts[alike])
    return winners(votes, _GRID_SHARE * np.bincount(regions, table.counts, new.count))


def _candidates(
    old: Partition, new: Partition, tracks: Tracks, unmatched: Labels, tolerance: float
) -> dict[int, dict[int, float]]:
    """For each unmatched region, the old ones that arrive nearby, with the cost of their colour and area."""
    from scipy.spatial import KDTree

    arrivals = KDTree(centres(old.labels, old.count) + _motions(old, tracks))
    near = KDTree(centres(new.labels, new.count)).sparse_distance_matrix(arrivals, _REACH, output_type="ndarray")
    regions, sources = near["i"], near["j"]
    costs = _gaps(new.colours[regions], old.colours[sources]) / tolerance
    costs += np.abs(np.log(new.sums[regions, 3] / old.sums[sources, 3])) / 2
    kept = unmatched[regions] & (costs < _MOST_COST)
    candidates: dict[int, dict[int, float]] = defaultdict(dict)
    for region, source, cost in zip(regions[kept].tolist(), sources[kept].tolist(), costs[kept].tolist(), strict=True):
        candidates[region][source] = cost
    return candidates


def _by_subgraphs(old: Partition, new: Partition, options: dict[int, dict[int, float]], chosen: list[int]) -> Integers:
    """Accept candidates cheapest first. One costs more for each matched neighbour that was not beside it before."""
    beside_old, beside_new = _neighbours(old), _neighbours(new)

    def offer(region: int) -> tuple[float, int, int]:
        around = [chosen[other] for other in beside_new[region] if chosen[other] >= 0]

        def support(source: int) -> float:
            return sum(other == source or other in beside_old[source] for other in around) / max(len(around), 1)

        return min((cost + 1 - support(source), region, source) for source, cost in options[region].items())

    offers = {region: offer(region) for region in options}
    queue = sorted(offers.values())
    while queue and queue[0][0] < _MOST_COST:
        _, region, source = best = heapq.heappop(queue)
        if offers.get(region) == best:
            chosen[region] = source
            del offers[region]
            for other in beside_new[region] & offers.keys():
                offers[other] = offer(other)
                heapq.heappush(queue, offers[other])
    return np.array(chosen)


def _motions(regions: Partition, tracks: Tracks) -> Floats:
    """Each region's median track, or the frame's if it has none."""
    motions, shifts = np.zeros((regions.count, 2)), tracks.ends - tracks.starts
    if len(shifts):
        motions[:] = np.median(shifts, axis=0)
    owners = regions.labels[tuple(tracks.starts.T)]
    for region in np.unique(owners):
        motions[region] = np.median(shifts[owners == region], axis=0)
    return motions


def _neighbours(regions: Partition) -> dict[int, set[int]]:
    beside = defaultdict(set)
    for a, b in adjacency(regions.labels, regions.count)[0].tolist():
        beside[a].add(b)
        beside[b].add(a)
    return beside
