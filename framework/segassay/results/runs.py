"""A run folder, read back from its files alone."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from segassay.hashing import file_digest
from segassay.results.files import to_json
from segassay.results.method_results import MethodResults
from segassay.results.ranking_result import ranking_result
from segassay.results.scores import SCHEMA_VERSION, Scores
from segassay_api import InputError
from segassay_api.atomic import atomic_write
from segassay_api.pooling import Better

if TYPE_CHECKING:
    from segassay.results.campaign import CampaignResults

Results: TypeAlias = "Scores | CampaignResults"
_LONE_METHOD = "predictions"
_REPLICATES = "replicates.json"


@dataclass(eq=False)
class DatasetResults:
    """Everything that was scored on one data set."""

    name: str
    methods: list[MethodResults]
    baselines: list[MethodResults]
    inputs: Mapping[str, Mapping[str, Any]]
    """Each item's files and hashes."""
    rank_by: str | None
    table: Mapping[str, Any]
    """Its table in the campaign file, if there was one."""

    @property
    def entrants(self) -> list[MethodResults]:
        return [*self.methods, *self.baselines]

    @cached_property
    def metrics(self) -> dict[str, Mapping[str, Any]]:
        return {name: entry for method in self.methods for name, entry in method.scores["metrics"].items()}

    @cached_property
    def metric_of(self) -> dict[str, str]:
        """The metric of each result that any method has."""
        return {name: entry["metric"] for method in self.methods for name, entry in method.statistics.items()}

    @property
    def ranks_as_asked(self) -> bool:
        """Which parts a metric has is only known once it has run, so `rank_by` may name one that none has."""
        return self.rank_by in (None, *self.metrics, *self.metric_of)

    @cached_property
    def ranking_metric(self) -> str:
        fair = [name for name, entry in self.metrics.items() if entry["ranks"]]
        return self.metric_of[ranking_result(self.metric_of, fair, self.rank_by if self.ranks_as_asked else None)]

    def better(self, metric: str) -> Better:
        return next(each.better(metric, self.rank_by) for each in self.methods if metric in each.scores["metrics"])

    def result(self, entrant: MethodResults, metric: str) -> str:
        return entrant.headline(metric, self.rank_by)

    def baseline(self, name: str) -> MethodResults | None:
        return next((each for each in self.baselines if each.name == name), None)


@dataclass
class Run:
    folder: Path
    contests: list[DatasetResults]
    record: Mapping[str, Any]
    """run.json, or nothing if there is none."""


def read_run(path: Path, just_saved: bool = False) -> Run:
    """`path` is a run folder, or a file with what `--format json` printed. What was `just_saved` needs no check."""
    file = path / "results.json" if path.is_dir() else path
    if not file.is_file():
        inner = f" Did you mean {path / 'results'}?" if (path / "results" / "results.json").is_file() else ""
        raise InputError(f"{path} holds no results. Give the folder that `run -o` or `score -o` wrote.{inner}")
    results = _load(file)
    version = results.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(f"{file} was written by a newer version of segassay. Upgrade to read it.")
    record, replicates = (_load(p) if p.is_file() else {} for p in (path / "run.json", path / _REPLICATES))
    fresh = replicates.get("datasets", {}) if replicates and replicates.get("results") == file_digest(file) else {}
    try:
        contests = _contests(results, record, fresh)
        if not just_saved:
            from segassay.results.layout import SavedScores

            for entrant in (entrant for contest in contests for entrant in contest.entrants):
                SavedScores.model_validate(entrant.scores)
        return Run(file.parent, contests, record)
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{file} does not hold the results of a run. Run the campaign or `score -o` again.") from None


def save_replicates(folder: Path, results: Results) -> None:
    """Keep the bootstrap replicates of pooled scores, since results.json does not hold the counts behind them."""
    if isinstance(results, Scores):
        every = [("", "methods", _LONE_METHOD, results)]
    else:
        every = [
            (dataset, kind, name, variants.best)
            for kind, members in (("methods", results.methods), ("baselines", results.baselines))
            for name, method in members.items()
            for dataset, variants in method.datasets.items()
        ]
    datasets: dict[str, Any] = {}
    for dataset, kind, name, scores in every:
        if pooled := {result: column.replicates for result, column in scores.columns.items() if column.pooled}:
            datasets.setdefault(dataset, {}).setdefault(kind, {})[name] = pooled
    if datasets:
        with atomic_write(folder / _REPLICATES) as draft:
            draft.write_text(to_json({"results": file_digest(folder / "results.json"), "datasets": datasets}))
    else:
        (folder / _REPLICATES).unlink(missing_ok=True)


def _contests(
    results: Mapping[str, Any], record: Mapping[str, Any], replicates: Mapping[str, Any]
) -> list[DatasetResults]:
    kinds = results if "methods" in results else {"methods": {_LONE_METHOD: results}, "baselines": {}}
    campaign = tomllib.loads(record.get("campaign") or "")
    tables = campaign.get("datasets") or {"": campaign.get("dataset", {})}
    contests: dict[str, DatasetResults] = {}
    for kind in ("methods", "baselines"):
        for name, whole in kinds[kind].items():
            for dataset, scores in whole.get("datasets", {"": whole}).items():
                known = record.get("datasets", {}).get(dataset, {})
                if dataset not in contests:
                    inputs, table = known.get("items", {}), tables.get(dataset, {})
                    contests[dataset] = DatasetResults(dataset, [], [], inputs, record.get("rank_by"), table)
                own = (each.get(kind, {}).get(name, {}) for each in (known, replicates.get(dataset, {})))
                entrant, contest = MethodResults(name, scores, kind == "baselines", *own), contests[dataset]
                for first in contest.methods[:1]:
                    entrant.units = first.units
                (contest.baselines if entrant.baseline else contest.methods).append(entrant)
    if not contests:
        raise ValueError
    return list(contests.values())


def _load(file: Path) -> dict[str, Any]:
    try:
        document = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise InputError(f"{file} is damaged, or is not JSON from segassay. Run the campaign or `score -o` again.")
    return document
