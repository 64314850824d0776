"""Side-by-side timing on one thread. Import this before NumPy."""

import os
import time
from collections.abc import Callable
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def seconds(job: Callable[[], object], budget: float = 1.0) -> float:
    """The fastest of as many runs as fit in `budget` seconds, after one that warms up. A very slow job runs once."""
    times: list[float] = []
    while not times or (times[0] < 20 and sum(times[1:]) < budget):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(ours: Callable[[], float], peer: Callable[[], float], rounds: int) -> tuple[float, float]:
    """The least of each one's times, taken alternately, since a shared machine's speed drifts."""
    own, other = zip(*((ours(), peer()) for _ in range(rounds)), strict=True)
    return min(own), min(other)


def report(name: str, ours: float, peer_name: str, peer: float, target: float) -> None:
    """Print one Markdown table row: how many times faster we are than the peer, beside the target."""
    ratio = peer / ours
    verdict = "" if ratio >= target else " **missed**"
    times = f"{ours * 1e3:,.2f} ms | {peer_name} | {peer * 1e3:,.2f} ms"
    print(f"| {name} | {times} | {ratio:.2f}× | {target:.3g}×{verdict} |", flush=True)


def compare(name: str, ours: Callable[[], object], peer_name: str, peer: Callable[[], object], target: float) -> None:
    report(name, seconds(ours), peer_name, seconds(peer), target)
