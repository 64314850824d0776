"""Results as a tidy pandas data frame."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from segassay.results.files import FORMULA_STARTS, to_csv
from segassay_api import missing_extra

if TYPE_CHECKING:
    from pandas import DataFrame

_TEXT = ("kind", "method", "dataset", "variant", "scope", "item", "class", "metric", "status")


def to_frame(document: Mapping[str, Any]) -> "DataFrame":
    """The rows of results.csv, for one method or a campaign. Names such as `007`, `NA` or `=x` stay as they are."""
    try:
        import pandas
    except ImportError:
        raise missing_extra("A data frame", "frames") from None
    text = to_csv(document)
    numbers = {name: [""] for name in text.partition("\n")[0].split(",") if name not in _TEXT}
    converters: dict[str, Any] = {**dict.fromkeys(_TEXT, _unguarded), "value": lambda cell: float(cell or "nan")}
    return pandas.read_csv(io.StringIO(text), converters=converters, keep_default_na=False, na_values=numbers)


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1) else cell
