"""The rules that stop a run before it scores anything. Each returns a message whose cure gives the right number."""

from collections import Counter
from collections.abc import Mapping, Sequence

from segassay.io.packed_colours import colour_name
from segassay.protocol.encoding_rules import given_names, has_colours, numbers_its_objects
from segassay.protocol.inspecting import MaskSummary, reading_of
from segassay.protocol.interpreting import NEEDS_THRESHOLD
from segassay.protocol.names import groups_among, label_named, mapped_labels, name_map_advice, numbering_clash
from segassay.protocol.planes import has_own_threshold
from segassay.protocol.rules import Evidence, Rule
from segassay.protocol.survey import labels_in
from segassay_api import abbreviate

_SETTLE_THE_BACKGROUND = {"background", "prediction_background", "label_map", "colours", "threshold"}
_REPEATS_TO_A_COLOUR = 0.5  # Objects that others cut in two stay below this.
_READINGS = {
    "semantic": "if each label is a class",
    "instance": "if each label is one object on a background of 0",
    "partition": "if labels only tell regions apart",
    "binary": "to compare everything that is not 0",
}


def components_cure(ndim: int, side: str = "") -> str:
    """The advice to split binary masks into objects."""
    usual, strict = (26, 6) if ndim == 3 else (8, 4)
    only = f" --components-on {side}" if side else ""
    return f"--components {usual}{only} to score each connected piece as an object ({strict} if corners do not connect)"


def _metrics_do_not_suit(evidence: Evidence) -> str | None:
    """A metric does not suit the task, or no task suits all the metrics."""
    if not evidence.suited:
        return f"No task suits all of {abbreviate(bound.text for bound in evidence.metrics)}. Score them separately."
    for bound in evidence.metrics:
        if evidence.task and evidence.task not in bound.plugin.tasks:
            return (
                f"{bound.text} suits {abbreviate(bound.plugin.tasks)} tasks, but this one is {evidence.task} (--task)."
            )
    return None


def _pieces_without_objects(evidence: Evidence) -> str | None:
    """`--components` is given for a task that has no objects."""
    if not evidence.given.get("components") or evidence.task not in ("binary", "semantic", "video"):
        return None
    cures = {
        "binary": "To score the pieces as objects, give --task instance.",
        "semantic": "To score each class's pieces as objects of that class, give --task panoptic.",
        "video": "Leave it out.",
    }
    return f"components has no meaning for a {evidence.task} task. {cures[evidence.task]}"


def _groups_without_classes(evidence: Evidence) -> str | None:
    """Label groups are given for a task that is not `semantic`."""
    if not evidence.given.get("label_groups") or evidence.task in (None, "semantic"):
        return None
    unsuited = [bound.text for bound in evidence.metrics if "semantic" not in bound.plugin.tasks]
    if unsuited:
        return f"{abbreviate(unsuited)} cannot score groups of labels. Score that separately, without the groups."
    return f"Groups of labels are classes, which the task {evidence.task} does not score. Give --task semantic."


def _groups_of_named_classes(evidence: Evidence) -> str | None:
    """Label groups are given, but a file's classes have no numbers, or a truth's are such groups already."""
    groups, given = evidence.given.get("label_groups"), given_names(evidence)
    if not groups:
        return None
    truth = evidence.masks.typical_truth
    names = dict(truth.class_names) if truth else {}
    ungrouped = {label: name for label, name in given.items() if label not in groups.get(name, ())}
    if truth and (joined := groups_among(names, groups)) and not _shares_a_name(truth, ungrouped):
        table = ",".join(f"{label}={name}" for label, name in names.items() if label)
        return (
            f"{truth.source} has {joined[0]} as a class of its own, but that is given as a group of labels. "
            f"If both sides hold the groups as classes, give --classes '{table}'."
        )
    for summary in () if given else _without_name_map(evidence):
        names = dict(summary.class_names)
        if summary.arbitrary_numbers and names and not _holds_groups(summary, evidence):
            example = list(names.values())[:2]
            table = ",".join(f"{label}={name}" for label, name in enumerate(example, 1))
            return (
                f"{summary.source} has classes with names but no numbers, so the groups do not say which they join. "
                f"Name each label of the groups too, as in --classes '{table},1+2=both'."
            )
    return None


