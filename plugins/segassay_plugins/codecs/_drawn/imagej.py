"""ImageJ's regions of interest: one in a `.roi` file, or a set in a `.zip`."""

import re
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from segassay_api import NO_CATEGORY, Drawing, Floats, InputError, Integers, Mask
from segassay_plugins.codecs._damage import damaged
from segassay_plugins.codecs._drawn.fills import FillList, Runs, Size, centre_fills, check_points, clipped, offsets
from segassay_plugins.codecs._drawn.sketch import WITHOUT_AREA, Sketch, check_fit, size_of, without_size

RULE = "ImageJ's ROIs hold the pixels whose centres are inside them, as in ImageJ."
MAX_BYTES = 2**28
_WRAP = 2**16
_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_NAME_WITH_SLICE = re.compile(r"(\d{4,6})-\d{4,6}-\d{4,6}(-\d+)?")


def read_rois(path: Path) -> Drawing:
    """Read the ROIs in the order of the archive."""
    rois = [_with_true_bounds(ImagejRoi.frombytes(content)) for content in _contents(path)]
    areas = [roi for roi in rois if roi.roitype in _AREAS and roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)]
    return Drawing(partial(_draw, path, areas, len(rois) - len(areas)), without_size(path))


def _with_true_bounds(roi: ImagejRoi) -> ImagejRoi:
    """Bounds are stored in 16 bits, and wrap round on a slide. A box or an oval there has them as floats too."""
    if roi.subpixelrect and not roi.composite:
        exact = {"left": roi.xd, "top": roi.yd, "right": roi.xd + roi.widthd, "bottom": roi.yd + roi.heightd}
        for side, place in exact.items():
            stored = getattr(roi, side)
            setattr(roi, side, stored + _WRAP * round((place - stored) / _WRAP))
    return roi


def _contents(path: Path) -> list[bytes]:
    if path.suffix.lower() == ".roi":
        _check_length(path.stat().st_size, path)
        return [path.read_bytes()]
    with zipfile.ZipFile(path) as archive:
        # macOS adds a `._name.roi` of its own for each file.
        entries = [each for each in archive.infolist() if re.search(r"(^|/)(?!\._)[^/]*\.roi$", each.filename.lower())]
        if not entries:
            raise InputError(f"{path} holds no ImageJ ROI. If it holds masks, unpack it.")
        _check_length(sum(entry.file_size for entry in entries), path)
        return [archive.read(entry) for entry in entries]


def _check_length(length: int, path: Path) -> None:
    if length > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES >> 20} MB of ROIs, which is the limit. Save a label image.")


def _draw(path: Path, rois: Sequence[ImagejRoi], without_area: int, canvas: Mask) -> Mask:
    size, fills = size_of(canvas, path), FillList(path)
    corners = np.reshape([[roi.left, roi.top, roi.right, roi.bottom] for roi in rois], (-1, 4)).astype(float)
    check_points(corners, path)
    remarks = {WITHOUT_AREA: without_area} | check_fit(corners, canvas, path)
    for roi in rois:
        fills.add(_filled(roi, size, path))
    categories = {number: roi.group or NO_CATEGORY for number, roi in enumerate(rois, 1)}
    owners = np.arange(1, len(rois) + 1)
    sketch = Sketch(path, RULE, fills.joined(), owners, categories, slices=_slices(rois, path), remarks=remarks)
    return sketch.on(canvas)


def _filled(roi: ImagejRoi, size: Size, path: Path) -> Runs:
    width, height = roi.right - roi.left, roi.bottom - roi.top
    if roi.roitype == ROI_TYPE.OVAL:
        return _rounded_box(roi, width, height, size)
    if roi.roitype == ROI_TYPE.RECT and not roi.composite:
        return _rounded_box(roi, min(roi.rounded_rect_arc_size, width), min(roi.rounded_rect_arc_size, height), size)
    rings = _rings(roi, path)
    points, polygons = np.concatenate([np.empty((0, 2)), *rings]), np.array([0, len(rings)])
    return centre_fills(points, offsets(rings), polygons, size, path, top_is_inside=False).runs


def _rings(roi: ImagejRoi, path: Path) -> list[Floats]:
    curved = InputError(
        f"{path}: the ROI {roi.name!r} is a curve that ImageJ computes when it opens it. "
        "Make it a polygon there, with Edit > Selection > Interpolate."
    )
    if roi.options & ROI_OPTIONS.SPLINE_FIT:
        raise curved
    try:
        rings = roi.coordinates(multi=True)
    except NotImplementedError:
        raise curved from None
    except (IndexError, OverflowError, RuntimeError, ValueError):
        raise damaged(path, "ImageJ ROI", f"the outline of {roi.name!r} cannot be read") from None
    found = [np.asarray(ring, np.float64) for ring in (rings if isinstance(rings, list) else [rings])]
    return found if roi.composite else [_as_imagej_rounds(ring) for ring in found if len(ring)]


def _as_imagej_rounds(ring: Floats) -> Floats:
    """ImageJ keeps corners in 32 bits, counted from the top left of their box. That decides some ties."""
    corner = ring.min(axis=0)
    return np.asarray((ring - corner).astype(np.float32) + corner)


def _rounded_box(roi: ImagejRoi, arc_width: int, arc_height: int, size: Size) -> Runs:
    """The ROI's box, with a quarter of an ellipse of this size at each corner. An oval is all corners."""
    rows = np.arange(max(roi.top, 0), min(roi.bottom, size[0]))
    inset = np.zeros(len(rows))
    if arc_height > 0:
        depth = np.minimum(rows + 0.5 - roi.top, roi.bottom - rows - 0.5)
        rise = (1 - 2 * depth / arc_height).clip(0)
        inset = arc_width / 2 * (1 - np.sqrt(1 - rise**2))
    skipped = np.ceil(inset - 0.5).astype(np.int64)
    return clipped(np.column_stack([rows, roi.left + skipped, roi.right - skipped]), size)


def _slices(rois: Sequence[ImagejRoi], path: Path) -> Integers:
    """Return each ROI's slice from 0, or -1. In a hyperstack, it is the depth or else the time."""
    depths, times = {roi.z_position for roi in rois} - {0}, {roi.t_position for roi in rois} - {0}
    if len(depths) > 1 and len(times) > 1:
        raise InputError(f"{path} has ROIs at several depths and several times. Save those of one time.")
    by_time = len(times) > 1 or (depths <= {1} and bool(times))
    slices = []
    for roi in rois:
        named = _NAME_WITH_SLICE.fullmatch(roi.name)  # The ROI Manager also goes by a name such as 0003-0120-0245.
        stated = (roi.t_position if by_time else roi.z_position) or max(roi.position, 0)
        slices.append(stated or (int(named[1]) if named else 0))
    return np.array(slices, np.int64) - 1
