"""What a campaign costs beyond its work. Parts: overhead, cluster, rerun, scale, and if named, million."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import DATA, in_turns, report  # isort: skip

import segassay

METRICS = ["gce", "lce", "huang_dom", "covering"]
COORDINATOR = """
import resource, sys, time, segassay
marks = []
def progress(doing, done, total):
    if doing == "Scoring" and done in (0, total):
        marks.append(time.process_time())
segassay.run(sys.argv[1], sys.argv[2], jobs=2, progress=progress)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, time.process_time(), marks[1] - marks[0])
"""


def wall(*commands):
    start = time.perf_counter()
    running = [subprocess.Popen([sys.executable, *map(str, each)], stdout=subprocess.DEVNULL) for each in commands]
    assert [process.wait() for process in running] == [0] * len(running)
    return time.perf_counter() - start


def long_campaign(folder, copies):
    """The 300 Berkeley images several times over. A byte after each file's end keeps the cache from noticing."""
    for kind, source, ending in (("images", "images", "jpg"), ("truth", "groundTruth", "mat")):
        (folder / kind).mkdir()
        for path in (
            p for split in ("train", "val") for p in (DATA / "bsds500/data" / source / split).glob(f"*.{ending}")
        ):
            for copy in range(copies):
                content = path.read_bytes()
                # A MATLAB file starts with free text.
                changed = (
                    content + bytes(copy) if ending == "jpg" else content[:100] + bytes([48 + copy]) + content[101:]
                )
                (folder / kind / f"{path.stem}-{copy}.{ending}").write_bytes(changed)
    text = '[dataset]\nname = "folder"\nimages = "images"\ntruth = "truth"\n[methods.srm]\n'
    (folder / "campaign.toml").write_text(f"metrics = {METRICS}\nbaselines = false\n{text}")
    bare(folder, 0, 1)  # Compiles, if this is the first use.
    return ["-m", "segassay", "run", folder / "campaign.toml", "-o"]


def bare(folder, part, most=None):
    for path in sorted(Path(folder, "images").iterdir())[int(part) : most : 2]:
        truths = segassay.read_segmentation(Path(folder, "truth", f"{path.stem}.mat"))
        segassay.score(segassay.segment(segassay.read_image(path), "srm"), truths, METRICS)


def overhead(folder, copies=20):
    run = long_campaign(folder, copies)
    ours, peer = in_turns(
        lambda: wall([*run, tempfile.mkdtemp(dir=folder), "-j", 2]),
        lambda: wall(*([__file__, "bare", folder, part] for part in (0, 1))),
        2,
    )
    report(f"`srm` campaign, {300 * copies} images, 2 workers", ours, "two bare processes", peer, 1 / 1.2)


def cluster(folder, copies=8):
    from distributed import LocalCluster

    run = long_campaign(folder, copies)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as dask:
        remote, local = in_turns(
            lambda: wall([*run, tempfile.mkdtemp(dir=folder), "--cluster", dask.scheduler_address]),
            lambda: wall([*run, tempfile.mkdtemp(dir=folder), "-j", 2]),
            2,
        )
    report(f"the same on Dask, {300 * copies} images", remote, "local workers", local, 1 / 1.2)


def rerun(folder):
    run = ["-m", "segassay", "run", Path(__file__).parents[1] / "examples/mcguinness.toml", "-o", folder, "-j", 2]
    first = wall(run)
    report("the paper's campaign, unchanged", wall(run), "its first run", first, 20)


def tiny_items(folder, count, segmenter=None):
    """Run a campaign on 8×8 masks. Return its folder, its seconds and the coordinator's megabytes."""
    import numpy as np
    from PIL import Image

    folder = folder / f"{segmenter or 'saved'}{count}"
    for seed, side in enumerate(("inputs", "truth")):
        (folder / side).mkdir(parents=True)
        for number, labels in enumerate(np.random.default_rng(seed).integers(0, 4, (count, 8, 8), np.uint8)):
            if segmenter and side == "inputs":
                Image.fromarray(labels * 80).save(folder / side / f"{number}.png")
            else:
                np.save(folder / side / f"{number}.npy", labels)
    method = f'images = "inputs"\n[methods.{segmenter}]' if segmenter else '[methods.saved]\npredictions = "inputs"'
    text = f'metrics = {METRICS}\nbaselines = false\n[dataset]\nname = "folder"\ntruth = "truth"\n{method}'
    (folder / "campaign.toml").write_text(text)
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", COORDINATOR, folder / "campaign.toml", folder / "out"])
    seconds, (memory, in_all, scoring) = time.perf_counter() - start, map(float, printed.split())
    print(
        f"{count:,} items, {segmenter or 'saved masks'}: {seconds:.1f} s. The coordinator takes {memory:.0f} MB, and "
        f"{scoring * 1e3 / count:.2f} ms an item while the workers run ({in_all * 1e3 / count:.2f} ms in all)."
    )
    return folder / "out", seconds, memory


def scale(folder):
    (_, short, small), (output, long, large) = (tiny_items(folder, count) for count in (10_000, 100_000))
    print(f"Ten times the items: {long / short:.1f}× the time (at most 11×), {large / small:.1f}× the memory (1.5×).")
    report("report on 100,000 items", wall(["-m", "segassay", "report", output]), "the run", long, 10)
    print(f"The report has {os.path.getsize(output / 'report.html') / 1e6:.1f} MB (at most 20).")
    tiny_items(folder, 10_000, "srm")


def million(folder):
    """It takes over twenty minutes and 10 GB of disk."""
    tiny_items(folder, 1_000_000)


def main():
    parts = {"overhead": overhead, "cluster": cluster, "rerun": rerun, "scale": scale}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            {**parts, "million": million}[name](Path(scratch))


if __name__ == "__main__":
    bare(*sys.argv[2:]) if sys.argv[1:2] == ["bare"] else main()
