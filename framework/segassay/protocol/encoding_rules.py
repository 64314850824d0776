"""The rules that settle how each side encodes its labels: thresholds, colours, names, backgrounds and pieces."""

from collections.abc import Sequence
from typing import Literal

from segassay.io.packed_colours import GREY_TO_COLOUR, VOC_VOID_COLOUR, colour_name
from segassay.protocol.classes import label_names
from segassay.protocol.inspecting import LABELS_KEPT, MaskSummary, reading_of
from segassay.protocol.names import common_numbering, label_named, numbering_clash, selected_by_name
from segassay.protocol.rules import Decision, Evidence, Rule
from segassay.protocol.survey import labels_in
from segassay.protocol.units import common_unit
from segassay_api import abbreviate

MOST_COLOURS = LABELS_KEPT - 50


def _soft_boundaries(evidence: Evidence) -> Decision | None:
    """Only boundaries are scored, and the greys of most predictions are scattered."""
    if evidence.task != "partition" or "threshold" in evidence.given:
        return None
    if not all("boundaries" in bound.plugin.accepts for bound in evidence.metrics):
        return None
    masks = evidence.masks
    if not evidence.metrics and not (masks.typical_truth and masks.typical_truth.task == "partition"):
        return None
    if not masks.typical_prediction or masks.typical_prediction.kind != "labels":
        return None
    if 2 * sum(summary.scattered for summary in masks.predictions) <= len(masks.predictions):
        return None
    return Decision({"soft": True}, "Predictions are read as soft boundary maps (--no-soft says otherwise).")


def _side_with_shades(evidence: Evidence) -> Decision | None:
    """`--threshold` is given. It would wipe out an exact mask, so it is meant for the side that holds shades."""
    threshold = evidence.given.get("threshold")
    if threshold is None:
        return None
    sides = {"truth": evidence.masks.truths, "prediction": evidence.masks.predictions}
    values = {"truth": evidence.true_labels, "prediction": labels_in(sides["prediction"])}
    shaded = [name for name, side in sides.items() if {0, 255} < values[name] or any(map(_has_shades, side))]
    if not shaded:
        many_valued = [name for name in sides if len(values[name]) > 2]
        shaded = [name for name in many_valued if max(summary.highest for summary in sides[name]) >= threshold]
    if not shaded:
        predicted = sorted(values["prediction"])
        is_exact = len(predicted) == 2 and not predicted[0] < threshold <= predicted[1]
        return Decision({"threshold_on": "neither" if is_exact else "prediction"})
    return Decision({"threshold_on": "both" if len(shaded) == 2 else shaded[0]})


def _has_shades(summary: MaskSummary) -> bool:
    return summary.blurred or summary.fractional or (summary.scattered and len(summary.labels) > 6)


def _classes_in_colour(evidence: Evidence) -> Decision | None:
    """The task is `semantic`, and all masks are RGB pictures or have palettes."""
    masks = evidence.masks
    if evidence.task != "semantic" or not any(each.colour_coded or each.grey_colours for each in masks.typical):
        return None
    if not any(each.colour_coded for each in masks.everything) or not all(map(has_colours, masks.everything)):
        return None
    colours = {0}.union(*map(_colours_of, masks.everything))
    if len(colours) >= MOST_COLOURS:
        return None
    # A truth's palette numbers its classes, and --ignore and --classes refer to those numbers.
    indexed = {colour: label for each in masks.truths for label, colour in each.palette}
    if len(set(indexed.values())) < len(indexed):
        indexed = {}
    if VOC_VOID_COLOUR in colours:
        indexed.setdefault(VOC_VOID_COLOUR, 255)
    # The truths' colours come first, so that a class has one number whatever was predicted.
    true = {0}.union(*map(_colours_of, masks.truths))
    others = [*sorted(true - indexed.keys()), *sorted(colours - true)]
    start = max((label + 1 for label in indexed.values() if label != 255), default=0)
    table = indexed | {colour: number for number, colour in enumerate(others, start)}
    note = "Each colour is a class, and black is the background (--colours says otherwise)."
    return Decision({"colours": {colour_name(colour): label for colour, label in sorted(table.items())}}, note)


