"""The pages of a TIFF file as one picture or volume."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, FILLORDER, PHOTOMETRIC, FileHandle, TiffFile, TiffPage, TiffPageSeries

from segassay_api import InputError, Mask, check_size, is_large
from segassay_plugins.codecs._arrays import MOST_AXES
from segassay_plugins.codecs._damage import damaged, truncated
from segassay_plugins.codecs._raster import ORIENTATION_TAG, Raster, known_orientation, palette_colours
from segassay_plugins.codecs._tiff_lzw import tables_start_well

_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_DIRECT = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_LETTERS = {"Z": "d", "Y": "h", "X": "w", "C": "c"}


@contextmanager
def opened(path: Path) -> Iterator[TiffFile]:
    """Whatever tifffile raises or logs about the file becomes one message that names it."""
    complaints, thread = [], threading.get_ident()

    def withhold(record: logging.LogRecord) -> bool:
        if record.thread == thread and "GDAL_NODATA" not in record.getMessage():  # `_geotiff` reads that tag itself.
            complaints.append(record.getMessage())
        return record.thread != thread

    logging.getLogger("tifffile").addFilter(withhold)
    try:
        with TiffFile(path) as file:
            yield file
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A wrong tag surfaces as nearly any kind of error.
        raise damaged(path, "TIFF", error) from error
    finally:
        logging.getLogger("tifffile").removeFilter(withhold)
    if complaints:
        logging.getLogger("segassay").warning("%s was read despite a fault: %s", path, complaints[0])


def decode(file: TiffFile, path: Path, *, as_labels: bool) -> Raster:
    """The file's samples. Labels stay as stored, where a picture has inks and inverted greys resolved."""
    _check_complete(file, path)
    parts = _full_size_series(file, path)
    page = parts[0].keyframe
    orientation = known_orientation(page.tags.valueof(ORIENTATION_TAG))
    stored_axes = _stored_axes(file, parts[0], as_labels=as_labels)
    samples, axes = _samples(parts, stored_axes, path, as_labels=as_labels)
    if orientation != 1 and not axes.endswith("hw"):  # A raster is turned upright by its last two axes.
        samples = np.moveaxis(samples, (axes.index("h"), axes.index("w")), (-3, -2))
        axes = axes.replace("h", "").replace("w", "") + "hw"
    if samples.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {samples.dtype} values. Save it with integers or real numbers.")
    white = 2**page.bitspersample - 1 if samples.dtype.kind == "u" and page.bitspersample in range(1, 8) else None
    if samples.dtype == bool:
        samples, white = samples.view(np.uint8), 1
    lossy = page.compression in _JPEG
    if page.photometric not in _DIRECT and not (lossy and page.photometric == PHOTOMETRIC.YCBCR):
        samples = _from_inks(samples, page, path)
    elif page.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u" and not as_labels:
        samples = (white or np.iinfo(samples.dtype).max) - samples
    return Raster(path, samples, _palette(page), white, orientation, lossy, axes)


def has_alpha_band(file: TiffFile) -> bool:
    """Whether it is a GeoTIFF of one band and alpha. For GDAL, such an alpha of 0 marks the pixels without data."""
    page = file.pages.first
    return file.is_geotiff and page.samplesperpixel == 2 and bool(set(page.extrasamples) & set(_ALPHAS))


def small_mask(file: TiffFile, path: Path) -> Mask:
    """A mask that is decoded as a whole."""
    raster = decode(file, path, as_labels=True)
    if not has_alpha_band(file):
        return raster.mask()
    band, alpha = (replace(raster, samples=samples).mask() for samples in np.split(raster.samples, 2, axis=-1))
    return replace(band, void=alpha.labels == 0)


def large_mask(file: TiffFile, path: Path) -> Mask | None:
    """A large mask whose pixels stay in the file. None if it is small, or must be converted as a whole."""
    _check_complete(file, path)
    series, *others = _full_size_series(file, path)
    page = series.keyframe
    is_upright = known_orientation(page.tags.valueof(ORIENTATION_TAG)) == 1
    is_plain = is_upright and page.photometric in _DIRECT and page.compression not in _JPEG
    if others or not is_plain or not is_large(series.shape):
        return None
    from segassay_plugins.codecs._tiff_tiles import in_tiles

    array = in_tiles(file, series, path)
    if array is None:
        return None
    stored_axes = _stored_axes(file, series, as_labels=True)
    kept = [index for index, axis in enumerate(stored_axes) if array.shape[index] > 1 or axis in "ZYX"]
    labels, palette = array.along(kept), _palette(page)
    return Mask(
        labels.astype(np.uint8) if array.dtype == bool else labels,
        axes="".join(_LETTERS.get(stored_axes[index], "?") for index in kept),
        palette={} if palette is None else palette_colours(palette.tobytes()),
    )


