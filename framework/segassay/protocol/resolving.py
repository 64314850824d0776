"""Settling the protocol and the metrics from the user's options and, where those leave a doubt, from the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from segassay.protocol.checks import check_background, refuse_unnumbered, split_side
from segassay.protocol.encodings import binary_backgrounds, colour_table, refuse_blurred, thresholded_side
from segassay.protocol.inspecting import Look, MaskSummary
from segassay.protocol.options import bind_metrics
from segassay.protocol.presets import with_preset_metrics
from segassay.protocol.task_choice import task_from_files, task_from_metrics
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay_api import InputError, Metric, Protocol
from segassay_api.errors import abbreviate
from segassay_api.protocol import Task


@dataclass(frozen=True)
class ScoringConfig:
    """The protocol and the metrics of a run, as they were settled before any scoring."""

    protocol: Protocol
    metrics: tuple[Bound[Metric], ...]
    notes: tuple[str, ...] = ()
    """What was decided from the files."""
    void_in_doubt: bool = False
    """Nobody said whether 255 is a class, so meeting it in a truth must stop the run."""


def resolve_protocol(
    registry: Registry, options: Mapping[str, Any], metrics: Sequence[Bound[Metric]], look: Look
) -> ScoringConfig:
    """Look at no more files than it takes. Where they allow two readings, refuse and name the option."""
    options, metrics = with_preset_metrics(registry, options, metrics)
    found: dict[str, Any] = {}
    notes: list[str] = []
    task: Task | None = options.get("task") or task_from_metrics(metrics, options)
    if task == "video":
        found = {} if options.get("threshold") is None else {"threshold_on": "prediction"}
        return _settled(registry, Protocol(**{**found, **options, "task": task}), metrics, "labels", notes)
    truths, predictions = look(task is None)
    if _may_be_soft(options, metrics, task, truths) and any(facts.scattered for facts in predictions):
        truths, predictions = look(True)
        found["soft"] = 2 * sum(facts.scattered for facts in predictions) > len(predictions)
        notes += ["Predictions are read as soft boundary maps (--no-soft says otherwise)."] * found["soft"]
    soft = options.get("soft", found.get("soft", False))
    if options.get("threshold") is None:
        refuse_blurred([*truths, *([] if soft else predictions)])
    elif "threshold_on" not in options:
        found["threshold_on"] = thresholded_side(*look(True), options)
    if task is None:
        task, reason = task_from_files(truths, predictions, metrics, {**options, "soft": soft})
        notes.append(f"The task is {task}: {reason}.")
    in_colour = any(facts.colour_coded or facts.grey_colours for facts in (*truths, *predictions))
    if task == "semantic" and in_colour and "colours" not in options:
        found["colours"] = colour_table(*look(True), notes)
    if "background" in options:
        found["prediction_background"] = options["background"]
    elif task == "binary" and not options.get("colours"):
        if not all(0 in facts.labels for facts in (*truths[:1], *predictions[:1])) or options.get("ignore") == 0:
            truths, predictions = look(True)
        cut = {**found, **options}.get("threshold_on")
        exact = [
            [] if cut in (name, "both") else side for name, side in (("truth", truths), ("prediction", predictions))
        ]
        found |= binary_backgrounds(exact[0], exact[1], options, notes)
    if task == "instance" and options.get("components") and "components_on" not in options:
        found["components_on"] = split_side(*look(True), {**found, **options}, notes)
    protocol = Protocol(**{**found, **options, "task": task})
    check_background(protocol, options, look, notes)
    if task == "instance":
        refuse_unnumbered(options, look)
    if not metrics and not truths:
        raise InputError("There is no truth. Give one, or name metrics that need none (-m).")
    kind = "boundaries" if soft else next((facts.kind for facts in predictions), "labels")
    if not metrics and any(facts.ranked for facts in predictions):
        ranked = [metric for metric in registry.all(Metric) if "scores" in metric.needs and task in metric.tasks]
        metrics = bind_metrics(registry, ranked)
    config = _settled(registry, protocol, metrics, kind, notes)
    if task in ("semantic", "panoptic") and "ignore" not in options and 255 not in protocol.classes:
        config = replace(config, void_in_doubt=True)
        for facts in truths if not protocol.colours else ():
            refuse_doubtful_void(facts.labels, facts.source)
    return config


def refuse_doubtful_void(true_labels: Sequence[int], source: object) -> None:
    """Stop at a truth whose 255 may be void or a class."""
    if 255 in true_labels and 254 not in true_labels:
        raise InputError(
            f"The truth of {source} holds 255, which may be void or a class. "
            "Give --ignore 255 if it is void, or --ignore none if it is a class."
        )


def _may_be_soft(
    options: Mapping[str, Any], metrics: Sequence[Bound[Metric]], task: Task | None, truths: Sequence[MaskSummary]
) -> bool:
    if {"soft", "threshold"} & set(options) or task not in (None, "partition"):
        return False
    if metrics:
        return all("boundaries" in bound.plugin.accepts for bound in metrics)
    return any(facts.task == "partition" for facts in truths)


def _settled(
    registry: Registry, protocol: Protocol, metrics: Sequence[Bound[Metric]], kind: str, notes: list[str]
) -> ScoringConfig:
    task = protocol.task
    if protocol.components and task in ("binary", "semantic", "video"):
        raise InputError(f"components has no meaning for a {task} task. To score the pieces, give --task instance.")
    if protocol.threshold is not None and task in ("semantic", "panoptic"):
        raise InputError(f"A threshold makes masks binary, so it cannot serve a {task} task. Leave one out.")
    if protocol.classes and task in ("binary", "partition"):
        notes.append(f"classes has no effect on a {task} task. To score classes, give --task semantic.")
    metrics = metrics or _defaults(registry, task, kind)
    for bound in metrics:
        if task not in bound.plugin.tasks:
            raise InputError(
                f"{bound.text} suits {abbreviate(bound.plugin.tasks)} tasks, but this one is {task} (--task)."
            )
    binary = [bound for bound in metrics if bound.plugin.binary]
    if task == "partition" and binary:
        notes.append(f"For {abbreviate(bound.text for bound in binary)}, every label but 0 is foreground.")
    if protocol.ignore is not None and any(bound.plugin.unit == "length" for bound in binary):
        notes.append("For distances, void is cleared from both masks, so the rim of a void area counts as surface.")
    return ScoringConfig(protocol, tuple(metrics), tuple(notes))


def _defaults(registry: Registry, task: Task, kind: str) -> tuple[Bound[Metric], ...]:
    usual = [
        metric
        for metric in registry.all(Metric)
        if task in metric.default_for and kind in metric.accepts and (kind == "labels" or metric.ranks)
    ]
    if not usual:
        raise InputError("Name the metrics to compute (-m).")
    return bind_metrics(registry, sorted(usual, key=lambda each: (each.unit == "length", not each.ranks, each.name)))
