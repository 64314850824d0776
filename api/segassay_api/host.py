"""What the application offers to a plugin that needs other plugins."""

import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from segassay_api.arrays import Image, Labels
from segassay_api.items import Folder, Item, Listing, Source
from segassay_api.levels import Segmentation
from segassay_api.masks import Mask
from segassay_api.pair import Pair
from segassay_api.protocol import Protocol, Task
from segassay_api.video import MaskSequence, Video

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


class Host(typing.Protocol):
    """Passed to any plugin function with a positional argument named `host`.

    A plugin's stored results depend on what it looks up or reads through it. It can be sent to workers.
    """

    def metric(self, spec: str) -> Callable[[Pair], float]:
        """Look up a metric such as `hd95:convention=medpy`. The function returns NaN where it is undefined."""

    def segmenter(self, spec: str) -> Callable[[Image], Labels]:
        """Look up a segmenter such as `srm:q=64`."""

    def mask_segmenter(self, spec: str) -> Callable[[Image], Mask]:
        """Look up a segmenter, and get its whole `Mask`, which holds the probabilities if it gives any."""

    def read_image(self, path: Path, image_range: tuple[float, float] | None = None) -> Image:
        """Decode a photograph. If it does not have 8 bits, it is scaled from `image_range`, or else by itself."""

    def image_range(self, paths: Iterable[Path]) -> tuple[float, float] | None:
        """Return the range from which a run would scale these photographs, or None if all have 8 bits."""

    def read_labels(self, path: Path) -> Segmentation:
        """Decode a mask, or whatever else the file holds."""

    def read_as_scored(
        self, prediction: Path, truth: Path | None, protocol: Protocol, image: Path | None = None
    ) -> list[Mask]:
        """Return a prediction, and then its truth if there is one, as a metric gets them under this protocol.

        Shapes that state no size take that of the `image`. Without a truth, the prediction's `full_image` is that
        image if it is a store or the protocol resizes or resamples, or else the protocol's `size`.
        """

    def read_sequence(self, location: Path) -> MaskSequence:
        """Open a folder of masks, one for each frame."""

    def open_video(self, path: Path) -> Video:
        """Open a video file, or a folder or pattern of frames."""

    def write_labels(self, path: Path, labels: Labels | Segmentation) -> None:
        """Encode by the file's suffix."""

    def check_output(self, path: Path) -> None:
        """Stop before the work if `write_file` would refuse this path."""

    def write_file(self, path: Path, content: bytes) -> None:
        """Save a command's output. It replaces only a file that segassay wrote and nobody has changed since."""

    def find(self, location: Path, kind: Literal["image", "labels", "video"]) -> Mapping[str, Sequence[Path]]:
        """The readable files of a folder or `{name}` pattern, by name, in natural order.

        A name has several files only if the pattern also holds `{annotator}` or `*`. Under "video", a sub-folder
        of frames or masks counts as a file.
        """

    def discover(self, location: Path, kind: Literal["image", "labels", "video"]) -> Iterator[Folder]:
        """Yield a folder and then all those below it, each with its readable files by name."""

    def pair(
        self, items: Sequence[Item], location: Path, role: Literal["truth", "image", "video"]
    ) -> Mapping[str, Sequence[Source]]:
        """Find each item's truths, image or video in a folder or pattern, as `segassay score` does.

        The result is by the items' names. An item that has none stops the run.
        """

    def list_items(
        self, truths: Sequence[Path], images: Path | None, predictions: Sequence[Path] = (), task: Task | None = None
    ) -> Listing:
        """List the items of folders or patterns as `segassay score` does, with one of `truths` for each annotator.

        The `predictions` and the `task` tell what sub-folders are: groups of items, single items or videos.
        """

    def map(self, function: Callable[[_Input], _Output], inputs: Iterable[_Input]) -> Iterator[_Output]:
        """Apply `function` to each input on the workers, and yield the results in order."""
