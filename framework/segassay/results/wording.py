"""Numbers and results in words, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from segassay.registry.binding import ByClass
from segassay_api import Protocol
from segassay_api.pooling import Better, merit

BASELINE_NOTES = {
    "human": "each annotator against the others",
    "mismatched": "the truth of a different scene",
    "one_region": "the whole image as one region",
}
PICKED = "*"
PICKED_NOTE = f"{PICKED} Optimistic: a variant, level or annotator is picked on these same items."
MISSED_NOTE = (
    '"missed" counts the items in which only one side, the truth or the prediction, holds a class or the foreground.'
)
SIMULATED_USER = "a simulated user, who sees the truth"
_ARROWS = {"higher": "↑", "lower": "↓", "near zero": "→0", "neither": ""}
_LISTED = 6


def baseline_label(name: str) -> str:
    """Return `(one region)` for `one_region`. The brackets set a baseline apart from the methods."""
    return f"({name.replace('_', ' ')})"


def decimal(value: float, undefined: str = "undefined") -> str:
    """Return a score with four decimals, or with an exponent if it is tiny or huge."""
    if math.isnan(value):
        return undefined
    return f"{value:.4f}" if value == 0 or 5e-5 <= abs(value) < 1e7 else f"{value:.1e}"


def with_interval(value: float, interval: tuple[float, float]) -> str:
    """Return `0.9000 [0.8000, 1.0000]`. There is no `±`, since an interval that is cut to a range is lopsided."""
    return f"{decimal(value)} {span(interval)}".strip()


def span(interval: tuple[float, float]) -> str:
    """Return `[0.8000, 1.0000]`, or nothing if there is no interval."""
    return "" if math.isnan(interval[0]) else f"[{decimal(interval[0])}, {decimal(interval[1])}]"


def rank_span(best: float, worst: float) -> str:
    """Return `2–4`, or `2` if both are the same."""
    return f"{best:g}–{worst:g}" if best < worst else f"{best:g}"


def p_value(p: float) -> str:
    """Return a p-value with three decimals, or nothing if there was no test."""
    if math.isnan(p):
        return ""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def effect_size(effect: float) -> str:
    """Return an effect size with two decimals, or nothing if it is not finite."""
    return f"{effect:.2f}" if math.isfinite(effect) else ""


def title(name: str, better: str, unit: str = "") -> str:
    """Return a result with its direction and unit, as in `hd95 ↓ (mm)`."""
    return " ".join(filter(None, (name, _ARROWS[better], unit and f"({unit})")))


def counted(count: int, noun: str) -> str:
    """Return `1 item` or `2,000 items`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def tally(counts: Mapping[Any, int], omit: str = "") -> str:
    """Return the counts of the statuses that occur, as in `18 ok, 2 missed`."""
    return ", ".join(f"{count} {status}" for status, count in counts.items() if count and status != omit)


def losses(counts: Mapping[str, int]) -> str:
    """Return `(2 missed, 1 failed)`, or nothing if every item was scored as usual."""
    lost = tally({status: counts[status] for status in ("missed", "failed")})
    return f"({lost})" if lost else ""


def settings(values: Mapping[str, Any]) -> str:
    """Return parameters as in `tolerance=2, convention=medpy`."""
    return ", ".join(f"{key}={f'{value:g}' if isinstance(value, float) else value}" for key, value in values.items())


def by_class(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A metric's parameters as they are typed, with an entry such as `tolerance@liver` for each class's own value."""
    flat: dict[str, Any] = {}
    for name, value in parameters.items():
        if isinstance(value, Mapping) and ByClass.OTHERS in value:
            flat |= {name if key == ByClass.OTHERS else f"{name}@{key}": each for key, each in value.items()}
        else:
            flat[name] = value
    return flat


def variant(label: str) -> str:
    """Return the label of a variant with spaces, at which a line can break."""
    return label.replace(",", ", ")


def stated_protocols(methods: Iterable[tuple[str, Mapping[str, Any]]]) -> str:
    """The options that all these methods share, and then the others, as in `task semantic; label_map 4=3 for unet`.

    A name may come once for each variant. An option in which those differ is left out, since their labels show it.
    """
    by_method: dict[str, list[str]] = {}
    for name, protocol in methods:
        own = _stated_options(protocol)
        by_method[name] = [option for option in by_method.get(name, own) if option in own]
    owners: dict[str, list[str]] = {}
    for name, options in by_method.items():
        for option in options:
            owners.setdefault(option, []).append(name)
    shared = [option for option, names in owners.items() if len(names) == len(by_method)]
    others = [f"{option} for {', '.join(names)}" for option, names in owners.items() if option not in shared]
    return "; ".join(filter(None, [", ".join(shared), *others]))


def with_typed_label_map(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Put the option `label_map`, as it is typed, in place of the fields of the protocol that it sets."""
    if fields.get("name_map") or fields.get("label_map"):
        typed = _as_typed(fields.get("name_map") or fields["label_map"])
    elif fields.get("label_offset"):
        typed = f"{fields['label_offset']:+d}"
    elif fields.get("by_name") is False:
        typed = "none"
    else:
        return dict(fields)
    others = {name: value for name, value in fields.items() if name not in ("label_offset", "by_name", "name_map")}
    return {**others, "label_map": typed}


def _stated_options(protocol: Mapping[str, Any]) -> list[str]:
    usual = Protocol().to_dict()
    stated = {name: value for name, value in protocol.items() if name == "task" or value != usual.get(name)}
    stated.pop("object_threshold", None)  # It is one method's parameter.
    stated = with_typed_label_map(stated)
    if groups := stated.pop("label_groups", None):
        stated["classes"] = ",".join(f"{'+'.join(map(str, labels))}={name}" for name, labels in groups.items())
    for name in ("classes", "class_names", "labels", "things", "colours"):
        if not isinstance(stated.get(name), str) and len(stated.get(name) or ()) > _LISTED:
            stated[name] = f"({len(stated[name])} listed)"
    if stated.pop("no_void", False):
        stated["ignore"] = None
    return [f"{name} {_as_typed(value)}" for name, value in stated.items()]


def _as_typed(value: object) -> str:
    """Return an option's value as a user would give it, such as `1=liver,2=spleen`."""
    if isinstance(value, Mapping):
        return ",".join(str(key) if str(key) == entry else f"{key}={entry}" for key, entry in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def one_region_note(metric: str, better: Better, baseline: float, methods: Mapping[str, float]) -> str:
    """A warning if a segmentation that does nothing beats a method, and otherwise nothing."""
    beaten = [name for name, value in methods.items() if merit(baseline, better) > merit(value, better)]
    if not beaten:
        return ""
    note = f"The whole image as one region scores {decimal(baseline)} on {metric}, which beats {', '.join(beaten)}."
    return f"{note} Do not rank by {metric} alone." if len(beaten) == len(methods) else note


def marked(text: str, optimistic: bool) -> str:
    """Return the text, with a star if its score is optimistic."""
    return f"{text} {PICKED}" if optimistic and text else text


def printable(text: str) -> str:
    """Return the text with escapes, such as `\\n`, in place of the characters that cannot be printed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
