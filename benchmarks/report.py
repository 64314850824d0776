"""The time and size of the report, and the time of `compare` and `rank`: `python benchmarks/report.py`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timing  # noqa: F401

# isort: split
import numpy as np

from segassay.protocol.options import bind_metrics
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.registry import load_registry
from segassay.results.campaign import CampaignResults, MethodScores, Variants
from segassay.results.files import to_json
from segassay.results.scores import Scores
from segassay.scoring.records import Record
from segassay.statistics.rankings import SCHEMES
from segassay_api import Protocol

SIZES, METHODS, METRICS = (100, 1000, 10_000, 100_000), 2, ("covering", "gce", "huang_dom")
TEAMS, CASES = 20, 200


def synthetic(seed: int, items: int) -> MethodScores:
    config = ScoringConfig(Protocol(), bind_metrics(load_registry(), METRICS))
    values = np.random.default_rng(seed).beta(4 + seed, 2, (items, len(METRICS))).tolist()
    records = {f"item{number}": [Record(value=value) for value in row] for number, row in enumerate(values)}
    return MethodScores({"": Variants({"": Scores(config, records)})})


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "segassay", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    for items in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            methods = {f"method {seed}": synthetic(seed, items) for seed in range(METHODS)}
            results = CampaignResults(methods, {"mismatched": synthetic(METHODS, items)}, folder, {})
            (folder / "results.json").write_text(to_json(results.document()))
            report, compare = seconds("report", folder), seconds("compare", folder, folder)
            size = (folder / "report.html").stat().st_size / 1e6
            print(f"{items:>7,} items: report {report:.2f} s and {size:.2f} MB, compare {compare:.2f} s")
    with tempfile.TemporaryDirectory() as name:
        table = Path(name, "teams.csv")
        values = np.random.default_rng(0).beta(8, 2, (TEAMS, CASES, len(METRICS)))
        rows = (f"{team},{case},{','.join(map(str, values[team, case]))}" for team, case in np.ndindex(TEAMS, CASES))
        table.write_text("\n".join([f"team,case,{','.join(METRICS)}", *rows]))
        for scheme in SCHEMES:
            print(f"{TEAMS} teams, {CASES} cases: rank by {scheme} {seconds('rank', table, '--scheme', scheme):.2f} s")


if __name__ == "__main__":
    main()
