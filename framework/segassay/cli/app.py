"""The `segassay` program: its commands, and how errors become a message and an exit status."""

import inspect
import logging
import signal
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

from segassay.cli import campaigns, export, plugins, rank, report, score, segment, view
from segassay.cli.windows_arguments import without_single_quotes
from segassay.messages import log, windows_cure
from segassay.registry.registry import Registry, load_registry
from segassay.startup import print_in_utf8
from segassay_api import Command, SegassayError

BAD_INPUT = 2


def main() -> None:
    """Run the command line. An expected error is printed as one message, without a traceback."""
    log.addHandler(_StandardError())
    log.propagate = False
    print_in_utf8()
    if sys.platform == "win32":
        sys.argv[1:] = without_single_quotes(sys.argv[1:])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinds, and so stops the workers.
    try:
        build_app(sys.argv[1:])(prog_name="segassay")
    except (SegassayError, OSError, MemoryError) as error:
        print(f"Error: {str(error) or 'Out of memory.'}{windows_cure(error)}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def build_app(arguments: list[str]) -> typer.Typer:
    """Return the Typer application, with only as many commands as these arguments need."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    commands: list[Callable[..., Any]] = [campaigns.demo, score.score, segment.segment, campaigns.run]
    commands += [report.report, report.compare, rank.rank, view.view]
    if asked := [command for command in commands if [command.__name__] == arguments[:1]]:
        app.command()(asked[0])  # Typer would otherwise build every command's options.
        return app
    for command in commands:
        app.command()(command)
    app.add_typer(export.app, name="export")
    app.add_typer(plugins.app, name="plugins")
    if not arguments or arguments[0] not in ("export", "plugins"):
        _add_plugin_commands(app, load_registry(_plugin_files(arguments)))
    return app


def _root(
    version: Annotated[bool, typer.Option("--version", callback=lambda asked: _version(asked), is_eager=True)] = False,
) -> None:
    """Run and evaluate image segmentation. Start with `segassay demo`.

    Exit status: 0 done, 1 finished but some items failed, 2 bad input or usage.
    """


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"segassay {version('segassay')}")
        raise typer.Exit


def _plugin_files(arguments: list[str]) -> list[str]:
    """A loose file may add commands, so it is found before the arguments are parsed."""
    spaced = [value for flag, value in pairwise(arguments) if flag == "--plugin"]
    return spaced + [argument.removeprefix("--plugin=") for argument in arguments if argument.startswith("--plugin=")]


def _add_plugin_commands(app: typer.Typer, registry: Registry) -> None:
    groups: dict[str, typer.Typer] = {"": app}
    for command in registry.all(Command):
        group, _, name = command.name.rpartition(" ")
        if group not in groups:
            members = [each.name.split()[-1] for each in registry.all(Command) if each.name.startswith(f"{group} ")]
            groups[group] = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help=f"{', '.join(members)}.")
            app.add_typer(groups[group], name=group)
        groups[group].command(name)(_with_host(command, registry))


def _with_host(command: Command, registry: Registry) -> Callable[..., Any]:
    """The command as Typer sees it: without `host`, and with the options that every plugin command shares."""
    from segassay.cli.options import Jobs, Plugins

    signature = inspect.signature(command.function, eval_str=True)
    takes_host = "host" in signature.parameters

    def call(*, plugin: list[Path] | None, jobs: int | None = None, **arguments: Any) -> Any:
        from segassay.host import PluginHost

        return command.function(**arguments, **({"host": PluginHost(registry, jobs=jobs)} if takes_host else {}))

    shared = {"plugin": Plugins, **({"jobs": Jobs} if takes_host else {})}
    own = [each.replace(kind=each.KEYWORD_ONLY) for each in signature.parameters.values() if each.name != "host"]
    own += [inspect.Parameter(k, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=v) for k, v in shared.items()]
    vars(call)["__signature__"] = signature.replace(parameters=own)
    call.__annotations__ = {each.name: each.annotation for each in own if each.annotation is not each.empty}
    call.__doc__ = command.description
    return call


class _StandardError(logging.Handler):
    """Looks up the stream each time, since a progress bar replaces it in order to stay below the messages."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)
