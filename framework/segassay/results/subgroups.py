"""Splitting items by the facts about them, such as their site or scanner."""

from collections.abc import Collection, Iterator, Mapping

MOST_SUBGROUPS = 50
NOT_GIVEN = "(not given)"
Facts = Mapping[str, Mapping[str, str]]
"""For each item, the value of each fact that is known, as in `{"case1": {"site": "Oslo"}}`."""


def split_by_facts(items: Collection[str], facts: Facts) -> dict[str, dict[str, list[str]]]:
    """Return the items that have each value of each fact. A fact with very many values, such as an id, is left out.

    Example:
        >>> split_by_facts(["a", "b", "c"], {"a": {"site": "Oslo"}, "b": {"site": "Lima"}})
        {'site': {'Lima': ['b'], 'Oslo': ['a'], '(not given)': ['c']}}
    """
    subgroups = {}
    for fact, values in _values(facts).items():
        if len(values) <= MOST_SUBGROUPS:
            members: dict[str, list[str]] = {value: [] for value in sorted(values, key=_numbers_first)}
            for item in items:
                members.setdefault(facts.get(item, {}).get(fact, NOT_GIVEN), []).append(item)
            subgroups[fact] = members
    return subgroups


def unused_fact_notes(facts: Facts) -> Iterator[str]:
    """Yield a note for each fact that has too many values to make subgroups."""
    for fact, values in _values(facts).items():
        if len(values) > MOST_SUBGROUPS:
            yield (
                f"{fact} has {len(values):,} values, so it makes no subgroups. "
                f"To get them, put its values into at most {MOST_SUBGROUPS} bands, such as 40-49."
            )


def _values(facts: Facts) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for known in facts.values():
        for fact, value in known.items():
            values.setdefault(fact, set()).add(value)
    return values


def _numbers_first(value: str) -> tuple[bool, float, str]:
    """Sort 2 before 10, and numbers before words."""
    is_number = value.replace(".", "", 1).isdecimal()
    return not is_number, float(value) if is_number else 0, value
