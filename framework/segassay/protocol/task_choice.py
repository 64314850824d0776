"""Working out the task when the user has not named it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from segassay.protocol.checks import components_cure
from segassay.protocol.inspecting import MaskSummary, labels_in
from segassay.registry.binding import Bound
from segassay_api import InputError, Metric
from segassay_api.errors import abbreviate
from segassay_api.protocol import TASKS, Task

_READINGS = {
    "semantic": "if each label is a class",
    "instance": "if each label is one object on a background of 0",
    "partition": "if labels only tell regions apart",
    "binary": "to compare everything that is not 0",
}


def task_from_metrics(metrics: Sequence[Bound[Metric]], options: Mapping[str, Any]) -> Task | None:
    """The task, if the metrics and options leave no choice that would change a number."""
    suited = _suited(metrics)
    if not suited:
        raise InputError(f"No task suits all of {abbreviate(bound.text for bound in metrics)}. Score them separately.")
    if len(suited) == 1:
        return suited[0]
    if "ids" in options:
        return "video"
    if options.get("threshold") is not None:
        return "instance" if options.get("components") else "binary"
    if metrics and len(suited) == len(TASKS) and not any(bound.plugin.binary for bound in metrics):
        return "partition"
    return (
        "semantic"
        if any(map(options.get, ("classes", "class_names", "label_groups"))) and "semantic" in suited
        else None
    )


def is_video(options: Mapping[str, Any], metrics: Sequence[Bound[Metric]]) -> bool:
    """Return whether the options, or else the metrics, make the task video."""
    return (options.get("task") or task_from_metrics(metrics, options)) == "video"


def task_from_files(
    truths: Sequence[MaskSummary],
    predictions: Sequence[MaskSummary],
    metrics: Sequence[Bound[Metric]],
    options: Mapping[str, Any],
) -> tuple[Task, str]:
    """The task with the reason for it, or a refusal where the files allow several readings."""
    suited = _suited(metrics)
    for task, reason in _readings(truths, predictions, options):
        if task in suited:
            return task, reason
    choices = [task for task in _READINGS if task in suited]
    if len(choices) == 1:
        return choices[0], "it is what the metrics suit"
    example, true = max([*truths, *predictions], key=lambda facts: len(facts.labels)), sorted(labels_in(truths))
    predicted, cures = sorted(labels_in(predictions)), {task: f"--task {task} {_READINGS[task]}" for task in choices}
    if "instance" in cures and _binary_side(true, predicted):
        cures["instance"] = components_cure(example)
    void = [f"--ignore N if one of {true[1]} and 255 is void"] if len(true) == 3 and true[::2] == [0, 255] else []
    raise InputError(
        f"Truths hold the labels {abbreviate(true)} and predictions {abbreviate(predicted) or '?'} "
        f"(see {example.source}). "
        "The files cannot tell what they mean. Give one of:\n  " + "\n  ".join([*void, *cures.values()])
    )


def _binary_side(true: Collection[int], predicted: Collection[int]) -> bool:
    return 2 in (len(true), len(predicted)) or max(len(true), len(predicted)) < 2


def _suited(metrics: Sequence[Bound[Metric]]) -> list[Task]:
    return [task for task in TASKS if all(task in bound.plugin.tasks for bound in metrics)]


def _readings(
    truths: Sequence[MaskSummary], predictions: Sequence[MaskSummary], options: Mapping[str, Any]
) -> list[tuple[Task, str]]:
    """Every reading that the files support, the surest first."""
    void = {options.get("ignore")}
    true, predicted = labels_in(truths) - void, labels_in(predictions) - void
    two_valued = len(true) <= 2 and len(predicted) <= 2
    matched, same = sum(facts.matched for facts in predictions), sum(facts.same_label for facts in predictions)
    uses = Counter(label for facts in truths for label in facts.labels if label not in {0, 255} | void)
    gapped = sum(not facts.numbered for facts in truths)
    stated = next((cast(Task, facts.task) for facts in truths if facts.task), None)
    candidates: list[tuple[object, Task, str]] = [
        (stated, stated or "partition", "that is what this kind of truth file holds"),
        (options["soft"] or any(f.kind != "labels" for f in predictions), "partition", "predictions have levels"),
        (_binary_side(true, predicted) and options.get("components"), "instance", "binary masks are split into pieces"),
        (two_valued, "binary", "no side holds more than two values"),
        (any(facts.annotators > 1 for facts in truths) and 0 not in true, "partition", "annotators label every pixel"),
        (
            matched >= 8 and 2 * same < matched and not gapped and all(0 in facts.labels for facts in truths),
            "instance",
            "objects are numbered from 1 in each image, and matching objects have different numbers",
        ),
        (
            2 * gapped > len(truths) > 1
            and max(true, default=0) <= 255
            and len(uses) > 1
            and max(uses.values()) > 1
            and 2 * same >= matched,
            "semantic",
            "images use different labels from one shared set",
        ),
    ]
    return [(task, reason) for holds, task, reason in candidates if holds]
