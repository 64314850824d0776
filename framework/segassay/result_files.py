"""Results as JSON and as tidy CSV."""

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from segassay.files.coding import replacing
from segassay.pipeline.store import Store

if TYPE_CHECKING:
    from segassay.campaign.results import CampaignResults
    from segassay.scoring.scores import Scores

_PLACE = ("kind", "method", "dataset", "variant")
_FIELDS = ("scope", "item", "class", "metric", "value", "status")
_STATISTICS = ("variance", "low", "high", "ok", "undefined", "missed", "failed", "optimistic")


def to_json(document: Mapping[str, Any]) -> str:
    return json.dumps(_strict(document), default=str, allow_nan=False) + "\n"


def to_csv(document: Mapping[str, Any]) -> str:
    """One number a row: each item's, then each summary with its statistics."""
    text = io.StringIO()
    campaign = "methods" in document
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*(_PLACE if campaign else ()), *_FIELDS, *_STATISTICS])
    for place, scores in score_tables(document) if campaign else [((), document)]:
        start = [_cell(cell) for cell in place]
        writer.writerows([*start, *map(_cell, row)] for row in _rows(scores))
    return text.getvalue()


def save_results(
    store: Store, results: "Scores | CampaignResults", run: Mapping[str, Any], report: bool = True
) -> None:
    """Write the files of a run folder, unless they already say the same."""
    document, page = results.to_dict(), store.folder / "report.html"
    texts = {"run.json": to_json(run), "results.json": to_json(document)}
    paths = {name: store.folder / name for name in ("results.csv", *texts)}
    if not all(path.is_file() for path in paths.values()) or any(paths[n].read_text() != t for n, t in texts.items()):
        page.unlink(missing_ok=True)
        store.add_run(texts["results.json"], texts["run.json"])
        # results.json goes last: while it is the old one, the next run writes them all again.
        for name, text in {"results.csv": to_csv(document), **texts}.items():
            with replacing(paths[name]) as draft:
                draft.write_text(text, encoding="utf-8", errors="surrogateescape")
    del document, texts
    if report and not page.is_file():
        from segassay.report import write_report

        write_report(store.folder, results)


def score_tables(document: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Mapping[str, Any]]]:
    for kind in ("method", "baseline"):
        for method, whole in document[f"{kind}s"].items():
            for dataset, on_dataset in whole.get("datasets", {"": whole}).items():
                for variant, scores in on_dataset.get("variants", {"": on_dataset}).items():
                    yield (kind, method, dataset, variant), scores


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


def _summary(class_name: str, metric: str, statistics: Mapping[str, Any]) -> tuple[Any, ...]:
    spread = statistics["variance"], *statistics["interval"], *statistics["counts"].values()
    return "summary", "", class_name, metric, statistics["mean"], "", *spread, int(statistics.get("optimistic", False))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run such a name as a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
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
