"""What there is to open, and its pictures."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from segassay import views
from segassay.workbench import forms
from segassay.workbench.allowed_paths import is_campaign
from segassay.workbench.state import TheBench, answer, show
from segassay.workbench.strokes import MOST_LABELS
from segassay.workbench.tasks import frames
from segassay.workbench.tasks.frames import Still
from segassay_api import Segmenter

router = APIRouter()
Position = Annotated[int, Query(ge=0)]


@router.get("/session")
def session(bench: TheBench) -> Response:
    places, stored = bench.places, bench.preferences.read()
    segmenters = sorted(places.registry.all(Segmenter), key=lambda each: each.name)
    return answer(
        name=places.root.name,
        single=places.single,
        campaign=is_campaign(places.root),
        segmenters=[forms.describe(each) for each in segmenters],
        problems=places.registry.problems,
        preferences=stored.get("page", {}),
        recent=[path for path in stored.get("recent", ()) if path != str(places.root)],
    )


@router.post("/preferences")
def prefer(bench: TheBench, page: dict[str, Any]) -> Response:
    bench.preferences.update(page=page)
    return answer()


@router.get("/folder")
def folder(bench: TheBench, path: str = "") -> Response:
    return answer(entries=bench.places.listing(path))


@router.get("/item")
def describe(bench: TheBench, item: str) -> Response:
    source = bench.places.source(item)
    entries = bench.places.listing(item.rpartition("/")[0])
    paths = [entry["path"] for entry in entries if entry["kind"] in ("image", "video")]
    at = paths.index(item) if item in paths else -1
    neighbours = {"previous": paths[at - 1] if at > 0 else None, "next": next(iter(paths[at + 1 :]), None)}
    return answer(video=source.video, position=at + 1, count=len(paths), **neighbours)


@router.get("/picture")
def picture(bench: TheBench, item: str, frame: Position = 0) -> Response:
    return show(bench.pictures.run(frames.photograph, Still(bench.places.source(item), frame)))


@router.get("/thumbnail")
def thumbnail(bench: TheBench, item: str) -> Response:
    return show(bench.pictures.run(frames.thumbnail, Still(bench.places.source(item))))


@router.get("/timeline")
def timeline(bench: TheBench, item: str) -> Response:
    source = bench.places.source(item)
    bench.shots.stop()  # Nobody is looking at the last video any more.
    return answer(**bench.shots.run(frames.timeline, source))


@router.get("/colours")
def colours(count: Annotated[int, Query(ge=1, le=MOST_LABELS + 1)]) -> Response:
    return answer(colours=views.label_colours(np.arange(count)[None])[0])
