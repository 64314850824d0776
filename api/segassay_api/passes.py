"""Passes over arrays that are read in blocks, and the session that says who carries them out."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import limits
from segassay_api._identity import identity_of
from segassay_api.errors import InputError

if TYPE_CHECKING:
    from segassay_api.arrays import Integers
    from segassay_api.blocks import BlockArray, Window

Columns: TypeAlias = tuple[NDArray[Any], ...]
"""What a pass finds: arrays that are joined along their first axes, block after block."""

BLOCK_PIXELS = 2**20
"""Blocks of this size stay in the processor's cache between decoding and counting."""
_MOST_BLOCK_PIXELS = 2**24
_MOST_CHUNKS_IN_A_BLOCK = 256
_BATCH_PIXELS, _MOST_BATCHES = 2**26, 4096
_LARGEST_REUSED = 2**25 - 2**16
_VERSION = 2
"""Raise it when a pass finds something else than before, so that saved findings are not taken up."""


@dataclass(frozen=True)
class BlockGrid:
    """An array's shape cut into blocks, which are numbered in row-major order."""

    shape: tuple[int, ...]
    block: tuple[int, ...]

    @classmethod
    def of(cls, arrays: Sequence[BlockArray], scale: int = 1) -> BlockGrid:
        """Choose blocks that cover whole chunks of all these arrays where that can be, so each is decoded once.

        They have about `scale` times `BLOCK_PIXELS`, unless the chunks are larger.
        """
        shape, chunks = arrays[0].shape, [array.chunks for array in arrays]
        block = [min(math.lcm(*sides), whole) for whole, *sides in zip(shape, *chunks, strict=True)]
        most = max(_MOST_BLOCK_PIXELS, *map(math.prod, chunks))
        if math.prod(block) > most:
            block = [max(sides) for sides in zip(*chunks, strict=True)]
        while math.prod(block) > most:
            longest = block.index(max(block))
            block[longest] = -(-block[longest] // 2)
        wanted = min(scale * BLOCK_PIXELS, _MOST_CHUNKS_IN_A_BLOCK * max(map(math.prod, chunks)))
        while 2 * math.prod(block) <= wanted and tuple(block) != shape:
            growing = [axis for axis in reversed(range(len(shape))) if block[axis] < shape[axis]]
            shortest = min(growing, key=block.__getitem__)
            block[shortest] = min(2 * block[shortest], shape[shortest])
        return cls(shape, tuple(block))

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of blocks along each axis."""
        return tuple(-(-side // step) for side, step in zip(self.shape, self.block, strict=True))

    def boxes(self, numbers: Integers) -> Integers:
        """The first pixel of each of these blocks, and the one after its last, with the shape (blocks, 2, axes)."""
        starts = np.stack(np.unravel_index(numbers, self.counts), axis=-1) * self.block
        return np.stack([starts, np.minimum(starts + self.block, self.shape)], axis=1)

    def window(self, number: int) -> Window:
        """The pixels of one block."""
        return tuple(map(slice, *self.boxes(np.array([number]))[0].tolist()))

    def number_at(self, pixels: Integers) -> Integers:
        """The block in which each of these pixels lies. `pixels` has the shape (pixels, axes)."""
        return np.asarray(np.ravel_multi_index(tuple((pixels // self.block).T), self.counts), np.int64)

    def stored(self, arrays: Sequence[BlockArray], margin: int = 0) -> Integers:
        """The blocks within `margin` pixels of anything that these arrays store. There is always one."""
        found = [np.empty(0, np.int64)]
        for array in arrays:
            boxes = array.stored_boxes()
            if boxes is None:
                return self.everywhere()
            found.append(self.touching(boxes, margin))
        blocks = np.unique(np.concatenate(found))
        return blocks if len(blocks) else np.zeros(1, np.int64)

    def everywhere(self) -> Integers:
        """All blocks."""
        self._check(math.prod(self.counts))
        return np.arange(math.prod(self.counts))

    def touching(self, boxes: Integers, margin: int = 0) -> Integers:
        """The blocks within `margin` pixels of these boxes. One may come up several times."""
        starts, stops = (boxes[:, 0] - margin).clip(0), np.minimum(boxes[:, 1] + margin, self.shape)
        kept = (starts < stops).all(axis=1)
        first = starts[kept] // self.block
        spans = np.unique(np.hstack([first, (stops[kept] - 1) // self.block - first + 1]), axis=0)
        first, sides = np.hsplit(spans, 2)
        sizes = sides.prod(axis=1)
        if sizes.sum(dtype=float) > limits.MAX_BLOCKS:  # Many large boxes may cover the same few blocks.
            return self.everywhere()
        box = np.repeat(np.arange(len(sizes)), sizes)
        rest = np.arange(len(box)) - (sizes.cumsum() - sizes)[box]
        numbers, stride = np.zeros(len(box), np.int64), 1
        for axis in reversed(range(len(self.shape))):
            rest, place = np.divmod(rest, sides[box, axis])
            numbers += (first[box, axis] + place) * stride
            stride *= self.counts[axis]
        return numbers

    def _check(self, blocks: int) -> None:
        if blocks > limits.MAX_BLOCKS:
            raise InputError(
                f"An array of {limits.sides_text(self.shape)} would have to be read in {blocks:,} blocks, over the "
                f"limit of {limits.MAX_BLOCKS:,}. Is its header right? If its chunks are small, save larger ones."
            )


class BlockPass(ABC):
    """Work that is done for each block of some arrays of one shape. It is pickled, and shared out among the workers.

    Args:
        settings: Whatever else its findings depend on, as `identity_of` takes it.
        scale: Its blocks are this many times larger than usual. That pays if it also reads around each block.
    """

    doing = "Reading blocks"
    """The text of its progress bar."""

    def __init__(self, arrays: Sequence[BlockArray], *settings: object, scale: int = 1) -> None:
        self.arrays, self.grid = tuple(arrays), BlockGrid.of(arrays, scale)
        self.key = identity_of(_VERSION, type(self).__qualname__, self.grid, _BATCH_PIXELS, *arrays, *settings)[:32]

    @abstractmethod
    def scan(self, window: Window) -> Columns:
        """Return what one block adds to the findings."""

    def blocks(self) -> Integers:
        """The blocks to scan, in order. By default, those in which any of the arrays stores something."""
        return self.grid.stored(self.arrays)

    def batches(self) -> list[Integers]:
        """The blocks in groups, each of which is one task for a worker."""
        blocks = self.blocks()
        size = max(_BATCH_PIXELS // math.prod(self.grid.block), -(-len(blocks) // _MOST_BATCHES))
        return [blocks[start : start + size] for start in range(0, len(blocks), size)]

    def scan_batch(self, blocks: Integers) -> Columns:
        """Return the findings of one batch."""
        # glibc hands freed memory back to the system until it has seen a larger piece freed. Each block would then
        # pay for its pages anew, which can cost more than decoding it.
        np.empty(_LARGEST_REUSED, np.uint8)
        return joined(self.scan(self.grid.window(block)) for block in blocks.tolist())

    def scan_all(self) -> Columns:
        """Carry out the whole pass in this thread."""
        return joined(map(self.scan_batch, self.batches()))

    def __getstate__(self) -> dict[str, Any]:
        return state_without_caches(self)

    def findings(self) -> Columns:
        """Return the findings of all blocks. They are computed only once, and in a run by all of its workers."""
        session = _session.get()
        if session is None or any(array.in_memory for array in self.arrays):
            found = self.arrays[0].root.known.get(self.key) or self.scan_all()
            for array in self.arrays:
                array.root.known[self.key] = found
            return found
        if self.key not in session.known:
            session.known[self.key] = session.carry_out(self)
        return session.known[self.key]


def state_without_caches(instance: object) -> dict[str, Any]:
    """The attributes to pickle: all but those of a `cached_property`."""
    kind = type(instance)
    return {
        key: value for key, value in vars(instance).items() if not isinstance(getattr(kind, key, None), cached_property)
    }


def joined(parts: Iterable[Columns]) -> Columns:
    """Join the findings of blocks or batches. Refuse more than the largest table of overlaps could take."""
    held, rows = [], 0
    for part in parts:
        held.append(part)
        rows += max(map(len, part))
        if rows > 2 * limits.MAX_OVERLAPS:
            raise InputError(
                f"The masks have over {limits.MAX_OVERLAPS:,} overlaps, pieces or distances, which is the limit. "
                "Do they hold labels?"
            )
    return tuple(np.concatenate(column) for column in zip(*held, strict=True))


@dataclass
class Session:
    """While one is open, large files stay on disk, and the passes over them are its business."""

    carry_out: Callable[[BlockPass], Columns] = BlockPass.scan_all
    known: dict[str, Columns] = field(default_factory=dict)
    """The findings of each pass, by its key."""


class WholeArrayNeeded(BaseException):
    """Something in a session asked for all pixels at once. It is no failure, so no handler of errors may catch it."""

    def __init__(self, shape: tuple[int, ...], metric: str | None = None) -> None:
        self.shape, self.metric = shape, metric

    def refusal(self) -> InputError:
        """The error for an array that does not fit in memory."""
        size = f"{limits.sides_text(self.shape)} is over the limit of {limits.MAX_PIXELS:,} pixels for that"
        if self.metric:
            return InputError(f"The whole array is needed at once by {self.metric}, and {size}. Choose other metrics.")
        return InputError(
            f"The whole array is needed at once, and {size}. Only plain labels are scored in blocks: without an axis "
            "of classes, colours, rotated grids, --consensus or --soft."
        )


_session: ContextVar[Session | None] = ContextVar("session", default=None)


@contextmanager
def opened(session: Session) -> Iterator[None]:
    """Open a session in this thread."""
    token = _session.set(session)
    try:
        yield
    finally:
        _session.reset(token)


def is_in_session() -> bool:
    """Whether a session is open, so that the caller is ready for arrays that are read in blocks."""
    return _session.get() is not None


def known_of(array: BlockArray) -> dict[str, Columns]:
    """The findings that are at hand for an array."""
    session = _session.get()
    return array.root.known | (session.known if session else {})


def need_whole(shape: tuple[int, ...]) -> NoReturn:
    """Give up reading in blocks. A session starts again with the array in memory, if it fits."""
    if is_in_session():
        raise WholeArrayNeeded(shape)
    if math.prod(shape) > limits.MAX_PIXELS:
        raise WholeArrayNeeded(shape).refusal()
    raise InputError(f"This array of {limits.sides_text(shape)} is read in blocks. Call its load() for all pixels.")
