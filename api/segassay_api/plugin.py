"""What all kinds of plugin share: a name, a description and settings, all read from one function."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar

from segassay_api.errors import PluginError
from segassay_api.parameters import Parameter, is_setting, parameters_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Plugin:
    """A decorated function. Calling the plugin calls that function."""

    kind: ClassVar[str]
    function: Callable[..., Any]
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w -]*", self.name):
            raise PluginError(f"{self.name!r} cannot name a {self.kind}: use letters, digits, _ and -.")
        vars(self).update(__doc__=self.function.__doc__, __wrapped__=self.function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def description(self) -> str:
        """The function's whole docstring."""
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        """The first paragraph of the function's docstring, on one line."""
        return " ".join(self.description.partition("\n\n")[0].split())

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The main function and its companions."""
        return (self.function,)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The settings of all its functions. Each function receives those that it names."""
        found: dict[str, Parameter] = {}
        for function in self.functions:
            for name, parameter in parameters_of(function).items():
                found.setdefault(name, parameter)
        return found


@cache
def arguments_of(function: Callable[..., Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of a function's inputs, and of its settings."""
    parameters = inspect.signature(function).parameters.values()
    inputs = tuple(p.name for p in parameters if not is_setting(p) and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
    return inputs, tuple(p.name for p in parameters if is_setting(p))


def call(function: Callable[..., Any], values: Mapping[str, Any], *inputs: Any, **named: Any) -> Any:
    """Call a plugin's function. It gets the `named` inputs that it names, `inputs` in order, and its settings."""
    names, settings = arguments_of(function)
    if named:
        rest = iter(inputs)
        inputs = tuple(named[name] if name in named else next(rest) for name in names)
    return function(*inputs[: len(names)], **{name: values[name] for name in settings})


def check_inputs(function: Callable[..., Any], count: int, named: tuple[str, ...], usage: str) -> None:
    """Refuse a function that does not take `count` inputs besides the `named` ones."""
    names = [name for name in arguments_of(function)[0] if name not in named]
    if len(names) != count:
        raise PluginError(
            f"{function.__name__} takes ({', '.join(names)}), but must take {usage}. Settings go after a `*`."
        )
