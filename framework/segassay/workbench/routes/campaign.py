"""From a campaign's ranking down to one of its pictures."""

import math
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from segassay.report.leaderboard_tables import leaderboard_tables
from segassay.results.dataset_results import DatasetResults
from segassay.results.leaderboards.from_run import RunSource
from segassay.results.leaderboards.leaderboard import Leaderboard
from segassay.results.leaderboards.rules import Rules
from segassay.results.long_names import shorten
from segassay.results.method_results import MethodResults, class_names
from segassay.scoring.error_kinds import EXPLAINING_METRICS
from segassay.visuals.drawing import Style
from segassay.visuals.scored import Position
from segassay.workbench import campaigns
from segassay.workbench.state import State, answer, show
from segassay.workbench.tasks import comparing
from segassay.workbench.tasks.comparing import Clicked
from segassay_api import ClassKey
from segassay_api.pooling import merit

router = APIRouter(prefix="/campaign")
_PAGE = 100
_Count = Annotated[int, Query(ge=0)]
_Class = Annotated[str | None, Query(alias="class")]


def _dataset(state: State, path: str = "", dataset: str = "") -> DatasetResults:
    return campaigns.open_dataset(state.paths.folder(path), dataset)


TheDataset = Annotated[DatasetResults, Depends(_dataset)]


def _clicked(
    dataset: TheDataset,
    item: str,
    method: str | None = None,
    metric: str | None = None,
    label: _Class = None,
    annotator: _Count = 0,
    clicked: str | None = None,
) -> Clicked:
    """`clicked` names the method whose score was followed, where `method` is that of another pane."""
    name = clicked or method
    chosen = campaigns.find_method(dataset, name) if name else dataset.methods[0]
    campaigns.image_of(dataset, item)
    result = metric or dataset.result(chosen)
    return Clicked(dataset.folder, dataset.name, chosen.full_label, result, label, item, annotator)


TheItem = Annotated[Clicked, Depends(_clicked)]


@router.get("/ranking")
def ranking(state: State, path: str = "") -> Response:
    """Each data set's table of methods, in the order of the campaign's own ranking."""
    run = campaigns.open_run(state.paths.folder(path))
    datasets = [_ranking(dataset) for dataset in run.datasets.values()]
    return answer(datasets=datasets, has_leaderboard=run.leaderboard is not None)


@router.get("/leaderboard")
def leaderboard(state: State, path: str = "") -> Response:
    """The ranking by the campaign's `[leaderboard]` table, as the report gives it."""
    run = campaigns.open_run(state.paths.folder(path))
    table = next(leaderboard_tables(Leaderboard(RunSource.of(run), Rules().updated(run.leaderboard or {}))))
    return answer(caption=table.caption, header=table.header, rows=table.rows)


@router.get("/classes")
def classes(dataset: TheDataset, metric: str) -> Response:
    """One result for each class and method."""
    tables = {method.full_label: method.classes[metric] for method in _in_order(dataset) if metric in method.classes}
    rows = []
    for key, name in class_names(tables.values()).items():
        values = {method: table[key].value for method, table in tables.items() if key in table}
        rows.append({"key": str(key), "name": name, "values": values})
    return answer(methods=list(tables), classes=rows)


@router.get("/items")
def items(dataset: TheDataset, method: str, metric: str, label: _Class = None, page: _Count = 0) -> Response:
    """One page of a method's items, worst first."""
    chosen = campaigns.find_method(dataset, method)
    key = campaigns.find_class(chosen, metric, label)
    ordered = chosen.worst_first(metric, key)
    shown = []
    for item, value in ordered[page * _PAGE : (page + 1) * _PAGE]:
        status = chosen.status(metric, item) if key is None else chosen.classes[metric][key].statuses.get(item, "ok")
        shown.append(
            {"item": item, "value": value, "note": chosen.failures.get(item, None if status == "ok" else status)}
        )
    return answer(items=shown, count=len(ordered), page_size=_PAGE, **_class_facts(chosen, metric, key))


@router.get("/scatter")
def scatter(
    dataset: TheDataset, method: str, metric: str, other_method: str, other_metric: str, label: _Class = None
) -> Response:
    """The items that have both of two scores."""
    sides = []
    for name, result in ((method, metric), (other_method, other_metric)):
        chosen = campaigns.find_method(dataset, name)
        ordered = chosen.worst_first(result, campaigns.find_class(chosen, result, label))
        sides.append({item: value for item, value in ordered if not math.isnan(value)})
    ys, xs = sides
    both = [item for item in dataset.methods[0].items if item in xs and item in ys]
    return answer(items=both, x=[xs[item] for item in both], y=[ys[item] for item in both])


