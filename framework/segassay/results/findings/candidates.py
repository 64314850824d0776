"""Each statement that could be made about a method, with its test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import Interval
from segassay.results.findings.leads import Lead
from segassay.results.findings.losses import KIND_NAMES, Losses
from segassay.results.method_results import MethodResults
from segassay.results.subgroups import NOT_GIVEN, split_by_facts
from segassay.results.wording import counted, decimal, with_interval
from segassay.statistics.comparisons import Comparison
from segassay.statistics.contrasts import contrast
from segassay.statistics.estimates import within
from segassay_api import Bools, Floats
from segassay_api.pooling import merit

_EXAMPLES = 5
_SMALL_SHARE, _MOST_SMALL = 0.2, 0.5
_PIXEL_KINDS = {
    "boundary": "The outlines are a little off.",
    "extent": "Segments are found, but large parts of them are wrong.",
    "segment": "Whole segments are missed or false.",
}


@dataclass(frozen=True)
class Finding:
    """A statement about one method, such as "Merged objects cost 0.1100 [0.0800, 0.1400] pq."."""

    method: MethodResults
    topic: Literal["kind", "size", "subgroup", "lead"]
    subject: str
    """The kind of error, a subgroup such as `site = B`, or the rival's name."""
    text: str
    detail: str
    score: str
    cost: float
    """The score that mending it would regain. For a subgroup it is how much worse its items are."""
    interval: Interval
    p: float
    """Before any correction. NaN if there are too few items for a test."""
    examples: Sequence[str]
    """The items that show it best."""
    reach: float = 1.0
    """The share of the items to which the cost applies."""
    leader: MethodResults | None = None
    """For a lead, the method that is ahead of `method`."""

    @property
    def kind(self) -> str:
        """The kind of error that it is about, if it is about one."""
        return self.subject if self.topic in ("kind", "size") else ""


def of_kinds(dataset: DatasetResults, losses: Losses) -> Iterator[Finding]:
    """Yield what each kind of error costs."""
    for kind in losses.kinds:
        rows = losses.of_kind(kind)
        cost = _not_below_zero(losses.cost(rows))
        text = f"{KIND_NAMES[kind].capitalize()} cost {with_interval(cost.gain, cost.interval)} {losses.score}."
        detail = f"{_extent_of(losses, kind, rows)} {_main_class(losses, rows)}".strip()
        by_item, method = losses.by_item(rows), losses.method
        # The t-test is weak where a few items hold most of the cost. The sign test is not, so each gets half the level.
        one_sided = [cost.p / 2, 0.5 ** _units_with_cost(method, by_item)]
        p = 2 * float(np.min(one_sided))
        examples = _largest(dataset, losses.item_names, by_item)
        yield Finding(method, "kind", kind, text, detail, losses.score, cost.gain, cost.interval, p, examples)


def as_uncertain(finding: Finding, losses: Losses) -> Finding:
    """Reword the most costly kind of error, which has failed its test, as a fact about these items alone."""
    name, units = KIND_NAMES[finding.kind].capitalize(), finding.method.units
    text = f"{name} cost the most on these items, {decimal(finding.cost)} {finding.score}."
    by_item = losses.by_item(losses.of_kind(finding.kind))
    spread = f"This cost arises in {np.count_nonzero(by_item > 0):,} of {counted(len(by_item), 'item')}"
    if units.groups:
        spread += f", but in only {counted(_units_with_cost(finding.method, by_item), 'independent group')}"
    caveat = f"{spread}. That is too few to pass the test, so it is not certain on other data."
    return replace(finding, text=text, detail=f"{finding.detail} {caveat}")


def of_sizes(dataset: DatasetResults, losses: Losses) -> Iterator[Finding]:
    """Yield whether small objects are missed more often. The truths alone decide which objects count as small."""
    scored = losses.true * ~losses.of_kind("failed")
    missed = losses.of_kind("missed")
    if not scored[missed].any():
        return
    shares = {size: scored[losses.sizes < size].sum() / scored.sum() for size in np.unique(losses.sizes).tolist()}
    limits = [size for size, share in shares.items() if 0 < share <= _MOST_SMALL]
    if not limits:
        return
    limit = min(limits, key=lambda size: abs(shares[size] - _SMALL_SHARE))
    small = losses.sizes < limit
    excess = contrast(missed.astype(np.float64), scored, small, losses.method.units.index[losses.items])
    if excess is None:
        return
    cost = _not_below_zero(losses.cost(missed & small))
    text = (
        f"Objects under {limit:,} pixels are {scored[missed & small].sum() / scored[missed].sum():.0%} of the misses, "
        f"but only {shares[limit]:.0%} of the true objects."
    )
    detail = f"Missing them costs {with_interval(cost.gain, cost.interval)} {losses.score}."
    examples = _largest(dataset, losses.item_names, losses.by_item(missed & small))
    p = excess.p if excess.gain > 0 else 1.0
    yield Finding(losses.method, "size", "missed", text, detail, losses.score, cost.gain, cost.interval, p, examples)


