"""What there is to open, and its pictures."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from segassay import views
from segassay.hashing import digest
from segassay.messages import shell_words
from segassay.workbench import forms
from segassay.workbench.allowed_paths import is_campaign
from segassay.workbench.state import State, answer, show
from segassay.workbench.strokes import MOST_LABELS
from segassay.workbench.tasks import frames
from segassay.workbench.tasks.frames import Still
from segassay_api import Segmenter

router = APIRouter()
Position = Annotated[int, Query(ge=0)]


@router.get("/session")
def session(state: State) -> Response:
    """What the page needs once: the segmenters, the preferences and what was opened."""
    paths, stored = state.paths, state.preferences.read()
    segmenters = sorted(paths.registry.all(Segmenter), key=lambda each: each.name)
    return answer(
        name=paths.root.name,
        identity=digest(str(paths.root), str(paths.output)),
        spare_output=paths.output if paths.output_is_spare else None,
        single=paths.single,
        campaign=is_campaign(paths.root),
        segmenters=[forms.describe(each) for each in segmenters],
        problems=paths.registry.problems,
        preferences=stored.get("page", {}),
        # This server may not read other paths, so they are offered as commands.
        recent=[shell_words("segassay", "view", path) for path in stored.get("recent", ()) if path != str(paths.root)],
    )


@router.post("/preferences")
def prefer(state: State, page: dict[str, Any]) -> Response:
    """Keep the page's preferences."""
    state.preferences.update(page=page)
    return answer()


@router.get("/folder")
def folder(state: State, path: str = "") -> Response:
    """What a folder holds."""
    return answer(entries=state.paths.listing(path))


@router.get("/item")
def describe(state: State, item: str) -> Response:
    """What kind of item this is, and its neighbours."""
    source = state.paths.source(item)
    entries = state.paths.listing(item.rpartition("/")[0])
    items = [entry["path"] for entry in entries if entry["kind"] in ("image", "video")]
    at = items.index(item) if item in items else -1
    neighbours = {"previous": items[at - 1] if at > 0 else None, "next": items[at + 1] if at + 1 < len(items) else None}
    numbers = state.pictures.run(frames.frame_numbers, source) if source.path.is_dir() else None
    return answer(video=source.video, numbers=numbers, position=at + 1, count=len(items), **neighbours)


@router.get("/picture")
def picture(state: State, item: str, frame: Position = 0) -> Response:
    """An image, or the frame at one position."""
    return show(state.pictures.run(frames.photograph, Still(state.paths.source(item), frame)))


@router.get("/thumbnail")
def thumbnail(state: State, item: str) -> Response:
    """A small picture for the library."""
    return show(state.pictures.run(frames.thumbnail, Still(state.paths.source(item))))


@router.get("/timeline")
def timeline(state: State, item: str) -> Response:
    """A video's length and shots."""
    source = state.paths.source(item)
    return answer(**state.shots.run(frames.timeline, source, work=source))


@router.get("/colours")
def colours(count: Annotated[int, Query(ge=1, le=MOST_LABELS + 1)]) -> Response:
    """The colours of the first `count` labels."""
    return answer(colours=views.label_colours(np.arange(count)[None])[0])
