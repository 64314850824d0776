"""Writing new labels into a copy of another program's mask file, with all else that the file says."""

import struct
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from segassay_api import Correction, Labels, Mask
from segassay_plugins.codecs.png import label_palette

_CHANNELS = np.array([1, 2**8, 2**16])
_PNG_SIGNATURE, _PNG_DEPTH_AND_COLOUR = 8, slice(24, 26)
_PNG_PIXELS = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"hIST")
_PNG_OF_ONE_DEPTH = (b"tRNS", b"bKGD", b"sBIT")
# tifffile writes the description, resolution, software and palette itself. A range of values may no longer hold.
_TIFF_NOT_COPIED = {270, 282, 283, 296, 305, 320} | {280, 281, 340, 341} | {292, 293}
_TIFF_FAX = (2, 3, 4)  # By number, since their names differ between versions of tifffile.


def is_region_map(path: Path) -> bool:
    """Whether a PNG file has segassay's own header."""
    return b"tEXtsegassay\0" in path.read_bytes()


def _typed(labels: Labels, dtype: np.dtype[Any]) -> NDArray[Any]:
    """In the old type, or in a wider one if a new label needs it."""
    for kind in (dtype, np.uint8, np.uint16, np.int32):
        typed = labels.astype(kind)
        if typed.itemsize >= dtype.itemsize and np.array_equal(typed, labels):
            return typed
    return labels


def _samples(old: NDArray[Any], mask: Mask, labels: Labels) -> NDArray[Any]:
    """The labels as a picture stores them: turned as it is, and in its channels."""
    turn = mask.exif_orientation
    labels = labels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]
    labels = labels.T if turn >= 5 else labels
    if old.ndim == 2 or not (mask.colour_coded or _typed(labels, mask.labels.dtype).dtype == old.dtype):
        return _typed(labels, old.dtype if old.dtype == bool else mask.labels.dtype)
    new = old.copy()
    shades, alpha = new[..., : 3 if new.shape[-1] > 2 else 1], new[..., -1]
    if new.shape[-1] in (2, 4) and not alpha.min() == alpha.max() != 0:
        if (shades == shades[0, 0]).all():  # The transparency is the mask.
            alpha[:] = labels
            return new
        alpha[:] = np.where(labels != 0, alpha.max(), 0)
    shades[:] = labels[..., None] // _CHANNELS % 2**8 if mask.colour_coded else labels[..., None]
    return new


