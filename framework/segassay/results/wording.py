"""Numbers and results in words, for the terminal and the report alike."""

import math
from collections.abc import Mapping
from typing import Any

from segassay_api import Protocol
from segassay_api.pooling import Better, merit

BASELINE_NOTES = {
    "human": "each annotator against the others",
    "mismatched": "the truth of a different scene",
    "one_region": "the whole image as one region",
}
PICKED = "*"
_ARROWS = {"higher": "↑", "lower": "↓", "near zero": "→0", "neither": ""}
_LISTED = 6


def baseline_label(name: str) -> str:
    return f"({name.replace('_', ' ')})"


def decimal(value: float, undefined: str = "undefined") -> str:
    if math.isnan(value):
        return undefined
    return f"{value:.4f}" if value == 0 or 5e-5 <= abs(value) < 1e7 else f"{value:.1e}"


def margin(interval: tuple[float, float]) -> str:
    return "" if math.isnan(interval[0]) else f"± {decimal((interval[1] - interval[0]) / 2)}"


def span(interval: tuple[float, float]) -> str:
    return "" if math.isnan(interval[0]) else f"[{decimal(interval[0])}, {decimal(interval[1])}]"


def p_value(p: float) -> str:
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def effect_size(effect: float) -> str:
    return f"{effect:.2f}" if math.isfinite(effect) else ""


def title(name: str, better: str, unit: str = "") -> str:
    return " ".join(filter(None, (name, _ARROWS[better], unit and f"({unit})")))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def tally(counts: Mapping[Any, int], omit: str = "") -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.items() if count and status != omit)


def settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={f'{value:g}' if isinstance(value, float) else value}" for key, value in values.items())


def variant(label: str) -> str:
    return label.replace(",", ", ")


def stated_protocol(protocol: Mapping[str, Any]) -> str:
    """The task, and whatever differs from the defaults."""
    usual = Protocol().to_dict()
    stated = {name: value for name, value in protocol.items() if name == "task" or value != usual.get(name)}
    for name in ("classes", "things", "colours"):
        if len(stated.get(name) or ()) > _LISTED:
            stated[name] = f"({len(stated[name])} listed)"
    return ", ".join(f"{name} {value}" for name, value in stated.items())


def one_region_note(metric: str, better: Better, baseline: float, methods: Mapping[str, float]) -> str:
    """A warning if a segmentation that does nothing beats a method, and otherwise nothing."""
    beaten = [name for name, value in methods.items() if merit(baseline, better) > merit(value, better)]
    if not beaten:
        return ""
    note = f"The whole image as one region scores {decimal(baseline)} on {metric}, which beats {', '.join(beaten)}."
    return note + f" Do not rank by {metric} alone." * (len(beaten) == len(methods))


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
