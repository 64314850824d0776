"""`segassay segment`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from segassay.cli.options import Jobs, Plugins
from segassay.cli.terminal import working
from segassay.messages import by_cause, log
from segassay_api import InputError

_VIEWS = "Also save pictures under DIR/views: boundaries, mean, labels, region:label=N or errors. Repeatable."


def segment(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Images, videos, patterns, or trees of folders.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Receives NAME.png, and NAME/FRAME.png for a video.")
    ],
    spec: Annotated[str | None, Option("--with", metavar="SPEC", help="A segmenter, such as srm or srm:q=64.")] = None,
    params: Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings. Options override it.")] = None,
    frames: Annotated[
        str | None, Option(metavar="START:STOP:STEP", help="Of each video, counted from 0. STOP is left out.")
    ] = None,
    sequence: Annotated[bool, Option("--sequence", help="A folder or pattern holds the frames of one video.")] = False,
    keep_labels: Annotated[
        bool, Option("--keep-labels", help="The labels are classes: do not renumber them to follow regions.")
    ] = False,
    keep_probabilities: Annotated[
        bool, Option("--keep-probabilities", help="Save a network's probabilities too, as NAME.npz.")
    ] = False,
    hierarchy: Annotated[bool, Option("--hierarchy", help="Save the whole hierarchy, as NAME.npz.")] = False,
    level: Annotated[float | None, Option(metavar="0..1", help="The altitude at which to cut a hierarchy.")] = None,
    image_range: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="Black and white in images without 8 bits. [default: from all]")
    ] = None,
    scribbles: Annotated[Path | None, Option(help="A file or folder, for an interactive segmenter.")] = None,
    view: Annotated[list[str] | None, Option(metavar="NAME", help=_VIEWS)] = None,
    truth: Annotated[Path | None, Option(help="A file or folder, for --view errors.")] = None,
    timeout: Annotated[
        float | None, Option(min=0.001, max=1e7, metavar="SECONDS", help="For one image or frame.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Keep no mask of an earlier run.")] = False,
    plugin: Plugins = None,
    jobs: Jobs = None,
) -> None:
    """Segment images and videos, and save their region maps. An interrupted run carries on where it stopped."""
    from segassay.api.segmenting import segment_files
    from segassay.batch.settings import read_settings

    options: dict[str, Any] = {"segmenter": spec, "frames": frames, "sequence": sequence, "keep_labels": keep_labels}
    options |= {"hierarchy": hierarchy, "level": level, "scribbles": scribbles, "views": view, "truth": truth}
    options |= {"timeout": timeout, "plugins": plugin, "keep_probabilities": keep_probabilities}
    options["image_range"] = image_range
    given = {key: value for key, value in options.items() if value is not None and value is not False}
    if params is None and spec is None:
        raise InputError("Choose a segmenter, as in --with srm, or give a parameter file with --params.")
    with working() as progress:
        settings = vars(read_settings(params, **given)) if params else given
        try:
            done = segment_files(inputs, output=output, fresh=fresh, jobs=jobs, progress=progress, **settings)
        except KeyboardInterrupt:
            log.warning(f"Interrupted. To carry on, run the command again{' without --fresh' if fresh else ''}.")
            raise
    # Every kind of cause is listed with its files, since nothing else records which need care.
    for group in by_cause(done.failures):
        outcome = "Incomplete" if group.items[0] in done.written else "Failed"
        log.warning(f"{outcome}: {group.described(4 if group.is_exact else len(group.items))}")
    whole, total = len(done.written.keys() - done.failures), len(done.written.keys() | done.failures)
    partly = f", and {len(done.written) - whole:,} in part" if len(done.written) > whole else ""
    log.warning(f"Segmented {whole:,} of {total:,} input{'' if total == 1 else 's'} into {output}{partly}.")
    if done.failures:
        raise Exit(1)
