"""Noticing masks whose background or objects are not what the protocol takes them for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from segassay.protocol.inspecting import Look, MaskSummary, labels_in
from segassay.protocol.interpreting import colour_name
from segassay_api import InputError, Protocol

_SETTLE_THE_BACKGROUND = {"background", "prediction_background", "label_map", "colours", "threshold"}
_REPEATS_TO_A_COLOUR = 0.5  # Objects that others cut in two stay below this.


def check_background(protocol: Protocol, options: Mapping[str, Any], look: Look, notes: list[str]) -> None:
    """A colour map, a watershed or a pixel classifier gives the background a label of its own."""

    def suspect(facts: MaskSummary) -> bool:
        if facts.on_background in (None, protocol.prediction_background):
            return False
        return facts.inverted if protocol.task == "binary" else 0 not in facts.labels

    if protocol.task not in ("binary", "instance") or _SETTLE_THE_BACKGROUND & set(options):
        return
    if not any(map(suspect, look(False)[1])):
        return
    predictions = look(True)[1]
    suspects = [facts for facts in predictions if suspect(facts)]
    label, times = Counter(facts.on_background or 0 for facts in suspects).most_common(1)[0]
    if 2 * times <= len(predictions):
        return
    example = next(facts for facts in suspects if facts.on_background == label)
    name = f"'{colour_name(label)}'" if example.colour_coded else label
    advice = (
        f"{example.source} holds {name} where its truth has background. "
        f"If that is its background, give --prediction-background {name}"
    )
    if 0 not in example.labels:
        raise InputError(f"{advice}; if not, --prediction-background {protocol.prediction_background}.")
    notes.append(f"{advice}.")


def refuse_unnumbered(options: Mapping[str, Any], look: Look) -> None:
    """Objects that share a label would count as one."""
    truths, predictions = look(False)
    if "components" in options or not any(f.pieces or 0 < len(f.labels) <= 2 for f in (*truths, *predictions)):
        return
    truths, predictions = look(True)
    for facts in predictions:
        if facts.repeats > _REPEATS_TO_A_COLOUR * (colours := len(facts.labels) - 1):
            raise InputError(
                f"{facts.source} has {facts.pieces} pieces in only {colours} colours. If objects share colours, save "
                f"their labels and not a picture of them. Otherwise give {components_cure(facts)}, or "
                "--components none if each colour is one object."
            )
    for side, other in ((predictions, truths), (truths, predictions)):
        labels = labels_in(side) - {options.get("ignore")}
        if len(labels) == 2 and (255 in labels or len(side) > 2) and any(len(facts.labels) > 3 for facts in other):
            raise InputError(
                f"{side[0].source} is binary, so its objects have no numbers. Give {components_cure(side[0])}, "
                "or --components none if each mask is one object."
            )


def split_side(
    truths: Sequence[MaskSummary], predictions: Sequence[MaskSummary], options: Mapping[str, Any], notes: list[str]
) -> str:
    """Which side `components` is meant for. Splitting one that numbers its objects would add to their count."""
    true, predicted = (
        not any(facts.listed for facts in side)
        and (
            options.get("threshold_on") in (name, "both")
            or len(labels_in(side) - {options.get("ignore")}) <= 2
            or any(facts.pieces for facts in side)
        )
        for name, side in (("truth", truths), ("prediction", predictions))
    )
    if true == predicted or not predictions or not truths:
        return "both"
    split, kept = ("truth", "prediction") if true else ("prediction", "truth")
    notes.append(
        f"Each {split} is split into pieces, and each {kept} keeps its objects (--components-on says otherwise)."
    )
    return split


def components_cure(facts: MaskSummary) -> str:
    """Return the advice to score connected pieces as objects, with the connectivity that suits the mask."""
    usual, strict = (26, 6) if facts.ndim == 3 else (8, 4)
    return f"--components {usual} to score each connected piece as an object ({strict} if corners do not connect)"
