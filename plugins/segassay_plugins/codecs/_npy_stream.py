"""One array in NumPy's format, read without pickles."""

import math
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from segassay_api import InputError, check_size
from segassay_plugins.codecs._damage import damaged, truncated

Header: TypeAlias = tuple[tuple[int, ...], bool, np.dtype[Any]]
_BLOCK = 2**20


def read_header(stream: IO[bytes], path: Path) -> Header:
    """Return the array's shape, whether it is in Fortran order, and its type. Its values come next in the stream."""
    try:
        parse = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, dtype = parse(stream)
    except (ValueError, SyntaxError, TokenError):
        raise damaged(path, "NumPy", "an array has no valid header") from None
    if dtype.hasobject and path.name.endswith("_seg.npy"):
        raise InputError(
            f"{path} is Cellpose's pickled session, which could run code. Save its masks as an image: in Cellpose, "
            "choose File > Save masks as PNG/tif, or run it with --save_png or --save_tif."
        )
    if dtype.kind not in "biuf":
        found = "pickled Python objects, which could run code" if dtype.hasobject else f"{dtype} values"
        raise InputError(f"{path} holds {found}. Save a plain array of numbers.")
    return shape, is_fortran, dtype


def read_array(stream: IO[bytes], length: int, path: Path, channels: int = 1) -> NDArray[Any]:
    """Read a stream of `length` bytes. A last axis of up to `channels` does not count towards the size limit."""
    return read_values(stream, read_header(stream, path), length, path, channels)


def read_values(stream: IO[bytes], header: Header, length: int, path: Path, channels: int = 1) -> NDArray[Any]:
    """Do the rest of `read_array`, once the header has been read."""
    shape, is_fortran, dtype = header
    check_size(shape[:-1] if shape and shape[-1] <= channels else shape, path)
    size = math.prod(shape) * dtype.itemsize
    if not 0 <= size <= length:
        raise truncated(path)
    content = np.empty(size, np.uint8)
    # An archive's member would unpack into a second copy if it were read at once.
    if sum(stream.readinto(content[start : start + _BLOCK]) for start in range(0, size, _BLOCK)) < size:  # type: ignore[attr-defined]
        raise truncated(path)
    return content.view(dtype).reshape(shape, order="F" if is_fortran else "C")
