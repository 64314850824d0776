"""MPEG-7 export beside the `srm` run that made its masks, and its memory on a short and a long video."""

from timing import DATA, compare  # isort: skip

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import segassay
from segassay import export

# Linux hands a child its parent's ru_maxrss, but not this figure.
_PEAK = """
import re, sys
from segassay import export
export(sys.argv[1], sys.argv[2], schema=sys.argv[3])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def speed(name: str, photographs: list[Path], spec: str, folder: Path, **settings: object) -> None:
    """The peer only segments pictures that are in memory. Export also reads every mask and writes its file."""
    images = [segassay.read_image(path) for path in photographs]
    for path, image in zip(photographs, images, strict=True):
        segassay.write_labels(folder / f"{path.stem}.png", segassay.segment(image, spec))

    def segment() -> None:
        for image in images:
            segassay.segment(image, spec)

    output, all_detail = folder.with_suffix(".xml"), {"outlines": True, "colours": True, "media": photographs[0].parent}
    compare(f"Export {name}", lambda: export(folder, output, **settings), spec, segment, 1)
    compare("with outlines and colours", lambda: export(folder, output, **settings, **all_detail), spec, segment, 1)


def peak_megabytes(folder: Path, frames: int) -> float:
    """One shot of 100 regions a frame, of which a tenth are new in each, exported and validated."""
    grid = np.arange(100).reshape(10, 10).repeat(12, axis=0).repeat(16, axis=1)
    for number in range(frames):
        segassay.write_labels(folder / f"{number:05}.png", grid + 10 * number)
    index = {"format": "segassay-sequence", "version": 1, "source": "clip.mp4", "rotation": 0, "provenance": {}}
    times = [{"number": n, "name": f"{n:05}", "start": f"{n}/25", "end": f"{n + 1}/25"} for n in range(frames)]
    (folder / "sequence.json").write_text(json.dumps({**index, "key": "", "damage": None, "cuts": [], "frames": times}))
    arguments = [folder, folder.with_suffix(".xml"), DATA / "mpeg7/schema/mpeg7-2001.xsd"]
    return int(subprocess.check_output([sys.executable, "-c", _PEAK, *arguments])) / 1024


def main() -> None:
    berkeley = sorted((DATA / "bsds500/data/images/val").glob("*.jpg"))[:20]
    davis = sorted((DATA / "davis/JPEGImages/480p/libby").glob("*.jpg"))[:10]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        speed("20 Berkeley images", berkeley, "srm", root / "berkeley")
        speed("20 Berkeley images, finely cut", berkeley, "srm:q=1024", root / "fine")
        speed("10 DAVIS frames", davis, "srm", root / "davis", sequence=True, rate=24)
        noise = root / "pictures/noise.png"
        noise.parent.mkdir()
        Image.fromarray(np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)).save(noise)
        speed("noise", [noise], "srm:q=1024", root / "noise")
        speed("noise, a region for nearly each pixel", [noise], "srm:q=1024,min_share=0", root / "pixels")
        short, long = (peak_megabytes(root / str(frames), frames) for frames in (300, 3000))
        print(f"\nPeak memory of export: {short:.0f} MB for 300 frames, {long:.0f} MB for 3,000.")


if __name__ == "__main__":
    main()
