"""Loading an item's image, truths and predictions, and conforming them to a protocol."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io import codecs
from segassay.io.colour import ImageRange, to_rgb
from segassay.io.finding import is_store
from segassay.io.large import kept_in_blocks, loaded_unless_in_session
from segassay.io.parts import read_file_or_parts
from segassay.messages import describe_error
from segassay.protocol.canvas import canvas_of, canvas_of_full, canvas_of_image, canvas_of_store
from segassay.protocol.conforming import annotators, conform_prediction, conform_truths
from segassay.protocol.stage import around_part, check_states_position, grid_beside
from segassay.protocol.units import in_unit
from segassay.registry.registry import Registry
from segassay_api import (
    Drawing,
    FullImage,
    Image,
    InputError,
    Item,
    Mask,
    MaskSequence,
    Pixels,
    Protocol,
    Scan,
    Segmentation,
    Source,
    is_large,
)
from segassay_api.codecs import Reads
from segassay_api.limits import TooLargeError
from segassay_api.passes import is_in_session


class LoadedItem:
    """An item whose files are each decoded once, when first needed. What it returns is exactly what is scored."""

    def __init__(self, registry: Registry, item: Item) -> None:
        self._registry, self.item = registry, item
        self._conformed: tuple[Protocol, list[Mask]] | None = None
        self._previewed: tuple[Path, Segmentation] | None = None
        self._read_large_in_session: bool | None = None
        self.has_lent_size = False
        """Whether a truth's shapes were drawn on a grid that is not known to be their image's."""

    @cached_property
    def scan(self) -> Scan:
        """The image, with what its file says about its axes and position."""
        source = self.item.image
        assert source is not None
        if isinstance(source, Path):
            return codecs.read_scan(self._registry, source)
        found = self._fetch(source, "image", "image")
        return found if isinstance(found, Scan) else Scan(np.asarray(found))

    @property
    def pixels(self) -> Pixels:
        """The image as its file holds it."""
        return self.scan.pixels

    @property
    def image_source(self) -> object:
        """Names the image in a message."""
        return self.describe(self.item.image, "image")

    def image(self, image_range: ImageRange | None = None) -> Image:
        """The image as 8-bit RGB."""
        return to_rgb(self.pixels, self.image_source, image_range)

    @cached_property
    def stored_truths(self) -> list[tuple[Segmentation, object]]:
        """Each truth as it is stored, with its name for messages."""
        return [(self.read(source, "truth"), self.describe(source, "truth")) for source in self.item.truths]

    def truths(self, protocol: Protocol) -> list[Mask]:
        """One conformed mask for each annotator."""
        if self._conformed is None or self._conformed[0] != protocol:
            masks = [(mask, source) for truth, source in self.stored_truths for mask in annotators(truth, source)]
            if self.item.spacing:
                masks = [(replace(mask, spacing=self.item.spacing), source) for mask, source in masks]
            self._conformed = protocol, conform_truths(masks, protocol)
        return self._conformed[1]

    def prediction(self, source: Source | None, protocol: Protocol, name: object = None) -> Segmentation:
        """Return a prediction, conformed to the truths.

        Args:
            source: None where a file of results leaves out the images in which it found nothing.
            name: Names it in messages, in place of its path.
        """
        truths = self.truths(protocol)
        if source is None:
            return Mask(np.zeros_like(truths[0].labels, np.uint8), segments=())
        previewed, self._previewed = self._previewed, None
        if previewed and isinstance(source, Path) and previewed[0] == source:
            stored = previewed[1]
        else:
            stored = self.read(source, "prediction")
        return conform_prediction(stored, truths, protocol, name or self.describe(source, "prediction"))

    def preview(self, source: Source) -> Segmentation:
        """Read a prediction as it is stored, and keep its file's contents for the next call of `prediction`."""
        stored = self.read(source, "prediction")
        self._previewed = (source, stored) if isinstance(source, Path) else None
        return stored

    def sequence(self, source: Source, role: str) -> MaskSequence:
        """Open a video's masks. `role` is "truth" or "prediction", for messages."""
        from segassay.io.video.sequences import read_sequence

        if isinstance(source, Path):
            return read_sequence(self._registry, source)
        found = self._fetch(source, "labels", role)
        if not isinstance(found, MaskSequence):
            raise InputError(f"{self.describe(source, role)} is one mask, but a video has a folder of them.")
        return found

    @cached_property
    def true_sequence(self) -> MaskSequence | None:
        """A video's true masks, if it has any."""
        if len(self.item.truths) > 1:
            raise InputError(f"{self.item.name} has several truths, but a video takes one folder of masks.")
        return self.sequence(self.item.truths[0], "truth") if self.item.truths else None

    def read(self, source: Source, role: str) -> Segmentation:
        """Read a mask as it is stored."""
        found = self._fetch(source, "labels", role)
        if isinstance(found, MaskSequence):
            raise InputError(f"{self.describe(source, role)} holds the masks of a video. Give --task video.")
        if isinstance(found, Drawing):
            found = self._with_classes(found, source, role).draw(self._canvas(role, found.refusal))
        found = codecs.as_segmentation(kept_in_blocks(found))
        if is_large(found.shape):
            self._read_large_in_session = is_in_session()
        return loaded_unless_in_session(found, self.describe(source, role))

    def in_its_image(self, mask: Mask, protocol: Protocol) -> Mask:
        """Return a mask whose `full_image` is the grid on which this item's true shapes would be drawn."""
        canvas = self._canvas("truth", f"{self.item.name} has no image. Give it with --images.")
        mask = in_unit(mask, canvas.unit, self.item.name)
        canvas = around_part(mask, canvas, protocol, self.item.name)
        check_states_position(mask, canvas, self.item.name)
        image = FullImage(canvas.shape, canvas.axes, canvas.spacing, canvas.unit, canvas.grid)
        return replace(mask, grid=grid_beside(mask, canvas), full_image=image)

    def refresh(self) -> None:
        """Forget large masks that were read in blocks if they are now needed whole, and the other way round."""
        if self._read_large_in_session not in (None, is_in_session()):
            self._conformed = self._previewed = self._read_large_in_session = None
            vars(self).pop("stored_truths", None)

    def _with_classes(self, drawing: Drawing, source: Source, role: str) -> Drawing:
        """Take the classes from the property that the user named. A prediction without it keeps its own."""
        name = self.item.class_property
        if name is None or drawing.classed_by is None:
            return drawing
        classed = drawing.classed_by(name)
        if classed is None and role == "truth":
            raise InputError(f"{self.describe(source, role)} has no property {name!r}. Correct --class-property.")
        return classed or drawing

    def _canvas(self, role: str, refusal: str) -> Mask:
        """The grid for shapes that state no size: a truth's, or else the image's, and the prediction's last of all."""
        if role != "truth" and self.item.truths:
            return canvas_of(*self.stored_truths[0], self.item.axes)
        for source in self.item.truths if len(self.item.truths) > 1 else ():
            if not isinstance(found := self._fetch(source, "labels", "truth"), Drawing):
                return canvas_of(codecs.as_segmentation(found), source, self.item.axes)
        image, labels = self.item.image, self.item.canvas
        is_in_image = isinstance(image, Path) and isinstance(labels, Path) and image in labels.parents
        if image is not None and not is_in_image:  # Labels in an image's store know that image.
            try:
                return self._canvas_of_image()
            except TooLargeError as error:  # Only its size is known. Labels of that size, or on a map, know more.
                lent = self._lent_canvas()
                if lent and (lent.shape == error.shape or (lent.grid and lent.grid.space != "stage")):
                    return replace(lent, cropped=False)
                return canvas_of_full(FullImage(error.shape, "dhw"[-len(error.shape) :]))
        if lent := self._lent_canvas():
            self.has_lent_size = lent.grid is None or lent.cropped
            return lent
        raise InputError(refusal)

    def _canvas_of_image(self) -> Mask:
        image = self.item.image
        if isinstance(image, Path) and is_store(image):
            return canvas_of_store(self._fetch(image, "canvas" if image.is_dir() else "labels", "image"))
        return canvas_of_image(self.scan)

    def _lent_canvas(self) -> Mask | None:
        """The grid of the given size or of the prediction. It is `cropped` if it may be only a part of the image."""
        if self.item.canvas is None:
            return None
        found = self._fetch(self.item.canvas, "labels", "prediction")
        if isinstance(found, Drawing | MaskSequence):
            return None
        found = codecs.as_segmentation(found)
        if isinstance(self.item.canvas, Path):
            self._previewed = self.item.canvas, found
        canvas = canvas_of(found, self.describe(self.item.canvas, "prediction"), self.item.axes)
        is_on_stage = canvas.grid is not None and canvas.grid.space == "stage"
        return replace(canvas, cropped=is_on_stage and isinstance(found, Mask) and not found.full_image)

    def describe(self, source: Source | None, role: str) -> object:
        """Name a source in a message: by its path, or as in "The truth of cat"."""
        return source if isinstance(source, Path) else f"The {role} of {self.item.name}"

    def _fetch(self, source: Source, kind: Reads, role: str) -> Any:
        if isinstance(source, Path):
            if kind == "labels":
                return read_file_or_parts(self._registry, source)
            return codecs.read(self._registry, source, kind)
        try:
            return source() if callable(source) and not isinstance(source, Drawing) else source
        except Exception as error:
            raise InputError(f"Cannot load the {role} of {self.item.name}: {describe_error(error)}") from error
