"""This process's peak memory, which only Linux lets us measure anew for each task."""

import re
from contextlib import suppress


def reset_peak() -> None:
    """Start measuring the peak anew."""
    with suppress(OSError), open("/proc/self/clear_refs", "wb", buffering=0) as file:
        file.write(b"5")


def peak() -> int | None:
    """The most bytes that were resident since `reset_peak`."""
    with suppress(OSError), open("/proc/self/status", "rb", buffering=0) as file:
        if found := re.search(rb"VmHWM:\s*(\d+) kB", file.read(4096)):
            return int(found[1]) * 1024
    return None
