"""The application's side of `segassay_api.Host`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from segassay.io import codecs
from segassay.io.colour import ImageRange, to_rgb
from segassay.io.discovery import discover
from segassay.io.drawings import canvas_source
from segassay.io.extents import range_of_files
from segassay.io.finding import is_store
from segassay.io.listing import list_folders
from segassay.io.ownership import Ownership
from segassay.io.pairing import pair
from segassay.io.parts import read_file_or_parts
from segassay.io.sides import Side
from segassay.io.video_folders import sequences
from segassay.messages import log
from segassay.registry.binding import Bound, Kind, bind_spec
from segassay.registry.fingerprints import file_version
from segassay.registry.registry import Registry
from segassay.registry.usage import Usage
from segassay.scoring.items import LoadedItem
from segassay.scoring.measuring import value_of
from segassay.segmenting.calling import load_model, run_segmenter
from segassay.workers.runner import Runner
from segassay_api import (
    Folder,
    Host,
    Image,
    InputError,
    Item,
    Labels,
    Listing,
    Mask,
    MaskSequence,
    Metric,
    Pair,
    Protocol,
    Segmentation,
    Segmenter,
    Source,
    Task,
    Video,
)

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


@dataclass(frozen=True)
class PluginHost(Host):
    """Serves one plugin, and notes in `usage` the plugins and files that it asks for."""

    registry: Registry
    usage: Usage = field(default_factory=Usage)
    jobs: int | None = None

    def metric(self, spec: str) -> Callable[[Pair], float]:
        bound = self._look_up(Metric, spec)
        if bound.plugin.takes_clip:
            raise InputError(f"{spec} scores videos, not a pair of masks. Choose another metric.")
        return lambda pair: value_of(bound, pair)

    def segmenter(self, spec: str) -> Callable[[Image], Labels]:
        mask_of = self.mask_segmenter(spec)
        return lambda image: mask_of(image).labels

    def mask_segmenter(self, spec: str) -> Callable[[Image], Mask]:
        bound = self._look_up(Segmenter, spec)
        model = load_model(bound)

        def mask_of(image: Image) -> Any:
            return run_segmenter(bound, model, image)

        return mask_of

    def read_image(self, path: Path, image_range: ImageRange | None = None) -> Image:
        return to_rgb(codecs.read(self.registry, self._noted(path), "image"), path, image_range)

    def image_range(self, paths: Iterable[Path]) -> ImageRange | None:
        return range_of_files(self.registry, map(self._noted, paths))

    def read_labels(self, path: Path) -> Segmentation:
        return codecs.as_segmentation(read_file_or_parts(self.registry, self._noted(path)))

    def read_as_scored(
        self, prediction: Path, truth: Path | None, protocol: Protocol, image: Path | None = None
    ) -> list[Mask]:
        truths = [self._noted(truth)] if truth else []
        canvas = canvas_source(prediction, protocol.size)
        listed = Item(prediction.name, image=image and self._noted(image), truths=truths, canvas=canvas)
        item = LoadedItem(self.registry, listed)
        mask = item.prediction(self._noted(prediction), protocol)
        if not isinstance(mask, Mask):
            raise InputError(f"{prediction} holds several segmentations. Save the one that you want as a mask.")
        is_in_image = protocol.size or (image and (protocol.resize or protocol.resample or is_store(image)))
        if truth is None and is_in_image:
            return [item.in_its_image(mask, protocol)]
        masks = [mask, *item.truths(protocol)[:1]]
        if truth and item.has_lent_size and not protocol.size:
            from segassay.protocol.scaled_down import by_chance_note, fit_to_shapes, scaled_down_refusal

            fit = fit_to_shapes(*masks)
            if fit.scaled_down_by:
                raise InputError(scaled_down_refusal(prediction, fit.scaled_down_by))
            if fit.by_chance:
                log.warning(by_chance_note(prediction))
        return masks

    def read_sequence(self, location: Path) -> MaskSequence:
        from segassay.io.video.sequences import read_sequence

        return read_sequence(self.registry, self._noted(location))

    def open_video(self, path: Path) -> Video:
        from segassay.io.video.opening import open_source

        return open_source(self.registry, self._noted(path))

    def write_labels(self, path: Path, labels: Labels | Segmentation) -> None:
        codecs.write_labels(self.registry, Path(path), labels)

    def check_output(self, path: Path) -> None:
        Ownership(Path(path).parent).check([Path(path)])

    def write_file(self, path: Path, content: bytes) -> None:
        with Ownership(Path(path).parent).writing(Path(path)) as draft:
            draft.write_bytes(content)

    def find(self, location: Path, kind: Literal["image", "labels", "video"]) -> Mapping[str, Sequence[Path]]:
        if kind == "video":
            found = sequences(Side(self.registry, Path(location), "media"))
            return {name: [path] for name, path in found.items()}
        return dict(codecs.find(self.registry, Path(location), kind))  # A plugin may change what it gets.

    def discover(self, location: Path, kind: Literal["image", "labels", "video"]) -> Iterator[Folder]:
        return discover(self.registry, Path(location), kind)

    def pair(
        self, items: Sequence[Item], location: Path, role: Literal["truth", "image", "video"]
    ) -> Mapping[str, Sequence[Source]]:
        return pair(self.registry, items, Path(location), role)

    def list_items(
        self, truths: Sequence[Path], images: Path | None, predictions: Sequence[Path] = (), task: Task | None = None
    ) -> Listing:
        return list_folders(self.registry, truths, images, predictions, task)

    def map(self, function: Callable[[_Input], _Output], inputs: Iterable[_Input]) -> Iterator[_Output]:
        if Registry.of_this_worker:
            yield from map(function, inputs)
            return
        with Runner(self.registry, self.jobs) as runner:
            yield from runner.map(function, inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginHost, (self.registry,)

    def _look_up(self, kind: type[Kind], spec: str) -> Bound[Kind]:
        bound = bind_spec(self.registry, kind, spec)
        self.usage.note("metric" if kind is Metric else "segmenter", spec)
        for imported in self.registry.used_at_import(bound.plugin):
            self.usage.include(imported)
        return replace(bound, usage=self.usage)

    def _noted(self, path: Path) -> Path:
        self.usage.note("file", os.path.abspath(path), file_version(str(path)) or None)
        return Path(path)
