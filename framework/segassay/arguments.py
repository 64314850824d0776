"""Arguments that take one value or many, as in `metrics="dice"` and `metrics=["dice", "hd95"]`."""

from typing import Any


def as_list(values: Any) -> list[Any]:
    """Return one value, many values or None as a list. A text is one value.

    >>> as_list("dice"), as_list(("dice", "hd95")), as_list(None)
    (['dice'], ['dice', 'hd95'], [])
    """
    if values is None:
        return []
    return list(values) if hasattr(values, "__iter__") and not isinstance(values, str) else [values]


def as_specs(value: Any) -> Any:
    """Split a text into specs at its commas, unless they separate the parameters of one. Leave any other value.

    >>> as_specs("dice, hd95"), as_specs("nsd:tolerance=1,tolerance@liver=5")
    (['dice', 'hd95'], ['nsd:tolerance=1,tolerance@liver=5'])
    """
    if not isinstance(value, str):
        return value
    return [value] if ":" in value else [name.strip() for name in value.split(",") if name.strip()]
