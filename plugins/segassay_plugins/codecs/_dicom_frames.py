"""The frames of a DICOM-SEG file as one volume. Frames come in any order, and empty ones may be left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.encaps import generate_frames
from pydicom.pixels import iter_pixels
from pydicom.uid import JPEGLSLossless

from segassay_api import Bools, Floats, InputError, Integers, Mask, check_size, mask_from_classes
from segassay_plugins.codecs._arrays import narrowest
from segassay_plugins.codecs._damage import damaged, truncated
from segassay_plugins.codecs._placing import patient_grid, placed

_TOLERANCE = 0.03
"""How far a frame may lie from its slice, in pixels."""
_AS_NIFTI = "Convert it to NIfTI or NRRD, on the grid of its image."


def assemble(file: Dataset, path: Path) -> Mask:
    """The labels from the first slice that has a frame to the last, x first."""
    if "SegmentSequence" not in file:
        raise InputError(f"{path} is a DICOM file of modality {file.get('Modality')}, and no DICOM-SEG. {_AS_NIFTI}")
    frames = file.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
    if len(frames) != int(file.get("NumberOfFrames", 1)) or "PixelData" not in file:
        raise truncated(path)
    bits = len(frames) * file.Rows * file.Columns * file.BitsAllocated
    if not file.file_meta.TransferSyntaxUID.is_compressed and 8 * len(file.PixelData) < bits:
        raise truncated(path)
    shared = (file.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]

    def of_frames(group: str) -> list[Any]:
        """Each frame's entry of a functional group, which is its own or the one that all share."""
        if not all(group in frame or group in shared for frame in frames):
            raise InputError(f"{path} has no {group}, so its frames cannot be placed in a patient. {_AS_NIFTI}")
        return [(frame if group in frame else shared)[group][0] for frame in frames]

    measures = of_frames("PixelMeasuresSequence")
    in_plane = _steps_in_plane(of_frames("PlaneOrientationSequence"), measures, path)
    positions = np.array([entry.ImagePositionPatient for entry in of_frames("PlanePositionSequence")], float)
    steps, slices = _stacking(positions, in_plane, measures[0], path)
    shape = (int(file.Columns), int(file.Rows), int(slices.max()) + 1)
    check_size(shape, path)
    names = {int(each.SegmentNumber): str(each.get("SegmentLabel") or "") for each in file.SegmentSequence}
    if file.SegmentationType == "LABELMAP":
        mask = _from_label_map(file, names, slices, shape, path)
    else:
        names.pop(0, None)
        numbers = [int(entry.ReferencedSegmentNumber) for entry in of_frames("SegmentIdentificationSequence")]
        mask = _from_segments(file, numbers, names, slices, shape, path)
    mask = replace(mask, axes="whd", unit="mm", cropped=True)
    return placed(mask, patient_grid(positions[slices.argmin()], steps, path))


def _steps_in_plane(orientations: list[Any], measures: list[Any], path: Path) -> Floats:
    """The moves to the next column and the next row. `PixelSpacing` gives the distance between rows first."""
    directions = np.array([entry.ImageOrientationPatient for entry in orientations], float).reshape(-1, 2, 3)
    sizes = np.array([entry.PixelSpacing for entry in measures], float)
    steps = directions * sizes[:, ::-1, None]
    if not np.allclose(steps, steps[0], rtol=0, atol=1e-4 * sizes.max()):
        raise InputError(f"The frames of {path} differ in direction or pixel size, so they form no volume. {_AS_NIFTI}")
    return np.array(steps[0])


def _stacking(positions: Floats, in_plane: Floats, measures: Dataset, path: Path) -> tuple[Floats, Integers]:
    """The steps along all three axes, and the slice of each frame."""
    normal = np.cross(*in_plane)
    if not np.linalg.norm(normal) > 0 or not np.isfinite(positions).all():
        raise damaged(path, "DICOM-SEG", "the position of its frames is impossible")
    normal /= np.linalg.norm(normal)
    moves = positions - positions[(positions @ normal).argmin()]
    heights = moves @ normal
    gaps = np.diff(np.sort(heights))
    smallest_gap = gaps[gaps > _TOLERANCE * np.linalg.norm(in_plane[0])].min(initial=np.inf)
    # The distance between slices is optional, and their thickness is often but not always the same.
    stated = [abs(float(measures.get(name) or 0)) for name in ("SpacingBetweenSlices", "SliceThickness")]
    for distance in (*stated, smallest_gap if np.isfinite(smallest_gap) else 1.0):
        if not 0 < distance < np.inf:
            continue
        slices = np.rint(heights / distance).clip(max=2**40).astype(np.int64)
        # The second step follows the frames themselves, as a tilted gantry or a rounded distance needs.
        for step in (normal * distance, moves[slices.argmax()] / slices.max() if slices.any() else normal):
            steps = np.vstack([in_plane, step])
            misses = (moves - np.outer(slices, step)) @ np.linalg.inv(steps)
            if np.abs(misses).max() <= _TOLERANCE and abs(step @ normal / distance - 1) <= _TOLERANCE:
                return steps, slices
    raise InputError(f"The frames of {path} are not evenly spaced slices, so they form no volume. {_AS_NIFTI}")


