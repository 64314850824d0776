"""From a campaign's ranking down to one of its pictures."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from segassay.workbench.campaigns import Row, Table, read_table, read_tables
from segassay.workbench.editable import can_write
from segassay.workbench.routes.library import Position
from segassay.workbench.state import State, answer, show
from segassay.workbench.tasks import comparing
from segassay_api import InputError

router = APIRouter(prefix="/campaign")
_PAGE = 100


def _table(state: State, path: str = "", dataset: str = "") -> Table:
    return read_table(state.paths.folder(path), dataset)


TheTable = Annotated[Table, Depends(_table)]


@router.get("/ranking")
def ranking(state: State, path: str = "") -> Response:
    datasets = []
    for name, table in read_tables(state.paths.folder(path)).items():
        definitions = {
            metric: {**row.definition(metric), "better": statistics["better"]}
            for row in table.rows.values()
            for metric, statistics in row.scores["statistics"].items()
        }
        rows = [
            {
                "name": row.name,
                "baseline": row.baseline,
                "optimistic": row.optimistic,
                "failures": len(row.scores["failures"]),
                "values": row.scores["summary"],
                "intervals": {metric: each["interval"] for metric, each in row.scores["statistics"].items()},
            }
            for row in table.rows.values()
        ]
        metrics = [{**definition, "name": metric} for metric, definition in definitions.items()]
        datasets.append({"name": name, "count": len(table.items), "metrics": metrics, "rows": rows})
    return answer(datasets=datasets)


@router.get("/items")
def items(table: TheTable, method: str, metric: str, page: Position = 0) -> Response:
    row = table.row(method)
    ordered, statuses = row.worst_first(metric), row.scores["statuses"].get(metric, {})
    shown = [
        {"item": item, "value": value, "note": row.scores["failures"].get(item) or statuses.get(item)}
        for item, value in ordered[page * _PAGE : (page + 1) * _PAGE]
    ]
    return answer(items=shown, count=len(ordered), page_size=_PAGE)


@router.get("/scatter")
def scatter(table: TheTable, method: str, metric: str, other_method: str, other_metric: str) -> Response:
    ys, xs = table.row(method).values(metric), table.row(other_method).values(other_metric)
    both = [item for item, y in ys.items() if y is not None and xs.get(item) is not None]
    return answer(items=both, x=[xs[item] for item in both], y=[ys[item] for item in both])


@router.get("/item")
def describe(state: State, table: TheTable, item: str, method: str, metric: str) -> Response:
    chosen, truths = table.row(method), table.truths(item)
    rows = [row for row in table.rows.values() if not row.baseline]
    order = [name for name, _ in chosen.worst_first(metric)]
    at = order.index(item) if item in order else -1
    frames, volume = None, False
    if chosen.scores["protocol"]["task"] == "video":
        frames = state.pictures.run(comparing.frame_numbers, truths[0] if truths else table.prediction(rows[0], item))
    elif truths:
        with suppress(InputError):  # Its pane says why.
            frames = state.pictures.run(comparing.slice_numbers, truths[0])
        volume = frames is not None
    drawable = table.image(item) is not None and frames is None
    own = [path for path in table.own_masks(item) if drawable and can_write(state.paths.registry, path)]

    def correctable(row: Row) -> Path | None:
        return path if item in row.predictions and (path := table.prediction(row, item)) in own else None

    return answer(
        methods=[
            {"name": row.name, "value": row.scores["items"].get(item, {}).get(metric), "file": correctable(row)}
            for row in rows
        ],
        truths=[path if path in own else None for path in truths],
        photograph=table.image(item) is not None,
        changed=table.changed(item),
        frames=frames,
        volume=volume,
        position=at + 1,
        count=len(order),
        previous=order[at - 1] if at > 0 else None,
        next=next(iter(order[at + 1 : at + 2]), None),
    )


@router.get("/worst")
def worst(state: State, table: TheTable, item: str, method: str) -> Response:
    row = table.row(method)
    case = comparing.Case(None, table.truths(item), row.scores["protocol"], None)
    find = comparing.worst_frame if case.video else comparing.worst_slice
    return answer(frame=state.pictures.run(find, case, table.prediction(row, item)) if case.truths else None)


@router.get("/panel")
def panel(
    state: State,
    table: TheTable,
    item: str,
    method: str | None = None,
    view: str = "boundaries",
    annotator: Position = 0,
    frame: int | None = None,
) -> Response:
    row = table.row(method or next(iter(table.rows)))
    case = comparing.Case(table.image(item), table.truths(item), row.scores["protocol"], frame)
    prediction = table.prediction(row, item) if method else None
    return show(state.pictures.run(comparing.panel, case, prediction, view, annotator))
