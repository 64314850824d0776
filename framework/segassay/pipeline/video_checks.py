"""The spot check of a sequence: a few of its saved frames are segmented again."""

from collections.abc import Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from segassay.hashing import digest
from segassay.io.ownership import unchanged_mask
from segassay.io.video.index import Frame, read_index
from segassay.io.video.opening import frame_of, open_source
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions
from segassay.pipeline.video_planning import saved_file
from segassay.segmenting.calling import run_on_shot
from segassay.segmenting.tracking import Tracker
from segassay.workers.tasks import failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import Contingency, Mask


def frames_agree(workspace: Workspace, entry: Entry, folder: Path, method: Computed, conditions: Conditions) -> bool:
    """Return whether the segmenter still gives the masks that are saved in `folder`.

    An image segmenter gets the first, the middle and the last saved frame. A video segmenter's masks depend on the
    frames before them, so it gets the first shot. Corrected masks say nothing about the segmenter, and are passed over.
    """
    registry, plugin, index = workspace.registry, method.segmenter.plugin, read_index(folder)
    assert isinstance(entry.item.image, Path)
    if index is None:
        return False
    saved = list(takewhile(lambda frame: saved_file(folder, frame), index.frames))

    def uncorrected(frame: Frame) -> Mask | None:
        path = saved_file(folder, frame)
        return unchanged_mask(registry, path) if path else None

    if plugin.video:
        shot = [frame for frame in index.frames if not index.cuts or frame.number < index.cuts[0]]
    else:
        shot = _spread(saved)
        if not all(map(uncorrected, shot)):
            shot = _spread(list(filter(uncorrected, saved)))
    tracker, agreed = Tracker(), False
    with closing(open_source(registry, entry.item.image, plugin.raw)) as video:
        images = (frame_of(video, frame.number) for frame in shot)
        masks = run_on_shot(
            method.segmenter, workspace.model, images, level=method.level, seed=conditions.seed, item=entry.item
        )
        with closing(masks):
            for frame in shot[: len(saved)]:
                with failing_the_task(), workspace.timed(conditions.timeout):
                    mask = next(masks)
                is_tracked = method.is_tracked(mask)
                if is_tracked and plugin.video:
                    mask = tracker.follow(mask, own_labels=True)
                if old := uncorrected(frame):
                    if not _same(mask, old, any_numbers=is_tracked and not plugin.video):
                        return False
                    agreed = True
    return agreed


def _spread(frames: Sequence[Frame]) -> list[Frame]:
    return [frames[position] for position in sorted({0, len(frames) // 2, len(frames) - 1})] if frames else []


def _same(new: Mask, old: Mask, any_numbers: bool) -> bool:
    """With `any_numbers`, the saved labels were renumbered to follow earlier frames, and only the regions count."""
    scores = [digest([segment.score for segment in mask.segments or ()]) for mask in (new, old)]
    if new.shape != old.shape or scores[0] != scores[1]:
        return False
    table = Contingency.count(new.labels, old.labels)
    if any_numbers:
        return len(table.row_labels) == len(table.column_labels) == len(table.predicted)
    return bool((table.predicted == table.true).all())
