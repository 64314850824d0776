"""NIfTI-1 and NIfTI-2 volumes. nibabel reads and writes their headers.

Arrays keep the file's own axis order, as they do in nibabel, and are never reoriented.
"""

import gzip
import logging
import math
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Mask, Pixels, Segmentation, check_size, codec
from segassay_plugins.codecs._arrays import array_mask, narrowest, only_mask
from segassay_plugins.codecs._damage import check_room, damaged, truncated

_SUFFIXES = [".nii", ".nii.gz"]
_UNITS = {"meter": "m", "mm": "mm", "micron": "um"}
_DIRECTIONS = ("LR", "PA", "IS")
_LONGEST_HEADER = 540
_LONGEST_NIFTI1_SIDE = 2**15 - 1


@codec(suffixes=_SUFFIXES, reads="image")
def read_nifti_image(path: Path) -> Pixels:
    """NIfTI scans, with their intensity scaling applied."""
    return _decode(path).labels


@codec(suffixes=_SUFFIXES, reads="labels")
def read_nifti_labels(path: Path) -> Mask:
    """NIfTI label volumes, with spacing, unit and orientation."""
    return _decode(path)


@codec(suffixes=_SUFFIXES, writes="labels")
def write_nifti_labels(path: Path, data: Segmentation) -> None:
    """A label volume with its spacing, unit and orientation, and its first voxel at the origin."""
    import imagecodecs

    nibabel = _nibabel()
    mask = only_mask(data, "NIfTI")
    if mask.labels.ndim not in (2, 3):
        raise InputError(f"A NIfTI file holds 2-D or 3-D labels, but these have shape {mask.shape}. Save them as .npz.")
    labels = narrowest(mask.labels)
    spacing = mask.spacing or (1.0,) * labels.ndim
    version = nibabel.Nifti1Image if max(labels.shape) <= _LONGEST_NIFTI1_SIDE else nibabel.Nifti2Image
    image = version(labels, _affine(mask.orientation, spacing) if mask.orientation else None, dtype=labels.dtype)
    image.header.set_zooms(spacing)
    image.header.set_xyzt_units(next((name for name, unit in _UNITS.items() if unit == mask.unit), None))
    content = image.to_bytes()
    path.write_bytes(imagecodecs.gzip_encode(content, level=1) if path.suffix.lower() == ".gz" else content)


def _nibabel() -> Any:
    try:
        import nibabel
    except ModuleNotFoundError:
        raise InputError("NIfTI files need nibabel. Install it with: pip install nibabel") from None
    return nibabel


def _decode(path: Path) -> Mask:
    nibabel = _nibabel()
    data = np.fromfile(path, np.uint8)
    zipped = data[:2].tobytes() == b"\x1f\x8b"
    header = _header(data, zipped, path)
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    if math.prod(shape[3:]) > 1:
        raise InputError(f"{path} has shape {shape}, which is more than one volume. Save each in a file of its own.")
    if min(shape) < 1:
        raise damaged(path, "NIfTI", f"it states the shape {shape}")
    shape = shape[:3]
    check_size(shape, path)
    offset = max(header.get_data_offset(), header.single_vox_offset)
    size = offset + math.prod(shape) * dtype.itemsize
    check_room(size, len(data), path)
    content = _gunzip(data, size, path) if zipped else data
    if len(content) < size:
        raise truncated(path)
    mask = array_mask(np.ndarray(shape, dtype, content, offset, order="F"), path)
    codes = nibabel.aff2axcodes(header.get_best_affine())[: len(shape)]
    return replace(
        mask,
        labels=nibabel.volumeutils.apply_read_scaling(mask.labels, *header.get_slope_inter()),
        # The shortest decimal of each 32-bit value: 3.3, and not 3.299999952.
        spacing=tuple(float(str(zoom)) for zoom in header.get_zooms()[:3]),
        unit=_UNITS.get(nibabel.nifti1.unit_codes.label.get(int(header["xyzt_units"]) % 8)),
        orientation="".join(codes) if (header["sform_code"] or header["qform_code"]) and all(codes) else None,
    )


def _header(data: NDArray[np.uint8], zipped: bool, path: Path) -> Any:
    nibabel = _nibabel()
    try:
        unpacker = zlib.decompressobj(16 + zlib.MAX_WBITS)
        start = unpacker.decompress(data.data, _LONGEST_HEADER) if zipped else data[:_LONGEST_HEADER].tobytes()
        for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
            if kind.may_contain_header(start):
                header = kind(start[: kind.sizeof_hdr], check=False)
                header.check_fix(_Repairs(logging.getLogger("segassay"), {"path": path}))
                return header
    except (zlib.error, nibabel.spatialimages.HeaderDataError) as error:
        raise damaged(path, "NIfTI", error) from None
    raise InputError(f"{path} does not start with a NIfTI header. Copy or save it again.")


class _Repairs(logging.LoggerAdapter[logging.Logger]):
    """Passes on what nibabel assumes for a faulty header, with the file's name. Its errors are raised anyway."""

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if logging.WARNING <= level < logging.ERROR and self.extra:
            self.logger.warning("%s has a faulty header: %s.", self.extra["path"], msg)


def _gunzip(data: NDArray[np.uint8], size: int, path: Path) -> Any:
    import imagecodecs

    # libdeflate is many times faster than zlib, but takes only one gzip member, which ends with its length.
    try:
        if int.from_bytes(data[-4:].tobytes(), "little") == size % 2**32:
            return imagecodecs.gzip_decode(data, out=np.empty(size, np.uint8).data)  # type: ignore[arg-type]
        with gzip.open(path) as stream:
            return bytearray(stream.read(size))
    except EOFError:
        raise truncated(path) from None
    except (zlib.error, gzip.BadGzipFile, imagecodecs.GzipError):
        raise damaged(path, "NIfTI", "it does not decompress") from None


def _affine(orientation: str, spacing: tuple[float, ...]) -> NDArray[np.float64]:
    axes = [axis for code in orientation for axis, codes in enumerate(_DIRECTIONS) if code in codes]
    if not len(set(axes)) == len(orientation) == len(spacing):
        raise InputError(
            f"The orientation {orientation!r} must give each of {len(spacing)} axes a code, as 'RAS' does."
        )
    steps = [-size if code in "LPI" else size for code, size in zip(orientation, spacing, strict=True)]
    affine = np.zeros((4, 4))
    affine[[*axes, *sorted({0, 1, 2, 3} - set(axes))], range(4)] = [*steps, 1, 1][:4]
    return affine