def of_subgroups(dataset: DatasetResults, method: MethodResults, losses: Losses | None) -> Iterator[Finding]:
    """Yield how much worse the items of each subgroup are than the others, in the score that ranks the methods."""
    score, facts = dataset.result(method), method.document.get("facts")
    if not facts:
        return
    if losses and losses.score == score:
        merits, widest = losses.item_scores, 1.0
    elif score in method.results:
        low, high = method.results[score].range
        merits, widest = merit(method.values(score), dataset.better(dataset.ranking_metric)), high - low
    else:
        return
    names, defined = list(method.items), ~np.isnan(merits)
    numbers = {name: number for number, name in enumerate(names)}
    for fact, members in split_by_facts(names, facts).items():
        for value, items in members.items():
            inside = np.zeros(len(names), np.bool_)
            inside[[numbers[item] for item in items]] = True
            gap = contrast(-merits[defined], np.ones(defined.sum()), inside[defined], method.units.index[defined])
            if gap is None:
                continue
            subject = f"no {fact}" if value == NOT_GIVEN else f"{fact} = {value}"
            interval, size = within(gap.interval, (-widest, widest)), int((inside & defined).sum())
            text = f"Items with {subject} are {with_interval(gap.gain, interval)} {score} worse than the others."
            detail = f"That compares the mean of these {size:,} items with that of the other {defined.sum() - size:,}."
            examples = _largest(dataset, names, np.where(inside & defined, 1 + np.nanmax(merits) - merits, 0))
            reach = size / defined.sum()
            yield Finding(method, "subgroup", subject, text, detail, score, gap.gain, interval, gap.p, examples, reach)


def of_lead(dataset: DatasetResults, lead: Lead) -> Finding:
    """Return the statement that one method leads another. Its examples are the rival's."""
    total, score, rival = lead.total, lead.leader.score, lead.rival.method
    text = f"{lead.leader.method.label} leads {rival.label} by {with_interval(total.gain, total.interval)} {score}."
    parts = [f"in {KIND_NAMES[kind]} ({decimal(part.gain)})" for kind, part in list(lead.by_kind.items())[:1]]
    parts += [f"in class {name} ({decimal(part)})" for name, part in list(lead.by_class.items())[:1]]
    parts += [f"on item {name} ({decimal(part)})" for name, part in list(lead.by_item.items())[:1]]
    detail = f"It gains most {', '.join(parts[:-1])} and {parts[-1]}."
    if dataset.ranks()[rival] < dataset.ranks()[lead.leader.method]:
        detail += f" By {dataset.ranking_metric}, which ranks them, {rival.label} is ahead."
    examples = _largest(dataset, list(lead.by_item), np.array(list(lead.by_item.values())))
    finding = Finding(rival, "lead", rival.name, text, detail, score, total.gain, total.interval, total.p, examples)
    return replace(finding, leader=lead.leader.method)


def _units_with_cost(method: MethodResults, by_item: Floats) -> int:
    return len(np.unique(method.units.index[by_item > 0]))


def _not_below_zero(cost: Comparison) -> Comparison:
    """Mending can lower a mean only by emptying an item, which then has no score."""
    return Comparison(cost.gain, within(cost.interval, (min(0, cost.gain), 1)), p=cost.p)


def _extent_of(losses: Losses, kind: str, rows: Bools) -> str:
    items = f"{len(np.unique(losses.items[rows])):,} of {counted(len(losses.item_names), 'item')}"
    true = round(losses.true[rows].sum())
    if kind == "failed":
        return f"They are {items}."
    if kind in _PIXEL_KINDS:
        missed = (losses.shares * losses.true)[rows] @ (1 / losses.weights[rows]) / losses.shares[rows].sum()
        side = "Missed" if missed > 0.5 else "False"
        return f"{_PIXEL_KINDS[kind]} {side} pixels make {max(missed, 1 - missed):.0%} of this loss."
    if kind == "false":
        return f"There are {round(2 * losses.weights[rows].sum()):,}, in {items}."
    if kind == "outline":
        return f"Their mean IoU is {losses.credits[rows].sum() / true:.2f}."
    return f"This concerns {true:,} of {counted(round(losses.true.sum()), 'true object')}, in {items}."


def _main_class(losses: Losses, rows: Bools) -> str:
    shares = losses.by_class(rows)
    if len(shares) < 2:
        return ""
    name = max(shares, key=shares.__getitem__)
    return f"Class {name} has the largest part, {shares[name] / sum(shares.values()):.0%}."


def _largest(dataset: DatasetResults, names: Sequence[str], amounts: Floats) -> list[str]:
    """Return the items with the largest amounts. Of an item's runs with several seeds, only one is an example."""
    examples: dict[str, str] = {}
    for index in np.argsort(-amounts, kind="stable"):
        if amounts[index] <= 0 or len(examples) == _EXAMPLES:
            break
        examples.setdefault(dataset.without_seed(names[index]), names[index])
    return list(examples.values())
