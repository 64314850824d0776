"""Results as JSON and as tidy CSV."""

import csv
import filecmp
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from segassay.compact import ByName
from segassay.hashing import file_digest

SCHEMA_VERSION = 1
RESULTS, RECORD, TABLE, REPLICATES, REPORT = "results.json", "run.json", "results.csv", "replicates.json", "report.html"
LONE_METHOD = "predictions"
"""The name of the one method of `score`."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet would run a name that starts so as a formula. In a CSV file it gets an apostrophe before it."""
_ENCODER = json.JSONEncoder(default=str, allow_nan=False)
_FEW_ROWS = 30  # A longer mapping lists items, whose rows are small enough to encode whole.
_PLACE = ("kind", "method", "dataset", "variant")
_FIELDS = ("scope", "item", "class", "metric", "value", "status")
_STATISTICS = ("variance", "low", "high", "ok", "undefined", "missed", "failed", "optimistic")


def to_json(document: Mapping[str, Any]) -> str:
    """Return strict JSON, in which an undefined value is null."""
    return "".join(_json_pieces(document)) + "\n"


def with_dicts(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return a document in which every mapping is a dict, also those that make their rows as they are read."""
    return {key: with_dicts(entry) if isinstance(entry, Mapping) else entry for key, entry in document.items()}


def as_saved(value: Any) -> Any:
    """Return what saving a document and loading it again would give, except that its rows are made as they are read."""
    if isinstance(value, ByName):
        return value.mapped(_reloaded)
    if isinstance(value, Mapping):
        return {str(key): as_saved(entry) for key, entry in value.items()}
    return _reloaded(value)


def to_csv(document: Mapping[str, Any]) -> str:
    """Return the results of one method or a campaign as a tidy table, with one number in each row."""
    text = io.StringIO()
    _write_csv(text, document)
    return text.getvalue()


def rows_to_csv(rows: Iterable[Iterable[Any]]) -> str:
    """Return rows as CSV, in which a name stays text for a spreadsheet."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def save_results(folder: Path, results: Mapping[str, Any], run: Mapping[str, Any]) -> None:
    """Write the files of a run folder, row by row. If they change, the report is out of date and is removed."""
    from segassay.io.ownership import run_folder_ownership

    ownership = run_folder_ownership(folder)
    paths = [folder / name for name in (RESULTS, RECORD, TABLE)]
    ownership.check(paths)
    # results.json is renamed last: while it is the old one, the next run writes them all again.
    with ownership.writing(paths[0]) as results_draft, ownership.writing(paths[1]) as run_draft:
        for draft, document in ((results_draft, results), (run_draft, run)):
            with draft.open("w", encoding="ascii") as file:
                file.writelines(_json_pieces(document))
                file.write("\n")
        drafts = zip((results_draft, run_draft), paths, strict=False)
        if not all(map(Path.is_file, paths)) or not all(filecmp.cmp(*pair, shallow=False) for pair in drafts):
            ownership.remove(folder / REPORT)
            with ownership.writing(paths[2]) as draft:
                _save_csv(draft, results)


def save_replicates(folder: Path, replicates: Mapping[str, Any]) -> None:
    """Keep the bootstrap replicates of pooled scores, since results.json does not hold the counts behind them."""
    from segassay.io.ownership import run_folder_ownership

    ownership = run_folder_ownership(folder)
    if replicates:
        with ownership.writing(folder / REPLICATES) as draft:
            draft.write_text(to_json({"results": file_digest(folder / RESULTS), "datasets": replicates}))
    else:
        ownership.remove(folder / REPLICATES)


def _save_csv(path: Path, results: Mapping[str, Any]) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape") as file:
        _write_csv(file, results)


def _reloaded(value: Any) -> Any:
    return value if isinstance(value, str) else json.loads(_ENCODER.encode(_strict(value)))


def _json_pieces(value: Any) -> Iterator[str]:
    if not isinstance(value, Mapping) or not value:
        yield _ENCODER.encode(_strict(value))
        return
    for position, (key, entry) in enumerate(value.items()):
        yield f"{', ' if position else '{'}{_ENCODER.encode(str(key))}: "
        yield from [_ENCODER.encode(_strict(entry))] if len(value) > _FEW_ROWS else _json_pieces(entry)
    yield "}"


def _write_csv(file: IO[str], document: Mapping[str, Any]) -> None:
    """One number a row: each item's, then each summary with its statistics."""
    campaign = "methods" in document
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*(_PLACE if campaign else ()), *_FIELDS, *_STATISTICS])
    for place, scores in _score_tables(document) if campaign else [((), document)]:
        start = [_cell(cell) for cell in place]
        writer.writerows([*start, *map(_cell, row)] for row in _rows(scores))


def by_dataset(document: Mapping[str, Any]) -> Iterator[tuple[str, str, str, Mapping[str, Any]]]:
    """Yield the kind (`method` or `baseline`), name, data set and scores of each part of a campaign's results."""
    for kind in ("method", "baseline"):
        for name, whole in document[f"{kind}s"].items():
            for dataset, scores in whole.get("datasets", {"": whole}).items():
                yield kind, name, dataset, scores


def _score_tables(document: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Mapping[str, Any]]]:
    """Yield the kind, name, data set and variant of each set of scores in a campaign's results, and those scores."""
    for kind, name, dataset, whole in by_dataset(document):
        for variant, scores in whole.get("variants", {"": whole}).items():
            yield (kind, name, dataset, variant), scores


def _rows(scores: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    blank = ("",) * len(_STATISTICS)
    for item, values in scores["items"].items():
        for metric, value in values.items():
            yield "item", item, "", metric, value, scores["statuses"].get(metric, {}).get(item, "ok"), *blank
    for metric, classes in scores["classes"].items():
        for row in classes.values():
            for item, value in row["items"].items():
                yield "item", item, row["name"], metric, value, row["statuses"].get(item, "ok"), *blank
            yield _summary(row["name"], metric, row)
    for metric, statistics in scores["statistics"].items():
        yield _summary("", metric, statistics)
    for fact, members in scores.get("subgroups", {}).items():
        for value, subgroup in members.items():
            yield from _subgroup_rows(f"{fact}={value}", subgroup)


def _subgroup_rows(name: str, subgroup: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    for metric, classes in subgroup["classes"].items():
        for row in classes.values():
            yield _summary(row["name"], metric, row, name)
    for metric, statistics in subgroup["statistics"].items():
        yield _summary("", metric, statistics, name)


def _summary(class_name: str, metric: str, statistics: Mapping[str, Any], subgroup: str = "") -> tuple[Any, ...]:
    spread = statistics["variance"], *statistics["interval"], *statistics["counts"].values()
    scope, optimistic = "subgroup" if subgroup else "summary", int(statistics.get("optimistic", False))
    return scope, subgroup, class_name, metric, statistics["mean"], "", *spread, optimistic


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return "" if value != value else value


def _strict(value: Any) -> Any:
    """JSON has no NaN, so an undefined value becomes null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, Mapping):
        return {key: _strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(entry) for entry in value]
    return _strict(value.tolist()) if hasattr(value, "tolist") else value
