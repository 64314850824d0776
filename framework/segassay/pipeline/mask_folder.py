"""The output of `segment`: a mask for each image and a folder of masks for each video, under the items' names."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from segassay.hashing import file_digest
from segassay.io.codecs import SAVED_SUFFIXES
from segassay.io.ownership import MOST_NAMED, mask_folder_ownership, unchanged_mask
from segassay.io.video.index import Index, read_index, relative_reference
from segassay.messages import log
from segassay.pipeline.entries import Entries, Entry
from segassay.pipeline.freshness import Freshness
from segassay.pipeline.methods import Computed
from segassay.pipeline.predictions import Costs, Destination, Predicted, PredictionStore, Request
from segassay.pipeline.video_planning import frames_done, mask_to_go_on_from, opening_ranges, saved_file
from segassay.registry.registry import Registry
from segassay_api import InputError, is_hidden
from segassay_api.errors import abbreviate
from segassay_api.origins import Origin, note_origin, read_mask_origins
from segassay_api.video import SEQUENCE_INDEX_FILE, VIEWS


class CorrectionsInTheWay(InputError):
    """A video's masks would have to be made anew, and some of them hold somebody's work."""


class MaskFolder(PredictionStore):
    """An image's key and evidence are in its folder's hidden list of origins, and a video's are in its index.

    Args:
        hierarchies: Images get hierarchies, which are always saved as NPZ.
    """

    holds_one_version = True

    def __init__(self, registry: Registry, output: Path, freshness: Freshness, hierarchies: bool = False) -> None:
        super().__init__(output, freshness)
        self._registry, self._hierarchies = registry, hierarchies
        self._ownership = mask_folder_ownership(registry, output)
        self._origins = cache(read_mask_origins)
        self._way = cache(lambda source, folder: relative_reference(source / "_", folder).removesuffix("_"))
        self._files: dict[str, dict[Path, str | None]] = {}

    def find(self, request: Request) -> Predicted | None:
        return self._find_sequence(request) if request.entry.is_video else self._find_image(request)

    def holds(self, entry: Entry) -> bool:
        return (self._stem(entry) / SEQUENCE_INDEX_FILE).is_file() if entry.is_video else bool(self._own_files(entry))

    def check(self, folder: str, entries: Entries) -> None:
        for entry in entries:
            if entry.is_video:
                self._check_sequence(entry)
            else:
                self._own_files(entry)

    def discard(self, requests: Sequence[Request]) -> None:
        """Nothing is deleted until all of it is known to be ours. The views of a discarded mask go with it."""
        entries = [request.entry for request in requests if self.holds(request.entry)]
        frames = {entry.label: self._frames(entry) for entry in entries if entry.is_video}
        for paths in frames.values():
            if corrected := self._ownership.in_the_way(paths):
                raise _corrections_in_the_way(corrected)
        for entry in entries:
            for path in frames[entry.label] if entry.is_video else self._files.pop(entry.label):
                path.unlink(missing_ok=True)
        for entry in entries:
            for picture in self._views(entry):
                self._ownership.remove(picture)
            if entry.is_video:
                self._remove_index(self._stem(entry), len(frames[entry.label]))

    def destination(self, request: Request) -> Destination:
        return Destination(self._stem(request.entry), request.key)

    def record(self, request: Request, predicted: Predicted) -> None:
        if request.entry.is_video:  # Its index was saved along with its frames.
            return
        path = predicted.path
        key = _key_of_file(request.key, predicted.digest) if self._hierarchies else request.key
        origin = Origin(path.name, key, self._source(request.entry), predicted.evidence)
        note_origin(path.parent, origin)
        self._origins(path.parent)[path.name, key] = origin
        self._files.pop(request.entry.label, None)

    def show(self, predicted: Predicted, folder: str, entry: Entry) -> str:
        return str(predicted.path)

    def hide_others(self, folder: str, costs: Costs) -> None:
        """The masks of other inputs stay: a folder may be filled by several commands."""

    def _find_image(self, request: Request) -> Predicted | None:
        for path, key_inside in self._own_files(request.entry).items():
            content, origins = "" if key_inside else file_digest(path), self._origins(path.parent)
            key = request.key if key_inside else _key_of_file(request.key, content)
            origin = origins.get((path.name, key))
            if origin and key_inside in (None, request.key):
                if origin.source != self._source(request.entry):  # The image has moved, and an export must find it.
                    origins[path.name, key] = origin._replace(source=self._source(request.entry))
                    note_origin(path.parent, origins[path.name, key])
                return Predicted(path, content, evidence=origin.lookups)
        return None

    def _find_sequence(self, request: Request) -> Predicted | None:
        folder = self._stem(request.entry)
        index = read_index(folder)
        if index is None or not (index.key == request.key or self._can_extend(request, index)):
            return None
        complete = index.key == request.key and all(saved_file(folder, frame) for frame in index.frames)
        return Predicted(folder, "", evidence=index.lookups, damage=index.damage, complete=complete)

    def _can_extend(self, request: Request, index: Index) -> bool:
        """Whether the saved frames are the first of those requested, and going on from them replaces no correction."""
        method, folder = request.method, self._stem(request.entry)
        assert isinstance(method, Computed) and request.key_of_range
        if index.key not in map(request.key_of_range, opening_ranges(method.frames, len(index.frames))):
            return False
        done = frames_done(folder, index, by_shots=method.segmenter.plugin.video, extending=True)
        last = saved_file(folder, index.frames[done - 1]) if done else None
        if last and mask_to_go_on_from(self._registry, last) is None:
            return False
        remade = (saved_file(folder, frame) for frame in index.frames[done:])
        return not self._ownership.in_the_way(filter(None, remade))

    def _own_files(self, entry: Entry) -> dict[Path, str | None]:
        """An image's files from earlier runs, each with the key inside it. Any other in their place stops the run."""
        if entry.label not in self._files:
            found: dict[Path, str | None] = {}
            for suffix in SAVED_SUFFIXES:
                path = os.path.join(self.output, entry.label + suffix)
                if os.path.lexists(path):
                    found |= self._identified(Path(path))
            for path_of_ours in found:
                _check_is_no_input(path_of_ours, entry)
            self._files[entry.label] = found
        return self._files[entry.label]

    def _identified(self, path: Path) -> dict[Path, str | None]:
        mask = unchanged_mask(self._registry, path)
        if mask is not None:
            return {path: str(mask.provenance.get("key"))}
        if self._ownership.owns(path):
            return {path: None}
        if self._hierarchies and path.suffix != ".npz":  # It may be the image itself, and is not in the way.
            return {}
        raise self._ownership.refusal(path)

    def _check_sequence(self, entry: Entry) -> None:
        folder, source = self._stem(entry), entry.item.image
        assert isinstance(source, Path)
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} exists and is no folder. Choose another output folder.")
        if folder.resolve() in (source.resolve(), source.parent.resolve()):
            raise InputError(f"The masks of {source} would be saved in its own folder. Choose another output folder.")
        index = read_index(folder)
        present = [name for name in os.listdir(folder) if not is_hidden(name)] if folder.is_dir() else []
        if index:
            listed = set(_frame_names(index))
            present = [name for name in present if name.endswith(SAVED_SUFFIXES) and name not in listed]
        if present:
            raise InputError(
                f"{folder} holds {abbreviate(sorted(present), 3)}, not written by `segment`. "
                "Move that away, or choose another output folder (-o)."
            )

    def _frames(self, entry: Entry) -> list[Path]:
        folder = self._stem(entry)
        index = read_index(folder)
        return [folder / name for name in _frame_names(index) if (folder / name).exists()] if index else []

    def _remove_index(self, folder: Path, frames: int) -> None:
        if frames:
            log.warning(f"Replacing the {frames:,} frames in {folder}, which an earlier run made.")
        (folder / SEQUENCE_INDEX_FILE).unlink()
        with suppress(OSError):  # It holds the user's notes, too.
            folder.rmdir()

    def _views(self, entry: Entry) -> Iterator[Path]:
        for view in self._view_folders:
            yield from list((view / entry.label).glob("*.png")) if entry.is_video else [view / f"{entry.label}.png"]

    @cached_property
    def _view_folders(self) -> list[Path]:
        return [path for path in (self.output / VIEWS).glob("*") if path.is_dir()]

    def _stem(self, entry: Entry) -> Path:
        return self.output / entry.label

    def _source(self, entry: Entry) -> str:
        """The way from a mask's folder to its image."""
        source = entry.item.image
        assert isinstance(source, Path)
        return self._way(source.parent, self._stem(entry).parent) + source.name