def _without_name_map(evidence: Evidence) -> list[MaskSummary]:
    """The typical masks, but for a prediction whose classes get their labels from a map of names."""
    masks = evidence.masks
    return [each for each in masks.typical if each is masks.typical_truth or not evidence.given.get("name_map")]


def _holds_groups(summary: MaskSummary, evidence: Evidence) -> bool:
    return bool(groups_among(dict(summary.class_names), evidence.given.get("label_groups", {})))


def _shares_a_name(summary: MaskSummary, names: Mapping[int, str]) -> bool:
    return any(label_named(name, names) is not None for _, name in summary.class_names)


def _names_against_numbers(evidence: Evidence) -> str | None:
    """One side has a file for each named class, and the other only numbers."""
    masks = evidence.masks
    named = next((summary for summary in _without_name_map(evidence) if summary.arbitrary_numbers), None)
    if named is None or evidence.task not in ("semantic", "panoptic") or given_names(evidence):
        return None
    if _holds_groups(named, evidence):
        return None
    if len(masks.typical) == 2 and all(summary.class_names for summary in masks.typical):
        return None
    table = ",".join(f"N={name}" for _, name in named.class_names[:2])
    return (
        f"{named.source} has classes with names but no numbers, and the other side does not name its labels. "
        f"Say which label each class has there, as in --classes '{table}' with a number for each N."
    )


def _numbers_vary_under_a_map(evidence: Evidence) -> str | None:
    """`--label-map` is numbers or none, but the predictions number the same names differently."""
    prediction = evidence.masks.typical_prediction
    if evidence.task not in ("semantic", "panoptic") or not _is_by_number(evidence) or not evidence.masks.typical_truth:
        return None
    # A team may mix formats, so one medical volume without names does not show that the others have none.
    may_have_names = prediction and (prediction.class_names or (prediction.in_patient and not prediction.too_large))
    found = _clash_in(evidence.masks.predictions) if may_have_names else None
    if not found:
        return None
    clash, names = found
    is_mapped = evidence.given.get("label_map") or evidence.given.get("label_offset")
    problem = "no one --label-map fits both by number" if is_mapped else "these numbers cannot be the true labels"
    return (
        f"{clash}, so {problem}. Pair the classes by name instead: give {name_map_advice(names)}, or leave the option "
        "out if they have the names of the true classes."
    )


def _is_by_number(evidence: Evidence) -> bool:
    return evidence.given.get("by_name") is False and not evidence.found.get("by_name")


def _clash_in(summaries: Sequence[MaskSummary]) -> tuple[str, list[str]] | None:
    return numbering_clash((summary.source, dict(summary.class_names)) for summary in summaries)


def _numbers_vary(evidence: Evidence) -> str | None:
    """Only numbers can pair the classes, but one side's files number the same names differently, as DICOM-SEG does."""
    masks = evidence.masks
    truth, prediction = masks.typical_truth, masks.typical_prediction
    if evidence.task not in ("semantic", "panoptic") or not truth or not prediction:
        return None
    given, name_map = given_names(evidence), evidence.given.get("name_map", {})
    known = {**evidence.found.get("class_names", {}), **given}
    gives_names = prediction.class_names and not _is_by_number(evidence) and not mapped_labels(name_map)
    if gives_names and not name_map and not truth.class_names and not prediction.listed:
        # Where the labels have names, a file with other names is unusable by itself, and need not stop the others.
        if (given and prediction.cropped) or _shares_a_name(prediction, known) or _holds_groups(prediction, evidence):
            return None
        named = masks.predictions
    elif truth.class_names and not truth.listed and given and not _shares_a_name(truth, given):
        # Names that no truth uses only name the numbers anew, so those must mean the same in every truth.
        named = [] if any(_shares_a_name(summary, given) for summary in masks.truths) else masks.truths
    elif truth.class_names and not gives_names and not truth.listed and not given:
        named = masks.truths
        if any(dict(summary.class_names) == known for summary in named):  # A file with every class settles it.
            return None
    else:
        return None
    if not (found := _clash_in(named)):
        return None
    clash, names = found
    table = ",".join(f"N={name}" for name in names)
    return (
        f"{clash}, so these numbers are not the other side's labels. Say which label each class has there, as in "
        f"--class-names '{table}' with a number for each N."
    )


