"""The `command` decorator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from segassay_api.hooks import hookimpl
from segassay_api.plugin import Plugin


@dataclass(frozen=True, eq=False, kw_only=True)
class Command(Plugin):
    """A function that `@command` has added to the command line."""

    kind: ClassVar[str] = "command"

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """None of its functions has settings in segassay's sense."""
        return ()  # Typer reads a command's signature.

    @hookimpl
    def segassay_commands(self) -> list["Command"]:
        """Register this command."""
        return [self]


def command(name: str) -> Callable[[Callable[..., Any]], Command]:
    """Register a Typer-style function as `segassay NAME`. Two words, such as "surrogate train", make a group."""
    return lambda function: Command(function=function, name=name)
