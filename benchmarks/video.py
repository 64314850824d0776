"""Reading video against bare PyAV and OpenCV, and the memory of `segment` on a short and a long clip.

`python benchmarks/video.py [reading] [seeking] [memory]` runs some parts only.
"""

import os
import random
import sys
import tempfile
from collections import deque
from pathlib import Path

import timing

# isort: split
import av
import cv2
import numpy as np

import segassay
from segassay.io.video.opening import OpenVideo

FILES = ("bikes.mp4", "goldeneye-vfr-drop3.mp4", "mpeg1-ps.mpg", "mpeg4-divx5-bframes.avi", "wmv9-vfr.wmv")
SEEKS = 20


def reading(path: Path) -> None:
    def bare() -> None:
        with av.open(str(path)) as container:
            deque((frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)), maxlen=0)

    def ours() -> None:
        with segassay.open_video(path) as video:
            deque(video, maxlen=0)

    timing.report(f"read {path.name}", timing.seconds(ours, 0.3), "PyAV", timing.seconds(bare, 0.3), 1 / 1.1)


def seeking(path: Path) -> None:
    """From a closed file, which includes our one pass to number the frames, and then with that pass done."""
    video = segassay.open_video(path)
    numbers = random.Random(0).sample(range(len(video)), SEEKS)

    def inexact() -> None:
        capture = cv2.VideoCapture(str(path))
        for number in numbers:
            capture.set(cv2.CAP_PROP_POS_FRAMES, number)
            found, frame = capture.read()
            if found:
                cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def ours(opened: OpenVideo) -> None:
        for number in numbers:
            opened[number]

    peer = timing.seconds(inexact, 0)
    cold, warm = timing.seconds(lambda: ours(segassay.open_video(path)), 0), timing.seconds(lambda: ours(video), 0)
    timing.report(f"open, {SEEKS} seeks, {path.name}", cold, "OpenCV", peer, 1)
    timing.report(f"{SEEKS} more seeks, {path.name}", warm, "OpenCV", peer, 1)


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        peaks = [_peak_megabytes(_clip(Path(folder, f"{count}.mp4"), count)) for count in (3, 300, 3000)]
    print(f"Peak memory of `segment --with srm`: {peaks[1]:.1f} MB for 300 frames, {peaks[2]:.1f} MB for 3,000.")


def _clip(path: Path, count: int) -> Path:
    """One shot, which pans over a repeating scene."""
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (240, 180))
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, {"preset": "ultrafast"}, width=240, height=180)
        for shift in range(count):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(scene, shift, axis=1), format="rgb24")))
        output.mux(stream.encode())
    return path


def _peak_megabytes(clip: Path) -> float:
    """One input runs in the command's own process. The first, tiny clip takes any compiling."""
    command = [sys.executable, "-m", "segassay", "segment", str(clip), "--with", "srm", "-o", str(clip.parent / "out")]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise SystemExit(f"Segmenting {clip} failed.")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(parts: tuple[str, ...] = ("reading", "seeking", "memory")) -> None:
    for part in (reading, seeking):
        for name in FILES if part.__name__ in parts else ():
            part(timing.DATA / "videos" / name)
    if "memory" in parts:
        memory()


if __name__ == "__main__":
    main(*([tuple(sys.argv[1:])] if sys.argv[1:] else []))