def _threshold_on_classes(evidence: Evidence) -> str | None:
    """`--threshold` is given for a task with classes."""
    if has_own_threshold(evidence.given.get("axes")):
        return None
    if evidence.given.get("threshold") is None or evidence.task not in ("semantic", "panoptic"):
        return None
    return f"A threshold makes masks binary, so it cannot serve a {evidence.task} task. Leave one out."


def _shades(evidence: Evidence) -> str | None:
    """Masks hold JPEG noise or smoothed edges."""
    if evidence.given.get("threshold") is not None:
        return None
    masks = evidence.masks
    truths = [masks.typical_truth] if "task" in evidence.given or not masks.needed_all else masks.truths
    for summary in (*truths, None if evidence.option("soft") else masks.typical_prediction):
        if summary and summary.blurred:
            return f"{summary.source} {NEEDS_THRESHOLD}"
    return None


def _no_truth(evidence: Evidence) -> str | None:
    """There is no truth, and no metric is named."""
    if evidence.metrics or evidence.masks.typical_truth:
        return None
    return "There is no truth. Give one, or name metrics that need none (-m)."


def _unknown_task(evidence: Evidence) -> str | None:
    """No rule settles the task."""
    if evidence.task:
        return None
    cures = [f"--task {task} {reading}" for task, reading in _READINGS.items() if task in evidence.suited]
    if not evidence.masks.truths:
        return f"There is no truth to tell what labels mean. Give one of:\n  {_lines(cures)}"
    example = max(evidence.masks.truths, key=lambda summary: len(summary.labels))
    return (
        f"Truths hold the labels {abbreviate(sorted(evidence.true_labels))} (see {example.source}). "
        f"The files cannot tell what they mean. Give one of:\n  {_lines(cures)}"
    )


def _not_binary(evidence: Evidence) -> str | None:
    """The truths made the task `binary`, but the predictions hold more than two values, or are hierarchies."""
    if evidence.found.get("task") != "binary" or "threshold" in evidence.given:
        return None
    predictions, given = evidence.masks.predictions, evidence.given
    labels = set(map(reading_of(given).mapped, labels_in(predictions))) - {given.get("ignore")}
    has_levels = any(summary.kind != "labels" for summary in predictions)
    if (len(labels) <= 2 and not has_levels) or given.get("colours"):
        return None
    example = max(predictions, key=lambda summary: len(summary.labels))
    if example.blurred or (example.scattered and len(example.labels) > 6):
        return f"{example.source} {NEEDS_THRESHOLD}"
    cures = {task: f"--task {task} {reading}" for task, reading in _READINGS.items() if task in evidence.suited}
    is_drawn = any(truth.shapes for truth in evidence.masks.truths)  # Each shape is an object already.
    if "instance" in cures and not is_drawn:
        cures["instance"] = components_cure(example.ndim)
    held = "have levels" if has_levels else f"hold {abbreviate(sorted(labels))}"
    binary = "The truths are binary" if evidence.masks.truths else "The task is binary"
    if len(evidence.true_labels) > 2:
        binary = "The truths look like objects, which the metrics can score only as one foreground"
    if is_drawn:
        binary = "The true shapes are few or differ widely in size, so they count as one foreground"
    return (
        f"{binary}, but the predictions {held} (see {example.source}). Give one of:\n  {_lines(list(cures.values()))}"
    )


def _levels_against_labels(evidence: Evidence) -> str | None:
    """The truths are classes or objects, but the predictions are hierarchies, whose labels mean nothing."""
    typical = evidence.masks.typical_prediction
    is_inferred = evidence.found.get("task") in ("semantic", "instance") and "partition" in evidence.suited
    if not is_inferred or not typical or typical.kind == "labels":
        return None
    return f"{typical.source} has levels, but the truths look like a {evidence.task} task. Give --task partition."


