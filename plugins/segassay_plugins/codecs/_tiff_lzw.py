"""The one check of TIFF's LZW data that imagecodecs lacks, and without which it crashes the process."""

import numpy as np

_CLEAR, _END = 256, 257
# After each clear code, the codes widen at fixed places. The table is full well before the last of these.
_WIDTHS = np.repeat([9, 10, 11, 12], [254, 512, 1024, 3400])
_ENDS = _WIDTHS.cumsum()
# A row for each bit of a byte at which the first code may start.
_BYTES, _BITS = np.divmod(np.arange(8)[:, None] + _ENDS - _WIDTHS, 8)
_SHIFTS, _MASKS = (32 - _WIDTHS - _BITS).astype(np.uint32), (2**_WIDTHS - 1).astype(np.uint32)


def tables_start_well(packed: bytes) -> bool:
    """Whether no clear code is followed by a reference to the table that it has just emptied."""
    if not packed.startswith(b"\x80"):  # No clear code, or the obsolete bit order.
        return True
    words = np.ndarray(len(packed), ">u4", packed + bytes(3), strides=(1,))
    start = 9
    while count := _ENDS.searchsorted(8 * len(packed) - start, "right"):
        byte, bit = divmod(start, 8)
        block = words[byte : byte + _BYTES[bit, count - 1] + 1].astype(np.uint32)
        codes = block.take(_BYTES[bit, :count]) >> _SHIFTS[bit, :count] & _MASKS[:count]
        if codes[0] > _END:
            return False
        last = (codes >> 1 == _CLEAR >> 1).argmax()  # The next clear code, or the end code.
        if codes[last] != _CLEAR:
            break
        start += int(_ENDS[last])
    return True
