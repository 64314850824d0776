"""Presets: the options and metrics of a challenge, from a plugin or a TOML file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from segassay.arguments import as_specs
from segassay.io.toml import read_toml
from segassay.messages import describe_error
from segassay.protocol.classes import with_given
from segassay.protocol.options import bind_metrics, bind_options
from segassay.registry.binding import Bound, ByClass, bind_spec, parse_spec
from segassay.registry.registry import Registry, load_registry
from segassay_api import InputError, Mask, Metric, Pair, PluginError, Preset, Protocol, abbreviate
from segassay_api.parameters import Parameter

_METRICS = "metrics of the preset"
"""Where the options keep the preset's metrics, until `with_preset_metrics` takes them out."""


def with_preset_options(registry: Registry, options: Mapping[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Add the options of the preset that `options` name, if any. Those that were given win."""
    spec = options.get("preset")
    if not spec or _METRICS in options:
        return dict(options)
    stated = _read(registry, spec, folder or Path.cwd())
    if not stated:
        raise InputError(f'The preset {spec} is empty. Give it options, or a line such as metrics = ["dice"].')
    specs = as_specs(stated.pop("metrics", []))
    try:
        if "preset" in stated:
            raise InputError("A preset cannot name another one. Copy that one's keys.")
        specs = Parameter("metrics", list[str]).convert(specs, "the preset")
        bind_metrics(registry, specs)
        return {**with_given(bind_options(stated, "the preset", folder), options), _METRICS: specs}
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None


def with_preset_metrics(
    registry: Registry, options: Mapping[str, Any], metrics: Sequence[Bound[Metric]]
) -> tuple[dict[str, Any], Sequence[Bound[Metric]]]:
    """Return the protocol's options with the preset's, and the metrics with the preset's parameters.

    If the user named no metric, the preset's own are returned, each under its bare name where that is unique.
    """
    options = with_preset_options(registry, options)
    if _METRICS not in options:
        return options, metrics
    own = bind_metrics(registry, options.pop(_METRICS))
    uses = Counter(bound.plugin for bound in own)
    if not metrics:
        return options, [replace(bound, text=bound.plugin.name) if uses[bound.plugin] == 1 else bound for bound in own]
    defaults = {bound.plugin: bound.values for bound in own if uses[bound.plugin] == 1}
    return options, [_with_defaults(bound, defaults.get(bound.plugin, bound.values)) for bound in metrics]


def _with_defaults(bound: Bound[Metric], defaults: Mapping[str, Any]) -> Bound[Metric]:
    """The metric with these values for whatever its spec does not state."""
    values = dict(defaults)
    written = parse_spec(bound.text)[1]
    for key in written:
        parameter, _, class_name = (part.strip() for part in key.partition("@"))
        if parameter in written:
            values[parameter] = bound.values[parameter]
            continue
        others = values[parameter] if isinstance(values[parameter], ByClass) else {ByClass.OTHERS: values[parameter]}
        values[parameter] = ByClass({**others, class_name: bound.values[parameter][class_name]})
    return replace(bound, values=values)


def _read(registry: Registry, spec: str, folder: Path) -> dict[str, Any]:
    if spec.lower().endswith(".toml"):
        return read_toml(folder / Path(spec).expanduser(), "preset")
    bound = bind_spec(registry, Preset, spec, base=folder)
    try:
        return dict(bound.main())
    except InputError:
        raise
    except Exception as error:
        raise PluginError(f"The preset {spec} must return a dict of options: {describe_error(error)}") from error


def refuse_unknown_labels(mask: Mask, protocol: Protocol, source: object, is_truth: bool) -> None:
    """Stop at a label that the protocol's `labels` lack, since it would silently count as background."""
    if protocol.labels is None or mask.labels.dtype.kind == "b":
        return
    present = Pair(mask, mask, protocol).present_classes
    unknown = sorted(present.difference(protocol.labels))
    if not unknown:
        return
    owner = f"the preset {protocol.preset} has" if protocol.preset else "the data set or --labels allows"
    message = f"{source} holds the label {abbreviate(unknown)}, but {owner} only {abbreviate(protocol.labels)}."
    every = ",".join(map(str, sorted([*protocol.labels, *unknown])))
    to_allow = f" If it is a class that is not scored, give --labels {every}."
    if is_truth:
        if fitting := _presets_with(present, protocol):
            message += f" If the files follow another numbering, give {' or '.join(fitting)}."
        raise InputError(
            f"{message} If {unknown[0]} marks pixels that take no part, give --ignore {unknown[0]}.{to_allow}"
        )
    absent = sorted(set(protocol.labels) - present - {protocol.background})
    if len(absent) == len(unknown) == 1 and not protocol.label_map:
        message += f" If it stands for {absent[0]}, give --label-map {unknown[0]}={absent[0]}."
    else:
        message += f" If it stands for another label, say which, as in --label-map {unknown[0]}={protocol.labels[-1]}."
    message += to_allow
    if protocol.missing == "refuse":
        message += " To count this prediction as failed, give --missing worst."
    raise InputError(message)


def _presets_with(labels: set[int], protocol: Protocol) -> list[str]:
    """The installed presets that have the same groups and all of these labels, as options."""
    if not protocol.label_groups:
        return []
    registry, fitting = load_registry(), []
    for each in registry.all(Preset):
        try:
            options = with_preset_options(registry, {"preset": each.name})
        except (InputError, PluginError):
            continue
        has_same_groups = options.get("label_groups", {}).keys() == protocol.label_groups.keys()
        if has_same_groups and labels.issubset(options.get("labels", ())):
            fitting.append(f"--preset {each.name}")
    return fitting