def _colours_against_numbers(evidence: Evidence) -> str | None:
    """Classes are coded by colour in some masks and by number in others, or there are too many colours."""
    masks = evidence.masks
    if evidence.task != "semantic" or evidence.option("colours") or not any(m.colour_coded for m in masks.typical):
        return None
    coloured = next(summary for summary in masks.typical if summary.colour_coded)
    numbered = next((summary for summary in masks.everything if not has_colours(summary)), None)
    if numbered is None:
        return f"{coloured.source} and the other masks hold too many colours for classes. Give --colours."
    return (
        f"{coloured.source} codes classes by colour, but {numbered.source} numbers them. "
        "Say which colour is which class, as in --colours '#000000=0,#800000=1'."
    )


def _void_without_colour(evidence: Evidence) -> str | None:
    """`--ignore` names a label, but classes are coded by colour, and no colour has that label."""
    ignore, table = evidence.given.get("ignore"), evidence.found.get("colours")
    if not table or ignore in (None, 0) or (ignore == 255 and 255 in table.values()):
        return None
    if any(summary.palette for summary in evidence.masks.truths):
        return None
    listed = ",".join(f"{colour}={label}" for colour, label in table.items())
    return (
        f"Classes are coded by colour, so --ignore {ignore} does not say which of them is void. "
        f"Give --colours '{listed}', with {ignore} for the void colour."
    )


def _background_of_classes(evidence: Evidence) -> str | None:
    """`--prediction-background` is given for classes, whose numbers must be the truths'."""
    own, true = evidence.given.get("prediction_background"), evidence.given.get("background", 0)
    if evidence.task != "semantic" or None in (own, true) or own == true:
        return None
    return f"The background is one of the classes. In place of --prediction-background, give --label-map {own}={true}."


def _no_colours(evidence: Evidence) -> str | None:
    """`--colours` is given, but no mask has colours."""
    masks = evidence.masks
    if not evidence.given.get("colours") or not masks.typical or any(map(has_colours, masks.typical)):
        return None
    if any(map(has_colours, masks.everything)) or not masks.predictions:
        return None
    return (
        f"--colours is given, but no mask is in colour or has a palette of its own (see {masks.typical[0].source}). "
        "Leave it out; to renumber predicted labels, give --label-map."
    )


def _colours_without_black(evidence: Evidence) -> str | None:
    """A binary side has two colours, and neither is black."""
    if evidence.task != "binary" or {"colours", "background"} & evidence.given.keys():
        return None
    masks = evidence.masks
    for name, typical in (("truths", masks.typical_truth), ("predictions", masks.typical_prediction)):
        is_settled = name == "predictions" and "prediction_background" in evidence.given
        if not typical or not typical.colour_coded or 0 in typical.labels or is_settled:
            continue
        if 0 not in labels_in(getattr(masks, name)):
            first, second = colour_name(typical.labels[0]), colour_name(typical.labels[-1])
            return (
                f"{typical.source} is in colour without black, so its background is unknown. "
                f"Give --colours '{first}=0,{second}=1', or the other way round."
            )
    return None


def _other_background(evidence: Evidence) -> str | None:
    """Most predictions lack 0, and have another label or colour where the truth has background."""
    example = suspect_background(evidence)
    if example is None or 0 in example.labels:
        return None
    return f"{background_advice(example)}; if not, --prediction-background {_predicted_background(evidence)}."


def suspect_background(evidence: Evidence) -> MaskSummary | None:
    """A prediction that shows another background than assumed, as from a colour map, a watershed or ilastik."""

    def is_suspect(summary: MaskSummary | None) -> bool:
        if summary is None or summary.on_background in (None, _predicted_background(evidence)):
            return False
        return summary.inverted if evidence.task == "binary" else 0 not in summary.labels

    if evidence.task not in ("binary", "instance") or _SETTLE_THE_BACKGROUND & evidence.given.keys():
        return None
    if not is_suspect(evidence.masks.typical_prediction):
        return None
    predictions = evidence.masks.predictions
    suspects = [summary for summary in predictions if is_suspect(summary)]
    label, times = Counter(summary.on_background for summary in suspects).most_common(1)[0]
    informative = sum(not summary.is_blank for summary in predictions)
    return next(each for each in suspects if each.on_background == label) if 2 * times > informative else None


