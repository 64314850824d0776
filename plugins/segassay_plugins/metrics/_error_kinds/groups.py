"""Sorting objects into kinds of error, by the groups that their overlaps link them into."""

import math
from typing import NamedTuple

import numpy as np

from segassay_api import Bools, Integers, Pair, intermediate
from segassay_plugins.metrics._objects.matching import PQ_IOU, judged, matches_among
from segassay_plugins.metrics._objects.objects import Objects, objects_of

KINDS = ("matched", "misdrawn", "split", "merged", "tangled", "missed", "false", "wrong_class")
MATCHED, MISDRAWN, SPLIT, MERGED, TANGLED, MISSED, FALSE, WRONG_CLASS = range(len(KINDS))
_BY_MEMBERS = np.array([[FALSE, FALSE, FALSE], [MISSED, MISDRAWN, SPLIT], [MISSED, MERGED, TANGLED]])
"""The kind of a group with none, one or several true objects (rows) and predicted ones (columns)."""
_LINKING_IOU, _DEEPCELL_IOU = 0.1, 0.6


class Groups(NamedTuple):
    """The kind of every object. The predicted objects that void or a crowd excuses are left out."""

    objects: Objects
    matches: Integers
    """The cells that match. With the rule of `groups_of` they may lie in a group of any kind."""
    true_kinds: Integers
    predicted_kinds: Integers
    of_true: Integers
    """The group of each true object."""


@intermediate
def groups_of(pair: Pair, by_category: bool, /) -> Groups:
    """Group all objects, matched or not, so that a large nucleus that swallows a small one counts as a merge."""
    everything = objects_of(pair, by_category)
    is_judged = judged(everything, PQ_IOU)
    found = everything.only_predicted(is_judged)
    matches = matches_among(found, PQ_IOU)
    links = _lies_inside(found) | (_both_unmatched(found, matches) & (found.iou >= _LINKING_IOU))
    groups = _grouped(found, matches, links)
    if found.categorised:
        _mark_wrong_classes(groups, objects_of(pair, False).only_predicted(is_judged))
    return groups


def deepcell_groups(pair: Pair, by_category: bool) -> Groups:
    """Set the pairs with an IoU above 0.6 aside as correct, and group only the rest."""
    threshold = math.nextafter(_DEEPCELL_IOU, 1)
    everything = objects_of(pair, by_category)
    found = everything.only_predicted(judged(everything, threshold))
    matches = matches_among(found, threshold)
    links = _both_unmatched(found, matches) & (_lies_inside(found) | (found.iou >= _LINKING_IOU))
    links[matches] = True
    groups = _grouped(found, matches, links)
    groups.true_kinds[groups.true_kinds == MISDRAWN] = MISSED
    groups.predicted_kinds[groups.predicted_kinds == MISDRAWN] = FALSE
    return groups


def _lies_inside(found: Objects) -> Bools:
    """Whether more than half of either object of a cell lies in the other."""
    return 2 * found.intersections > np.minimum(found.predicted.areas[found.rows], found.true.areas[found.columns])


def _both_unmatched(found: Objects, matches: Integers) -> Bools:
    false, missed = found.unmatched(matches)
    return false[found.rows] & missed[found.columns]


def _grouped(found: Objects, matches: Integers, links: Bools) -> Groups:
    true_count = len(found.true.labels)
    size = true_count + len(found.predicted.labels)
    group = _components(size, found.columns[links], true_count + found.rows[links])
    of_true, of_predicted = group[:true_count], group[true_count:]
    true_members, predicted_members = (np.bincount(side, minlength=size) for side in (of_true, of_predicted))
    kinds = _BY_MEMBERS[np.minimum(true_members, 2), np.minimum(predicted_members, 2)]
    match_count = np.bincount(of_true[found.columns[matches]], minlength=size)
    kinds[(match_count == true_members) & (match_count == predicted_members)] = MATCHED
    return Groups(found, matches, kinds[of_true], kinds[of_predicted], of_true)


def _components(size: int, first: Integers, second: Integers) -> Integers:
    """Give each node the lowest number among those that the edges join it to. SciPy takes longer to import."""
    group = np.arange(size)
    while (group[first] != group[second]).any():
        np.minimum.at(group, np.maximum(group[first], group[second]), np.minimum(group[first], group[second]))
        while (group[group] != group).any():
            group = group[group]
    return group


def _mark_wrong_classes(groups: Groups, blind: Objects) -> None:
    """A missed object and a false one that would match but for their categories are one object of the wrong class."""
    are_lone = (groups.true_kinds[blind.columns] == MISSED) & (groups.predicted_kinds[blind.rows] == FALSE)
    cells = are_lone & (blind.iou >= PQ_IOU)
    groups.true_kinds[blind.columns[cells]] = groups.predicted_kinds[blind.rows[cells]] = WRONG_CLASS
