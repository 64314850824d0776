"""Working out, for a whole folder, how each side encodes its labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from segassay.protocol.inspecting import LABELS_KEPT, MaskSummary, labels_in
from segassay.protocol.interpreting import GREY_TO_COLOUR, NEEDS_THRESHOLD, colour_name
from segassay_api import InputError
from segassay_api.errors import abbreviate


def thresholded_side(
    truths: Sequence[MaskSummary], predictions: Sequence[MaskSummary], options: Mapping[str, Any]
) -> str:
    """Which side a threshold is meant for. The other is usually an exact mask, which it would wipe out."""
    sides = {"truth": truths, "prediction": predictions}
    values = {"truth": labels_in(truths) - {options.get("ignore")}, "prediction": labels_in(predictions)}
    soft = [
        name
        for name, side in sides.items()
        if {0, 255} < values[name] or any(f.blurred or f.fractional or (f.scattered and f.labels[6:]) for f in side)
    ]
    soft = soft or [
        name
        for name, side in sides.items()
        if len(values[name]) > 2 and max(facts.highest for facts in side) >= options["threshold"]
    ]
    if not soft:
        return "neither" if len(values["prediction"]) == 2 else "prediction"
    return "both" if len(soft) == 2 else soft[0]


def refuse_blurred(surveyed: Iterable[MaskSummary]) -> None:
    """Stop at a mask that holds blurred values or fractions, and so needs a threshold."""
    for facts in surveyed:
        if facts.blurred:
            raise InputError(f"{facts.source} {NEEDS_THRESHOLD}")
        if facts.fractional:
            raise InputError(
                f"{facts.source} holds fractions, but labels are whole numbers. "
                "For probabilities, give a threshold such as --threshold 0.5."
            )


def colour_table(truths: Sequence[MaskSummary], predictions: Sequence[MaskSummary], notes: list[str]) -> dict[str, int]:
    """Return the label of each colour in colour-coded masks. It is empty if no mask is colour-coded."""
    surveyed = [*truths, *predictions]
    coloured = next((facts for facts in surveyed if facts.colour_coded), None)
    if coloured is None:
        return {}
    if numbered := [facts for facts in surveyed if not facts.colour_coded and not facts.grey_colours]:
        raise InputError(
            f"{coloured.source} codes classes by colour, but {numbered[0].source} numbers them. "
            "Say which colour is which class, as in --colours '#000000=0,#800000=1'."
        )
    packed = {0} | {
        label * (1 if facts.colour_coded else GREY_TO_COLOUR) for facts in surveyed for label in facts.labels
    }
    if len(packed) >= LABELS_KEPT - 50:
        raise InputError(f"{coloured.source} and the other masks hold too many colours for classes. Give --colours.")
    notes.append("Each colour is a class, and black is the background (--colours says otherwise).")
    return {colour_name(colour): number for number, colour in enumerate(sorted(packed))}


def binary_backgrounds(
    truths: Sequence[MaskSummary], predictions: Sequence[MaskSummary], options: Mapping[str, Any], notes: list[str]
) -> dict[str, int]:
    """The background is 0, or the lower of two values if 0 is neither."""
    for side in (truths, predictions):
        coloured = next((facts for facts in side if facts.colour_coded), None)
        if coloured and 0 not in labels_in(side):
            first, second = colour_name(coloured.labels[0]), colour_name(coloured.labels[-1])
            raise InputError(
                f"{coloured.source} is in colour without black, so its background is unknown. "
                f"Give --colours '{first}=0,{second}=1', or the other way round."
            )
    true, predicted = labels_in(truths) - {options.get("ignore")}, labels_in(predictions)
    predicted = {options.get("label_map", {}).get(label, label) for label in predicted}

    def background(own: set[Any], other: set[Any]) -> int:
        values = other if len(own) == 1 and own <= other else own
        return cast(int, min(values)) if len(values) == 2 and 0 not in values else 0

    found = {"background": background(true, predicted - {options.get("ignore")})}
    found["prediction_background"] = background(predicted - {options.get("ignore")}, true)
    if true != predicted and true and predicted and max(len(true), len(predicted)) == 2:
        notes.append(
            f"Truths hold {abbreviate(sorted(true))} and predictions {abbreviate(sorted(predicted))}; both are binary."
        )
    guessed = {name for name, value in found.items() if value and name not in options}
    for name, side in (("background", truths), ("prediction_background", predictions)):
        if len(stated := {facts.background for facts in side}) == 1 and (value := stated.pop()) is not None:
            found[name] = value
            guessed.discard(name)
    if guessed:
        notes.append("Where a mask has two values and neither is 0, the lower is the background.")
    return found
