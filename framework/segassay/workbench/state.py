"""What one server holds, and how its routes answer."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from segassay.results.files import to_json
from segassay.workbench.allowed_paths import AllowedPaths
from segassay.workbench.annotation_workers import AnnotationWorkers
from segassay.workbench.preferences import Preferences
from segassay.workbench.saving import Saver
from segassay.workbench.serial_worker import SerialWorker
from segassay.workbench.tasks.frames import Picture


class AppState:
    """The given paths, the preferences, and a worker for each kind of work, so that none holds up another."""

    def __init__(self, paths: AllowedPaths, preferences: Preferences, timeout: float) -> None:
        self.paths, self.preferences = paths, preferences
        self.pictures, self.segmenting = SerialWorker(paths.registry, timeout), SerialWorker(paths.registry, timeout)
        self.spare = SerialWorker(paths.registry, timeout)
        self.annotating = AnnotationWorkers(self.segmenting, self.spare)
        self.shots = SerialWorker(paths.registry, None)
        self.checked_masks: dict[object, Path] = {}
        self.saver = Saver(paths, timeout)

    def close(self) -> None:
        """End the workers."""
        for part in (self.pictures, self.segmenting, self.spare, self.shots, self.saver):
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
