"""`segassay view`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from segassay.cli.options import Plugins
from segassay.messages import log

_OUTPUT = "Receives truth/ and segmented/. [default: the folder that holds the pictures]"


def view(
    path: Annotated[Path, Argument(help="An image, a video, a folder or a campaign's output.")] = Path(),
    truth: Annotated[Path | None, Option(help="A file, folder or pattern of true masks.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help=_OUTPUT)] = None,
    sequence: Annotated[bool, Option("--sequence", help="The folder holds the frames of one video.")] = False,
    image_range: Annotated[str | None, Option(metavar="LOW,HIGH", help="Black and white, if not 8-bit.")] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    timeout: Annotated[float, Option(min=0.001, max=1e7, metavar="SECONDS", help="For one image or frame.")] = 120,
    plugin: Plugins = None,
) -> None:
    """Open the workbench in the browser: try segmenters, look into a campaign, or draw ground truth."""
    import threading
    import webbrowser
    from dataclasses import replace

    from segassay.protocol.options import bind_options
    from segassay.registry.registry import load_registry
    from segassay.workbench.allowed_paths import AllowedPaths
    from segassay.workbench.preferences import Preferences
    from segassay.workbench.server import serve
    from segassay.workbench.state import AppState

    def announce(url: str) -> None:
        print(url, flush=True)
        log.warning(f"Showing {paths.root}. New files go under {paths.output}. Ctrl+C ends it.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    paths = AllowedPaths.given(load_registry(plugin or ()), path, output, truth, sequence)
    paths = replace(paths, **bind_options({"image_range": image_range}, "view"))
    preferences = Preferences(Path(typer.get_app_dir("segassay"), "workbench.json"))
    preferences.opened(paths.root)
    serve(AppState(paths, preferences, timeout), port, announce)
