"""Rewording advice for a campaign file, which has keys where the command line has options."""

from collections.abc import Iterator
from contextlib import contextmanager

from segassay.protocol.options import OPTIONS
from segassay.protocol.spelling import respelled
from segassay_api import InputError


def with_keys(message: str) -> str:
    """Write each option of the protocol as a line of a campaign file.

    >>> with_keys("Give --ignore 255, --label-map 1=2,2=1 or --resize.")
    'Give ignore = 255, label_map = "1=2,2=1" or resize = true.'
    """
    return respelled(message, (*OPTIONS, "images"), "campaign")


@contextmanager
def naming_keys() -> Iterator[None]:
    """Reword any refusal with `with_keys`."""
    try:
        yield
    except InputError as error:
        raise InputError(with_keys(str(error))) from None