def _from_label_map(file: Dataset, names: dict[int, str], slices: Integers, shape: tuple[int, ...], path: Path) -> Mask:
    """Each pixel holds its segment's number. A background other than 0 exchanges its number with that of 0."""
    background = int(file.get("PixelPaddingValue") or 0)
    labels = _stacked(file, slices, shape, path, background)
    if background:
        labels = np.where(labels == background, 0, np.where(labels == 0, background, labels))
    names = {number or background: name for number, name in names.items() if number != background}
    return Mask(narrowest(labels), class_names=_without_blanks(names), exact=True)


def _from_segments(
    file: Dataset, numbers: list[int], names: dict[int, str], slices: Integers, shape: tuple[int, ...], path: Path
) -> Mask:
    """Each frame holds one slice of the segment with its number."""
    if unknown := set(numbers) - names.keys():
        raise damaged(path, "DICOM-SEG", f"a frame belongs to segment {min(unknown)}, which it does not describe")
    if file.SegmentationType == "FRACTIONAL":
        full = int(file.MaximumFractionalValue)
        if any((frame[frame != 0] != full).any() for frame in _frames(file, range(len(numbers)))):
            if len(set(numbers)) > 1:
                raise InputError(f"{path} holds fractions for several segments. Save it as BINARY, or one in a file.")
            return Mask(_stacked(file, slices, shape, path) / np.float32(full))

    def voxels(number: int) -> Bools:
        own = np.flatnonzero(np.equal(numbers, number)).tolist()
        volume = np.zeros(shape, bool, order="F")
        for frame, index in zip(_frames(file, own), slices[own], strict=True):
            volume[:, :, index] |= frame != 0
        return volume

    joined = mask_from_classes(((number, voxels(number)) for number in sorted(set(numbers))), max(names))
    return Mask(joined.labels, class_names=_without_blanks(names), members=joined.members, exact=True)


def _without_blanks(names: dict[int, str]) -> dict[int, str]:
    return {number: name for number, name in names.items() if name}


def _stacked(file: Dataset, slices: Integers, shape: tuple[int, ...], path: Path, fill: int = 0) -> NDArray[Any]:
    if len(np.unique(slices)) < len(slices):
        raise InputError(f"{path} has several frames for one slice, such as time points. Save each in its own file.")
    volume = np.full(shape, fill, np.uint8 if file.BitsAllocated <= 8 else np.uint16, order="F")
    for frame, index in zip(_frames(file, range(len(slices))), slices, strict=True):
        volume[:, :, index] = frame
    return volume


def _frames(file: Dataset, indices: Sequence[int]) -> Iterator[NDArray[Any]]:
    """One frame at a time, x first. All at once, the frames of a hundred segments would take gigabytes."""
    pixels, syntax = file.Rows * file.Columns, file.file_meta.TransferSyntaxUID
    if syntax == JPEGLSLossless:  # pydicom would need one more library for it.
        packed = list(generate_frames(file.PixelData, number_of_frames=int(file.get("NumberOfFrames", 1))))
        for index in indices:
            frame = np.empty((file.Rows, file.Columns), f"u{file.BitsAllocated // 8}")
            yield imagecodecs.jpegls_decode(packed[index], out=frame).T
        return
    if syntax.is_compressed or file.BitsAllocated != 1:
        yield from (frame.T for frame in iter_pixels(file, indices=indices, raw=True))
        return
    # Frames of single bits follow each other without padding, so one may start inside a byte.
    data = np.frombuffer(file.PixelData, np.uint8)
    for start in (index * pixels for index in indices):
        bits = np.unpackbits(data[start // 8 : (start + pixels + 7) // 8], bitorder="little")
        yield bits[start % 8 :][:pixels].reshape(file.Rows, file.Columns).T
