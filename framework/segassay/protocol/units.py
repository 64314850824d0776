"""Bringing the lengths of all masks into one unit."""

from collections.abc import Iterable
from dataclasses import replace

from segassay_api import InputError, Mask, unit_ratio, unit_symbol


def common_unit(units: Iterable[str | None]) -> str | None:
    """The unit for a set of truths that have a spacing, or None if they need no converting or cannot be converted.

    It is millimetres if any truth uses them, and otherwise the smallest unit, so the order of the files plays no part.
    Files that name no unit are taken to be in millimetres if all others are, as is usual for NIfTI.

    >>> common_unit(["m", "mm"]), common_unit(["um", "nm"]), common_unit(["um", "um"])
    ('mm', 'nm', None)
    """
    symbols = {unit_symbol(unit) if unit else "" for unit in units}
    if symbols == {"", "mm"}:
        return "mm"
    metres = {symbol: unit_ratio(symbol, "m") or 0 for symbol in symbols}
    if len(symbols) < 2 or not all(metres.values()):
        return None
    return "mm" if "mm" in symbols else min(metres, key=metres.__getitem__)


def in_unit(mask: Mask, unit: str | None, source: object) -> Mask:
    """The mask with its spacing and grid in `unit`. If either unit is not stated, they are taken to be the same."""
    if not unit or not mask.unit or mask.unit == unit or not (mask.spacing or mask.grid):
        return mask
    ratio = unit_ratio(mask.unit, unit)
    if ratio is None:
        raise InputError(
            f"{source} gives its spacing in {mask.unit}, which cannot be converted to {unit}. "
            "Give the right spacing with --spacing, and its unit with --unit."
        )
    spacing = mask.spacing and tuple(float(f"{length * ratio:.14g}") for length in mask.spacing)
    return replace(mask, spacing=spacing, grid=mask.grid and mask.grid.scaled(ratio), unit=unit)