def _palette(old: NDArray[Any], length: int, white: int) -> NDArray[Any]:
    """The old colours, and a new one for each further label."""
    usual = np.frombuffer(label_palette(), np.uint8).reshape(-1, 3)[1:]
    further = usual[np.arange(len(old) - 1, length - 1) % len(usual)]
    return np.concatenate([old, further.astype(int) * (white // 255)])


def picture(path: Path, correction: Correction) -> None:
    """Write a corrected copy of a file that Pillow writes."""
    old, mask, labels = correction.original, correction.before, correction.labels
    with PIL.Image.open(old) as before:
        is_grey_gif = before.format == "GIF" and not mask.palette  # Its labels are the greys, and not their indices.
        samples = _samples(np.asarray(before.convert("L") if is_grey_gif else before), mask, labels)
        after = PIL.Image.fromarray(samples)
        if is_grey_gif and before.mode == "P" and "transparency" in before.info:
            before.info["transparency"] = (before.getpalette() or [0])[3 * before.info["transparency"]]
        if before.mode == "P" and not is_grey_gif and samples.dtype == np.uint8:
            palette = _palette(np.reshape(before.getpalette() or (), (-1, 3)), int(samples.max()) + 1, 255)
            after.putpalette(palette.ravel().tolist())
        if before.format != "PNG":
            said = {key: before.info[key] for key in ("dpi", "transparency", "comment") if key in before.info}
            after.save(path, before.format, optimize=False, **said)
            return
    png, pixels = old.read_bytes(), BytesIO()
    depth = png[_PNG_DEPTH_AND_COLOUR][0]
    after.save(pixels, "PNG", **({"bits": depth} if int(samples.max()) < 2**depth else {}))
    path.write_bytes(_with_chunks_of(png, pixels.getvalue()))


def _with_chunks_of(old: bytes, new: bytes) -> bytes:
    """Pillow would keep only the chunks that it knows. They stay in order, with the new ones in place of the old."""
    alike = old[_PNG_DEPTH_AND_COLOUR] == new[_PNG_DEPTH_AND_COLOUR]
    fresh, parts = list(_chunks(new)), [new[:_PNG_SIGNATURE]]
    for kind, chunk in _chunks(old):
        if kind in _PNG_PIXELS:
            while fresh and _PNG_PIXELS.index(fresh[0][0]) <= _PNG_PIXELS.index(kind) and kind != b"hIST":
                parts.append(fresh.pop(0)[1])
        elif alike or kind not in _PNG_OF_ONE_DEPTH:
            parts.append(chunk)
    return b"".join(parts + [chunk for _, chunk in fresh])


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    start, kind = _PNG_SIGNATURE, b""
    while kind != b"IEND" and start + 12 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        end = start + length + 12
        yield kind, png[start:end]
        start = end


def tiff(path: Path, correction: Correction) -> None:
    """Write a corrected copy of a TIFF file."""
    from tifffile import COMPRESSION, TIFF, TiffFile, imwrite

    from segassay_plugins.codecs._tiff_microscopy import imagej_offset
    from segassay_plugins.codecs._tiff_pages import has_alpha_band

    old, mask, labels = correction.original, correction.before, correction.labels
    with TiffFile(old) as file:
        page = file.pages.first
        stored, planes = page.asarray(), page.axes.startswith("S")
        if offset := imagej_offset(file, stored):
            mask, labels = replace(mask, labels=stored), labels.astype(np.int64) + offset
        stored = np.moveaxis(stored, 0, -1) if planes else stored
        if has_alpha_band(file):
            samples = np.dstack([_samples(stored[..., 0], mask, labels), stored[..., 1]])
        else:
            samples = _samples(stored, mask, labels)
        if file.is_ome and samples.dtype != page.dtype:
            raise ValueError(f"its OME header states {page.dtype}. Use a lower label.")
        layered, palette = samples.ndim == 3, page.colormap
        if palette is not None:
            palette = _palette(palette.T, 256**samples.itemsize, 65535 if palette.max() > 255 else 255).T
        fax = page.compression in _TIFF_FAX
        imwrite(
            path,
            np.moveaxis(samples, -1, 0) if planes and layered else samples,
            byteorder=file.byteorder,
            bigtiff=file.is_bigtiff,
            photometric=page.photometric if layered or page.samplesperpixel == 1 else "minisblack",
            planarconfig=page.planarconfig if layered else None,
            extrasamples=page.extrasamples if layered else None,
            colormap=None if palette is None else palette.astype(np.uint16),
            compression=COMPRESSION.PACKBITS if fax else page.compression,
            resolution=(page.tags.valueof(282), page.tags.valueof(283)) if {282, 283} <= {*page.tags.keys()} else None,
            resolutionunit=page.resolutionunit if 282 in page.tags else None,
            description=page.description.encode() or None,
            software=page.software.encode() or False,
            extratags=[tag.astuple() for tag in page.tags if tag.code not in TIFF.TAG_FILTERED | _TIFF_NOT_COPIED],
            metadata=None,
            ome=False,
            maxworkers=1,
        )


def npy(path: Path, correction: Correction) -> None:
    """Write a corrected copy of an NPY file."""
    mask, labels = correction.before, correction.labels
    with path.open("wb") as stream:
        np.save(stream, _typed(labels, mask.labels.dtype))


def npz(path: Path, correction: Correction) -> None:
    """Write a corrected copy of an NPZ archive."""
    old, mask, labels = correction.original, correction.before, correction.labels
    with zipfile.ZipFile(old) as before, zipfile.ZipFile(path, "w") as after:
        for member in before.infolist():
            content = before.read(member)
            if member.filename == "labels.npy" or len(before.infolist()) == 1:
                array = BytesIO()
                np.save(array, _typed(labels, mask.labels.dtype))
                content = array.getvalue()
            after.writestr(member, content)


def nifti(path: Path, correction: Correction) -> None:
    """Write a corrected copy of a NIfTI file."""
    import nibabel

    old, mask, labels = correction.original, correction.before, correction.labels
    before: Any = nibabel.load(old)
    array = _typed(labels, mask.labels.dtype).reshape(before.shape)
    type(before)(array, None, before.header, dtype=array.dtype).to_filename(path)
