"""A large TIFF mask, read tile by tile or strip by strip."""

import math
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, TiffFile, TiffPageSeries

from segassay_api import BlockArray, Integers, Window, identity_of, overlap_of, within
from segassay_plugins.codecs._damage import damaged, truncated
from segassay_plugins.codecs._stored_array import MOST_CHUNK_BYTES, RawArray, StoredArray, boxes_at
from segassay_plugins.codecs._tiff_lzw import tables_start_well


def in_tiles(file: TiffFile, series: TiffPageSeries, path: Path) -> BlockArray | None:
    """The series as an array that is read in blocks, or None unless it is plain pages of one band in this file."""
    page, number = series.keyframe, file.series.index(series)
    if page.shape != series.shape[-2:] or series.is_multifile or series.dtype.kind not in "biuf":
        return None
    identity = identity_of(path, number)
    if series.dataoffset is not None:
        return RawArray(path, series.shape, series.dtype.newbyteorder(file.byteorder), series.dataoffset, identity)
    if math.prod(page.chunks) * series.dtype.itemsize > MOST_CHUNK_BYTES:
        return None
    pages = list(series.pages)
    if len(pages) * page.size != series.size or any(
        each is None or len(each.dataoffsets) < math.prod(page.chunked) for each in pages
    ):
        raise damaged(path, "TIFF", "some of the pages, strips or tiles that it describes are missing")
    return _Tiles(path, number, series, identity)


class _Tiles(StoredArray):
    """GDAL leaves out the tiles that hold only the nodata value, or only 0. They are never read."""

    format_name = "TIFF"

    def __init__(self, path: Path, number: int, series: TiffPageSeries, identity: str) -> None:
        page = series.keyframe
        self._number = number
        chunks = (*[1] * (series.ndim - 2), *page.chunks)
        super().__init__(path, series.shape, series.dtype, chunks, identity, page.nodata)

    @cached_property
    def _index(self) -> tuple[Any, Integers, Integers]:
        """The first page, which decodes, and the offset and the length of each tile by its place."""
        with TiffFile(self.path) as file:
            series = file.series[self._number]
            page, pages = series.keyframe, [each for each in series.pages if each is not None]
            count, places = math.prod(page.chunked), (*self.shape[:-2], *page.chunked)
            offsets = np.array([each.dataoffsets[:count] for each in pages], np.int64).reshape(places)
            lengths = np.array([each.databytecounts[:count] for each in pages], np.int64).reshape(places)
            if (offsets + lengths).max() > file.filehandle.size:
                raise truncated(self.path)
            return (page.decode, page.compression), offsets, lengths * (offsets > 0)

    def stored_boxes(self) -> Integers:
        return boxes_at(np.argwhere(self._index[2]) * self.chunks, self.chunks)

    def decode(self, window: Window) -> NDArray[Any]:
        (decode, compression), offsets, lengths = self._index
        values = np.full([span.stop - span.start for span in window], self.fill, self.dtype)
        spans = list(zip(window, self.chunks, strict=True))
        with self.path.open("rb", buffering=0) as file:
            for place in product(*(range(span.start // side, -(-span.stop // side)) for span, side in spans)):
                if not lengths[place]:
                    continue
                file.seek(offsets[place])
                data = file.read(lengths[place])
                if compression == COMPRESSION.LZW and not tables_start_well(data):
                    raise damaged(self.path, "TIFF", "its LZW data does not decompress")
                tile = decode(data, place[-2] * offsets.shape[-1] + place[-1])[0][0, :, :, 0]
                own = tuple(slice(k * side, (k + 1) * side) for k, side in zip(place, self.chunks, strict=True))
                shared = overlap_of(own, window)
                values[within(shared, window)] = tile[within(shared, own)[-2:]]
        return values
