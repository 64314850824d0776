"""Settings for segassay's own processes, which are often over in less than a second."""

import atexit
import gc
import threading

_IMPORTING_SECONDS = 1.0


def start_quickly() -> None:
    """Imports make many objects and no garbage, so collecting during them and at exit only costs time: a fifth."""
    gc.disable()
    timer = threading.Timer(_IMPORTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)
