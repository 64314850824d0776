"""What the formats that are read in blocks have in common."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from segassay_api import (
    BlockArray,
    InputError,
    Integers,
    Window,
    abbreviate,
    is_large,
    missing_extra,
    overlap_of,
    within,
)
from segassay_plugins.codecs._arrays import MOST_AXES
from segassay_plugins.codecs._damage import damaged, truncated

MOST_CHUNK_BYTES = 2**30
_MOST_CHUNKS_SOUGHT = 1024


class StoredArray(BlockArray):
    """An array in a file. Whatever goes wrong in reading it becomes a message that names the file."""

    format_name: str

    def __init__(
        self, path: Path, shape: Sequence[int], dtype: DTypeLike, chunks: Sequence[int], identity: str, fill: Any = 0
    ) -> None:
        self.path = path.absolute()
        if np.dtype(dtype).kind not in "biuf":
            raise InputError(f"{path} holds {np.dtype(dtype)} values. Save a plain array of numbers.")
        if not 1 <= len(shape) <= MOST_AXES or min(shape) < 1:
            raise InputError(f"{path} holds an array of shape {tuple(shape)}. Save a 2-D or 3-D label map.")
        if min(chunks) < 1 or math.prod(chunks) * np.dtype(dtype).itemsize > MOST_CHUNK_BYTES:
            raise InputError(
                f"{path} has chunks of shape {tuple(chunks)}, but one may hold at most 1 GiB. "
                "Save it with chunks such as 1024x1024 or 64x128x128."
            )
        super().__init__(shape, dtype, chunks, identity, fill)

    @abstractmethod
    def decode(self, window: Window) -> NDArray[Any]:
        """Return the pixels of a window."""

    def read(self, window: Window) -> NDArray[Any]:
        try:
            return self._decode_stored(window)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each compressor has its own kind of error.
            raise damaged(self.path, self.format_name, error) from error

    def _decode_stored(self, window: Window) -> NDArray[Any]:
        """A library looks for each chunk of a window. That takes minutes if they are tiny, even if all are absent."""
        shape = [span.stop - span.start for span in window]
        chunks = math.prod(shape) // math.prod(self.chunks)
        boxes = self.stored_boxes() if chunks > _MOST_CHUNKS_SOUGHT else None
        if boxes is None:
            return self.decode(window)
        starts, stops = np.array([(span.start, span.stop) for span in window]).T
        boxes = boxes[((boxes[:, 0] < stops) & (boxes[:, 1] > starts)).all(axis=1)]
        if 4 * len(boxes) > chunks:
            return self.decode(window)
        values = np.full(shape, self.fill, self.dtype)
        for box in boxes.tolist():
            shared = overlap_of(tuple(map(slice, *box)), window)
            values[within(shared, window)] = self.decode(shared)
        return values

    def as_labels(self) -> Any:
        """Itself if it is large, and otherwise its pixels."""
        return self if is_large(self.shape) else self.load()


class RawArray(StoredArray):
    """Values that lie one after another in a file. It is mapped anew for each window, so no page stays resident."""

    format_name = "array"

    def __init__(self, path: Path, shape: Sequence[int], dtype: DTypeLike, offset: int, identity: str) -> None:
        self._stored_type, self._offset = np.dtype(dtype), offset
        super().__init__(path, shape, dtype, any_chunks(shape), identity)
        if offset + self.size * self.dtype.itemsize > path.stat().st_size:
            raise truncated(path)

    def decode(self, window: Window) -> NDArray[Any]:
        return np.array(np.memmap(self.path, self._stored_type, "r", self._offset, self.shape)[window], self.dtype)


def any_chunks(shape: Sequence[int]) -> tuple[int, ...]:
    """Chunks for a file that has none. They are small, so that they divide those of the other side."""
    is_volume = sum(side > 1 for side in shape) > 2
    return (*[16 if is_volume else 256] * (len(shape) - 1), 256 if is_volume else 1024)


def boxes_at(starts: Any, sides: Sequence[int]) -> Integers:
    """The boxes of chunks with these first pixels, as `stored_boxes` returns them."""
    first = np.array(starts, np.int64).reshape(-1, len(sides))
    return np.stack([first, first + sides], axis=1)


def only_one(path: Path, names: Sequence[str], kind: str) -> str:
    """The name of the only array of its kind in a file. With several, the user must choose."""
    if not names:
        raise InputError(f"{path} holds no {kind}.")
    if len(names) > 1:
        raise InputError(f"{path} holds several {kind}s: {abbreviate(names)}. Name one, as in {path / names[0]}.")
    return names[0]


def library(name: str, path: Path) -> Any:
    """Import one of the libraries of the extra `zarr`."""
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise missing_extra(f"Reading {path}", "zarr") from None