@router.get("/item")
def describe(state: State, dataset: TheDataset, clicked: TheItem) -> Response:
    """Each method's score on one item, what can be shown and corrected, and the item's neighbours in the list."""
    item, chosen = clicked.item, campaigns.find_method(dataset, clicked.method)
    key = campaigns.find_class(chosen, clicked.result, clicked.label)
    order = [name for name, _ in chosen.worst_first(clicked.result, key)]
    at = order.index(item) if item in order else -1
    facts = state.pictures.run(comparing.describe, clicked)
    own = [] if facts["axes"] else campaigns.correctable_masks(state.paths.registry, dataset, item)

    def correctable(path: Path | None) -> Path | None:
        return path if path in own else None

    methods = []
    for method in dataset.variants:
        result = campaigns.result_of(dataset, method, clicked.result)
        file = None if method.protocol["soft"] else correctable(dataset.prediction(method, item))
        methods.append(
            {"name": method.full_label, "result": result, "value": _value(method, result, key, item), "file": file}
        )
    truths, rows = dataset.files(item).truths, chosen.classes.get(clicked.result, {})
    return answer(
        **facts,
        **_class_facts(chosen, clicked.result, key),
        methods=methods,
        has_kinds=chosen.protocol["task"] in EXPLAINING_METRICS and facts["annotators"] > 0,
        frames=facts["axes"][0]["numbers"] if facts["axes"] else None,
        # A file of several annotators would shift the others' places.
        truths=list(map(correctable, truths)) if len(truths) in (1, facts["annotators"]) else [],
        classes=[
            {"key": str(label), "name": row.name, "value": row.values[item]}
            for label, row in rows.items()
            if item in row.values
        ],
        position=at + 1,
        count=len(order),
        previous=order[at - 1] if at > 0 else None,
        next=order[at + 1] if at + 1 < len(order) else None,
    )


@router.get("/worst")
def worst(state: State, clicked: TheItem, axis: int | None = None) -> Response:
    """The frame or slice that cost the clicked score most."""
    found = state.pictures.run(comparing.worst, clicked, axis)
    return answer(frame=found.number, axis=found.axis)


@router.get("/panel")
def panel(
    state: State,
    clicked: TheItem,
    method: str | None = None,
    view: Style = "boundaries",
    frame: int | None = None,
    axis: int | None = None,
) -> Response:
    """The picture of one method, or without `method` of the truth."""
    return show(state.pictures.run(comparing.panel, clicked, method, view, Position(frame, axis)))


@router.get("/point")
def point(
    state: State,
    clicked: TheItem,
    x: _Count,
    y: _Count,
    method: str | None = None,
    frame: int | None = None,
    axis: int | None = None,
    view: Style = "errors",
) -> Response:
    """The classes or objects at a point of a picture."""
    at = Position(frame, axis)
    return answer(found=state.pictures.run(comparing.point, clicked, method, at, x, y, view == "kinds"))


def _ranking(dataset: DatasetResults) -> dict[str, Any]:
    methods, ranks = _in_order(dataset), dataset.ranks()
    short = shorten(method.full_label for method in methods)
    metrics, rows = {}, []
    for method in methods:
        for name, result in method.results.items():
            description = method.metrics[result.metric].description
            metrics[name] = {"name": name, "better": result.better, "description": description}
        rows.append(
            {
                "name": method.full_label,
                "short": short[method.full_label],
                "baseline": method.baseline,
                "rank": ranks.get(method),
                "ranked_by": dataset.result(method),
                "failures": len(method.failures),
                "values": {name: result.value for name, result in method.results.items()},
                "intervals": {name: result.interval for name, result in method.results.items()},
                "optimistic": [name for name in method.results if method.optimistic(name)],
                "by_class": list(method.classes),
            }
        )
    ranking_results = {dataset.result(method) for method in dataset.methods}
    return {
        "name": dataset.name,
        "count": len(dataset.methods[0].items),
        "metrics": sorted(metrics.values(), key=lambda metric: metric["name"] not in ranking_results),
        "rows": rows,
        "warning": dataset.one_region_warning(),
    }


def _in_order(dataset: DatasetResults) -> list[MethodResults]:
    """The methods by their rank, then the variants that lost their sweeps, and then the baselines."""
    better = dataset.better(dataset.ranking_metric)

    def loss(method: MethodResults) -> float:
        value = dataset.value(method)
        return math.inf if math.isnan(value) else -float(merit(value, better))

    losers = [variant for variant in dataset.variants if variant not in dataset.methods]
    return [*dataset.in_order(), *sorted(losers, key=loss), *sorted(dataset.baselines, key=loss)]


def _value(method: MethodResults, result: str, key: ClassKey | None, item: str) -> float | None:
    if key is None:
        return method.items[item].get(result)
    row = method.classes.get(result, {}).get(key)
    return row.values.get(item) if row else None


def _class_facts(method: MethodResults, result: str, key: ClassKey | None) -> dict[str, Any]:
    name = None if key is None else method.classes[result][key].name
    return {"class_name": name, "optimistic": method.optimistic(result)}
