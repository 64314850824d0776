"""HDF5 data sets, through h5py."""

from pathlib import Path

from segassay_api import Mask, codec


@codec(suffixes=[".h5", ".hdf5", ".hdf"], magic=[b"\x89HDF\r\n\x1a\n"], reads="labels")
def read_hdf5_labels(path: Path) -> Mask:
    """The only array of an HDF5 file, or the one that is named, as in cells.h5/labels. Any size is read in blocks."""
    from segassay_plugins.codecs._hdf5 import read_labels

    return read_labels(path)
