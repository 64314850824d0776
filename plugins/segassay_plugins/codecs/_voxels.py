"""The voxels behind a header, x first, as NIfTI, NRRD and MetaImage files store them."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, check_size
from segassay_plugins.codecs._arrays import MOST_AXES
from segassay_plugins.codecs._damage import check_room, damaged, truncated

GZIP_MAGIC = b"\x1f\x8b"
AT_THE_END = -1
_LONGEST_HEADER = 2**24

Bytes = NDArray[np.uint8]
Encoding = Literal["raw", "text", "deflate", "bzip2"]


@dataclass(frozen=True)
class Storage:
    """How a header says that its voxels are stored."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    encoding: Encoding
    skip: int = 0
    """The number of bytes before the voxels, once unpacked, or `AT_THE_END` of a raw file."""

    def voxels(self, data: Bytes, path: Path, kind: str) -> NDArray[Any]:
        """The array that `data` holds. Bytes after it are passed over."""
        if not 1 <= len(self.shape) <= MOST_AXES or min(self.shape) < 1:
            raise damaged(path, kind, f"it states the shape {self.shape}")
        check_size(self.shape, path)
        size = math.prod(self.shape) * self.dtype.itemsize
        if self.skip < (AT_THE_END if self.encoding == "raw" else 0):
            raise damaged(path, kind, f"it says to skip {self.skip} bytes")
        skip = len(data) - size if self.skip == AT_THE_END else self.skip
        if self.encoding == "text":
            return self._from_text(data[skip:].tobytes(), path)
        content = data if self.encoding == "raw" else unpacked(data, skip + size, self.encoding, path, kind)
        if not size <= skip + size <= len(content):
            raise truncated(path)
        return np.require(np.ndarray(self.shape, self.dtype, content, skip, order="F"), requirements="A")

    def _from_text(self, text: bytes, path: Path) -> NDArray[Any]:
        values = text.replace(b",", b" ").split()[: math.prod(self.shape)]
        if len(values) < math.prod(self.shape):
            raise truncated(path)
        parse = float if self.dtype.kind == "f" else int
        return np.array(list(map(parse, values)), self.dtype).reshape(self.shape, order="F")


def unpacked(data: Bytes, size: int, encoding: Encoding, path: Path, kind: str) -> Bytes:
    """The first `size` bytes of a gzip, zlib or bzip2 stream. No more than those are ever held."""
    import imagecodecs

    try:
        if encoding == "bzip2":
            import bz2

            content: Any = bytearray(bz2.BZ2Decompressor().decompress(data.data, size))
        else:
            check_room(size, len(data), path)
            content = _inflated(data, size)
    except EOFError:
        raise truncated(path) from None
    except (zlib.error, OSError, imagecodecs.DeflateError):
        raise damaged(path, kind, "it does not decompress") from None
    if len(content) < size:
        raise truncated(path)
    return np.frombuffer(content, np.uint8)


def _inflated(data: Bytes, size: int) -> Any:
    import imagecodecs

    if data[:2].tobytes() != GZIP_MAGIC:
        return imagecodecs.deflate_decode(data.data, out=np.empty(size, np.uint8).data)  # type: ignore[arg-type]
    # libdeflate is many times faster than zlib, but takes only one gzip member, which ends with its length.
    if int.from_bytes(data[-4:].tobytes(), "little") == size % 2**32:
        return imagecodecs.gzip_decode(data, out=np.empty(size, np.uint8).data)  # type: ignore[arg-type]
    with gzip.open(io.BytesIO(data.data)) as stream:
        return bytearray(stream.read(size))


def header_lines(stream: BinaryIO, path: Path) -> Iterator[str]:
    """The lines of a text header. The stream stands at the end of the last one that was taken."""
    while line := stream.readline(_LONGEST_HEADER):
        if stream.tell() >= _LONGEST_HEADER:
            raise InputError(f"{path} has no end to its header in {_LONGEST_HEADER:,} bytes. Copy or save it again.")
        yield line.decode(errors="replace").removeprefix("\ufeff").strip()


def data_file(header: Path, name: str) -> Path:
    """The file in which a header says that its voxels are. It has to lie in the header's folder, or below it."""
    if name.split()[:1] == ["LIST"] or ("%" in name and len(name.split()) >= 4):
        raise InputError(f"{header} spreads its voxels over several files. Save it as one .nrrd or .mha file.")
    relative = PureWindowsPath(name)  # It takes both kinds of slash.
    if relative.anchor or ".." in relative.parts:
        raise InputError(
            f"{header} takes its voxels from {name}, outside its own folder. Put that file beside it, and change "
            f"the name in the header to {relative.name}."
        )
    path = header.parent.joinpath(*relative.parts)
    if not path.is_file():
        raise InputError(f"{header} has its voxels in {path}, which is missing. Copy both files.")
    return path


def numbers(text: str, count: int | None = None) -> list[float]:
    """The numbers in a field of a text header."""
    values = [float(word) for word in text.split()]
    if count is not None and len(values) != count:
        raise ValueError(f"{text[:60]!r} should be {count} numbers")
    return values