def has_colours(summary: MaskSummary) -> bool:
    """Whether the file gives its labels colours, as pixels or in a palette."""
    return summary.colour_coded or summary.grey_colours or bool(summary.palette)


def _colours_of(summary: MaskSummary) -> set[int]:
    if summary.palette:
        return {colour for _, colour in summary.palette}
    return {label * (1 if summary.colour_coded else GREY_TO_COLOUR) for label in summary.labels}


def _names_in_truths(evidence: Evidence) -> Decision | None:
    """The truths name their classes, as NRRD files and folders with a file for each class do."""
    typical = evidence.masks.typical_truth
    is_drawn = typical is not None and typical.fill_rule is not None
    if not typical or evidence.task not in ("semantic", "panoptic", *(["instance"] if is_drawn else [])):
        return None
    if not (typical.class_names or is_drawn):
        return None
    # One COCO file lists the categories of all its images.
    truths = [typical] if typical.listed and not is_drawn else evidence.masks.truths
    tables = [dict(each.class_names) for each in truths]
    if not any(tables):
        return None
    given, own = evidence.given.get("class_names", {}), common_numbering(tables, {})
    # Names alone count from 0. If the first is a class of the truths, though, they are a choice among those classes.
    if "background" not in evidence.given and 0 in given and label_named(given[0], own):
        return Decision({"class_names": own, "classes": selected_by_name(own, given.values())})
    return Decision({"class_names": common_numbering(tables, given_names(evidence))})


def _numbered_as_each_truth(evidence: Evidence) -> Decision | None:
    """`--label-map none` is given, and each prediction numbers its named classes as its truth does."""
    given, masks = evidence.given, evidence.masks
    if given.get("by_name", True) or given.get("label_map") or given.get("label_offset"):
        return None
    if "class_names" not in evidence.found or not masks.typical_prediction or not masks.typical_prediction.class_names:
        return None
    if not numbering_clash((each.source, dict(each.class_names)) for each in masks.truths):
        return None
    for truth, prediction in masks.items:
        if truth and prediction:
            true_names = dict(truth.class_names)
            if any(label_named(name, true_names) != label for label, name in prediction.class_names):
                return None
    # The truths are renumbered so that a class has one number throughout, and the predictions must follow them.
    return Decision({"by_name": True})


def given_names(evidence: Evidence) -> dict[int, str]:
    """The names that the user or the data set gave to classes."""
    return label_names(evidence.given)


def _one_drawn_class(evidence: Evidence) -> Decision | None:
    """The task is `instance`, the truths are drawn shapes of one class, and the predicted objects have no class."""
    masks = evidence.masks
    if evidence.task != "instance" or not masks.typical_truth or not masks.typical_truth.fill_rule:
        return None
    names = {dict(each.class_names).get(category, category) for each in masks.truths for category in each.categories}
    if len(names) != 1 or any(each.categories or (each.listed and not each.fill_rule) for each in masks.predictions):
        return None
    return Decision({"categories": "ignore"})


def _mixed_units(evidence: Evidence) -> Decision | None:
    """Distances or volumes are scored, and the truths give their spacing in different units."""
    measures = any(bound.plugin.unit for bound in evidence.metrics) or not evidence.metrics
    masks = evidence.masks
    if "spacing" in evidence.given or not measures or not masks.typical_truth or masks.typical_truth.unit is None:
        return None
    unit = common_unit(summary.unit for summary in masks.truths if summary.unit is not None)
    return Decision({"unit": unit}, f"The truths' spacings are converted to {unit}.") if unit else None


def _same_background(evidence: Evidence) -> Decision | None:
    """`--background` is given."""
    if "background" not in evidence.given:
        return None
    return Decision({"prediction_background": evidence.given["background"]})


def _stated_background(evidence: Evidence) -> Decision | None:
    """The truths' files state their background, as annotated masks do."""
    typical = evidence.masks.typical_truth
    if "background" in evidence.given or not typical or typical.background is None:
        return None
    stated = {summary.background or 0 for summary in evidence.masks.truths}
    if len(stated) > 1:
        return Decision({"own_backgrounds": True})
    if evidence.task == "binary":
        return None
    sides = ("background", "prediction_background") if evidence.task == "semantic" else ("background",)
    return Decision(dict.fromkeys(sides, stated.pop()))


