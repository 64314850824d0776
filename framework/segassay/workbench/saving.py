"""Saving a result: the settings go into a parameter file, and that file is run as `segment --params` runs it."""

import json
import shlex
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from segassay.api.segmenting import segment_files
from segassay.batch.settings import Settings, read_settings, write_settings
from segassay.io.exporting import bind_format, write_description
from segassay.io.video.index import read_index
from segassay.pipeline.video_planning import saved_file
from segassay.registry.loading import LooseFile
from segassay.workbench.allowed_paths import SEGMENTED, AllowedPaths, Source
from segassay.workbench.serial_worker import SerialWorker
from segassay.workers.tasks import TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import InputError
from segassay_api.atomic import atomic_write


class Saver:
    def __init__(self, paths: AllowedPaths, timeout: float) -> None:
        self._paths, self._timeout = paths, timeout
        self._worker, self._busy = SerialWorker(paths.registry, None), threading.Lock()
        self._scratch = tempfile.TemporaryDirectory(prefix="segassay-")
        self._progress = Path(self._scratch.name, "progress.json")
        self._running: str | None = None

    def save(self, item: str, settings: Settings, mpeg7: bool) -> dict[str, Any]:
        """Segment and save. Returns the files, and the command that makes the same region maps."""
        paths, source = self._paths, self._paths.source(item)
        folder = paths.written(item, SEGMENTED)
        names = (source.name + suffix for suffix in (".toml", ".xml", ""))
        parameters, description, _ = (paths.written(item, SEGMENTED, name) for name in names)
        mpeg7 = mpeg7 or description.exists()  # An earlier description must not outlive its masks.
        plugins = tuple(extra.path for extra in paths.registry.extras if isinstance(extra, LooseFile))
        settings = replace(settings, sequence=paths.sequence, plugins=plugins, timeout=self._timeout)
        if not self._busy.acquire(blocking=False):
            raise InputError(f"{self._running} is still being saved. Wait for it, or cancel it.")
        try:
            self._progress.unlink(missing_ok=True)
            self._running = item
            saved = self._worker.run(_segment, source, settings, parameters, self._progress, cancellable=False)
            if mpeg7:
                self._worker.run(_describe, source, saved, description, cancellable=False)
        finally:
            self._running = None
            self._busy.release()
        command = ["segassay", "segment", str(source.path), "--params", str(parameters), "-o", str(folder)]
        files = [saved, parameters, *[description] * mpeg7]
        return {"folder": folder, "files": [file.name for file in files], "command": shlex.join(command)}

    def status(self, item: str) -> dict[str, Any]:
        source, running = self._paths.source(item), self._running == item
        folder = self._paths.written(item, SEGMENTED, source.name)
        index = read_index(folder) if source.video else None
        return {
            "running": running,
            "progress": json.loads(self._progress.read_bytes()) if running and self._progress.exists() else None,
            "done": [frame.number for frame in index.frames if saved_file(folder, frame)] if index else [],
        }

    def cancel(self) -> None:
        self._worker.stop()

    def close(self) -> None:
        self._worker.close()
        self._scratch.cleanup()


def _segment(_: Workspace, source: Source, settings: Settings, parameters: Path, progress: Path) -> Path:
    def report(doing: str, done: int, total: int) -> None:
        with atomic_write(progress) as draft:
            draft.write_text(json.dumps({"doing": doing, "done": done, "total": total}))

    # The file gets its name only beside the masks that it made.
    with atomic_write(parameters) as draft:
        write_settings(draft, settings)
        result = segment_files(source.path, output=parameters.parent, progress=report, **vars(read_settings(draft)))
    for cause in result.failures.values():
        raise TaskFailed(cause)
    return next(iter(result.written.values()))


def _describe(workspace: Workspace, source: Source, labels: Path, description: Path) -> None:
    write_description(bind_format(workspace.registry, "mpeg7", {"media": source.path}), labels, description)
