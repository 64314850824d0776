"""Rewording advice for a campaign file, which has keys where the command line has options."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from segassay.messages import log
from segassay.protocol.options import OPTIONS
from segassay.protocol.spelling import respelled
from segassay_api import InputError

_OTHER_KEYS = ("metrics", "images", "facts", "resample_by", "hierarchy", "keep_labels", "scheme", "holm")


def with_keys(message: str) -> str:
    """Write each option as a line of a campaign file.

    >>> with_keys("Give --ignore 255, --label-map 1=2,2=1 or --resize.")
    'Give ignore = 255, label_map = "1=2,2=1" or resize = true.'
    """
    return respelled(message, (*OPTIONS, *_OTHER_KEYS), "campaign")


@contextmanager
def naming_keys() -> Iterator[None]:
    """Reword any refusal, and whatever is logged, with `with_keys`."""

    def reword(note: logging.LogRecord) -> bool:
        note.msg, note.args = with_keys(note.getMessage()), ()
        return True

    log.addFilter(reword)
    try:
        yield
    except InputError as error:
        raise InputError(with_keys(str(error))) from None
    finally:
        log.removeFilter(reword)