def _lower_of_two(evidence: Evidence) -> Decision | None:
    """The task is `binary`, and a side holds two values of which neither is 0, or its files state a background."""
    if evidence.task != "binary" or evidence.given.get("colours"):
        return None
    given, masks, thresholded = evidence.given, evidence.masks, evidence.option("threshold_on")
    is_usual = all(0 in summary.labels and not summary.background for summary in masks.typical)
    truths: Sequence[MaskSummary]
    predictions: Sequence[MaskSummary]
    if is_usual and given.get("ignore") != 0:
        truths, predictions = ([each] if each else [] for each in (masks.typical_truth, masks.typical_prediction))
    else:
        truths, predictions = masks.truths, masks.predictions
    truths = [] if thresholded in ("truth", "both") or evidence.option("own_backgrounds") else truths
    predictions = [] if thresholded in ("prediction", "both") else predictions
    true = labels_in(truths) - {given.get("ignore")}
    predicted = set(map(reading_of(given).mapped, labels_in(predictions)))
    notes = []
    if true != predicted and true and predicted and max(len(true), len(predicted)) == 2:
        held = f"Truths hold {abbreviate(sorted(true))} and predictions {abbreviate(sorted(predicted))}"
        notes.append(f"{held}; both are binary.")
    predicted -= {given.get("ignore")}
    values = {"background": _lower(true, predicted), "prediction_background": _lower(predicted, true)}
    guessed = {name for name, value in values.items() if value and name not in given}
    for name, side in (("background", truths), ("prediction_background", predictions)):
        stated = {summary.background for summary in side}
        if len(stated) == 1 and (value := stated.pop()) is not None:
            values[name] = value
            guessed.discard(name)
    if guessed:
        notes.append("Where a mask has two values and neither is 0, the lower is the background.")
    return Decision(values, " ".join(notes))


def _lower(own: set[int], other: set[int]) -> int:
    values = other if len(own) == 1 and own <= other else own
    return min(values) if len(values) == 2 and 0 not in values else 0


def _side_without_numbers(evidence: Evidence) -> Decision | None:
    """`--components` is given for an `instance` task, and the truths, or else the predictions, are numbered."""
    if evidence.task != "instance" or not evidence.given.get("components"):
        return None
    if numbers_its_objects(evidence, "truth"):
        split, kept = "prediction", "truth"
    elif evidence.masks.truths and numbers_its_objects(evidence, "prediction"):
        split, kept = "truth", "prediction"
    else:
        return None
    note = f"Each {split} is split into pieces, and each {kept} keeps its objects (--components-on says otherwise)."
    return Decision({"components_on": split}, note)


def numbers_its_objects(evidence: Evidence, name: Literal["prediction", "truth"]) -> bool:
    """Whether a side tells its objects apart, and is neither binary nor a picture whose colours repeat."""
    side = evidence.masks.truths if name == "truth" else evidence.masks.predictions
    if any(summary.listed for summary in side):
        return True
    if evidence.option("threshold_on") in (name, "both") or any(summary.pieces for summary in side):
        return False
    return len(labels_in(side) - {evidence.given.get("ignore")}) > 2


ENCODING_RULES: Sequence[Rule[Evidence, Decision]] = (
    Rule("soft boundaries", _soft_boundaries, "`--soft`", "soft"),
    Rule("shaded side", _side_with_shades, "`--threshold-on` that side", "threshold_on"),
    Rule("colours", _classes_in_colour, "Each colour is a class, and black is the background.", "colours"),
    Rule("names", _names_in_truths, "A class keeps one number in all items, and has its name.", "names in files"),
    Rule("numbered alike", _numbered_as_each_truth, "Each prediction is renumbered with its truth."),
    Rule("one drawn class", _one_drawn_class, "`--categories ignore`", "categories"),
    Rule("units", _mixed_units, "All are converted to mm, or else to the smallest.", "unit"),
    Rule("one background", _same_background, "It is the predictions' too.", "prediction_background"),
    Rule("stated background", _stated_background, "That label is the truths' background.", "background"),
    Rule("lower of two", _lower_of_two, "The lower or stated value is that side's background.", "background"),
    Rule("side to split", _side_without_numbers, "`--components-on` the other side", "components_on"),
)
