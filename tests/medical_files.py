"""Writers of Slicer and DICOM-SEG files, which leave out all that they may."""

import gzip

import numpy as np

AFFINE = np.array([[0, -1.1, 0, -31.3], [0.7, 0, 0, 12.9], [0, 0, 2.5, 140.2], [0, 0, 0, 1]])
"""From an index to RAS."""
_LPS = np.diag([-1, -1, 1, 1]) @ AFFINE


def write_slicer(stem, segments):
    """A layer for each named segment, cropped to their common box."""
    layers = np.array(list(segments.values()), np.uint8)
    inside = np.argwhere(layers.any(axis=0))
    layers = layers[(slice(None), *map(slice, inside.min(axis=0), inside.max(axis=0) + 1))]
    vectors = [f"({','.join(map(str, vector))})" for vector in (*_LPS[:3, :3].T, _LPS[:3] @ [*inside.min(axis=0), 1])]
    lines = [
        "NRRD0004\ntype: unsigned char\ndimension: 4\nspace: left-posterior-superior",
        f"sizes: {' '.join(map(str, layers.shape))}\nspace directions: none {' '.join(vectors[:3])}",
        f"kinds: list domain domain domain\nencoding: gzip\nspace origin: {vectors[3]}",
    ]
    for index, name in enumerate(segments):
        lines.append(f"Segment{index}_Name:={name}\nSegment{index}_Layer:={index}\nSegment{index}_LabelValue:=1")
    path = stem.with_suffix(".seg.nrrd")
    path.write_bytes("\n".join(lines).encode() + b"\n\n" + gzip.compress(layers.tobytes("F"), mtime=0))
    return path


def write_dicom_seg(stem, segments):
    """A binary frame for each slice in which a named segment has voxels, from the last slice to the first."""
    from pydicom import Dataset

    def item(**elements):
        dataset = Dataset()
        dataset.update(elements)
        return dataset

    frames, groups = [], []
    for number, voxels in enumerate(segments.values(), 1):
        for index in np.flatnonzero(voxels.any(axis=(0, 1)))[::-1]:
            frames.append(voxels[:, :, index].T)
            position = item(ImagePositionPatient=(_LPS[:3] @ [0, 0, index, 1]).round(6).tolist())
            segment = item(ReferencedSegmentNumber=number)
            groups.append(item(PlanePositionSequence=[position], SegmentIdentificationSequence=[segment]))
    directions = (_LPS[:3, :2] / (0.7, 1.1)).T.ravel().tolist()
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=directions)],
        PixelMeasuresSequence=[item(PixelSpacing=[1.1, 0.7], SliceThickness=2.5)],
    )
    file = item(
        SOPClassUID="1.2.840.10008.5.1.4.1.1.66.4",
        SOPInstanceUID="1.2.3",
        SpecificCharacterSet="ISO_IR 192",
        Modality="SEG",
        SegmentationType="BINARY",
        Rows=len(frames[0]),
        Columns=len(frames[0][0]),
        NumberOfFrames=len(frames),
        BitsAllocated=1,
        SegmentSequence=[item(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(segments, 1)],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
        PixelData=np.packbits(np.array(frames, bool), bitorder="little").tobytes(),
    )
    path = stem.with_suffix(".dcm")
    file.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path
