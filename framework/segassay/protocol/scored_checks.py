"""The rules that stop a run once its items are scored, and the notes on them. They see the labels of every item."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from segassay.io.packed_colours import colour_name
from segassay.protocol.checks import components_cure
from segassay.protocol.classes import label_names
from segassay.protocol.label_counts import CLASSES_KEPT, LabelCounts
from segassay.protocol.label_maps import write_label_map
from segassay.protocol.renumbering import Confusion
from segassay.protocol.resolving import ScoringConfig
from segassay.protocol.rules import Rule, suited_tasks
from segassay_api import CITYSCAPES_TRAINING_IDS, InputError, abbreviate

_AS_GIVEN = "or --label-map none to score the labels as they are"
_ENOUGH_MATCHES = 8
_FEW_ITEMS, _MANY_ITEMS = 3, 10


class ScoredLabels:
    """The labels of one method's scored items, by item."""

    def __init__(self, config: ScoringConfig, items: Mapping[str, LabelCounts]) -> None:
        self.config, self.protocol, self.items = config, config.protocol, items

    @cached_property
    def confusion(self) -> Confusion:
        """Of the items that have classes."""
        return Confusion(item for item in self.items.values() if "overlaps" in item)

    @cached_property
    def may_be_renumbered(self) -> bool:
        """Whether any class lies mostly on another, and the user has not said how they are numbered."""
        overlaps = (item["overlaps"] for item in self.items.values() if "overlaps" in item)
        return "label_map" not in self.config.given and any(predicted != true for predicted, true, _ in overlaps)

    @property
    def suited(self) -> Sequence[str]:
        """The tasks that the metrics suit. Where the task chose the metrics, any other task may be given."""
        return suited_tasks(self.config.metrics if self.config.has_named_metrics else ())

    @property
    def if_objects(self) -> str:
        """A sentence to end a message with, if the truths only made it likely that the labels are classes."""
        return " If the labels are objects, give --task instance." if self.config.task_source == "likely" else ""

    def objects(self, side: str) -> set[int]:
        """The labels of one side that are neither background nor void."""
        background = self.protocol.background if side == "true" else self.protocol.prediction_background
        labels = (item["true"] if side == "true" else item["predicted"] for item in self.items.values())
        return set(chain.from_iterable(labels)) - {background, self.protocol.ignore}


def check_scored(labels: ScoredLabels) -> None:
    """Raise the first doubt about a method's labels."""
    for rule in SCORED_CHECKS:
        if message := rule.test(labels):
            raise InputError(message)


def check_one_item(config: ScoringConfig, item: str, counts: LabelCounts) -> None:
    """Raise a doubt that one item is enough for, so that a long run need not finish first."""
    if message := _void_or_class(ScoredLabels(config, {item: counts})):
        raise InputError(message)


def _void_or_class(labels: ScoredLabels) -> str | None:
    """A truth holds a negative label or a lone 255, which may be void."""
    protocol = labels.protocol
    if "ignore" in labels.config.given or protocol.labels is not None:
        return None
    for item, counts in labels.items.items():
        true = counts["true"]
        # Objects may happen to be numbered 255, but then others come close to it.
        is_lone = 254 not in true if "overlaps" in counts else len(true) > 2 and true[-1] == 255 and true[-2] < 200
        doubtful = [label for label in true[:1] if label < 0]
        if 255 in true and is_lone:
            doubtful.append(255)
        for label in doubtful:
            if label not in (*protocol.classes, *protocol.class_names, protocol.background):
                meaning = "a class" if "overlaps" in counts else "an object"
                return (
                    f"The truth of {item} holds {label}, which may be void or {meaning}. "
                    f"Give --ignore {label} if it is void, or --ignore none if it is {meaning}."
                )
    return None


