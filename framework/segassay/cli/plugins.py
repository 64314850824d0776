"""`segassay plugins`."""

import json
import textwrap
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated, Any

import typer

from segassay.cli.options import Format, Formats, Plugins
from segassay.cli.terminal import working
from segassay.registry.registry import KINDS, load_registry, origin
from segassay_api.errors import unknown_name
from segassay_api.parameters import REQUIRED, Parameter
from segassay_api.plugin import Plugin

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def plugins(context: typer.Context, form: Formats = Format.table, plugin: Plugins = None) -> None:
    """List the plugins, or start or check one of your own."""
    if context.invoked_subcommand:
        return
    with working():
        registry = load_registry(plugin or ())
    by_kind = {kind.kind: sorted(registry.all(kind), key=lambda each: each.name) for kind in KINDS}
    if form is Format.json:
        listed = {f"{kind}s": {each.name: _facts(each) for each in found} for kind, found in by_kind.items()}
        print(json.dumps({**listed, "problems": registry.problems}, default=str, indent=1))
    elif form is Format.csv:
        from segassay.results.files import rows_to_csv

        rows = ((kind, each.name, each.summary) for kind, found in by_kind.items() for each in found)
        print(rows_to_csv([("kind", "name", "summary"), *rows]), end="")
    else:
        for kind, found in by_kind.items():
            _print_kind(kind, found)
        print("For one plugin's parameters: segassay plugins show NAME")


@app.command()
def show(name: str, plugin: Plugins = None) -> None:
    """Describe one plugin and its parameters."""
    with working():
        registry = load_registry(plugin or ())
    every = [each for kind in KINDS for each in registry.all(kind)]
    if name not in (each.name for each in every):
        raise unknown_name("plugin", name, (each.name for each in every))
    for each in every:
        if each.name == name:
            print(f"{name} ({each.kind}, {origin(each)})\n\n{each.description}\n")
            for parameter in each.parameters.values():
                print(f"  {_setting(parameter)}: {parameter.expects}. {parameter.help}".rstrip())


@app.command()
def new(
    name: str, output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to put it.")] = Path()
) -> None:
    """Write an installable plugin package, with a test."""
    from segassay.authoring.scaffold import write_package

    folder = write_package(name, output)
    (module,) = folder.glob("*/__init__.py")
    install = f'pip install -e "{folder.absolute()}[test]"'
    print(f"Wrote {folder}. Your segmenter goes in {module}. Next:\n  {install}\n  pytest {folder}")


@app.command()
def check(
    file: Annotated[Path, typer.Argument(metavar="WHAT", help="A .py file, a plugin's name, or a package's folder.")],
    spec: Annotated[
        list[str] | None, typer.Option("--with", metavar="SPEC", help="Parameters for a plugin: net:weights=best.pt.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.001, max=1e7, metavar="SECONDS", help="For one call.")] = 20,
) -> None:
    """Run plugins against their contract, and say what to fix."""
    from segassay.authoring.check import check_plugins

    with working():
        problems = check_plugins(file, spec or (), timeout)
    for name, found in problems.items():
        print(f"{name}: {'ok' if not found else f'{len(found)} to fix'}")
        for problem in found:
            print(f"  - {problem}")
    raise typer.Exit(int(any(problems.values())))


def _print_kind(kind: str, found: list[Plugin]) -> None:
    if not found:
        return
    print(f"{kind.replace('dataset', 'data set').capitalize()}s")
    indent = max(len(each.name) for each in found) + 4
    for each in found:
        settings = ", ".join(map(_setting, each.parameters.values()))
        text = f"{each.summary} ({settings})" if settings else each.summary
        lines = textwrap.wrap(text, max(get_terminal_size().columns - indent, 30))
        print(f"  {each.name}".ljust(indent) + ("\n" + " " * indent).join(lines))
    print()


def _setting(parameter: Parameter) -> str:
    return parameter.name if parameter.default is REQUIRED else f"{parameter.name}={parameter.default}"


def _facts(plugin: Plugin) -> dict[str, Any]:
    parameters = {
        name: {"expects": each.expects, "help": each.help}
        | ({} if each.default is REQUIRED else {"default": each.default})
        for name, each in plugin.parameters.items()
    }
    return {"summary": plugin.summary, "parameters": parameters}
