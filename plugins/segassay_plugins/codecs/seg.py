"""Berkeley `.seg` files: a text header, then one run of pixels a line."""

import re
import warnings
from itertools import islice
from pathlib import Path

import numpy as np

from segassay_api import InputError, Integers, Mask, check_size, codec
from segassay_plugins.codecs._arrays import narrowest

_RUN = "four whole numbers: label, row, first column, last column"


@codec(suffixes=[".seg"], reads="labels")
def read_seg_labels(path: Path) -> Mask:
    """Berkeley run-length segmentations. The runs must cover each pixel exactly once."""
    lines = _text(path).splitlines()
    header, start = _header(lines, path)
    height, width = (_side(header, key, path) for key in ("height", "width"))
    check_size((height, width), path)
    runs = _runs(lines, start, path)

    def refusal(run: int, fault: str) -> InputError:
        number = _numbered(lines, start)[run][0]
        return InputError(f"{path}, line {number}: {fault}. Correct the file, or copy it again.")

    labels, rows, firsts, lasts = runs.T.copy()
    outside = ((labels | rows | firsts) < 0) | (rows >= height) | (firsts > lasts) | (lasts >= width)
    if outside.any():
        run = int(outside.argmax())
        raise refusal(run, f"{' '.join(map(str, runs[run]))} is no run in an image {width} wide and {height} high")
    starts = rows * width + firsts
    order = starts.argsort(kind="stable")
    lengths = (lasts - firsts + 1)[order]
    found = np.append(starts[order], height * width)
    expected = np.append(0, found[:-1] + lengths)
    if (wrong := found != expected).any():
        at = int(wrong.argmax())
        row, column = divmod(int(min(found[at], expected[at])), width)
        fault = "two runs cover" if found[at] < expected[at] else "no run covers"
        raise refusal(order[min(at, len(order) - 1)], f"{fault} row {row}, column {column}")
    return Mask(narrowest(labels)[order].repeat(lengths).reshape(height, width), task="partition", axes="hw")


def _text(path: Path) -> str:
    data = path.read_bytes()
    return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace")


def _header(lines: list[str], path: Path) -> tuple[dict[str, str], int]:
    """The header's values by key, and the index of the line after it."""
    header: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        key, *values = line.partition("#")[0].lower().split() or [""]
        if key == "data":
            if not header.get("format", "ascii").startswith("ascii"):
                raise InputError(f"{path} has format {header['format']!r}. Save it as 'ascii cr'.")
            return header, number
        header[key] = " ".join(values)
    raise InputError(f"{path} is not a Berkeley .seg file: no line 'data' ends its header.")


def _side(header: dict[str, str], key: str, path: Path) -> int:
    if not re.fullmatch(r"0{0,20}[1-9][0-9]{0,20}", header.get(key, "")):
        raise InputError(f"{path} needs a line '{key} N' before 'data', with N a whole number above 0.")
    return int(header[key])


def _runs(lines: list[str], start: int, path: Path) -> Integers:
    if not any(line.partition("#")[0].strip() for line in islice(lines, start, None)):
        raise InputError(f"{path} has no runs after 'data' on line {start}. Copy it again.")
    if (runs := _table(lines[start:])) is None:
        number, line = next((number, line) for number, line in _numbered(lines, start) if _table([line]) is None)
        raise InputError(f"{path}, line {number}: {line[:60]!r} is not a run, which is {_RUN}.")
    return runs


def _table(lines: list[str]) -> Integers | None:
    try:
        # Before 2.3, NumPy cuts 1.5 to 1 with only a warning.
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            table = np.loadtxt(lines, np.int64, ndmin=2)
    except ValueError:
        return None
    return table if table.shape[1] == 4 else None


def _numbered(lines: list[str], start: int) -> list[tuple[int, str]]:
    """The lines that hold runs, with their numbers in the file."""
    return [(number, line) for number, line in enumerate(lines[start:], start + 1) if line.partition("#")[0].strip()]