def _palettes_differ(labels: ScoredLabels) -> str | None:
    """The truths' palettes give one colour different indices, as Pillow's adaptive palettes do."""
    if "label_map" in labels.config.given or labels.protocol.colours:
        return None
    indices: dict[int, tuple[int, str]] = {}
    for item, counts in labels.items.items():
        colours = counts.get("colours", [])
        if len(set(colours)) < len(colours):  # Labels that share a colour are not told apart by it.
            continue
        for label, colour in zip(counts["true"], colours, strict=False):
            other_label, other_item = indices.setdefault(colour, (label, item))
            if other_label != label:
                every = {0}.union(*(each.get("colours", ()) for each in labels.items.values()))
                table = ",".join(f"{colour_name(each)}={number}" for number, each in enumerate(sorted(every)))
                return (
                    f"The colour {colour_name(colour)} has the index {other_label} in the truth of {other_item}, but "
                    f"{label} in that of {item}. Give --colours '{table}' if each colour is a class, or "
                    "--label-map none if each index is."
                )
    return None


def _background_is_numbered(labels: ScoredLabels) -> str | None:
    """Most predictions of objects lack 0, and have one other label where the truth has background."""
    if {"background", "prediction_background", "label_map", "colours"} & labels.config.given:
        return None
    covers = Counter(counts.get("on_background") for counts in labels.items.values() if len(counts["predicted"]) > 1)
    for label, times in covers.most_common(1):
        if label is not None and 2 * times > covers.total():
            return (
                f"The predictions hold {label} where their truths have background. If that is their background, give "
                f"--prediction-background {label}; if not, --prediction-background 0."
            )
    return None


def _objects_without_numbers(labels: ScoredLabels) -> str | None:
    """Objects are scored, but one side is binary, or may be a stack with a plane for each object."""
    if "components" in labels.config.given or all(bound.plugin.binary for bound in labels.config.metrics):
        return None
    suspects = {item: counts for item, counts in labels.items.items() if "unnumbered" in counts}
    if not suspects:
        return None
    is_binary = {"truth": len(labels.objects("true")) <= 1, "prediction": len(labels.objects("predicted")) <= 1}
    for item, counts in suspects.items():
        for side in ("truth", "prediction"):
            if is_binary[side] and counts["unnumbered"] in (side, "both"):
                is_inferred = labels.config.task_source != "options" and "binary" in labels.suited
                foreground = " To compare everything that is not 0, give --task binary." if is_inferred else ""
                planes = ", --axes nhw if each plane is an object" if counts["ndim"] == 3 else ""
                # Numbered truths are kept whole unasked. A segmenter's masks come too late to be seen to be numbered.
                cure = components_cure(counts["ndim"], "" if is_binary["prediction"] else side)
                return (
                    f"The {side} of {item} is binary, so its objects have no numbers. Give {cure}{planes}, "
                    f"or --components none if each mask is one object.{foreground}"
                )
    return None


def _objects_keep_their_numbers(labels: ScoredLabels) -> str | None:
    """The truths only made objects likely, and most regions that match have the same number or exchange it."""
    if labels.config.task_source != "likely" or "semantic" not in labels.suited:
        return None
    numberings = [counts["numbering"] for counts in labels.items.values() if "numbering" in counts]
    matched, same, exchanged = (sum(each[column] for each in numberings) for column in range(3))
    if not exchanged or matched < 4 or 3 * same < matched or 10 * (same + exchanged) < 9 * matched:
        return None
    return (
        "The truths look like objects, but the predictions mostly use the same numbers, as they would for classes. "
        "Give --task semantic if each label is a class, or --task instance if each is one object."
    )


def _binary_against_classes(labels: ScoredLabels) -> str | None:
    """The truths made the task one of classes, but the predictions have one label, which covers several classes."""
    if labels.config.task_source == "options" or not labels.may_be_renumbered:
        return None
    confusion, predicted = labels.confusion, labels.objects("predicted")
    covered = [
        true
        for (label, true), pixels in confusion.overlaps.items()
        if label in predicted and true != labels.protocol.background and 2 * pixels > confusion.true[true]
    ]
    if len(predicted) != 1 or len(covered) < 2:
        return None
    pieces = "" if labels.protocol.components else " with --components"
    return (
        f"The predictions hold only the label {min(predicted)}, which covers the true labels "
        f"{abbreviate(sorted(covered))}. Give --task binary to compare everything that is not 0, --task instance"
        f"{pieces} if the true labels are objects, or --task {labels.protocol.task} to score it as one of the classes."
    )


