"""What one server holds, and how its routes answer."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from segassay.io.colour import ImageRange
from segassay.io.extents import may_need_scaling
from segassay.results.files import to_json
from segassay.workbench.allowed_paths import AllowedPaths
from segassay.workbench.annotation_workers import AnnotationWorkers
from segassay.workbench.preferences import Preferences
from segassay.workbench.saving import Saver
from segassay.workbench.serial_worker import SerialWorker
from segassay.workbench.tasks.frames import Picture
from segassay.workbench.tasks.scaling import folder_range
from segassay.workbench.used_labels import UsedLabels
from segassay_api import Segmenter


class AppState:
    """The given paths, the preferences, and a worker for each kind of work, so that none holds up another."""

    def __init__(self, paths: AllowedPaths, preferences: Preferences, timeout: float) -> None:
        self.paths, self.preferences = paths, preferences
        self.pictures, self.segmenting = SerialWorker(paths.registry, timeout), SerialWorker(paths.registry, timeout)
        self.spare = SerialWorker(paths.registry, timeout)
        self.annotating = AnnotationWorkers(self.segmenting, self.spare)
        self.shots, self.scanning = SerialWorker(paths.registry, None), SerialWorker(paths.registry, None)
        self.used_labels = UsedLabels(paths.registry, self.scanning)
        self.checked_masks: dict[object, Path] = {}
        self.saver = Saver(paths, timeout)

    def image_range(self, item: str, segmenter: Segmenter, cancellable: bool = True) -> ImageRange | None:
        """The scale on which a segmenter gets a picture. Its folder is looked through only when that first matters."""
        paths, source = self.paths, self.paths.source(item)
        if segmenter.raw:
            return None
        if paths.image_range or paths.single or source.video or not may_need_scaling(paths.registry, source.path):
            return paths.image_range
        return self.scanning.run(folder_range, paths, item, work=source.path.parent, cancellable=cancellable)

    def close(self) -> None:
        """End the workers."""
        for part in (self.pictures, self.segmenting, self.spare, self.shots, self.scanning, self.saver):
            part.close()


async def _state(request: Request) -> AppState:
    state: AppState = request.app.state.workbench
    return state


State = Annotated[AppState, Depends(_state)]


def answer(status: int = 200, /, **document: Any) -> Response:
    """A JSON response."""
    return Response(to_json(document), status, media_type="application/json")


def show(picture: Picture) -> Response:
    """A picture, with its facts as JSON in a header."""
    return Response(picture.data, media_type=picture.media_type, headers={"X-Facts": json.dumps(picture.facts)})
