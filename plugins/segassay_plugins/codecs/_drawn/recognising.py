"""Telling the tools' files apart by their content, since JSON, XML, text and ZIP files may hold anything."""

import json
import re
import zipfile
from pathlib import Path, PureWindowsPath

from segassay_api import InputError

MAX_BYTES = 2**30
_HEAD = 1 << 16
_GEOJSON = re.compile(r'"type"\s*:\s*"(Feature(Collection)?|(Multi)?Polygon|GeometryCollection)"')
_COCO = re.compile(r'"(annotations|segmentation|category_id|image_id)"\s*:')
_GEOMETRY = re.compile(r'"(features|geometry|geometries|coordinates)"\s*:')
_LABELME = re.compile(r'"shapes"\s*:\s*\[\s*(\]|\{.*"points"\s*:)|"image(Data|Path|Height)"\s*:', re.DOTALL)
_PHOTOGRAPH = re.compile(rb'"imagePath"\s*:\s*("(?:[^"\\]|\\.)*")')
_CVAT = re.compile(r"<annotations[\s>]")
_YOLO = re.compile(r"\s*(\Z|\d+(\.0*)?([ \t,;]+[-+]?[\d.]+([eE][-+]?\d+)?){4})")


def head(path: Path) -> str:
    """Return the start of a text file, in whichever of Unicode's encodings it is."""
    with path.open("rb") as file:
        start = file.read(_HEAD)
    return start.decode(json.detect_encoding(start), errors="replace")


def check_length(path: Path) -> None:
    """Refuse a text file of shapes that is too long to be read whole."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20:,} MB. Export its shapes as a label image.")


def is_geojson(path: Path) -> bool:
    """Whether a file is GeoJSON. A COCO file may quote some, so the keys that come first decide."""
    if path.suffix.lower() == ".geojson":
        return True
    text = head(path)
    own, other = _GEOMETRY.search(text), _COCO.search(text)
    if own is None or (other and other.start() < own.start()):
        return False
    return bool(_GEOJSON.search(text)) or own[1] == "coordinates" or '"coordinates"' in text


def is_labelme(path: Path) -> bool:
    """Whether a JSON file is LabelMe's."""
    text = head(path)
    return bool(_LABELME.search(text)) and not _COCO.search(text) and not _GEOJSON.search(text)


def labelme_photograph(path: Path) -> str | None:
    """Return the file name of the picture on which a LabelMe file was drawn."""
    found = _PHOTOGRAPH.search(path.read_bytes())
    try:
        return found and PureWindowsPath(json.loads(found[1].decode(errors="replace"), strict=False)).name
    except json.JSONDecodeError:
        raise InputError(f'{path} is not valid JSON. Write each backslash in its "imagePath" twice.') from None


def is_cvat(path: Path) -> bool:
    """Whether an XML file is CVAT's."""
    return bool(_CVAT.search(head(path)))


def is_yolo(path: Path) -> bool:
    """Whether a text file is empty, or begins with a class number and at least four more numbers."""
    return bool(_YOLO.match(head(path)))


def is_roi_set(path: Path) -> bool:
    """Whether a file is one of ImageJ's ROIs, or an archive of them."""
    if path.suffix.lower() == ".roi":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.lower().endswith(".roi") for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):  # The last two tell of a damaged version or name.
        return False