def _cityscapes_ids(labels: ScoredLabels) -> str | None:
    """One side holds Cityscapes' raw ids and the other its training ids."""
    table = labels.confusion.cityscapes_map() if labels.may_be_renumbered else None
    # With the 19 training classes stated, even a poor model gives raw ids away by its higher labels.
    has_training_classes = list(labels.protocol.classes) == list(range(19)) and labels.protocol.classes[0] == "road"
    if (
        has_training_classes
        and "label_map" not in labels.config.given
        and labels.objects("predicted") & {*range(20, 34)}
    ):
        table = CITYSCAPES_TRAINING_IDS
    if not table:
        return None
    if 33 not in table and labels.confusion.true.keys() - table.values():
        return (
            "The predictions hold Cityscapes' training ids, but the truths hold its raw ids, some of which Cityscapes "
            "does not score. Use the *_labelTrainIds.png files as truths with --ignore 255, or run a campaign on the "
            "cityscapes data set. To score the labels as they are, give --label-map none."
        )
    held, wanted = ("raw", "training") if 33 in table else ("training", "raw")
    return (
        f"The predictions hold Cityscapes' {held} ids, but the truths hold its {wanted} ids. "
        f"Give {write_label_map(table)} to renumber them, {_AS_GIVEN}."
    )


def _classes_are_offset(labels: ScoredLabels) -> str | None:
    """Nearly every predicted class lies on the true class that is the same number higher or lower."""
    if not labels.may_be_renumbered:
        return None
    confusion, background = labels.confusion, labels.protocol.prediction_background
    offset = confusion.offset(background)
    if offset is None:
        return None
    cure = f"--label-map {offset:+d}"
    if background is not None and confusion.matches.get(background) == background:
        moves = {label: label + offset for label in labels.objects("predicted")}
        cure = write_label_map({label: new for label, new in moves.items() if new > background})
    return (
        f"Each predicted class lies on the true class whose number is {abs(offset)} "
        f"{'higher' if offset > 0 else 'lower'}. Give {cure} to renumber them, {_AS_GIVEN}.{labels.if_objects}"
    )


def _numbers_are_unrelated(labels: ScoredLabels) -> str | None:
    """The truths look like classes, but most regions that match have unrelated numbers."""
    if labels.config.task_source == "options" or not labels.may_be_renumbered:
        return None
    matches = labels.confusion.matches_in_items
    of_objects = {pair: times for pair, times in matches.items() if pair[1] != labels.protocol.background}
    # A class that is exchanged with another in every item, as left with right, is a model's error.
    moved = labels.confusion.moved
    unrelated = sum(times for (label, true), times in of_objects.items() if true not in (label, moved.get(label)))
    if len(labels.items) == 1:
        unrelated += sum(moved.get(true) != label for label, true in moved.items())
    share = 0.5 if labels.config.task_source == "likely" else 0.75
    if sum(of_objects.values()) < _ENOUGH_MATCHES or unrelated <= share * sum(of_objects.values()):
        return None
    return (
        "The truths look like classes, but most regions that match have unrelated numbers. Give --task instance if "
        f"each label is one object, or --task {labels.protocol.task} if each is a class."
    )


def _unknown_label(labels: ScoredLabels) -> str | None:
    """A predicted label is in no truth and no class, and a true class is not predicted, as with BraTS's 4 and 3.

    In a few images of a data set with many classes, that is an ordinary error. So the label must lie on that class, or
    else it must be known that there are no other classes.
    """
    if message := _unknown_label_on_a_class(labels):
        return message
    doubt = _unknown_label_beside_a_miss(labels)
    if doubt and (labels.protocol.label_groups or (_all_classes_are_known(labels) and _predicts_classes(labels))):
        return f"{doubt} To score the labels as they are, give --label-map none."
    return None