def _stored_axes(file: TiffFile, series: TiffPageSeries, *, as_labels: bool) -> str:
    """tifffile's letter for each axis, with S only for the samples of a colour, and Q for an unknown axis."""
    axes, page, imagej = series.axes, series.keyframe, file.imagej_metadata or {}
    # Unless it is told otherwise, tifffile writes the slices of an ImageJ stack as channels.
    if axes in ("CYX", "IYX") and "spacing" in imagej and imagej.get("mode") != "composite":
        return "ZYX" if as_labels or axes == "IYX" else axes
    if not as_labels or has_alpha_band(file):
        return axes
    # It also writes three or four slices as colour planes.
    if series.kind == "shaped" and not axes.endswith("S"):
        return axes.replace("S", "Q")
    has_bands = page.photometric == PHOTOMETRIC.MINISBLACK and not set(page.extrasamples) & set(_ALPHAS)
    return axes.replace("S", "C") if has_bands or series.dtype.kind == "f" else axes


def _check_complete(file: TiffFile, path: Path) -> None:
    """tifffile would return the pages that it can still reach."""
    if not len(file.pages):
        raise truncated(path)
    handle, last = file.filehandle, file.pages[-1]
    ends = [offset + length for offset, length in zip(last.dataoffsets, last.databytecounts, strict=False)]
    if file.imagej_metadata and file.pages.first.is_final:
        ends.append(file.pages.first.dataoffsets[0] + file.imagej_metadata.get("images", 1) * file.pages.first.nbytes)
    handle.seek(file.pages.next_page_offset or 0)
    has_more_pages = handle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize)
    has_data = any(ends) or file.is_geotiff  # GDAL may leave out every tile of an empty raster.
    if has_more_pages or not has_data or max(ends, default=0) > handle.size:
        raise truncated(path)


def _full_size_series(file: TiffFile, path: Path) -> list[TiffPageSeries]:
    pictures = [series for series in file.series if not series.keyframe.is_mask] or file.series
    parts = [series for series in pictures if not series.keyframe.is_reduced] or pictures
    if len({(series.shape, series.dtype) for series in parts}) > 1:
        found = ", ".join(dict.fromkeys(f"{'x'.join(map(str, series.shape))} {series.dtype}" for series in parts))
        raise InputError(f"{path} holds pages that form no volume ({found}). Save each in a file of its own.")
    return parts


def _samples(parts: list[TiffPageSeries], stored_axes: str, path: Path, *, as_labels: bool) -> tuple[NDArray[Any], str]:
    """The samples with their channels last, and the letters of the other axes."""
    axes, shape = "I" + stored_axes, (len(parts), *parts[0].shape)
    channels = [index for index, axis in enumerate(axes) if axis in ("S" if as_labels else "SC")]
    others = [index for index in range(len(axes)) if index not in channels]
    kept = [index for index in others if shape[index] > 1 or axes[index] in "ZYX"]
    sides = [shape[index] for index in kept]
    if len(sides) > (MOST_AXES if as_labels else 3):
        raise InputError(
            f"{path} has the axes {parts[0].axes} of sizes {parts[0].shape}, which is more than one volume. "
            "Save each channel or time point in a file of its own."
        )
    check_size(sides, path)
    _check_data(parts, path)
    # Workers give the parallelism.
    arrays = [series.asarray(maxworkers=1) for series in parts]
    stacked = np.stack(arrays) if len(arrays) > 1 else arrays[0][None]
    depth = math.prod(shape[index] for index in channels)
    samples = stacked.transpose(*others, *channels).reshape(*[1] * (2 - len(sides)), *sides, depth)
    return samples, "".join(_LETTERS.get(axes[index], "?") for index in kept) if len(kept) > 1 else "hw"


def _check_data(parts: list[TiffPageSeries], path: Path) -> None:
    if not parts[0].size:
        raise damaged(path, "TIFF", "it has no pixels")
    check_size(parts[0].keyframe.tile or (), f"A tile of {path}")
    # tifffile would fill what a page lacks with zeros.
    pages = [page for series in parts for page in (series.pages if series.dataoffset is None else ())]
    if any(page is None or len(page.dataoffsets) < math.prod(page.chunked) for page in pages):
        raise damaged(path, "TIFF", "some of the pages, strips or tiles that it describes are missing")
    if not all(map(_lzw_is_safe, pages)):
        raise damaged(path, "TIFF", "its LZW data does not decompress")
    if sum(series.nbytes for series in parts if series.dataoffset is not None) > path.stat().st_size:
        raise truncated(path)


def _lzw_is_safe(page: Any) -> bool:
    if page.compression != COMPRESSION.LZW or page.keyframe.fillorder != FILLORDER.MSB2LSB:
        return True
    # The page may be in another file of an OME set, which is closed until it is read.
    with FileHandle(page.parent.filehandle.path) as handle:
        strips: Any = handle.read_segments(page.dataoffsets, page.databytecounts)
        return all(tables_start_well(strip) for strip, _ in strips if strip)


def _from_inks(samples: NDArray[Any], page: TiffPage, path: Path) -> NDArray[Any]:
    if page.photometric != PHOTOMETRIC.SEPARATED or samples.shape[-1] < 4 or samples.dtype.kind != "u":
        space = getattr(page.photometric, "name", page.photometric)
        raise InputError(f"{path} uses the colour space {space}. Save it as RGB or grey.")
    top = np.iinfo(samples.dtype).max
    light = (top - samples).astype(np.float32)
    resolved: NDArray[Any] = np.rint(light[..., :3] * light[..., 3:4] / top).astype(samples.dtype)
    return resolved


def _palette(page: TiffPage) -> NDArray[np.uint8] | None:
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    # The standard asks for 16-bit entries, but some programs write 8-bit ones.
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
