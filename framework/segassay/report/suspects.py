"""Suspect truths: items on which the best methods agree with each other, and not with the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from segassay.registry.binding import bind_spec
from segassay.registry.registry import Registry
from segassay.report.inputs import RunInputs
from segassay.results.findings.losses import Losses
from segassay.results.wording import counted
from segassay.scoring.records import mean
from segassay.visuals.focus import Focus
from segassay.visuals.scored import ScoredImage, ScoredItem
from segassay.visuals.scored_large import ScoredLarge
from segassay_api import InputError, Metric, Pair, Panel

_MOST_METHODS = 3
_SMALLEST_GAP = 0.03
_LISTED_SHARE, _READ_SHARE = 0.1, 1 / 3
_FEWEST_LISTED, _FEWEST_READ, _MOST_READ = 3, 10, 1000


@dataclass(frozen=True)
class Suspect:
    """An item whose truth is worth a second look."""

    item: str
    agreement: float
    """The mean score of the methods against each other."""
    score: float
    """Their mean score against the truth."""
    is_flat: bool


@dataclass
class Suspects:
    """The suspect truths of a data set, the most suspect first."""

    methods: Sequence[Losses]
    items: list[Suspect] = field(default_factory=list)
    """Those with the widest gaps."""
    count: int = 0
    """How many are suspect, listed or not."""
    compared: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why an item's masks could not be compared."""

    @property
    def caption(self) -> str:
        """How the items were found."""
        *names, last = (each.method.label for each in self.methods)
        text = (
            f"A truth is suspect if {', '.join(names)} and {last} score on average at least {_SMALLEST_GAP} "
            f"{self.methods[0].score} more against each other than against it. They were compared on the "
            f"{counted(self.compared, 'item')} with the lowest scores. Methods can also share a mistake."
        )
        if self.count > len(self.items):
            text += f" Of {self.count:,} suspect truths, the {len(self.items):,} with the widest gaps are listed."
        if self.unreadable:
            cause = next(iter(self.unreadable.values()))
            text += f" {counted(len(self.unreadable), 'item')} could not be compared: {cause}"
        return text


def find_suspects(registry: Registry, inputs: RunInputs, ranked: Sequence[Losses]) -> Suspects | None:
    """Compare the predictions of the best three methods, or return None unless there are two.

    Weaker methods are left out, since one that agrees with nobody would clear every truth. Reading masks takes time,
    so only the third of the items with the lowest scores is read, and at most a thousand.
    """
    found = Suspects(ranked[:_MOST_METHODS])
    if len(found.methods) < 2:
        return None
    names = found.methods[0].item_names
    # An item has no score where the prediction is rightly empty.
    scores = np.nan_to_num([each.item_scores for each in found.methods], nan=1)
    failed = {item for each in found.methods for item in each.method.failures}
    worst_first: dict[str, int] = {}  # A truth is looked at once, however many seeds there are.
    for index in np.argsort(scores.max(axis=0), kind="stable").tolist():
        if names[index] not in failed:
            worst_first.setdefault(inputs.dataset.without_seed(names[index]), index)
    listed = max(_FEWEST_LISTED, math.ceil(_LISTED_SHARE * len(worst_first)))
    read = min(max(_FEWEST_READ, math.ceil(_READ_SHARE * len(worst_first))), _MOST_READ)
    focus = Focus(bind_spec(registry, Metric, found.methods[0].score))
    for index in list(worst_first.values())[:read]:
        item, score = names[index], float(scores[:, index].mean())
        if score + _SMALLEST_GAP > 1:
            continue
        try:
            scored = _scored(inputs, found.methods, item, focus)
            agreement = _agreement(scored, focus)
        except InputError as error:
            found.unreadable[item] = str(error)
            continue
        found.compared += 1
        if agreement >= score + _SMALLEST_GAP:
            found.items.append(Suspect(item, agreement, score, not scored[0].axes))
    found.count = len(found.items)
    found.items = sorted(found.items, key=lambda each: each.score - each.agreement)[:listed]
    return found


def _scored(inputs: RunInputs, methods: Sequence[Losses], item: str, focus: Focus) -> list[ScoredItem]:
    loaded = inputs.load(item)
    return [inputs.scored(loaded, inputs.prediction(each.method, item), each.method, focus) for each in methods]


def _agreement(scored: Sequence[ScoredItem], focus: Focus) -> float:
    if any(isinstance(each, ScoredLarge) for each in scored):
        raise InputError("It is read in blocks, and comparing each two methods would take a pass of its own.")
    pairs = [each.pair for each in scored if isinstance(each, ScoredImage)]
    return mean(_score_against(one, other, focus) for one, other in combinations(pairs, 2))


def _score_against(one: Pair, other: Pair, focus: Focus) -> float:
    """Score one prediction with another as its truth. What is void in the real truth stays out."""
    as_truth = replace(other.prediction_mask, void=other.void)
    protocol = one.protocol
    if protocol.task != "semantic":
        protocol = replace(protocol, background=other.protocol.prediction_background)
    value = focus.value(focus.record(Panel(one.prediction_mask, [as_truth], protocol)))
    if math.isnan(value):
        return float(not one.occupied[0] and not other.occupied[0])
    return value
