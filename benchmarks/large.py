"""PQ, Dice and VoI of a 40,960² pair of Zarr arrays with 300,000 nuclei, in processor time and memory.

Usage: python benchmarks/large.py [FOLDER]

Surface distances are measured on a tenth of the pixels, which can also be loaded whole for comparison.

The pair is built in FOLDER once, from real nuclei, and is found there the next time. Every job is a process of its
own, so all times include starting Python. The peers decode with zarr's own codecs, and segassay with those of zarrs.
Only Linux reports the memory of a process together with its workers.
"""

import importlib.util
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import DATA, report

# isort: split
import numpy as np

SIDE, CHUNK, MOSAIC, OBJECTS = 40_960, 1024, 2048, 300_000
SMALL_SIDE = round(SIDE / math.sqrt(10))
SURFACE_METRICS = ["hausdorff", "hd95", "assd", "nsd"]


def mosaic():
    """Real masks, spread over a square until it has its share of the objects."""
    import tifffile

    masks = [tifffile.imread(path)[:256, :256] for path in sorted((DATA / "nuclei/dsb2018/masks").glob("*.tif"))]
    labels, wanted = np.zeros((MOSAIC, MOSAIC), np.uint32), OBJECTS // (SIDE // MOSAIC) ** 2
    for number, place in enumerate(np.random.default_rng(0).permutation((MOSAIC // 256) ** 2)):
        own = np.unique(masks[number % len(masks)], return_inverse=True)[1]
        row, column = divmod(place, MOSAIC // 256)
        labels[256 * row :, 256 * column :][:256, :256] = np.where(own, own + labels.max(), 0)
    return np.where(labels <= wanted, labels, 0)


def build(folder, side):
    """The prediction is the truth moved by (2, 3) pixels, less one object in fifty, and many more in one area."""
    import zarr

    if (folder / "complete").exists():
        return
    tile = mosaic()
    count, across = int(tile.max()), side // MOSAIC + 2
    for name, (down, right) in {"truth": (100, 100), "prediction": (98, 97)}.items():
        array = zarr.create_array(folder / f"{name}.zarr", shape=(side, side), chunks=(CHUNK,) * 2, dtype="u4")
        for top in range(0, side, CHUNK):
            for left in range(0, side, CHUNK):
                rows, columns = np.arange(top, min(top + CHUNK, side)), np.arange(left, min(left + CHUNK, side))
                (row, y), (column, x) = divmod(rows + down, MOSAIC), divmod(columns + right, MOSAIC)
                own = tile[y][:, x]
                labels = own + (row[:, None] * across + column).astype(np.uint32) * count
                is_kept = own > 0
                if name == "prediction":
                    is_hard = (row[:, None] - across // 3) ** 2 + (column - across // 2) ** 2 < 6
                    is_kept &= (own % 50 > 0) & ~(is_hard & (own % 3 == 0))
                array[top : top + CHUNK, left : left + CHUNK] = labels * is_kept
    (folder / "complete").touch()


def decode(folder):
    import zarr

    for name in ("prediction", "truth"):
        array = zarr.open_array(folder / f"{name}.zarr", mode="r")
        for block in np.ndindex(array.cdata_shape):
            array.blocks[block]


def with_dask(folder):
    """Both labels in one integer, `np.unique` on each block, and one merge."""
    import dask
    import dask.array

    def cells(predicted, true):
        return np.unique(predicted.astype(np.uint64) << 32 | true, return_counts=True)

    sides = [dask.array.from_zarr(folder / f"{name}.zarr").to_delayed().ravel() for name in ("prediction", "truth")]
    keys, counts = map(np.concatenate, zip(*dask.compute(*map(dask.delayed(cells), *sides)), strict=True))
    keys, which = np.unique(keys, return_inverse=True)
    predicted, true, counts = keys >> 32, keys & 0xFFFFFFFF, np.bincount(which, counts)
    rows, columns = (np.unique(labels, return_inverse=True)[1] for labels in (predicted, true))
    predicted_areas, true_areas = np.bincount(rows, counts)[rows], np.bincount(columns, counts)[columns]
    iou, shared = counts / (predicted_areas + true_areas - counts), (predicted > 0) & (true > 0)
    scores = {
        "pq": 2 * iou[shared & (iou > 0.5)].sum() / (rows.max() + columns.max()),
        "dice": 2 * counts[shared].sum() / (counts[predicted > 0].sum() + counts[true > 0].sum()),
        "voi": -(counts * np.log2(counts**2 / (predicted_areas * true_areas))).sum() / counts.sum(),
    }
    print(json.dumps(scores))


def with_bioimage(folder):
    """Its table and VoI. That leaves out PQ and Dice, in its favour."""
    import zarr
    from bioimage_py.evaluation import contingency_table, vi_scores

    sides = [zarr.open_array(folder / f"{name}.zarr", mode="r") for name in ("prediction", "truth")]
    print(json.dumps({"voi": sum(vi_scores(contingency_table(*sides, num_workers=os.cpu_count())))}))


def surfaces_in_memory(folder):
    import zarr

    import segassay

    sides = [zarr.open_array(folder / f"{name}.zarr", mode="r")[:] > 0 for name in ("prediction", "truth")]
    print(json.dumps(dict(segassay.score(*sides, SURFACE_METRICS, task="binary"))))


def ours(folder, *options, metrics=("pq", "dice", "voi")):
    files = [str(folder / f"{name}.zarr") for name in ("prediction", "truth")]
    return ["-m", "segassay", "score", *files, "-m", ",".join(metrics), "--format", "json", *options]


def resident(process):
    """The bytes that a process and all below it hold now. Shared libraries count for each."""
    try:
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        threads = Path(f"/proc/{process}/task").iterdir()
        children = [child for thread in threads for child in (thread / "children").read_text().split()]
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident, children))


def measured(arguments):
    """Run Python. Return its processor time, its time on the clock, its peak memory, and what it printed."""
    before, start, peak = os.times(), time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as printed:
        process = subprocess.Popen([sys.executable, *arguments], stdout=printed, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.02)
        assert not process.returncode, arguments
        after, clock = os.times(), time.perf_counter() - start
        printed.seek(0)
        processor = after.children_user + after.children_system - before.children_user - before.children_system
        return processor, clock, peak, json.loads(printed.read() or "{}")


def time_surfaces(folder):
    command = ours(folder, "--task", "binary", "--jobs", "1", metrics=SURFACE_METRICS)
    measured(command)  # Compiles the kernels.
    in_blocks, *_, found = measured(command)
    in_memory, *_, expected = measured([__file__, "--job", "surfaces", str(folder)])
    for metric, value in expected.items():
        assert math.isclose(value, found["summary"][metric], rel_tol=1e-9), metric
    report(f"surface distances, {SMALL_SIDE:,}², processor time", in_blocks, "loading it whole", in_memory, 1 / 2)


def main(root):
    large, small = root / str(SIDE), root / str(SMALL_SIDE)
    build(large, SIDE)
    build(small, SMALL_SIDE)
    measured(ours(small))  # Compiles the kernels.
    jobs = {"segassay": ours(large), "segassay, one process": ours(large, "--jobs", "1"), "a tenth": ours(small)}
    peers = ["decode", "dask", *(["bioimage"] if importlib.util.find_spec("bioimage_py") else [])]
    jobs |= {name: [__file__, "--job", name, str(large)] for name in peers}
    processor, clock, values = {}, {}, {}
    print("| job | processor | clock | memory |\n|---|--:|--:|--:|")
    for name, arguments in jobs.items():
        processor[name], clock[name], peak, values[name] = measured(arguments)
        print(f"| {name} | {processor[name]:.1f} s | {clock[name]:.1f} s | {peak / 1e6:,.0f} MB |", flush=True)
    for peer in peers:
        for metric, value in values[peer].items():
            assert math.isclose(value, values["segassay"]["summary"][metric], rel_tol=1e-9), (peer, metric)
    print(f"\nTen times the pixels take {clock['segassay'] / clock['a tenth']:.1f} times as long (at most 11).\n")
    alone = processor["segassay, one process"]
    report("40,960², processor time, one process", alone, "decode", processor["decode"], 1 / 1.3)
    for peer, target in zip(peers, (1 / 1.3, 2, 6), strict=False):
        report("40,960², processor time", processor["segassay"], peer, processor[peer], target)
    time_surfaces(small)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        jobs = {"decode": decode, "dask": with_dask, "bioimage": with_bioimage, "surfaces": surfaces_in_memory}
        jobs[sys.argv[2]](Path(sys.argv[3]))
    else:
        main(Path(sys.argv[1] if sys.argv[1:] else Path(tempfile.gettempdir()) / "segassay-large"))
