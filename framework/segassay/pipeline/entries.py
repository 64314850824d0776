"""An item as a worker holds it: each of its files decoded once, when first needed."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io import codecs
from segassay.io.colour import to_rgb
from segassay.messages import describe_error
from segassay.protocol.conforming import annotators, conform_truth
from segassay.registry.registry import Registry
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Item, Mask, MaskSequence, Pixels, Protocol, Segmentation, Source
from segassay_api.codecs import Reads


@dataclass(frozen=True, slots=True)
class Entry:
    """An item with a number that is unique in this run, by which a worker recognises it."""

    item: Item
    number: int
    seed: int | None = None
    """Set where a campaign lists seeds. The item then has an entry for each."""
    repeated: bool = False

    @property
    def label(self) -> str:
        """Its name in the results."""
        return f"{self.item.name}#{self.seed}" if self.repeated else self.item.name

    def open(self, workspace: Workspace) -> "OpenItem":
        return workspace.recall("item", self.number, lambda: OpenItem(workspace.registry, self.item))


class OpenItem:
    def __init__(self, registry: Registry, item: Item) -> None:
        self._registry, self.item = registry, item
        self._conformed: tuple[Protocol, list[Mask]] | None = None

    @cached_property
    def pixels(self) -> Pixels:
        assert self.item.image is not None
        return np.asarray(self._fetch(self.item.image, "image", "image"))

    @property
    def image_source(self) -> object:
        return self.describe(self.item.image, "image")

    def image(self) -> Image:
        return to_rgb(self.pixels, self.image_source)

    @cached_property
    def stored_truths(self) -> list[tuple[Segmentation, object]]:
        return [(self.read(source, "truth"), self.describe(source, "truth")) for source in self.item.truths]

    def truths(self, protocol: Protocol) -> list[Mask]:
        if self._conformed is None or self._conformed[0] != protocol:
            masks, spacing = [], self.item.spacing
            for truth, source in self.stored_truths:
                for mask in annotators(truth, source):
                    masks.append(conform_truth(replace(mask, spacing=spacing) if spacing else mask, protocol, source))
                    if masks[-1].shape != masks[0].shape:
                        raise InputError(
                            f"{source} has shape {masks[-1].shape}, but another truth of {self.item.name} has "
                            f"{masks[0].shape}. All annotators must label the same image."
                        )
            self._conformed = protocol, masks
        return self._conformed[1]

    def sequence(self, source: Source, role: str) -> MaskSequence:
        from segassay.io.video.sequences import read_sequence

        if isinstance(source, Path):
            return read_sequence(self._registry, source)
        found = self._fetch(source, "labels", role)
        if not isinstance(found, MaskSequence):
            raise InputError(f"{self.describe(source, role)} is one mask, but a video has a folder of them.")
        return found

    @cached_property
    def true_sequence(self) -> MaskSequence | None:
        if len(self.item.truths) > 1:
            raise InputError(f"{self.item.name} has several truths, but a video takes one folder of masks.")
        return self.sequence(self.item.truths[0], "truth") if self.item.truths else None

    def read(self, source: Source, role: str) -> Segmentation:
        found = self._fetch(source, "labels", role)
        if isinstance(found, MaskSequence):
            raise InputError(f"{self.describe(source, role)} holds the masks of a video. Give --task video.")
        return codecs.as_segmentation(found)

    def describe(self, source: Source | None, role: str) -> object:
        return source if isinstance(source, Path) else f"The {role} of {self.item.name}"

    def _fetch(self, source: Source, kind: Reads, role: str) -> Any:
        if isinstance(source, Path):
            return codecs.read(self._registry, source, kind)
        try:
            return source() if callable(source) else source
        except Exception as error:
            raise InputError(f"Cannot load the {role} of {self.item.name}: {describe_error(error)}") from error
