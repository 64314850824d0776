"""A plugin with values for its parameters, from a spec such as `srm:q=64`."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import segassay.registry
from segassay.registry import observing
from segassay.registry.registry import Registry, is_built_in
from segassay.registry.usage import Usage
from segassay_api import InputError, Metric, Segmenter, unknown_name
from segassay_api.parameters import bind
from segassay_api.plugin import Plugin, arguments_of, call

Kind = TypeVar("Kind", bound=Plugin)


class ByClass(dict[str, Any]):
    """A parameter's value for each class, from a spec such as `nsd:tolerance=1,tolerance@liver=5`."""

    OTHERS = "*"
    """The key of the value for all classes that have none of their own."""


@dataclass(frozen=True, eq=False)
class Bound(Generic[Kind]):
    """A plugin that is ready to call."""

    registry: Registry
    plugin: Kind
    values: Mapping[str, Any]
    text: str
    """The spec as typed, which names its results."""
    usage: Usage = field(default_factory=Usage)
    """What it has used in this process: files, modules, and what it asked the host for."""

    def call(self, function: Any, *inputs: Any, **named: Any) -> Any:
        """Call one of the plugin's functions with its settings, and with a host if it asks for one."""
        if "host" in arguments_of(function)[0]:
            named["host"] = segassay.registry.make_host(self.registry, self.usage)
        if not self._is_observed:
            return call(function, self.values, *inputs, **named)
        for_item = function is not getattr(self.plugin, "setup", None)
        return observing.observe(self.usage, partial(call, function, self.values, *inputs, **named), for_item=for_item)

    @cached_property
    def main(self) -> Callable[..., Any]:
        """The plugin's own function with its settings filled in, for calling it many times."""
        function = self.plugin.function
        names, settings = arguments_of(function)
        if "host" in names or self._is_observed:
            return partial(self.call, function)
        return partial(function, **{name: self.values[name] for name in settings})

    @cached_property
    def _is_observed(self) -> bool:
        """Only segmenters and metrics have stored results. What a codec or a data set gives is hashed instead."""
        return observing.is_enabled() and isinstance(self.plugin, Segmenter | Metric) and not is_built_in(self.plugin)

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_worker, (self.registry, type(self.plugin), self.plugin.name, self.values, self.text)


_usage_in_worker: dict[tuple[Plugin, str], Usage] = {}


def _in_worker(registry: Registry, kind: type[Kind], name: str, values: Mapping[str, Any], text: str) -> Bound[Kind]:
    # A plugin may read something once and keep it, so its usage lasts as long as the process.
    plugin = registry.get(kind, name)
    setup = getattr(plugin, "setup", None)  # The variants of a sweep share their model, and so what it read.
    files = [value for value in values.values() if isinstance(value, Path | str) and os.path.exists(value)]
    shared = plugin, repr([values[key] for key in arguments_of(setup)[1]] if setup else files)
    return Bound(registry, plugin, values, text, _usage_in_worker.setdefault(shared, registry.new_usage(plugin)))


def bind_spec(
    registry: Registry,
    kind: type[Kind],
    spec: str | Kind,
    given: Mapping[str, object] | None = None,
    base: Path | None = None,
) -> Bound[Kind]:
    """Look up `name` or `name:key=value,key=value` and check its parameters, together with the `given` ones."""
    text = spec.name if isinstance(spec, Plugin) else spec
    if not isinstance(text, str):
        raise InputError(f"A {kind.kind} is given by its name, or as a function decorated with @{kind.kind}.")
    name, written = parse_spec(text)
    plugin = registry.get(kind, name)
    if twice := set(written) & set(given or ()):
        raise InputError(f"{min(twice)} of {name} is given twice. Keep one.")
    by_class = {key: written.pop(key) for key in list(written) if "@" in key}
    values = bind(plugin.parameters, {**written, **(given or {})}, name, base)
    for key, value in by_class.items():
        parameter, _, class_name = (part.strip() for part in key.partition("@"))
        if not getattr(plugin, "binary", False):
            raise InputError(f"{name} does not score each class alone, so write {parameter} without @{class_name}.")
        if parameter not in plugin.parameters:
            raise unknown_name("parameter", parameter, plugin.parameters, name)
        if not isinstance(values[parameter], ByClass):
            values[parameter] = ByClass({ByClass.OTHERS: values[parameter]})
        values[parameter][class_name] = plugin.parameters[parameter].convert(value, name, base)
    return Bound(registry, plugin, values, text, registry.new_usage(plugin))


def parse_spec(text: str) -> tuple[str, dict[str, str]]:
    """Split a spec into its name and parameters: `srm:q=64` gives `("srm", {"q": "64"})`."""
    name, _, rest = text.partition(":")
    written: dict[str, str] = {}
    # A comma only starts a new parameter before `key=`, so lists and file names may hold commas.
    for setting in re.split(r",(?=\s*\w+\s*(?:@[^=,]+)?=)", rest) if rest.strip() else ():
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or key in written:
            raise InputError(f"Cannot read {text!r}. Write name:key=value,key=value, with each key once.")
        written[key] = value
    return name.strip(), written
