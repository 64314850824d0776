"""The rules that settle the task. They read the options, the metrics and the truths, and never a prediction."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from segassay.protocol.inspecting import MaskSummary
from segassay.protocol.rules import Decision, Evidence, Rule
from segassay_api import Task, abbreviate
from segassay_api.protocol import TASKS

_FEW = 4
"""Up to this many labels are classes, as in most medical challenges, unless their count varies freely."""
_MANY = 8
_MOST_CLASSES = 150
"""No single image of a data set of classes holds more."""
_MOST_REGIONS = 1000
"""More drawn shapes than this in one image are cells or buildings, however much their sizes vary."""
_MANY_IN_A_VOLUME = 33
"""A volume may hold 32 teeth or 24 vertebrae, which are alike and yet classes."""


class _Truths:
    """The truths that hold something, as sets of the labels that are neither background nor void."""

    def __init__(self, evidence: Evidence) -> None:
        left_out = {0, evidence.given.get("ignore"), evidence.given.get("background")}
        self.summaries: list[MaskSummary] = []
        self.label_sets: list[frozenset[int]] = []
        for summary in evidence.masks.truths:
            lone_255 = {255} if 254 not in summary.labels else set()
            if labels := frozenset(label for label in summary.labels if label > 0) - left_out - lone_255:
                self.summaries.append(summary)
                self.label_sets.append(labels)
        self.counts = sorted(map(len, self.label_sets)) or [0]
        self.in_volume = any(summary.ndim == 3 for summary in self.summaries)
        self.in_patient = any(summary.in_patient for summary in self.summaries)

    def mostly(self, test: Callable[[MaskSummary], bool]) -> bool:
        return 2 * sum(map(test, self.summaries)) >= len(self.summaries) > 0

    @cached_property
    def numbered(self) -> bool:
        return self.mostly(lambda summary: summary.numbered)

    @cached_property
    def like_objects(self) -> bool:
        return self.mostly(lambda summary: summary.alike and summary.mostly_zero)

    @cached_property
    def all_the_same(self) -> bool:
        return len(self.label_sets) > 1 and len(set(self.label_sets)) == 1

    @cached_property
    def uses_of_a_label(self) -> float:
        uses = Counter(label for labels in self.label_sets for label in labels)
        return uses.total() / max(len(uses), 1)


def _task(evidence: Evidence, task: Task, reason: str = "", certain: bool = True) -> Decision | None:
    """Choose a task if the metrics suit it. A reason becomes a note."""
    if task not in evidence.suited:
        return None
    return Decision({"task": task}, reason and f"The task is {task}: {reason}.", certain)


def _objects(evidence: Evidence, reason: str, certain: bool = True) -> Decision | None:
    """Objects never become classes for a metric's sake. One that cannot score them, as `ece`, gets their foreground."""
    if "instance" in evidence.suited:
        return _task(evidence, "instance", reason, certain)
    unsuited = abbreviate(bound.text for bound in evidence.metrics if "instance" not in bound.plugin.tasks)
    reason += f", but {unsuited} cannot score objects, so together they count as one foreground"
    if not certain and "semantic" in evidence.suited:
        reason += ". If each label is a class, give --task semantic"
    return _task(evidence, "binary", reason, certain)


def _one_task_suits(evidence: Evidence) -> Decision | None:
    """Only one task suits all the metrics, as with `miou`."""
    return _task(evidence, evidence.suited[0]) if len(evidence.suited) == 1 else None


def _ids_given(evidence: Evidence) -> Decision | None:
    """`--ids` is given."""
    return _task(evidence, "video") if "ids" in evidence.given else None


def _planes_given(evidence: Evidence) -> Decision | None:
    """`--axes` has a plane for each object, or for each label."""
    axes = evidence.given.get("axes") or ""
    if "l" in axes:
        return _task(evidence, "semantic")
    return _task(evidence, "instance") if "n" in axes else None


def _threshold_given(evidence: Evidence) -> Decision | None:
    """`--threshold` is given."""
    if evidence.given.get("threshold") is None:
        return None
    return Decision({"task": "instance" if evidence.given.get("components") else "binary"})


def _only_regions_matter(evidence: Evidence) -> Decision | None:
    """No metric cares what a label means, as with `voi`."""
    metrics = evidence.metrics
    if metrics and len(evidence.suited) == len(TASKS) and not any(bound.plugin.binary for bound in metrics):
        return _task(evidence, "partition")
    return None


