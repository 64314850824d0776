"""The variables of a MATLAB version 6 or 7 file.

SciPy's reader trusts the type codes in a file, so that one wrong byte can crash the process.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, check_size
from segassay_plugins.codecs._damage import check_room, damaged, truncated

_HEADER_LENGTH = 128
# The header ends with the version and a byte-order mark.
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_COMPRESSED = 15
_CELL, _STRUCT, _SPARSE, _OPAQUE = 1, 2, 5, 17
_NUMERIC = range(6, 16)
_COMPLEX, _LOGICAL = 0x800, 0x200


def read_variables(path: Path) -> dict[str, "Value"]:
    """Return the variables of a MATLAB file of version 6 or 7, by name."""
    data = memoryview(path.read_bytes())
    order = _BYTE_ORDERS.get(bytes(data[_HEADER_LENGTH - 4 : _HEADER_LENGTH]))
    if order is None:
        is_hdf5 = bytes(data[:10]) == b"MATLAB 7.3"
        found = "a MATLAB 7.3 (HDF5) file" if is_hdf5 else "not in MATLAB's version 6 or 7 format"
        raise InputError(f"{path} is {found}. Save it again with save(FILE, 'NAME', '-v7').")
    values = (
        Value(_inflated(body, order, path) if code == _COMPRESSED else body, order, path)
        for code, body in _elements(data[_HEADER_LENGTH:], order, path)
    )
    return {value.name: value for value in values if value.name}  # MATLAB's own bookkeeping has no name.


class Value:
    """A variable, or what one cell or field holds. Its content is decoded on demand."""

    def __init__(self, body: memoryview, order: str, path: Path) -> None:
        self._order, self._path = order, path
        self._parts = list(_elements(body, order, path))
        self._flags = self._integer(0) if self._parts else 0
        self._class = self._flags & 0xFF
        self.is_cell, self.is_struct = self._class == _CELL, self._class == _STRUCT
        # After the flags come the shape, which an opaque object lacks, and the name.
        has_shape = self._class not in (0, _OPAQUE)
        self.shape: tuple[int, ...] = tuple(self._numbers(1).astype(int).tolist()) if has_shape else ()
        self.name = _text(self._part(1 + has_shape)[1]) if self._parts else ""

    def array(self) -> NDArray[Any]:
        """Decode this value as an array of real numbers, and refuse any other kind."""
        if self._class not in (*_NUMERIC, _SPARSE) or self._flags & _COMPLEX:
            raise InputError(f"{self._path} holds something else where labels belong. Save a plain array of numbers.")
        check_size(self.shape, self._path)
        numbers = self._numbers(3)
        try:
            return self._dense(numbers) if self._class == _SPARSE else numbers.reshape(self.shape, order="F")
        except (ValueError, IndexError, TypeError):
            raise self._damaged("an array's values do not fit its shape") from None

    def cells(self) -> list["Value"]:
        """A cell array's entries, column by column."""
        return self._values(3, math.prod(self.shape))

    def records(self) -> list[dict[str, "Value"]]:
        """A struct array's entries, column by column."""
        length, text = max(self._integer(3), 1), self._part(4)[1]
        names = [_text(text[start : start + length]) for start in range(0, len(text), length)]
        values = self._values(5, math.prod(self.shape) * len(names))
        starts = range(0, len(values), max(len(names), 1))
        return [dict(zip(names, values[start : start + len(names)], strict=True)) for start in starts]

    def _dense(self, rows: NDArray[Any]) -> NDArray[Any]:
        ends = self._numbers(4)
        if len(ends) != self.shape[-1] + 1 or ends[0] or ends[-1] > len(rows) or (ends[1:] < ends[:-1]).any():
            raise ValueError
        # MATLAB stores a sparse logical array as bytes, whatever type it states.
        values = np.ones(ends[-1], np.uint8) if self._flags & _LOGICAL else self._numbers(5)[: ends[-1]]
        dense = np.zeros(self.shape, values.dtype)
        dense[rows[: ends[-1]].astype(np.uint32), np.arange(len(ends) - 1).repeat(np.diff(ends))] = values
        return dense

    def _values(self, start: int, count: int) -> list["Value"]:
        if len(self._parts) != start + count:
            raise self._damaged("the entries of a cell array or struct do not fit its shape")
        return [Value(body, self._order, self._path) for _, body in self._parts[start:]]

    def _integer(self, index: int) -> int:
        return int.from_bytes(self._part(index)[1][:4], "little" if self._order == "<" else "big")

    def _numbers(self, index: int) -> NDArray[Any]:
        code, body = self._part(index)
        if code not in _NUMBER_TYPES:
            raise self._damaged(f"it has the type code {code} where numbers belong")
        dtype = np.dtype(self._order + _NUMBER_TYPES[code])
        return np.frombuffer(body, dtype, len(body) // dtype.itemsize)

    def _part(self, index: int) -> tuple[int, memoryview]:
        if index >= len(self._parts):
            raise self._damaged("a variable is incomplete")
        return self._parts[index]

    def _damaged(self, fault: str) -> InputError:
        return damaged(self._path, "MATLAB", fault)


def _elements(data: memoryview, order: str, path: Path) -> Iterator[tuple[int, memoryview]]:
    """Each element's type code and content."""
    start = 0
    while start + 8 <= len(data):
        code, length = struct.unpack_from(f"{order}II", data, start)
        start += 8
        if not code:
            raise damaged(path, "MATLAB", "an element has no type")
        if code >> 16:  # Up to four bytes are kept inside the tag.
            yield code & 0xFFFF, data[start - 4 : start][: code >> 16]
            continue
        if start + length > len(data):
            raise truncated(path)
        yield code, data[start : start + length]
        start += length if code == _COMPRESSED else -(-length // 8) * 8


def _inflated(packed: memoryview, order: str, path: Path) -> memoryview:
    """The content of a compressed variable, whose first two words are its type code and its length."""
    try:
        _, length = struct.unpack(f"{order}II", zlib.decompressobj().decompress(packed[:1024], 8))
        check_room(length, len(packed), path)
        content = np.empty(8 + length, np.uint8).data
        return memoryview(imagecodecs.deflate_decode(packed, out=content))[8:]  # type: ignore[arg-type]
    except (zlib.error, struct.error, imagecodecs.DeflateError):
        raise damaged(path, "MATLAB", "a variable does not decompress") from None


def _text(name: memoryview) -> str:
    return bytes(name).partition(b"\0")[0].decode("latin-1")
