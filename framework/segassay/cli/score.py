"""`segassay score`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from segassay.cli.options import Format, Formats, Jobs, Plugins
from segassay.cli.terminal import finish, print_results, working
from segassay.messages import log, shell_words


def score(
    pred: Annotated[Path, Argument(metavar="PRED", help="A file, a folder, or a pattern such as out/{name}_p.png.")],
    truth: Annotated[list[Path] | None, Argument(metavar="TRUTH", help="Likewise; one for each annotator.")] = None,
    metric: Annotated[
        list[str] | None,
        Option("--metric", "-m", metavar="METRIC", help="name or name:key=value. Repeatable. [default: the task's]"),
    ] = None,
    task: Annotated[str | None, Option(help="binary, partition, semantic, instance, panoptic or video.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="brats2021, brats2023, kits23 or a TOML file.")] = None,
    ignore: Annotated[str | None, Option(metavar="N", help="The void label of the truth, or none.")] = None,
    background: Annotated[str | None, Option(metavar="N", help="The label that is no object, or none.")] = None,
    prediction_background: Annotated[str | None, Option(metavar="N", help="If the prediction's differs.")] = None,
    classes: Annotated[str | None, Option(metavar="1=liver,2+3=gut", help="Select, join and name labels.")] = None,
    class_names: Annotated[str | None, Option(metavar="1=liver", help="Only name labels, to pair named files.")] = None,
    labels: Annotated[str | None, Option(metavar="0,1,2", help="Refuse a mask that holds any other label.")] = None,
    both_empty: Annotated[str | None, Option(metavar="undefined|best", help="If neither side holds a class.")] = None,
    missed_distance: Annotated[str | None, Option(metavar="X", help="If only one does. [default: diagonal]")] = None,
    consensus: Annotated[str | None, Option(metavar="majority|staple", help="Merge the annotators' truths.")] = None,
    things: Annotated[str | None, Option(metavar="1,2", help="Panoptic classes that have instances.")] = None,
    categories: Annotated[str | None, Option(metavar="match|ignore", help="When matching objects.")] = None,
    label_map: Annotated[
        str | None,
        Option(
            metavar="0=7,13=26", help="Renumber predicted labels. Or names (liver=1), an offset (+1), a file, or none."
        ),
    ] = None,
    colours: Annotated[str | None, Option(metavar="#000000=0,#800000=1", help="The label of each colour.")] = None,
    threshold: Annotated[str | None, Option(metavar="X", help="Values from X up are foreground.")] = None,
    threshold_on: Annotated[str | None, Option(metavar="SIDE", help="prediction, truth or both.")] = None,
    class_scores: Annotated[str | None, Option(metavar="probabilities|logits", help="What floats are.")] = None,
    components: Annotated[str | None, Option(metavar="4|8|6|18|26", help="Split labels into connected pieces.")] = None,
    components_on: Annotated[str | None, Option(metavar="SIDE", help="prediction, truth or both.")] = None,
    axes: Annotated[str | None, Option(metavar="chw", help="What each axis is: c class, n object, d, h, w.")] = None,
    size: Annotated[str | None, Option(metavar="HEIGHT,WIDTH", help="For drawn truths that state none.")] = None,
    class_property: Annotated[str | None, Option(metavar="NAME", help="Where GeoJSON holds the class.")] = None,
    spacing: Annotated[str | None, Option(metavar="A,B[,C]", help="Pixel size along each array axis.")] = None,
    unit: Annotated[str | None, Option(metavar="mm", help="The unit of the spacing.")] = None,
    image_range: Annotated[str | None, Option(metavar="LOW,HIGH", help="Black and white, if not 8-bit.")] = None,
    soft: Annotated[bool | None, Option("--soft/--no-soft", help="Predictions are soft boundary maps.")] = None,
    levels: Annotated[str | None, Option(metavar="N", help="Thresholds for hierarchies. [default: 99]")] = None,
    ids: Annotated[str | None, Option(metavar="given|matched", help="Video: match labels to the truth's?")] = None,
    resize: Annotated[bool | None, Option("--resize", help="Resize predictions by nearest neighbour.")] = None,
    resample: Annotated[bool | None, Option("--resample", help="Put predictions on the truth's grid.")] = None,
    geometry: Annotated[str | None, Option(metavar="match|ignore", help="Pair pixels by position or index.")] = None,
    missing: Annotated[str | None, Option(metavar="refuse|worst", help="For absent or unusable predictions.")] = None,
    images: Annotated[Path | None, Option(help="Photographs, for the workbench and some metrics.")] = None,
    facts: Annotated[Path | None, Option(metavar="CSV", help="A row for each item, to score subgroups.")] = None,
    resample_by: Annotated[str | None, Option(metavar="COLUMN", help="The fact that intervals resample.")] = None,
    per_item: Annotated[bool, Option("--per-item", help="List every item, worst first.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Keep results, with a report.")] = None,
    form: Formats = Format.table,
    plugin: Plugins = None,
    jobs: Jobs = None,
) -> None:
    """Score saved masks against their truths, paired by name."""
    given = locals()
    from segassay.api import scoring
    from segassay.protocol.options import OPTIONS

    specs = [spec for text in metric or () for spec in ([text] if ":" in text else re.split(r"[,\s]+", text)) if spec]
    with working() as progress:
        scores = scoring.score(
            pred,
            truth or None,
            specs,
            images=images,
            facts=facts,
            resample_by=resample_by,
            plugins=plugin or (),
            jobs=jobs,
            output=output,
            progress=progress,
            **{name: given[name] for name in OPTIONS if given.get(name) is not None},
        )

    def table() -> None:
        from segassay.cli.tables import print_scores

        print_scores(scores, per_item)

    for note in scores.notes:
        log.warning(note)
    print_results(form, scores.document, table)
    if output:
        log.warning(f"See {output / 'report.html'}, or the masks with: segassay view {shell_words(output)}")
    finish({"Scoring": scores.failures})
