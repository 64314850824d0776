"""One array in NumPy's format, read without pickles."""

from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from segassay_api import InputError, check_size


def read_array(stream: IO[bytes], path: Path, channels: int = 1) -> NDArray[Any]:
    """Check the header, then read. A last axis of up to `channels` does not count towards the size limit."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.kind not in "biuf":
        found = "pickled Python objects, which could run code" if dtype.hasobject else f"{dtype} values"
        raise InputError(f"{path} holds {found}. Save a plain array of numbers.")
    check_size(shape[:-1] if shape and shape[-1] <= channels else shape, path)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