def _unknown_label_on_a_class(labels: ScoredLabels) -> str | None:
    if not labels.may_be_renumbered:
        return None
    protocol = labels.protocol
    strangers = labels.confusion.strangers([*protocol.classes, *protocol.class_names])
    # Predicting the background or void in place of a class is a plain miss.
    strangers = {label: true for label, true in strangers.items() if label != protocol.ignore or label == 0}
    if not strangers or (protocol.classes and protocol.classes.keys().isdisjoint(strangers.values())):
        return None
    label = min(strangers.keys() - labels.confusion.true.keys(), default=min(strangers))
    return (
        f"No truth holds the predicted label {label}, which lies on the true class {strangers[label]}. "
        f"Give {write_label_map(strangers)} if they are numbered differently, {_AS_GIVEN}.{labels.if_objects}"
    )


def _unknown_label_beside_a_miss(labels: ScoredLabels) -> str | None:
    """Describe an unknown label and a class that it may stand for, wherever the two lie."""
    protocol, given = labels.protocol, labels.config.given
    if protocol.task not in ("semantic", "panoptic") or protocol.labels is not None or "label_map" in given:
        return None
    predicted, true = labels.objects("predicted"), labels.objects("true")
    listed = {*protocol.classes, *protocol.class_names, *(protocol.colours.values() if "colours" in given else ())}
    unknown = predicted - true - listed
    if not unknown or any(len(counts["true"]) >= CLASSES_KEPT for counts in labels.items.values()):
        return None
    never_predicted = (true & protocol.classes.keys() if protocol.classes else true) - predicted
    for item, counts in labels.items.items():
        held = unknown.intersection(counts["predicted"]).difference(counts.get("named", ()))
        absent = never_predicted
        if protocol.label_groups:  # A label outside the groups counts as background, so one item is enough.
            absent = protocol.classes.keys() - {protocol.background, *counts["predicted"]}
        if not held or not absent:
            continue
        label, likely = min(held), max(absent.intersection(counts["true"]) or absent)
        moves = {label: likely}
        if len(unknown) == len(never_predicted):
            moves = dict(zip(sorted(unknown), sorted(never_predicted), strict=True))
        if protocol.label_groups:
            problem = "which no group and no truth has, so it would count as background"
        else:
            problem = f"which no truth has, and the true class {moves[label]} is never predicted"
        return (
            f"The prediction of {item} holds the label {label}, {problem}. "
            f"If it stands for another label, say which, as in {write_label_map(moves)}."
        )
    return None


def _all_classes_are_known(labels: ScoredLabels) -> bool:
    """Whether the options name every true class, or there are enough truths to have shown every class."""
    protocol, true = labels.protocol, labels.objects("true")
    named = label_names({name: getattr(protocol, name) for name in labels.config.given & {"classes", "class_names"}})
    if len(named) > 1 and true <= named.keys():
        return True
    # Gaps in the numbers hint at further classes. BraTS has one gap, but a few street scenes have many.
    gaps = max(true) - len(true)
    if len(labels.items) < (_FEW_ITEMS if gaps <= 1 else _MANY_ITEMS):
        return False
    # By Good and Turing's estimate, new classes turn up about as often as those that were seen only once.
    times = Counter(chain.from_iterable(counts["true"] for counts in labels.items.values()))
    return _MANY_ITEMS * sum(times[label] == 1 for label in true) <= len(labels.items)


def _predicts_classes(labels: ScoredLabels) -> bool:
    """Whether the labels are meant as the truths' classes. A segmenter such as k-means only counts its regions."""
    confusion = labels.confusion
    if len(confusion.predicted) < 2:  # The baseline of one region looks so.
        return False
    agrees = any(confusion.matches.get(label) == label for label in labels.objects("true"))
    return labels.config.has_saved_predictions or agrees


