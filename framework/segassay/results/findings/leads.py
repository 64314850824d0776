"""Where one method's lead over another comes from."""

from dataclasses import dataclass

from segassay.results.findings.losses import KIND_NAMES, Losses
from segassay.statistics.comparisons import Comparison, compare


@dataclass(frozen=True)
class Lead:
    """The parts of each breakdown add up to the total, and the largest comes first.

    A negative part is one in which the leader loses more than its rival.
    """

    leader: Losses
    rival: Losses
    total: Comparison
    by_kind: dict[str, Comparison]
    by_class: dict[str, float]
    """Empty unless there are several classes."""
    by_item: dict[str, float]


def lead_between(one: Losses, other: Losses) -> Lead:
    """Split the lead of the better of two methods that were scored on the same items."""
    leader, rival = (one, other) if one.estimate.value >= other.estimate.value else (other, one)
    units = leader.method.units.count
    by_kind = {
        kind: compare(leader.lost(leader.of_kind(kind)), rival.lost(rival.of_kind(kind)), "lower", units, largest=1)
        for kind in KIND_NAMES
        if kind in leader.kinds or kind in rival.kinds
    }
    own, others = leader.by_class(), rival.by_class()
    by_class = {name: others.get(name, 0) - own.get(name, 0) for name in own | others}
    by_item = dict(zip(leader.item_names, (rival.by_item() - leader.by_item()).tolist(), strict=True))
    return Lead(
        leader,
        rival,
        compare(leader.estimate, rival.estimate, "higher", units, largest=1),
        dict(sorted(by_kind.items(), key=lambda entry: -entry[1].gain)),
        _largest_first(by_class) if len(by_class) > 1 else {},
        _largest_first(by_item),
    )


def _largest_first(parts: dict[str, float]) -> dict[str, float]:
    return dict(sorted(parts.items(), key=lambda entry: -entry[1]))
