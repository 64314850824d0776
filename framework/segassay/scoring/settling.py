"""Settling the protocol and the metrics from the user's options and, where those leave a doubt, from the files."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast, get_type_hints

from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Registry
from segassay.scoring.conforming import colour_name
from segassay.scoring.survey import LABELS_KEPT, Facts, labels_in
from segassay.scoring.task_choice import task_from_files, task_from_metrics
from segassay_api import InputError, Metric, Protocol
from segassay_api.errors import some, unknown_name
from segassay_api.parameters import Parameter
from segassay_api.protocol import Task

OPTIONS = {name: Parameter(name, hint) for name, hint in get_type_hints(Protocol, include_extras=True).items()}
Look: TypeAlias = Callable[[bool], tuple[list[Facts], list[Facts]]]
"""Gives the facts of the truths and of the predictions: of every item if asked with True, else of the first."""


@dataclass(frozen=True)
class Settlement:
    protocol: Protocol
    metrics: tuple[Bound[Metric], ...]
    notes: tuple[str, ...] = ()
    """What was decided from the files."""
    void_in_doubt: bool = False
    """Nobody said whether 255 is a class, so meeting it in a truth must stop the run."""


def bind_options(given: Mapping[str, object], where: str = "the options") -> dict[str, Any]:
    """Check protocol options. Only those that were given are returned."""
    options = {}
    for name, value in given.items():
        if name not in OPTIONS:
            raise unknown_name("option", name, OPTIONS, where)
        if (
            name == "task"
            and isinstance(value, str)
            and value.lower() not in (tasks := OPTIONS[name].annotation.__args__)
        ):
            raise unknown_name("task", value, tasks)
        options[name] = OPTIONS[name].convert(_class_table(value) if name == "classes" else value, where)
    if colours := options.get("colours"):
        options["colours"] = {f"#{colour.lower().removeprefix('#')}": label for colour, label in colours.items()}
        if wrong := [colour for colour in options["colours"] if not re.fullmatch("#[0-9a-f]{6}", colour)]:
            raise InputError(f"Write each of the colours as #rrggbb, not {wrong[0]!r}.")
    return options


def bind_metrics(registry: Registry, specs: Iterable[str | Metric], base: Any = None) -> tuple[Bound[Metric], ...]:
    """Look up metrics. A part, such as `gce.best`, asks for its metric, which reports all of its parts."""
    texts = (re.sub(r"^([\w-]+)\.\w+$", r"\1", spec) if isinstance(spec, str) else spec for spec in specs)
    return tuple(bind_spec(registry, Metric, text, base=base) for text in dict.fromkeys(texts))


def settle(registry: Registry, options: Mapping[str, Any], metrics: Sequence[Bound[Metric]], look: Look) -> Settlement:
    """Look at no more files than it takes. Where they allow two readings, refuse and name the option."""
    found: dict[str, Any] = {}
    notes: list[str] = []
    task: Task | None = options.get("task") or task_from_metrics(metrics, options)
    if task == "video":
        return _settled(registry, Protocol(**{**options, "task": task}), metrics, "labels", notes)
    truths, predictions = look(task is None)
    if _may_be_soft(options, metrics, task, truths) and any(facts.scattered for facts in predictions):
        truths, predictions = look(True)
        found["soft"] = 2 * sum(facts.scattered for facts in predictions) > len(predictions)
        notes += ["Predictions are read as soft boundary maps (--no-soft says otherwise)."] * found["soft"]
    soft = options.get("soft", found.get("soft", False))
    if "threshold" not in options:
        _refuse_blurred([*truths, *([] if soft else predictions)])
    if task is None:
        task, reason = task_from_files(truths, predictions, metrics, {**options, "soft": soft})
        notes.append(f"The task is {task}: {reason}.")
    in_colour = any(facts.colour_coded or facts.grey_colours for facts in (*truths, *predictions))
    if task == "semantic" and in_colour and "colours" not in options:
        found["colours"] = _colour_table(*look(True), notes)
    if "background" in options:
        found["prediction_background"] = options["background"]
    elif task == "binary" and not {"threshold", "colours"} & set(options):
        if not all(0 in facts.labels for facts in (*truths[:1], *predictions[:1])) or options.get("ignore") == 0:
            truths, predictions = look(True)
        found |= _binary_backgrounds(truths, predictions, options, notes)
    protocol = Protocol(**{**found, **options, "task": task})
    if not metrics and not truths:
        raise InputError("There is no truth. Give one, or name metrics that need none (-m).")
    kind = "boundaries" if soft else next((facts.kind for facts in predictions), "labels")
    if not metrics and any(facts.ranked for facts in predictions):
        ranked = [metric for metric in registry.all(Metric) if "scores" in metric.needs and task in metric.tasks]
        metrics = bind_metrics(registry, ranked)
    settlement = _settled(registry, protocol, metrics, kind, notes)
    if task in ("semantic", "panoptic") and "ignore" not in options and 255 not in protocol.classes:
        settlement = replace(settlement, void_in_doubt=True)
        for facts in truths if not protocol.colours else ():
            refuse_doubtful_void(facts.labels, facts.source)
    return settlement


def refuse_doubtful_void(true_labels: Sequence[int], source: object) -> None:
    if 255 in true_labels and 254 not in true_labels:
        raise InputError(
            f"The truth of {source} holds 255, which may be void or a class. "
            "Give --ignore 255 if it is void, or --ignore none if it is a class."
        )


def _class_table(value: object) -> object:
    """Classes may be listed by number, by name from 0 up, or as number=name."""
    if isinstance(value, Mapping):
        return value
    entries = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    table = {}
    for index, entry in enumerate(str(entry).strip() for entry in entries):
        number, equals, name = entry.partition("=")
        table[number if equals or number.lstrip("-").isdigit() else str(index)] = name.strip() if equals else entry
    return table


def _may_be_soft(
    options: Mapping[str, Any], metrics: Sequence[Bound[Metric]], task: Task | None, truths: Sequence[Facts]
) -> bool:
    if {"soft", "threshold"} & set(options) or task not in (None, "partition"):
        return False
    if metrics:
        return all("boundaries" in bound.plugin.accepts for bound in metrics)
    return any(facts.task == "partition" for facts in truths)


def _refuse_blurred(surveyed: Iterable[Facts]) -> None:
    for facts in surveyed:
        if facts.blurred:
            raise InputError(
                f"{facts.source} holds shades of grey from JPEG compression or smoothed edges, not labels. "
                "Save masks as PNG without smoothing, or for a binary mask give a threshold such as --threshold 128."
            )
        if facts.fractional:
            raise InputError(
                f"{facts.source} holds fractions, but labels are whole numbers. "
                "For probabilities, give a threshold such as --threshold 0.5."
            )


def _colour_table(truths: Sequence[Facts], predictions: Sequence[Facts], notes: list[str]) -> dict[str, int]:
    surveyed = [*truths, *predictions]
    coloured = next((facts for facts in surveyed if facts.colour_coded), None)
    if coloured is None:
        return {}
    if numbered := [facts for facts in surveyed if not facts.colour_coded and not facts.grey_colours]:
        raise InputError(
            f"{coloured.source} codes classes by colour, but {numbered[0].source} numbers them. "
            "Say which colour is which class, as in --colours '#000000=0,#800000=1'."
        )
    packed = {0} | {label * (1 if facts.colour_coded else 0x010101) for facts in surveyed for label in facts.labels}
    if len(packed) >= LABELS_KEPT - 50:
        raise InputError(f"{coloured.source} and the other masks hold too many colours for classes. Give --colours.")
    notes.append("Each colour is a class, and black is the background (--colours says otherwise).")
    return {colour_name(colour): number for number, colour in enumerate(sorted(packed))}


def _binary_backgrounds(
    truths: Sequence[Facts], predictions: Sequence[Facts], options: Mapping[str, Any], notes: list[str]
) -> dict[str, int]:
    """The background is 0, or the lower of two values if 0 is neither."""
    true, predicted = labels_in(truths) - {options.get("ignore")}, labels_in(predictions)
    predicted = {options.get("label_map", {}).get(label, label) for label in predicted}

    def background(own: set[Any], other: set[Any]) -> int:
        values = other if len(own) == 1 and own <= other else own
        return cast(int, min(values)) if len(values) == 2 and 0 not in values else 0

    found = {"background": background(true, predicted - {options.get("ignore")})}
    found["prediction_background"] = background(predicted - {options.get("ignore")}, true)
    if true != predicted and true and predicted and max(len(true), len(predicted)) == 2:
        notes.append(f"Truths hold {some(sorted(true))} and predictions {some(sorted(predicted))}; both are binary.")
    if any(found.values()):
        notes.append("Where a mask has two values and neither is 0, the lower is the background.")
    return found


def _settled(
    registry: Registry, protocol: Protocol, metrics: Sequence[Bound[Metric]], kind: str, notes: list[str]
) -> Settlement:
    task = protocol.task
    if protocol.components and task in ("binary", "semantic", "video"):
        raise InputError(f"components has no meaning for a {task} task. To score the pieces, give --task instance.")
    metrics = metrics or _defaults(registry, task, kind)
    for bound in metrics:
        if task not in bound.plugin.tasks:
            raise InputError(f"{bound.text} suits {some(bound.plugin.tasks)} tasks, but this one is {task} (--task).")
    binary = [bound for bound in metrics if bound.plugin.binary]
    if task == "partition" and binary:
        notes.append(f"For {some(bound.text for bound in binary)}, every label but 0 is foreground.")
    if protocol.ignore is not None and any(bound.plugin.unit == "length" for bound in binary):
        notes.append("For distances, void is cleared from both masks, so the rim of a void area counts as surface.")
    return Settlement(protocol, tuple(metrics), tuple(notes))


def _defaults(registry: Registry, task: Task, kind: str) -> tuple[Bound[Metric], ...]:
    usual = [
        metric
        for metric in registry.all(Metric)
        if task in metric.default_for and kind in metric.accepts and (kind == "labels" or metric.ranks)
    ]
    if not usual:
        raise InputError("Name the metrics to compute (-m).")
    return bind_metrics(registry, sorted(usual, key=lambda each: (each.unit == "length", not each.ranks, each.name)))
