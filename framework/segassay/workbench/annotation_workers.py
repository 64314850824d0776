"""Two workers that take turns, so that one prepares the next picture while the other answers clicks."""

import threading
from collections.abc import Hashable

from segassay.workbench.serial_worker import SerialWorker
from segassay.workbench.tasks.exploring import Trial
from segassay_api import Segmenter


def prepares_ahead(segmenter: Segmenter) -> bool:
    """Whether it has a network's slow first step, and allows a second copy of that network."""
    return bool(segmenter.setup and segmenter.prepare and segmenter.workers != 1)


class AnnotationWorkers:
    """Knows which worker holds which prepared picture. The spare one starts only when a picture is prepared ahead."""

    def __init__(self, usual: SerialWorker, spare: SerialWorker) -> None:
        self._usual, self._answering, self._other = usual, usual, spare
        self._pictures: dict[SerialWorker, Hashable] = {}
        self._lock = threading.Lock()

    def for_clicks(self, trial: Trial) -> SerialWorker:
        """Return the worker for the picture on screen."""
        if not prepares_ahead(trial.segmenter.plugin):
            return self._usual
        with self._lock:
            holders = [worker for worker, key in self._pictures.items() if key == trial.key]
            if holders == [self._other]:
                self._answering, self._other = self._other, self._answering
            self._pictures[self._answering] = trial.key
            return self._answering

    def for_next(self, trial: Trial) -> SerialWorker:
        """Return the worker that is free to prepare a picture that is not on screen yet."""
        with self._lock:
            self._pictures[self._other] = trial.key
            return self._other
