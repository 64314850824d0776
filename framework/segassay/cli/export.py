"""`segassay export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from segassay.cli.options import Plugins
from segassay.cli.terminal import working
from segassay.messages import log

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Describe saved masks for other systems.")


@app.command()
def mpeg7(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A mask, a sequence, or a folder of both.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.xml", help="The description to write.")],
    media: Annotated[Path | None, Option(metavar="FILE", help="The photograph or video, or their folder.")] = None,
    sequence: Annotated[bool, Option("--sequence", help="The masks in a folder are a video's frames.")] = False,
    rate: Annotated[str | None, Option(metavar="FPS", help="Frames a second, such as 25 or 30000/1001.")] = None,
    outlines: Annotated[bool, Option("--outlines", help="Add each region's polygons.")] = False,
    colours: Annotated[bool, Option("--colours", "--colors", help="Add each region's dominant colours.")] = False,
    box_order: Annotated[
        str, Option(metavar="ORDER", help="corners (x0 y0 x1 y1), xm (x0 dx y0 dy) or bim (x0 x1 y0 y1).")
    ] = "corners",
    ignore: Annotated[int | None, Option(metavar="N", help="The void label, which gets no region.")] = None,
    background: Annotated[int | None, Option(metavar="N", help="The background label, which gets none.")] = None,
    schema: Annotated[Path | None, Option(metavar="FILE", help="Validate against your mpeg7-2001.xsd.")] = None,
    plugin: Plugins = None,
) -> None:
    """Write an MPEG-7 description: still regions for images; shots and moving regions for videos."""
    from segassay.api.exporting import export

    with working():
        export(
            labels,
            output,
            "mpeg7",
            plugins=plugin or (),
            media=media,
            sequence=sequence,
            rate=rate,
            outlines=outlines,
            colours=colours,
            box_order=box_order,
            ignore=ignore,
            background=background,
            schema=schema,
        )
    log.warning(f"Wrote {output}{f', which is valid under {schema}' if schema else ''}.")


_Classes = Annotated[str | None, Option(metavar="1=tumour,2=stroma", help="The labels are classes, not objects.")]
_Size = Annotated[str | None, Option(metavar="HEIGHT,WIDTH", help="For drawn shapes that state none.")]
_Ignore = Annotated[int | None, Option(metavar="N", help="The void label, which is no object.")]


@app.command()
def geojson(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A mask of any size, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="PATH", help="FILE.geojson, or a folder for many.")],
    truth: Annotated[Path | None, Option(metavar="PATH", help="Write only the missed and the false objects.")] = None,
    iou: Annotated[float, Option(metavar="X", help="With --truth, objects match above this IoU.")] = 0.5,
    classes: _Classes = None,
    ignore: _Ignore = None,
    detections: Annotated[bool, Option("--detections", help="Write detections, for many thousands of cells.")] = False,
    images: Annotated[Path | None, Option(metavar="PATH", help="The image on which the outlines lie.")] = None,
    size: _Size = None,
    resize: Annotated[bool, Option("--resize", help="Resize the labels to their truth.")] = False,
    resample: Annotated[bool, Option("--resample", help="Put the labels on their truth's grid.")] = False,
    plugin: Plugins = None,
) -> None:
    """Write outlines that QuPath opens. Those of a GeoTIFF lie on its map."""
    from segassay.api.exporting import export

    settings = {"truth": truth, "iou": iou, "classes": classes, "ignore": ignore, "detections": detections}
    settings |= {"images": images, "size": size, "resize": resize, "resample": resample}
    with working():
        export(labels, output, "geojson", plugins=plugin or (), **settings)
    log.warning(f"Wrote {output}.")


@app.command()
def coco(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A mask, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.json", help="The file to write.")],
    images: Annotated[Path | None, Option(metavar="DIR", help="The photographs, for their file names.")] = None,
    classes: _Classes = None,
    ignore: _Ignore = None,
    size: _Size = None,
    plugin: Plugins = None,
) -> None:
    """Write COCO instances, which CVAT and most other tools import."""
    from segassay.api.exporting import export

    with working():
        export(labels, output, "coco", plugins=plugin or (), images=images, classes=classes, ignore=ignore, size=size)
    log.warning(f"Wrote {output}.")
