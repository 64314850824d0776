"""MPEG-7 descriptions of regions."""

from pathlib import Path
from typing import Annotated

from segassay_api import Host, Listing, MaskSequence, Segmentation, codec
from segassay_plugins.codecs._mpeg7.coordinates import BoxOrder
from segassay_plugins.codecs._mpeg7.terms import SUFFIXES


@codec(suffixes=SUFFIXES, writes="description")
def mpeg7(
    path: Path,
    labels: Path,
    host: Host,
    *,
    media: Annotated[Path | None, "The photograph or video to link, or a folder of them, named as the masks."] = None,
    sequence: Annotated[bool, "A folder of masks holds the frames of a video, though it has no index."] = False,
    rate: Annotated[str | float | None, "Frames a second, such as 25 or 30000/1001, in place of known times."] = None,
    outlines: Annotated[bool, "Add each region's polygons."] = False,
    colours: Annotated[bool, "Add each region's dominant colours."] = False,
    box_order: Annotated[BoxOrder, "corners is x0 y0 x1 y1, xm is x0 dx y0 dy, and bim is x0 x1 y0 y1."] = "corners",
    ignore: Annotated[int | None, "The void label, which gets no region."] = None,
    background: Annotated[int | None, "The background label, which gets no region."] = None,
    schema: Annotated[Path | None, "Your copy of the MPEG-7 schema, against which to validate."] = None,
) -> None:
    """MPEG-7: a still region for each label of an image, and shots and moving regions for a video."""
    from segassay_plugins.codecs._mpeg7.document import Detail
    from segassay_plugins.codecs._mpeg7.media import Media
    from segassay_plugins.codecs._mpeg7.parsing import load_schema, validate
    from segassay_plugins.codecs._mpeg7.subjects import find_subjects
    from segassay_plugins.codecs._mpeg7.writing import write

    rules = load_schema(schema) if schema else None
    detail = Detail(outlines, colours, box_order, {label for label in (ignore, background) if label is not None})
    subjects = find_subjects(labels, sequence, host)
    write(path, subjects, Media(media, labels, len(subjects), host), detail, rate, host)
    if schema and rules:
        validate(path, rules, schema)


@codec(suffixes=SUFFIXES, reads="labels")
def read_mpeg7(path: Path, host: Host) -> Segmentation | MaskSequence:
    """An MPEG-7 description of one image or video: the masks that it refers to, or else its boxes and polygons."""
    from segassay_plugins.codecs._mpeg7.reading import read_single

    return read_single(path, host)


@codec(suffixes=SUFFIXES, reads="listing")
def list_mpeg7(path: Path, host: Host) -> Listing:
    """An MPEG-7 description of any number of images and videos."""
    from segassay_plugins.codecs._mpeg7.reading import read_listing

    return read_listing(path, host)
