"""DICOM Segmentation objects, through pydicom."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segassay_api import InputError, Mask, codec, missing_extra
from segassay_plugins.codecs._damage import damaged


@codec(suffixes=[".dcm", ".seg.dcm"], reads="labels")
def read_dicom_seg_labels(path: Path) -> Mask:
    """DICOM-SEG files, binary, fractional or label maps, with named segments that may overlap."""
    try:
        import pydicom
    except ModuleNotFoundError:
        raise missing_extra(f"Reading {path}", "dicom") from None
    from segassay_plugins.codecs._dicom_frames import assemble

    try:
        with _quietly():
            # From a file, pydicom would set aside as much memory as a damaged length asks for.
            return assemble(pydicom.dcmread(io.BytesIO(path.read_bytes())), path)
    except (InputError, MemoryError):
        raise
    except pydicom.errors.InvalidDicomError:
        raise InputError(f"{path} does not start with a DICOM header. Copy or save it again.") from None
    except Exception as error:  # A missing or wrong element surfaces as nearly any kind of error.
        raise damaged(path, "DICOM-SEG", str(error)[:300]) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """pydicom warns of and logs each value that breaks a rule of the standard, though few bear on the pixels."""

    def withhold(_: logging.LogRecord) -> bool:
        return False

    logging.getLogger("pydicom").addFilter(withhold)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.getLogger("pydicom").removeFilter(withhold)
