"""Saving a result: the settings go into a parameter file, and that file is run as `segment --params` runs it."""

import json
import sys
import tempfile
import threading
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from segassay.api.exporting import export
from segassay.api.segmenting import segment_files
from segassay.batch.settings import Settings, parse_frames, read_settings, write_settings
from segassay.io.video.index import read_index
from segassay.messages import shell_words
from segassay.pipeline.mask_folder import CorrectionsInTheWay
from segassay.pipeline.methods import Computed
from segassay.pipeline.video_planning import saved_file
from segassay.registry.binding import bind_spec
from segassay.registry.loading import LooseFile
from segassay.workbench.allowed_paths import SEGMENTED, AllowedPaths, Source
from segassay.workbench.saved_result import SavedResult
from segassay.workbench.serial_worker import SerialWorker, Stopped
from segassay.workbench.tasks.frames import frame_numbers
from segassay.workers.tasks import TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Segmenter, atomic_write


class Saver:
    """Runs one save at a time. It goes on when its page is closed, and any page can watch or cancel it."""

    def __init__(self, paths: AllowedPaths, timeout: float) -> None:
        self._paths, self._timeout = paths, timeout
        self._worker = SerialWorker(paths.registry, None)
        self._busy = threading.Lock()
        self._scratch = tempfile.TemporaryDirectory(prefix="segassay-")
        self._progress = Path(self._scratch.name, "progress.json")
        self._running: str | None = None
        self._cancelled = False

    def save(self, item: str, settings: Settings, mpeg7: bool, discard: bool) -> dict[str, Any]:
        """Segment and save. Return the files, and the command that makes the same region maps.

        If this fails or is cancelled, the old result stays whole, and a video's finished frames wait in the draft.

        Args:
            discard: The user has agreed to lose saved masks that are not made again.
        """
        result = SavedResult.of(self._paths, item)
        plugins = tuple(extra.path for extra in self._paths.registry.extras if isinstance(extra, LooseFile))
        settings = replace(settings, sequence=self._paths.sequence, plugins=plugins, timeout=self._timeout)
        if not self._busy.acquire(timeout=1):
            raise InputError(f"{self._running} is still being saved. Wait for it, or cancel it.")
        try:
            self._progress.unlink(missing_ok=True)
            self._running, self._cancelled = item, False
            files = self._replace(result, settings, mpeg7, discard)
        finally:
            if not result.source.video:
                result.discard_draft()
            self._running = None
            self._busy.release()
        command = ["segassay", "segment", result.source.path, "--params", result.settings, "-o", result.folder]
        inner = result.folder.relative_to(self._paths.written(item, SEGMENTED))
        return {
            "folder": result.folder,
            "files": [(inner / file.name).as_posix() for file in files],
            "command": shell_words(*command),
        }

    def status(self, item: str) -> dict[str, Any]:
        """Whether this item is being saved and how far that has got, and which of its frames are saved."""
        running = self._running == item
        progress = None
        with suppress(OSError):  # There is none yet, or Windows is just replacing it.
            progress = json.loads(self._progress.read_bytes()) if running else None
        result = SavedResult.of(self._paths, item)
        if self._busy.acquire(blocking=False):
            try:
                result.recover()
            finally:
                self._busy.release()
        index = read_index(result.sequence) if result.source.video else None
        done = [frame.number for frame in index.frames if saved_file(result.sequence, frame)] if index else []
        return {"running": running, "progress": progress, "done": done}

    def cancel(self) -> None:
        """End the running save."""
        self._cancelled = True
        self._worker.stop()

    def close(self) -> None:
        """End the worker."""
        self._worker.close()
        self._scratch.cleanup()

    def _replace(self, result: SavedResult, settings: Settings, mpeg7: bool, discard: bool) -> list[Path]:
        result.recover()
        provenance, frames = self._provenance(settings), self._frame_numbers(result.source, settings)
        result.carry_corrections(provenance, frames, settings.frames or ":")
        result.check()
        if not discard:
            result.check_remade(provenance, frames)
        mpeg7 = mpeg7 or result.description.exists()  # An earlier description must not outlive its masks.
        parameters = result.draft / result.settings.name
        description = result.draft / result.description.name if mpeg7 else None
        write_settings(parameters, settings)
        files = self._worker.run(_build, result.source, parameters, description, self._progress, cancellable=False)
        if self._cancelled:
            raise Stopped("Stopped.")
        if not files:
            result.discard_draft()
            result.check()  # Without their copies in the draft, the corrected masks are in the way, and are named.
            raise InputError("The saved masks have changed meanwhile, so nothing was saved. Try again.")
        result.swap_in(files, discard)
        return files

    def _provenance(self, settings: Settings) -> dict[str, Any]:
        segmenter = bind_spec(self._paths.registry, Segmenter, settings.segmenter, settings.parameters)
        return Computed(segmenter, level=settings.level).provenance

    def _frame_numbers(self, source: Source, settings: Settings) -> Container[int]:
        chosen = parse_frames(settings.frames or ":")
        numbers = self._worker.run(frame_numbers, source, cancellable=False) if source.path.is_dir() else None
        # Counting a video file's frames would decode it all.
        return range(sys.maxsize)[chosen] if numbers is None else set(numbers[chosen])


def _build(_: Workspace, source: Source, parameters: Path, description: Path | None, progress: Path) -> list[Path]:
    """Return the new files, or none if the corrected sequence in the draft cannot be extended."""

    def report(doing: str, done: int, total: int) -> None:
        with atomic_write(progress) as draft:
            draft.write_text(json.dumps({"doing": doing, "done": done, "total": total}))

    settings = read_settings(parameters)
    try:
        result = segment_files(source.path, output=parameters.parent, progress=report, **vars(settings))
    except CorrectionsInTheWay:
        return []
    masks = next(iter(result.written.values()), None)
    if masks and (index := read_index(masks)) and index.damage:
        raise InputError(f"{index.damage} Choose a last frame before the damage.")
    if result.failures:
        raise TaskFailed(next(iter(result.failures.values())))
    assert masks
    if description is None:
        return [masks, parameters]
    return [masks, parameters, export(masks, description, plugins=settings.plugins, media=source.path)]
