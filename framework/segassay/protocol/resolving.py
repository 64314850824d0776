"""Resolving the protocol and the metrics, by the user's options, the rules that settle and the rules that stop."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from segassay.protocol.checks import MASK_CHECKS, OPTION_CHECKS, background_advice, suspect_background
from segassay.protocol.encoding_rules import ENCODING_RULES, given_names
from segassay.protocol.names import name_key
from segassay.protocol.options import bind_metrics
from segassay.protocol.presets import with_preset_metrics
from segassay.protocol.rules import Decision, Evidence, Rule
from segassay.protocol.survey import Survey
from segassay.protocol.task_rules import TASK_FROM_OPTIONS, TASK_FROM_TRUTHS
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay_api import InputError, Metric, Protocol, Task, abbreviate

TaskSource: TypeAlias = Literal["options", "truths", "likely"]
SETTLING_RULES: Sequence[Rule[Evidence, Decision]] = (*TASK_FROM_OPTIONS, *TASK_FROM_TRUTHS, *ENCODING_RULES)

_NEEDS = {"threshold_on": "threshold", "components_on": "components"}
_ONLY_FOR = {"things": ("panoptic",), "ids": ("video",), "classes": ("semantic", "instance", "panoptic")}


@dataclass(frozen=True)
class ScoringConfig:
    """How one method's masks are scored."""

    protocol: Protocol
    metrics: tuple[Bound[Metric], ...]
    notes: tuple[str, ...] = ()
    """What was decided from the files."""
    given: frozenset[str] = frozenset()
    """The options that the user or the data set gave. No rule questions those."""
    task_source: TaskSource = "options"
    """Whether the options and metrics settled the task, the truths did, or the truths only made it likely."""
    has_named_metrics: bool = True
    """False if the metrics are the task's usual ones."""
    reworded: Callable[[str], str] = str
    """Puts a message's options in the words of the interface, as a campaign file's keys."""
    has_saved_predictions: bool = False
    """The predictions were there before the run, as files or arrays."""


def resolve_protocol(
    registry: Registry, options: Mapping[str, Any], metrics: Sequence[Bound[Metric]], masks: Survey
) -> ScoringConfig:
    """Fill in what the options leave open, reading no more masks than that takes. Stop where there is real doubt."""
    options, metrics = with_preset_metrics(registry, options, metrics)
    evidence = Evidence(options, metrics, masks)
    decisions = _settle(evidence, TASK_FROM_OPTIONS)
    _check(evidence, OPTION_CHECKS)
    task_source: TaskSource = "options"
    if evidence.task == "video":  # Frames are read one at a time while they are scored, and are not surveyed.
        if options.get("threshold") is not None:
            evidence.found["threshold_on"] = "prediction"
    else:
        if from_truths := _settle(evidence, TASK_FROM_TRUTHS):
            task_source = "truths" if from_truths[0].certain else "likely"
        decisions += [*from_truths, *_settle(evidence, ENCODING_RULES)]
        _check(evidence, (*OPTION_CHECKS, *MASK_CHECKS) if from_truths else MASK_CHECKS)
    protocol = Protocol(**{**evidence.found, **options})
    if "class_names" in evidence.found:  # They include the names that were given.
        classes = evidence.found.get("classes", protocol.classes)
        protocol = replace(protocol, class_names=evidence.found["class_names"], classes=classes)
    if evidence.found.get("by_name"):
        protocol = replace(protocol, by_name=True)
    metrics = tuple(metrics or _usual_metrics(registry, protocol, masks))
    notes = (*(decision.note for decision in decisions if decision.note), *_notes(evidence, protocol, metrics))
    is_saved = protocol.task != "video" and masks.typical_prediction is not None
    return ScoringConfig(
        protocol,
        metrics,
        notes,
        frozenset(options),
        task_source,
        bool(evidence.metrics),
        has_saved_predictions=is_saved,
    )


def task_from_options(options: Mapping[str, Any], metrics: Sequence[Bound[Metric]]) -> Task | None:
    """The task, if the options and metrics settle it without a look at any mask."""
    evidence = Evidence(options, metrics, Survey.of([]))
    _settle(evidence, TASK_FROM_OPTIONS)
    return evidence.task


def is_video(options: Mapping[str, Any], metrics: Sequence[Bound[Metric]]) -> bool:
    """Whether the items are sequences of frames."""
    return task_from_options(options, metrics) == "video"