def background_advice(example: MaskSummary) -> str:
    """The start of a sentence that names the option for this prediction's background."""
    label = example.on_background or 0
    name = f"'{colour_name(label)}'" if example.colour_coded else label
    return (
        f"{example.source} holds {name} where its truth has background. "
        f"If that is its background, give --prediction-background {name}"
    )


def _predicted_background(evidence: Evidence) -> int:
    return int(evidence.option("prediction_background") or 0)


def _colours_repeat(evidence: Evidence) -> str | None:
    """Objects are drawn in colours that repeat."""
    typical = evidence.masks.typical_prediction
    if evidence.task != "instance" or "components" in evidence.given or not typical or not typical.colour_coded:
        return None
    for summary in evidence.masks.predictions:
        colours = len(summary.labels) - 1
        if summary.repeats > _REPEATS_TO_A_COLOUR * colours > 0:
            return (
                f"{summary.source} has {summary.pieces} pieces in only {colours} colours. If objects share colours, "
                f"save their labels and not a picture of them. Otherwise give {components_cure(summary.ndim)}, or "
                "--components none if each colour is one object."
            )
    return None


def _pieces_of_numbered_sides(evidence: Evidence) -> str | None:
    """`--components` is given for an `instance` task, but both sides are numbered."""
    if evidence.found.get("components_on") != "prediction" or not numbers_its_objects(evidence, "prediction"):
        return None
    return (
        "Both sides hold several labels, so it is not clear which to split into pieces. Give --components-on both if "
        "the labels are classes, or --components-on prediction to keep the true objects whole."
    )


def _scaled_down(evidence: Evidence) -> str | None:
    """Shapes took their size from the predictions, but most of those fit them only if they are enlarged."""
    masks = evidence.masks
    if "size" in evidence.given or not masks.typical_truth or not masks.typical_truth.fill_rule:
        return None
    suspects = [summary for summary in masks.predictions if summary.scaled_down_by]
    if 2 * len(suspects) <= sum(not summary.is_blank for summary in masks.predictions):
        return None
    from segassay.protocol.scaled_down import scaled_down_refusal

    return scaled_down_refusal(suspects[0].source, suspects[0].scaled_down_by or 1)


def _lines(cures: Sequence[str]) -> str:
    return "\n  ".join(cures)


OPTION_CHECKS: Sequence[Rule[Evidence, str]] = (
    Rule("unsuited metric", _metrics_do_not_suit, "another metric or `--task`"),
    Rule("pieces", _pieces_without_objects, "`--task instance`, or `--task panoptic` for classes"),
    Rule("groups", _groups_without_classes, "`--task semantic`"),
    Rule("background of classes", _background_of_classes, "`--label-map`"),
    Rule("threshold on classes", _threshold_on_classes, "leaving one out"),
)
MASK_CHECKS: Sequence[Rule[Evidence, str]] = (
    Rule("shades", _shades, "`--threshold`"),
    Rule("no truth", _no_truth, "a truth, or `-m`"),
    Rule("scaled down", _scaled_down, "`--size` or `--images`"),
    Rule("unknown task", _unknown_task, "`--task`"),
    Rule("not binary", _not_binary, "`--task` or `--components`"),
    Rule("levels", _levels_against_labels, "`--task partition`"),
    Rule("groups and names", _groups_of_named_classes, "`--classes`"),
    Rule("names and numbers", _names_against_numbers, "`--classes`"),
    Rule("mapped numbers", _numbers_vary_under_a_map, "`--label-map` with names"),
    Rule("varying numbers", _numbers_vary, "`--class-names`"),
    Rule("colours and numbers", _colours_against_numbers, "`--colours`"),
    Rule("void colour", _void_without_colour, "`--colours`"),
    Rule("no colours", _no_colours, "leaving it out"),
    Rule("no black", _colours_without_black, "`--colours`"),
    Rule("other background", _other_background, "`--prediction-background`"),
    Rule("repeated colours", _colours_repeat, "`--components`"),
    Rule("numbered sides", _pieces_of_numbered_sides, "`--components-on`"),
)