def scored_notes(labels: ScoredLabels) -> Iterator[str]:
    """What looks wrong in a method's labels, though it is no reason to stop."""
    protocol = labels.protocol
    if protocol.task == "video":
        yield from _video_notes(labels)
        return
    predicted, true = labels.objects("predicted"), labels.objects("true")
    if labels.may_be_renumbered and (exchanged := labels.confusion.exchanged):
        yield (
            f"The classes {abbreviate(sorted(exchanged))} are exchanged in the predictions, and are scored so. "
            f"If they are only numbered differently, give {write_label_map(exchanged)}.{labels.if_objects}"
        )
    if labels.may_be_renumbered and len(predicted) == 1 and (moved := labels.confusion.moved).keys() == predicted:
        yield (
            f"The only predicted label, {min(moved)}, lies on the true class {moved[min(moved)]}. "
            f"If it stands for that class, give {write_label_map(moved)}."
        )
    if protocol.task == "semantic" and predicted and true and predicted.isdisjoint(true):
        yield (
            f"Predictions hold the classes {abbreviate(sorted(predicted))} and truths {abbreviate(sorted(true))}: the "
            "sets are disjoint. If they are numbered differently, give --label-map."
        )
    elif (doubt := _unknown_label_beside_a_miss(labels)) and _predicts_classes(labels):
        yield f"{doubt} It is scored as a wrong class."
    if protocol.task == "semantic" and protocol.classes and true and true.isdisjoint(protocol.classes):
        yield f"No truth holds any of the classes {abbreviate(protocol.classes)}: they hold {abbreviate(sorted(true))}."
    over_classes = [bound.text for bound in labels.config.metrics if set(bound.plugin.tasks) <= {"semantic", "binary"}]
    if (
        protocol.task == "semantic"
        and over_classes
        and protocol.classes
        and protocol.background not in (None, *protocol.classes)
    ):
        yield f"The background is not among the classes, so {abbreviate(over_classes)} leaves it out."
    has_objects = any("overlaps" not in counts for counts in labels.items.values())
    if has_objects and not protocol.components and 1 in (len(predicted), len(true)):
        yield _binary_side_note(labels)


def _binary_side_note(labels: ScoredLabels) -> str:
    split = "--components 8 (or 4; in 3-D 6, 18 or 26)"
    if all(bound.plugin.binary for bound in labels.config.metrics):
        return (
            "Masks on one side are binary, and the metrics compare only the foregrounds, as with --task binary. "
            f"To score each connected piece as an object, add the metric pq and give {split}."
        )
    foreground = " To compare everything that is not 0, give --task binary." if "binary" in labels.suited else ""
    return (
        "Masks on one side are binary, so each counts as a single object. "
        f"To split them into objects, give {split}.{foreground}"
    )


def _video_notes(labels: ScoredLabels) -> Iterator[str]:
    unscored = {item: counts.get("frames_without_truth", 0) for item, counts in labels.items.items()}
    if any(unscored.values()):
        listed = abbreviate(f"{count} of {item}" for item, count in unscored.items() if count)
        yield f"Predicted frames that have no truth are left out: {listed}."
    permuted = [item for item, counts in labels.items.items() if counts.get("permuted")]
    follows_objects = any(bound.plugin.takes_clip for bound in labels.config.metrics)
    if permuted and follows_objects and "ids" not in labels.config.given:
        yield (
            f"In {abbreviate(permuted, 4)}, objects have other ids than in the truth, and are scored so. "
            "If the method chooses its own ids, give --ids matched."
        )


SCORED_CHECKS: Sequence[Rule[ScoredLabels, str]] = (
    Rule("void or class", _void_or_class, "`--ignore`"),
    Rule("palettes differ", _palettes_differ, "`--colours`"),
    Rule("numbered background", _background_is_numbered, "`--prediction-background`"),
    Rule("unnumbered objects", _objects_without_numbers, "`--components` or `--axes`"),
    Rule("kept numbers", _objects_keep_their_numbers, "`--task`"),
    Rule("binary against classes", _binary_against_classes, "`--task`"),
    Rule("Cityscapes ids", _cityscapes_ids, "`--label-map`"),
    Rule("offset", _classes_are_offset, "`--label-map`"),
    Rule("unrelated numbers", _numbers_are_unrelated, "`--task`"),
    Rule("unknown label", _unknown_label, "`--label-map`"),
)
