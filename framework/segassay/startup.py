"""Settings for segassay's own processes, which are often over in less than a second."""

import atexit
import gc
import io
import os
import sys
import threading

_IMPORTING_SECONDS = 1.0


def start_quickly() -> None:
    """Imports make many objects and no garbage, so collecting during them and at exit only costs time: a fifth."""
    gc.disable()
    timer = threading.Timer(_IMPORTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=gc.enable)  # A fork has no timer.
    atexit.register(gc.freeze)


def print_in_utf8() -> None:
    """Windows would write to a file or a pipe in its old encoding, which lacks arrows and most alphabets."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
