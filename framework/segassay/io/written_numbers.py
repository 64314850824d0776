"""Numbers as people and spreadsheets write them in a table."""

import math
import re
from collections.abc import Sequence
from unicodedata import normalize

NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "–", "—"}
"""How people and programs write that a value is missing, in small letters."""
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf(inity)?)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?P<fraction>[.,]\d+)?")
_LARGEST = 1e100


def read_numbers(cells: Sequence[str]) -> list[float | None]:
    """Read one column. A missing value is NaN, and a cell that is not plainly a number is None.

    The column as a whole shows whether a comma is a decimal mark. Without such evidence `1,234` is not read.

    Example:
        >>> read_numbers(["0,87", "1.234,5", "87%", "n/a", "about 1"])
        [0.87, 1234.5, 0.87, nan, None]
    """
    texts = [normalize("NFKC", cell).casefold().replace("−", "-") for cell in cells]
    digits = [text.removesuffix("%").rstrip() for text in texts]
    marks = set(map(_decimal_mark, digits)) - {""}
    mark = marks.pop() if len(marks) == 1 else ""
    numbers = [_number(text, mark) for text in digits]
    return [
        number / 100 if number and text.endswith("%") else number for number, text in zip(numbers, texts, strict=True)
    ]


def _decimal_mark(text: str) -> str:
    """Return the mark that is certainly decimal in this text, if there is one."""
    grouped = _THOUSANDS.fullmatch(text)
    if grouped:
        return (grouped["fraction"] or "")[:1]
    if not _NUMBER.fullmatch(text.replace(",", ".")):
        return ""
    return next((mark for mark in ".," if mark in text), "")


def _number(text: str, mark: str) -> float | None:
    if text in NO_VALUE:
        return math.nan
    grouped = _THOUSANDS.fullmatch(text)
    if grouped and grouped["mark"] != mark and (mark or grouped["mark"] not in ".,"):
        text = text.replace(grouped["mark"], "")
    if mark == ",":
        text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text) or _LARGEST < abs(float(text)) < math.inf:
        return None
    return float(text)
