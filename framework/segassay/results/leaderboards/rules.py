"""The rules of a leaderboard, as a campaign's `[leaderboard]` table or the options of `rank` state them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_type_hints

from segassay.arguments import as_specs
from segassay.statistics.rankings import Scheme, Ties
from segassay_api import InputError, unknown_name
from segassay_api.parameters import Parameter, bind


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What to rank on, and how. Any rule that is not stated has challengeR's default."""

    metrics: tuple[str, ...] = ()
    """Such as `dice`, which stands for each of its classes, or `dice@tumour` for one."""
    scheme: Scheme = "mean"
    ties: Ties = "min"
    """Whether two teams that tie for the second place both rank 2, or both 2.5."""
    holm: bool = False
    """Correct the tests of the significance scheme for their number."""
    average_classes: bool = False
    """Average each case's classes before ranking, as KiTS does, instead of ranking on each class."""
    tie_break: str | None = None
    """The metric that decides between teams with the same rank."""
    bootstrap: bool = True

    def updated(self, stated: Mapping[str, Any]) -> Self:
        """Return these rules with the stated ones in their place, after checking those."""
        if "metrics" in stated:
            stated = {**stated, "metrics": as_specs(stated["metrics"])}
        values = bind(RULES, stated, "the leaderboard")
        rules = replace(self, **{name: values[name] for name in stated})
        if stated.get("holm") and rules.scheme != "significance":
            raise InputError("Holm's correction is for tests. Give --scheme significance, or leave out --holm.")
        return rules


RULES = {name: Parameter(name, hint, getattr(Rules, name)) for name, hint in get_type_hints(Rules).items()}


def short_names(metrics: Collection[str]) -> dict[str, str]:
    """Map the name of each metric that is listed once to its whole text, such as `nsd` to `nsd:tolerance=2`."""
    names = [text.partition(":")[0] for text in metrics]
    return {name: text for name, text in zip(names, metrics, strict=True) if names.count(name) == 1}


def check_leaderboard(table: object, metrics: Sequence[str]) -> None:
    """Refuse a mistake in a campaign's `[leaderboard]` table. Classes and parts are only known once it has run.

    Args:
        metrics: The campaign's metrics, or none if it leaves them to the task.
    """
    if not isinstance(table, dict):
        raise InputError('leaderboard must be a table: write [leaderboard], and below it scheme = "mean_rank".')
    rules = Rules().updated(table)
    known = [*metrics, *short_names(metrics)]
    for asked in filter(None, [*rules.metrics, rules.tie_break]):
        if metrics and not any(asked == text or asked.startswith((f"{text}@", f"{text}.")) for text in known):
            raise unknown_name("metric", asked, metrics, "[leaderboard]")
