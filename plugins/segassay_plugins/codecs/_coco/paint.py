"""Drawing a run-length mask, in time proportional to its area and not to the image's."""

import numpy as np
from numpy.typing import NDArray

from segassay_api.jit import kernel


@kernel
def paint(text: NDArray[np.uint8], label: int, flat: NDArray[np.int32]) -> bool:
    """Set the pixels of COCO's compressed runs to `label`. Return whether the runs are valid and fill `flat` exactly.

    A length is a signed number in digits of five bits; from the fourth on it is added to the last but one.
    """
    position = runs = length = shift = last = last_but_one = 0
    for character in text:
        digit = np.int64(character) - 48
        if not 0 <= digit < 64 or shift > 30:
            return False
        length |= int(digit & 31) << shift
        shift += 5
        if digit & 32:
            continue
        if digit & 16:
            length -= 1 << shift
        if runs > 2:
            length += last_but_one
        if not 0 <= length <= len(flat) - position:
            return False
        if runs % 2:
            flat[position : position + length] = label
        position, runs, last_but_one, last = position + length, runs + 1, last, length
        length = shift = 0
    return position == len(flat) and shift == 0
