"""Writing corrected labels into a copy of another program's mask file, which keeps all else that the file says."""

from dataclasses import replace
from pathlib import Path

from segassay_api import Correction, codec


@codec(suffixes=[".png"], writes="correction")
def correct_png(path: Path, correction: Correction) -> None:
    """Keeps a PNG's colour type, palette, transparency and chunks."""
    from segassay_plugins.codecs import _rewriting, png

    if _rewriting.is_region_map(correction.original):  # Its header states an encoding, which may have to change.
        png.write_png_labels.function(path, replace(correction.before, labels=correction.labels))
    else:
        _rewriting.picture(path, correction)


@codec(suffixes=[".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm"], writes="correction")
def correct_picture(path: Path, correction: Correction) -> None:
    """Keeps the palette, transparency and resolution of a BMP, GIF or PNM file."""
    from segassay_plugins.codecs import _rewriting

    _rewriting.picture(path, correction)


@codec(suffixes=[".tif", ".tiff"], writes="correction")
def correct_tiff(path: Path, correction: Correction) -> None:
    """Keeps a TIFF's tags, compression, palette, and ImageJ or OME description."""
    from segassay_plugins.codecs import _rewriting

    _rewriting.tiff(path, correction)


@codec(suffixes=[".npy"], writes="correction")
def correct_npy(path: Path, correction: Correction) -> None:
    """Keeps an array's number type."""
    from segassay_plugins.codecs import _rewriting

    _rewriting.npy(path, correction)


@codec(suffixes=[".npz"], writes="correction")
def correct_npz(path: Path, correction: Correction) -> None:
    """Keeps an array's name and number type, and the archive's other members."""
    from segassay_plugins.codecs import _rewriting

    _rewriting.npz(path, correction)


@codec(suffixes=[".nii", ".nii.gz"], writes="correction")
def correct_nifti(path: Path, correction: Correction) -> None:
    """Keeps a NIfTI file's header."""
    from segassay_plugins.codecs import _rewriting

    _rewriting.nifti(path, correction)
