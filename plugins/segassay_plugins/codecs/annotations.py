"""The files of annotation tools. Each is recognised by its content, and filled by its own tool's rule."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from segassay_api import Drawing, Host, InputError, Listing, Mask, MaskSequence, Protocol, Range, codec
from segassay_plugins.codecs._drawn import recognising


@codec(suffixes=[".geojson", ".json"], reads="shapes", recognises=recognising.is_geojson)
def read_geojson(path: Path) -> Drawing:
    """GeoJSON: QuPath's objects in pixels, or features on a map. Reprojecting needs the extra `geo`."""
    from segassay_plugins.codecs._drawn.geojson import read_features

    return read_features(path)


@codec(suffixes=[".roi", ".zip"], reads="shapes", recognises=recognising.is_roi_set)
def imagej_rois(path: Path) -> Drawing:
    """ImageJ's and Fiji's regions of interest, on an image or on the slices of a stack."""
    from segassay_plugins.codecs._drawn.imagej import read_rois

    return read_rois(path)


@codec(suffixes=[".json"], reads="shapes", recognises=recognising.is_labelme, photograph=recognising.labelme_photograph)
def labelme(path: Path) -> Mask:
    """LabelMe's shapes of one image."""
    from segassay_plugins.codecs._drawn.labelme import read_labelme

    return read_labelme(path)


@codec(suffixes=[".txt"], reads="shapes", recognises=recognising.is_yolo, omits_empty=True)
def yolo(path: Path) -> Drawing:
    """YOLO's polygons of one image, with confidences if they are predictions."""
    from segassay_plugins.codecs._drawn.yolo import read_yolo

    return read_yolo(path)


@codec(suffixes=[".xml"], reads="listing", recognises=recognising.is_cvat)
def list_cvat(path: Path) -> Listing:
    """CVAT's XML 1.1, of many images or one video. Polygons and boxes need the extra `coco`."""
    from segassay_plugins.codecs._drawn import cvat

    return cvat.list_cvat(path)


@codec(suffixes=[".xml"], reads="labels", recognises=recognising.is_cvat)
def read_cvat(path: Path) -> Mask | MaskSequence:
    """CVAT's XML 1.1, of one image or of one video's tracks."""
    from segassay_plugins.codecs._drawn import cvat

    return cvat.read_cvat(path)


_Classes = Annotated[str | None, "The labels are classes with these names, as in 1=tumour,2=stroma, and not objects."]
_Size = Annotated[tuple[Annotated[int, Range(1)], ...] | None, "The height and the width, for shapes that state none."]
_Ignore = Annotated[int | None, "The void label, which is no object."]


@codec(suffixes=[".geojson"], writes="description", one_image=True)
def geojson(
    path: Path,
    labels: Path,
    host: Host,
    *,
    truth: Annotated[Path | None, "Write only the missed and the false objects, judged by this truth."] = None,
    iou: Annotated[float, Range(0.5, 1), "With a truth, two objects match if their IoU is above this."] = 0.5,
    classes: _Classes = None,
    ignore: _Ignore = None,
    detections: Annotated[bool, "Write QuPath's detections, which it shows faster than annotations."] = False,
    images: Annotated[Path | None, "The image on which the outlines lie."] = None,
    size: _Size = None,
    resize: Annotated[bool, "Resize the labels to their truth by nearest neighbour."] = False,
    resample: Annotated[bool, "Put the labels on their truth's grid by nearest neighbour."] = False,
) -> None:
    """GeoJSON for QuPath, or on the map of a GeoTIFF: the exact outline of each label of one image."""
    from segassay_plugins.codecs._drawn.exporting import write_geojson

    protocol = replace(_protocol(classes, ignore), size=size, resize=resize, resample=resample)
    write_geojson(path, labels, truth, images, protocol, iou, detections, host)


@codec(suffixes=[".json"], writes="description")
def coco(
    path: Path,
    labels: Path,
    host: Host,
    *,
    images: Annotated[Path | None, "The photographs, whose file names the tools look for."] = None,
    classes: _Classes = None,
    ignore: _Ignore = None,
    size: _Size = None,
) -> None:
    """COCO's instances, which CVAT and most other tools import. It needs the extra `coco`."""
    from segassay_plugins.codecs._drawn.exporting import write_coco

    write_coco(path, labels, images, replace(_protocol(classes, ignore), size=size), host)


def _protocol(classes: str | None, ignore: int | None) -> Protocol:
    entries = [entry.partition("=") for entry in classes.split(",")] if classes else []
    if not all(label.strip().isdecimal() and name.strip() for label, _, name in entries):
        raise InputError(f"Cannot read the classes {classes!r}. Write them as in 1=tumour,2=stroma.")
    names = {int(label): name.strip() for label, _, name in entries}
    return Protocol(task="instance", categories="ignore", by_name=False, ignore=ignore, class_names=names)
