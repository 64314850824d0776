"""What segassay tells the user besides results. Unless logging is set up, it goes to standard error."""

import logging
import traceback
from pathlib import Path

from segassay_api import SegassayError

log = logging.getLogger("segassay")
_OBSERVER = str(Path(__file__).parent / "registry" / "observing.py")  # Its wrappers are never the cause.


def describe_error(error: BaseException) -> str:
    """One line for an exception from a plugin: what it was, and the last line of Python that it passed."""
    if isinstance(error, SegassayError):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != _OBSERVER]
    if isinstance(error, SyntaxError) or not frames:
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