def _things_given(evidence: Evidence) -> Decision | None:
    """`--things` is given."""
    return _task(evidence, "panoptic") if evidence.given.get("things") is not None else None


def _classes_given(evidence: Evidence) -> Decision | None:
    """`--classes` is given."""
    if not any(map(evidence.given.get, ("classes", "class_names", "label_groups"))):
        return None
    return _task(evidence, "panoptic" if evidence.given.get("components") else "semantic")


def _stated_by_file(evidence: Evidence) -> Decision | None:
    """The kind of truth says so, as Berkeley and COCO files and stacks of objects do."""
    stated = {summary.task for summary in evidence.masks.truths if summary.task}
    task = next((task for task in TASKS if task in stated), None)
    if task == "semantic":
        return _classes(evidence, "that is what this kind of truth holds")
    is_classless = not any(summary.categories for summary in evidence.masks.truths)
    if task == "instance" and task not in evidence.suited and is_classless:
        return _objects(evidence, "this kind of truth holds objects")
    return task and _task(evidence, task, "that is what this kind of truth holds")


def _drawn_objects(evidence: Evidence) -> Decision | None:
    """The truths are drawn shapes, and most have five to a class of similar size, or over a thousand."""
    drawn = [summary for summary in evidence.masks.truths if summary.shapes]
    alike = [each for each in drawn if each.alike and each.shapes > _FEW * max(len(each.categories), 1)]
    if 2 * len(alike) > len(drawn):
        return _task(evidence, "instance", "the truths are many drawn shapes of similar size")
    if 2 * sum(each.shapes > _MOST_REGIONS for each in drawn) > len(drawn):
        return _task(evidence, "instance", "the truths are over a thousand drawn shapes each")
    return None


def _drawn_regions(evidence: Evidence) -> Decision | None:
    """The truths are other drawn shapes, of one class or of none."""
    drawn = [summary for summary in evidence.masks.truths if summary.fill_rule]
    names = {dict(summary.class_names).get(category) for summary in drawn for category in summary.categories}
    if not drawn or len(names) > 1:
        return None
    return _task(evidence, "binary", "the truths are drawn regions of one kind")


def _named_classes(evidence: Evidence) -> Decision | None:
    """The truths name more than one class."""
    names = {name for summary in evidence.masks.truths for label, name in summary.class_names if label}
    return _classes(evidence, "the truths name their classes") if len(names) > 1 else None


def _two_values(evidence: Evidence) -> Decision | None:
    """All truths together hold at most two values, such as 0 and 255."""
    is_drawn = any(summary.fill_rule for summary in evidence.masks.truths)
    if len(evidence.true_labels) > 2 or not evidence.masks.truths or is_drawn:
        return None
    if evidence.given.get("components"):
        return _task(evidence, "instance", "binary masks are split into pieces")
    return _task(evidence, "binary", "the truths hold no more than two values")


def _annotators_label_everything(evidence: Evidence) -> Decision | None:
    """There are several annotators, and no label 0."""
    if any(summary.annotators > 1 for summary in evidence.masks.truths) and 0 not in evidence.true_labels:
        return _task(evidence, "partition", "annotators label every pixel")
    return None


def _numbered_objects(evidence: Evidence) -> Decision | None:
    """Truths are numbered from 1 without gaps, on a background of 0, and their counts vary as those of cells do."""
    truths = _Truths(evidence)
    fewest, most = truths.counts[0], truths.counts[-1]
    if not truths.mostly(lambda summary: (summary.numbered or summary.colour_coded) and summary.mostly_zero):
        return None
    if truths.in_patient:  # The count of vertebrae or organs varies with the field of view.
        return None
    varies_widely = most > _FEW and most >= 2 * fewest
    varies = len(set(truths.counts)) > (1 if most > _FEW else 2)
    if (truths.numbered and varies_widely) or (varies and truths.like_objects and (truths.numbered or most >= _MANY)):
        return _objects(evidence, "each truth numbers its objects from 1", certain=most > _MOST_CLASSES)
    return None


def _many_alike(evidence: Evidence) -> Decision | None:
    """Truths hold many regions of similar size on a background of 0, and do not share one set of labels."""
    truths = _Truths(evidence)
    fewest = _MANY_IN_A_VOLUME if truths.in_volume else _FEW + 1 if truths.numbered else _MANY
    # Tiles of labelled pictures use the same numbers too, but many more of them than alike classes would.
    shared = truths.all_the_same or (truths.uses_of_a_label >= 2 and len(evidence.true_labels) <= _MANY_IN_A_VOLUME)
    is_crowded = truths.counts[-1] > 255 and truths.mostly(lambda summary: summary.mostly_zero)
    if is_crowded or (truths.like_objects and truths.counts[-1] >= fewest and not shared and not truths.in_patient):
        return _objects(evidence, "the truths hold many objects of similar size", truths.counts[-1] > _MOST_CLASSES)
    return None