def _corrections_in_the_way(masks: Sequence[Path]) -> CorrectionsInTheWay:
    names = abbreviate((path.name for path in masks), MOST_NAMED)
    return CorrectionsInTheWay(
        f"{masks[0].parent} holds masks that were corrected, or not written by `segment`: {names}. "
        "This command cannot go on from the saved frames, and starting anew would delete those masks. "
        "Choose another output folder (-o). To add frames to this one, change nothing but the end of --frames. "
        "If you have done so, the manual says under 'Extending a range' what else must hold."
    )


def _check_is_no_input(mask: Path, entry: Entry) -> None:
    """An earlier mask may serve as an image or as scribbles, and then it must not make way for its own result."""
    for source in (entry.item.image, entry.scribbles):
        if isinstance(source, Path) and source.exists() and source.samefile(mask):
            raise InputError(f"{source} is an input, and would be overwritten. Choose another output folder (-o).")


def _key_of_file(key: str, content: str) -> str:
    """A hierarchy cannot hold its key, so its origin names its content too."""
    return f"{key}:{content}"


def _frame_names(index: Index) -> Iterator[str]:
    """The files that an index may own. They lie in its folder, whatever it says."""
    return (Path(f"{frame.name}{suffix}").name for frame in index.frames for suffix in SAVED_SUFFIXES)
