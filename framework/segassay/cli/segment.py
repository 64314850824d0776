"""`segassay segment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from segassay.cli.options import Jobs, Plugins
from segassay.cli.terminal import finish, working
from segassay.notes import log


def segment(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Images, folders or patterns.")],
    spec: Annotated[str, Option("--with", metavar="SPEC", help="A segmenter, such as srm or srm:q=64.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Receives NAME.png for each image.")],
    hierarchy: Annotated[bool, Option("--hierarchy", help="Save the whole hierarchy, as NAME.npz.")] = False,
    scribbles: Annotated[Path | None, Option(help="A file or folder, for an interactive segmenter.")] = None,
    timeout: Annotated[float | None, Option(min=0.001, max=1e7, metavar="SECONDS", help="For one image.")] = None,
    plugin: Plugins = None,
    jobs: Jobs = None,
) -> None:
    """Segment images and save their region maps."""
    from segassay.segmentation import segment_files

    with working() as progress:
        done = segment_files(
            inputs,
            spec,
            output,
            hierarchy=hierarchy,
            scribbles=scribbles,
            timeout=timeout,
            plugins=plugin or (),
            jobs=jobs,
            progress=progress,
        )
    log.warning(f"Segmented {len(done.written)} of {len(done.written) + len(done.failures)} images into {output}.")
    finish({spec: done.failures})
