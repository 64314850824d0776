"""Rewording advice for a campaign file, which has keys where the command line has options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from segassay.protocol.options import OPTIONS
from segassay_api import InputError

_FLAGS = ("resize", "resample", "soft")
_NAMES = "|".join(sorted((name.replace("_", "-") for name in (*OPTIONS, "images")), key=len, reverse=True))
_VALUE = (
    r"'[^']*'|[+-]?\d(?:[\w+=,.-]*\w)?|none|worst|refuse|ignore|match(?:ed)?|given|truth|prediction|both|majority"
    r"|staple|binary|partition|semantic|instance|panoptic|video|[bclndhw]{2,5}|brats\d+|kits\d+"
)
_OPTION = re.compile(rf"(?<![\w/-])--(no-)?({_NAMES})(?![\w-])(?: ({_VALUE})(?!\w))?")


def with_keys(message: str) -> str:
    """Write each option of the protocol as a line of a campaign file.

    >>> with_keys("Give --ignore 255, --label-map 1=2,2=1 or --resize.")
    'Give ignore = 255, label_map = "1=2,2=1" or resize = true.'
    """
    return _OPTION.sub(_as_key, message)


@contextmanager
def naming_keys() -> Iterator[None]:
    """Reword any refusal with `with_keys`."""
    try:
        yield
    except InputError as error:
        raise InputError(with_keys(str(error))) from None


def _as_key(option: re.Match[str]) -> str:
    key, value = option[2].replace("-", "_"), option[3]
    if key in _FLAGS:
        return f"{key} = {'false' if option[1] else 'true'}" + (f" {value}" if value else "")
    if value is None:
        return f"`{key}`"
    if re.fullmatch(r"[+-]?\d+(\.\d+)?", value) and key != "label_map":
        return f"{key} = {value}"
    return f'{key} = "{value.strip(chr(39))}"'