def _settle(evidence: Evidence, rules: Sequence[Rule[Evidence, Decision]]) -> list[Decision]:
    decisions = []
    for rule in rules:
        if rule.settles not in evidence.given and rule.settles not in evidence.found:
            decision = rule.test(evidence)
            if decision:
                evidence.found |= decision.values
                decisions.append(decision)
    return decisions


def _check(evidence: Evidence, rules: Sequence[Rule[Evidence, str]]) -> None:
    for rule in rules:
        if message := rule.test(evidence):
            raise InputError(message)


def _usual_metrics(registry: Registry, protocol: Protocol, masks: Survey) -> tuple[Bound[Metric], ...]:
    task, typical = protocol.task, None if protocol.task == "video" else masks.typical_prediction
    known = registry.all(Metric)
    ranked = [metric for metric in known if "scores" in metric.needs and task in metric.tasks]
    if ranked and typical and typical.listed and (typical.ranked or any(each.ranked for each in masks.predictions)):
        return bind_metrics(registry, ranked)
    kind = "boundaries" if protocol.soft else typical.kind if typical else "labels"
    usual = [
        metric
        for metric in known
        if task in metric.default_for and kind in metric.accepts and (kind == "labels" or metric.ranks)
    ]
    if not usual:
        raise InputError("Name the metrics to compute (-m).")
    return bind_metrics(registry, sorted(usual, key=lambda each: (each.unit == "length", not each.ranks, each.name)))


def _notes(evidence: Evidence, protocol: Protocol, metrics: Sequence[Bound[Metric]]) -> Iterator[str]:
    """What a user should know about how the options act."""
    given, task = evidence.given, protocol.task
    if task == "video" and protocol.ids == "given" and any(bound.plugin.name.startswith("davis") for bound in metrics):
        yield "As in the DAVIS challenge, J and F leave out the first and the last frame of each video."
    if task != "video":
        yield from _drawing_notes(evidence.masks, "size" in evidence.given)
    if example := suspect_background(evidence):
        yield f"{background_advice(example)}."
    for name, tasks in _ONLY_FOR.items():
        if given.get(name) and task not in tasks:
            yield f"{name} has no effect on a {task} task. To use it, give --task {tasks[0]}."
    for name, needed in _NEEDS.items():
        if name in given and given.get(needed) is None:
            yield f"--{name.replace('_', '-')} has no effect without --{needed}."
    if unscored := _unannotated_classes(evidence, protocol):
        yield f"The predictions also have files for {abbreviate(unscored)}, which are not scored."
    binary = [bound for bound in metrics if bound.plugin.binary]
    if task == "partition" and binary:
        yield f"For {abbreviate(bound.text for bound in binary)}, every label but 0 is foreground."
    if protocol.ignore is not None and any(bound.plugin.unit == "length" for bound in binary):
        yield "For distances, void is cleared from both masks, so the rim of a void area counts as surface."


def _drawing_notes(masks: Survey, has_size: bool) -> Iterator[str]:
    """Name the rule by which drawn shapes became pixels, and count the shapes that were not simply filled."""
    sides = {}
    if masks.typical_truth and masks.typical_truth.fill_rule:
        sides["truths"] = masks.truths
    if masks.typical_prediction and masks.typical_prediction.fill_rule:
        sides["predictions"] = masks.predictions
    yield from sorted({each.fill_rule for side in sides.values() for each in side if each.fill_rule})
    for name, side in sides.items():
        for remark, count in sum((Counter(each.remarks) for each in side), Counter[str]()).items():
            yield f"{remark}: {count:,} in the {name}."
    if has_size or "truths" not in sides:
        return
    marked = [summary for summary in masks.predictions if not summary.is_blank]
    if 2 * len(unfit := [each for each in marked if each.fits_by_chance]) > len(marked):
        from segassay.protocol.scaled_down import by_chance_note

        yield by_chance_note(unfit[0].source)


def _unannotated_classes(evidence: Evidence, protocol: Protocol) -> list[str]:
    """The classes for which a prediction has files, but the truths have no name."""
    true_names = {**protocol.class_names, **given_names(evidence)}
    if protocol.task != "semantic" or not true_names or not protocol.by_name:
        return []
    typical = evidence.masks.typical_prediction
    if not typical or not typical.arbitrary_numbers or protocol.label_map or protocol.label_offset:
        return []
    paired = set(map(name_key, [*true_names.values(), *protocol.name_map]))
    return [name for _, name in typical.class_names if name_key(name) not in paired]
