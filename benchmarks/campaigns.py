"""What a campaign costs beyond its work. Parts: overhead, cluster, rerun, scale."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import DATA, in_turns, report  # isort: skip

import segassay

METRICS = ["gce", "lce", "huang_dom", "covering"]
COORDINATOR = (
    "import resource, sys, segassay; segassay.run(sys.argv[1], sys.argv[2], jobs=2);"
    "usage = resource.getrusage(resource.RUSAGE_SELF); print(usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)"
)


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


def scale(folder):
    import numpy as np

    measured = []
    for count in (10_000, 100_000):
        for side in ("saved", "truth"):
            (folder / f"{side}{count}").mkdir()
            for number, labels in enumerate(
                np.random.default_rng(len(side) + ord(side[0])).integers(0, 4, (count, 8, 8))
            ):
                np.save(folder / f"{side}{count}" / f"{number}.npy", labels.astype(np.uint8))
        text = f'[dataset]\nname = "folder"\ntruth = "truth{count}"\n[methods.saved]\npredictions = "saved{count}"'
        (folder / "campaign.toml").write_text(f"metrics = {METRICS}\nbaselines = false\n{text}")
        start, output = time.perf_counter(), folder / f"out{count}"
        printed = subprocess.check_output([sys.executable, "-c", COORDINATOR, folder / "campaign.toml", output])
        measured.append((time.perf_counter() - start, *map(float, printed.split())))
    (short, small, _), (long, large, busy) = measured
    print(f"From 10,000 to 100,000 items: time {short:.1f} to {long:.1f} s ({long / short:.1f}×; at most 11×),")
    print(f"the coordinator's memory {small:.0f} to {large:.0f} MB ({large / small:.1f}×; at most 1.5×).")
    print(f"The coordinator spends {busy * 1e3 / count:.2f} ms an item.")
    report("report on 100,000 items", wall(["-m", "segassay", "report", output]), "the run", long, 10)
    print(f"The report has {os.path.getsize(output / 'report.html') / 1e6:.1f} MB (at most 20).")


def main():
    parts = {"overhead": overhead, "cluster": cluster, "rerun": rerun, "scale": scale}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    bare(*sys.argv[2:]) if sys.argv[1:2] == ["bare"] else main()
