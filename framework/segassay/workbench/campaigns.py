"""A campaign's output folder, as tables of scores and the files behind them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from segassay.messages import describe_error
from segassay.results.files import score_tables
from segassay.scoring.records import worst_first
from segassay.workbench.allowed_paths import is_campaign
from segassay_api import InputError


@dataclass(frozen=True)
class Row:
    """One variant of a method, or a baseline, on one data set."""

    name: str
    baseline: bool
    scores: Mapping[str, Any]
    predictions: Mapping[str, str]
    saved: bool
    """Its predictions are the user's own files."""
    optimistic: bool
    """It won its sweep on the same items that it is reported on."""

    def definition(self, metric: str) -> Mapping[str, Any]:
        statistics = _entry(self.scores["statistics"], metric, "result")
        definition: Mapping[str, Any] = self.scores["metrics"][statistics["metric"]]
        return definition

    def values(self, metric: str) -> dict[str, float | None]:
        self.definition(metric)
        return {item: values.get(metric) for item, values in self.scores["items"].items()}

    def worst_first(self, metric: str) -> list[tuple[str, float | None]]:
        values = self.values(metric)
        order = worst_first(values, self.scores["statistics"][metric]["better"], self.scores["failures"])
        return [(item, values[item]) for item in order]


@dataclass(frozen=True)
class Table:
    """One data set. Its files may lie anywhere, so a request names an item, and only run.json names a file."""

    folder: Path
    rows: Mapping[str, Row]
    items: Mapping[str, Any]

    def row(self, name: str) -> Row:
        row: Row = _entry(self.rows, name, "method")
        return row

    def image(self, item: str) -> Path | None:
        path = _entry(self.items, item, "item")["image"]
        return self.folder / path if path else None

    def truths(self, item: str) -> list[Path]:
        return [self.folder / path for path in _entry(self.items, item, "item")["truths"] if path]

    def prediction(self, row: Row, item: str) -> Path:
        if item not in row.predictions:
            raise InputError(row.scores["failures"].get(item) or "The campaign kept no prediction for this item.")
        return self.folder / row.predictions[item]

    def own_masks(self, item: str) -> list[Path]:
        """The masks that the user brought: the truths, and the predictions that other programs saved."""
        saved = (row for row in self.rows.values() if row.saved and item in row.predictions)
        return list(dict.fromkeys([*self.truths(item), *(self.prediction(row, item) for row in saved)]))

    def changed(self, item: str) -> bool:
        """Whether one of those has been written since it was scored."""
        scored = (self.folder / "results.json").stat().st_mtime_ns
        return any(path.exists() and path.stat().st_mtime_ns > scored for path in self.own_masks(item))


def read_tables(folder: Path) -> dict[str, Table]:
    if not is_campaign(folder):
        raise InputError(f"{folder.name} holds no results.json and run.json. Open a campaign's output folder.")
    try:
        return _read(folder, (folder / "results.json").stat().st_mtime_ns)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot read the results in {folder}: {describe_error(error)}. Run it again.") from None


def read_table(folder: Path, dataset: str) -> Table:
    table: Table = _entry(read_tables(folder), dataset, "data set")
    return table


@lru_cache(maxsize=2)
def _read(folder: Path, changed: int) -> dict[str, Table]:
    results, run = (json.loads((folder / name).read_bytes()) for name in ("results.json", "run.json"))
    if "methods" not in results:  # `score` saves its one method bare.
        results = {"methods": dict.fromkeys(run["methods"], results), "baselines": {}}
    rows: dict[str, dict[str, Row]] = {}
    for (kind, method, dataset, variant), scores in score_tables(results):
        baseline = kind == "baseline"
        variant = variant or scores.get("selection", {}).get("variant", "")
        name = f"({method.replace('_', ' ')})" if baseline else f"{method} {variant}".strip()
        files = {} if baseline else run["datasets"][dataset]["methods"][method][variant]["predictions"]
        saved = not baseline and "predictions" in run["methods"][method]["parameters"].get(variant, ())
        whole = results[f"{kind}s"][method]
        selection = whole.get("datasets", {"": whole})[dataset].get("selection", {})
        optimistic = selection.get("optimistic", False) and selection["variant"] == variant
        rows.setdefault(dataset, {})[name] = Row(name, baseline, scores, files, saved, optimistic)
    return {dataset: Table(folder, named, run["datasets"][dataset]["items"]) for dataset, named in rows.items()}


def _entry(known: Mapping[str, Any], name: str, kind: str) -> Any:
    if name not in known:
        raise InputError(f"This campaign has no {kind} {name!r}.")
    return known[name]
