"""The values that a sweep tried, read back from the labels of its variants."""

import math
from collections.abc import Collection
from contextlib import suppress

from segassay.registry.binding import parse_spec
from segassay_api import InputError


class Grid:
    """The variants of a sweep, arranged by the values of its parameters."""

    def __init__(self, labels: Collection[str]) -> None:
        self.settings = _settings(labels)
        """Each variant's values, as text."""
        every = list(self.settings.values())
        self.steps = {key: _ascending(list(dict.fromkeys(each[key] for each in every))) for key in every[0]}
        """Each parameter's values, with numbers in order."""
        self.along = max(self.steps, key=lambda key: len(self.steps[key]), default="")
        """The parameter with the most values."""

    def lines(self) -> dict[str, list[str]]:
        """For each setting of the other parameters, its variants in the order of `along`."""
        lines: dict[str, list[str]] = {}
        place = {step: index for index, step in enumerate(self.steps[self.along])}
        for label in sorted(self.settings, key=lambda label: place[self.settings[label][self.along]]):
            lines.setdefault(self.line_of(label), []).append(label)
        return lines

    def line_of(self, label: str) -> str:
        """Name the curve that a variant lies on, by all its parameters but the one along the axis."""
        return ", ".join(f"{key}={value}" for key, value in self.settings[label].items() if key != self.along)

    def edge_note(self, method: str, chosen: str) -> str:
        """A warning if the best of three or more numbers is the least or the greatest. Zero is seldom a choice."""
        ends = [
            f"{key}={value}"
            for key, value in self.settings[chosen].items()
            if len(steps := self.steps[key]) > 2 and value in (steps[0], steps[-1]) and _numbers(steps) and float(value)
        ]
        if not ends:
            return ""
        return f"{method} is best at {' and '.join(ends)}, where its sweep ends. A value beyond may be better."


def _settings(labels: Collection[str]) -> dict[str, dict[str, str]]:
    """Values that hold `,key=` themselves make no full grid. Each label is then one step."""
    with suppress(InputError, KeyError):
        settings = {label: parse_spec(f":{label}")[1] for label in labels}
        keys = {key for each in settings.values() for key in each}
        if math.prod(len({each[key] for each in settings.values()}) for key in keys) == len(labels):
            return settings
    return {label: {"variant": label} for label in labels}


def _numbers(texts: list[str]) -> list[float]:
    try:
        return [float(text) for text in texts]
    except ValueError:
        return []


def _ascending(texts: list[str]) -> list[str]:
    return sorted(texts, key=float) if _numbers(texts) else texts
