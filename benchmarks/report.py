"""The time and size of the report on 100,000 items: `python benchmarks/report.py`."""

import tempfile
import time
from pathlib import Path

import timing  # noqa: F401

# isort: split
import numpy as np

from segassay.campaign.results import CampaignResults, MethodResults, Variants
from segassay.registry.registry import load_registry
from segassay.report import write_report
from segassay.result_files import to_json
from segassay.scoring.records import Record
from segassay.scoring.scores import Scores
from segassay.scoring.settling import Settlement, bind_metrics
from segassay_api import Protocol

ITEMS, METHODS, METRICS = 100_000, 2, ("covering", "gce", "huang_dom")


def synthetic(seed: int) -> MethodResults:
    settlement = Settlement(Protocol(), bind_metrics(load_registry(), METRICS))
    values = np.random.default_rng(seed).beta(4 + seed, 2, (ITEMS, len(METRICS))).tolist()
    records = {f"item{number}": [Record(value=value) for value in row] for number, row in enumerate(values)}
    return MethodResults({"": Variants({"": Scores(settlement, records)})})


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        methods = {f"method {seed}": synthetic(seed) for seed in range(METHODS)}
        results = CampaignResults(methods, {"mismatched": synthetic(METHODS)}, folder, {})
        start = time.process_time()
        document = results.to_dict()
        print(f"Statistics of {ITEMS:,} items, {METHODS} methods and a baseline: {time.process_time() - start:.1f} s")
        (folder / "results.json").write_text(to_json(document))
        start = time.process_time()
        page = write_report(folder)
        print(f"Their report: {time.process_time() - start:.1f} s, {page.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
