"""`Run`: the results of a campaign or of `score`, as the terminal, the report and the workbench all read them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from segassay.hashing import file_digest
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import Selection
from segassay.results.files import LONE_METHOD, RECORD, REPLICATES, RESULTS, SCHEMA_VERSION, by_dataset
from segassay.results.method_results import MethodResults
from segassay.results.origin import Origin
from segassay_api import InputError

_AGAIN = "Run the campaign or `score -o` again."


@dataclass
class Run:
    """A run holds data sets, each of which holds methods and knows their ranking.

    Example:
        dataset = read_run(Path("out")).datasets[""]
        for method, rank in dataset.ranks().items():
            print(rank, method.name, dataset.value(method))
    """

    folder: Path
    datasets: dict[str, DatasetResults] = field(default_factory=dict)
    campaign: str = ""
    """The text of the campaign file. `score` has none."""
    seeds: Sequence[int] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    leaderboard: Mapping[str, Any] | None = None
    """The campaign's `[leaderboard]` table, if it has one."""

    @classmethod
    def from_documents(
        cls,
        results: Mapping[str, Any],
        record: Mapping[str, Any] | None = None,
        replicates: Mapping[str, Any] | None = None,
        folder: Path = Path(),
    ) -> Self:
        """Build a run from the contents of results.json, and of run.json and replicates.json where they exist."""
        record = record or {}
        run = cls(folder, {}, record.get("campaign") or "", record.get("seeds", ()), record.get("versions", {}))
        origin = Origin.from_json(folder, record.get("origin", {}))
        campaign: dict[str, Any] = {}
        if run.campaign:  # `score` has none, and starts sooner without the parser.
            import tomllib

            campaign = tomllib.loads(run.campaign)
        run.leaderboard = campaign.get("leaderboard")
        tables = campaign.get("datasets") or {"": campaign.get("dataset", {})}
        if "methods" not in results:  # `score` saves its one method bare.
            results = {"methods": {LONE_METHOD: results}, "baselines": {}}
        for kind, name, dataset_name, document in by_dataset(results):
            if dataset_name not in run.datasets:
                run.datasets[dataset_name] = DatasetResults(
                    dataset_name,
                    origin,
                    inputs=record.get("datasets", {}).get(dataset_name, {}).get("items", {}),
                    repeated=len(run.seeds) > 1,
                    rank_by=record.get("rank_by"),
                    table=tables.get(dataset_name, {}),
                )
            dataset = run.datasets[dataset_name]
            if kind == "baseline":
                method = MethodResults(name, document, baseline=True)
                dataset.baselines.append(method)
            else:
                method = _add_method(dataset, name, document, record)
            method.pooled_replicates = (replicates or {}).get(dataset_name, {}).get(f"{kind}s", {}).get(name, {})
            method.units = dataset.methods[0].units  # They are the same for all, and slow to number.
        return run


def read_run(path: Path) -> Run:
    """Read a run folder, or a file with what `--format json` printed."""
    from segassay.results.schema import check_and_upgrade  # A run that prints its results starts sooner without it.

    file = path / RESULTS if path.is_dir() else path
    if not file.is_file():
        inner = f" Did you mean {path / 'results'}?" if (path / "results" / RESULTS).is_file() else ""
        raise InputError(f"{path} holds no results. Give the folder that `run -o` or `score -o` wrote.{inner}")
    results = _load(file)
    version = results.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(f"{file} was written by a newer version of segassay. Upgrade to read it.")
    record = _load(path / RECORD) if (path / RECORD).is_file() else {}
    try:
        run = Run.from_documents(results, record, _current_replicates(path / REPLICATES, file), file.parent)
        check_and_upgrade(run.datasets.values())
    except (LookupError, TypeError, AttributeError, ValueError):
        raise InputError(f"{file} does not hold the results of a run. {_AGAIN}") from None
    return run


def _add_method(
    dataset: DatasetResults, name: str, document: Mapping[str, Any], record: Mapping[str, Any]
) -> MethodResults:
    """Add every variant of a method to its data set, and return the one that stands for it."""
    selection = Selection(**document["selection"]) if "selection" in document else None
    chosen = selection.variant if selection else ""
    parameters = record.get("methods", {}).get(name, {}).get("parameters", {})
    made = record.get("datasets", {}).get(dataset.name, {}).get("methods", {}).get(name, {})
    variants = {}
    for label, scores in document.get("variants", {chosen: document}).items():
        costs = made.get(label, {})
        variants[label] = MethodResults(
            name,
            scores,
            label,
            parameters=parameters.get(label, {}),
            predictions=costs.get("predictions", {}),
            seconds=costs.get("seconds"),
            peak_memory=costs.get("peak_memory"),
        )
    method = variants[chosen]
    if selection:
        method.selection = selection
        method.sweep = document.get("tuning") or {label: each.document["summary"] for label, each in variants.items()}
    dataset.variants += variants.values()
    dataset.methods.append(method)
    return method


def _current_replicates(file: Path, results: Path) -> Mapping[str, Any]:
    """Return the saved bootstrap replicates, unless they belong to other results."""
    saved = _load(file) if file.is_file() else {}
    return saved.get("datasets", {}) if saved and saved.get("results") == file_digest(results) else {}


def _load(file: Path) -> dict[str, Any]:
    try:
        document = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise InputError(f"{file} is damaged, or is not JSON from segassay. {_AGAIN}")
    return document