def _few_labels(evidence: Evidence) -> Decision | None:
    """All truths together hold at most four labels besides 0, as tumour masks do."""
    labels = frozenset[int]().union(*_Truths(evidence).label_sets)
    is_drawn = any(summary.fill_rule for summary in evidence.masks.truths)
    if not evidence.masks.truths or len(labels) > _FEW or is_drawn:
        return None
    return _classes(evidence, "the truths hold only a few labels", certain=False)


def _shared_labels(evidence: Evidence) -> Decision | None:
    """The truths are scans of patients, or all use the same labels, or each uses some of one set, with gaps."""
    truths = _Truths(evidence)
    if not truths.summaries:
        return None
    # Regions that are alike, and numbered without gaps or alone in a data set, could as well be objects.
    may_be_objects = truths.like_objects and (truths.numbered or len(truths.summaries) == 1)
    if truths.in_patient:
        return _classes(
            evidence,
            "the truths are scans whose labels look like classes",
            certain=not (may_be_objects or truths.numbered),
        )
    if may_be_objects and truths.counts[-1] >= _MANY:
        return None
    is_small = truths.mostly(lambda summary: summary.highest <= 255 or summary.colour_coded)
    is_a_volume_of_parts = truths.in_volume and truths.mostly(lambda summary: summary.mostly_zero)
    if truths.all_the_same or (is_small and (not truths.numbered or is_a_volume_of_parts)):
        certain = len(truths.summaries) > 1 and not truths.numbered
        return _classes(evidence, "the truths take their labels from one set", certain)
    return None


def _classes(evidence: Evidence, reason: str, certain: bool = True) -> Decision | None:
    """Pieces of classes match only within their class, which is the panoptic task."""
    return _task(evidence, "panoptic" if evidence.given.get("components") else "semantic", reason, certain)


def _what_is_left(evidence: Evidence) -> Decision | None:
    """The metrics suit only one of `semantic`, `instance` and `partition`, as `pq` does.

    Truths that look like objects do not become classes this way.
    """
    left = [task for task in evidence.suited if task in ("semantic", "instance", "partition")]
    if left == ["semantic"] and "binary" in evidence.suited and _Truths(evidence).like_objects:
        return None  # They may as well be objects, whose foreground these metrics can score.
    return _task(evidence, left[0], "it is what the metrics suit") if len(left) == 1 else None


_OBJECTS = "`instance`; `binary` if a metric cannot score objects, as with `ece`"
TASK_FROM_OPTIONS: Sequence[Rule[Evidence, Decision]] = (
    Rule("metrics", _one_task_suits, "that task", "task"),
    Rule("ids", _ids_given, "`video`", "task"),
    Rule("planes", _planes_given, "`instance`, or `semantic`", "task"),
    Rule("threshold", _threshold_given, "`binary`; with `--components`, `instance`", "task"),
    Rule("regions", _only_regions_matter, "`partition`", "task"),
    Rule("things", _things_given, "`panoptic`", "task"),
    Rule("classes", _classes_given, "`semantic`; with `--components`, `panoptic`", "task"),
)
TASK_FROM_TRUTHS: Sequence[Rule[Evidence, Decision]] = (
    Rule("kind of file", _stated_by_file, "that task", "task"),
    Rule("drawn objects", _drawn_objects, "`instance`", "task"),
    Rule("drawn regions", _drawn_regions, "`binary`", "task"),
    Rule("named classes", _named_classes, "`semantic`; with `--components`, `panoptic`", "task"),
    Rule("two values", _two_values, "`binary`; with `--components`, `instance`", "task"),
    Rule("annotators", _annotators_label_everything, "`partition`", "task"),
    Rule("numbered objects", _numbered_objects, _OBJECTS, "task"),
    Rule("many alike", _many_alike, _OBJECTS, "task"),
    Rule("few labels", _few_labels, "`semantic`; with `--components`, `panoptic`", "task"),
    Rule("shared labels", _shared_labels, "`semantic`; with `--components`, `panoptic`", "task"),
    Rule("what is left", _what_is_left, "that task", "task"),
)
