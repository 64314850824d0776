"""Progress by frame. A worker says nothing until its whole video is done, so its files are counted."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from segassay.io.video.index import Index
from segassay.pipeline.video_planning import saved_file
from segassay.progress import Progress

_SECONDS = 0.2


@contextmanager
def counting_frames(
    progress: Progress | None, indexes: Mapping[Path, Index], images: int, images_done: Callable[[], int]
) -> Iterator[None]:
    """Report from a thread of its own while the block runs, and once more at its end."""
    total = images + sum(len(index.frames) for index in indexes.values())
    if progress is None or total < 2:
        yield
        return
    stopped = threading.Event()

    def watch() -> None:
        saved, reported, last = dict.fromkeys(indexes, 0), 0, False
        while not last:
            last = stopped.wait(_SECONDS)
            for folder, index in indexes.items():
                while saved[folder] < len(index.frames) and saved_file(folder, index.frames[saved[folder]]):
                    saved[folder] += 1
            if (done := images_done() + sum(saved.values())) > reported:
                progress("Segmenting", reported := done, total)

    progress("Segmenting", 0, total)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopped.set()
        watcher.join()
