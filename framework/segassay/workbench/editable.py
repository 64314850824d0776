"""A saved mask as labels to paint on, and the way back into the kind of file that it came from."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segassay import views
from segassay.io import codecs
from segassay.io.packed_colours import GREY_TO_COLOUR
from segassay.protocol.conforming import annotators
from segassay.protocol.greyscale import is_blurred
from segassay.registry.registry import Registry
from segassay.workbench.strokes import MOST_LABELS
from segassay_api import Correction, InputError, Integers, Labels, Mask, as_labels
from segassay_api._files import can_write_in

_CHANNELS = np.array([1, 2**8, 2**16])


def can_write(registry: Registry, path: Path) -> bool:
    """Whether this mask can be corrected where it lies."""
    allowed = os.access(path, os.W_OK) and can_write_in(path.resolve().parent)
    return allowed and bool(codecs.writers(registry, path, "correction") or codecs.writers(registry, path, "labels"))


@dataclass(frozen=True)
class Editable:
    """A saved mask that is opened to be corrected."""

    path: Path
    mask: Mask
    annotators: int
    labels: Labels
    values: Integers | None = None
    """What the file stores for each label, if that is a colour or a number that is too large to be one."""

    @classmethod
    def read(cls, registry: Registry, path: Path, shape: tuple[int, ...], annotator: int = 0) -> "Editable":
        """Read one annotator's mask for a picture of this shape. Refuse one that holds more than plain labels."""
        masks = annotators(codecs.read_segmentation(registry, path), path)
        mask = masks[min(annotator, len(masks) - 1)]
        if mask.shape != shape[:2]:
            raise InputError("It is not the size of the picture, so it cannot be corrected.")
        if mask.void is not None or mask.segments is not None or is_blurred(mask):
            raise InputError("It holds more than plain labels, so it cannot be corrected.")
        stored = as_labels(mask.labels, path)
        if not mask.colour_coded and stored.min() >= 0 and stored.max() <= MOST_LABELS:
            return cls(path, mask, len(masks), stored.astype(np.int32))
        values, labels, areas = np.unique(stored, return_inverse=True, return_counts=True)
        if len(values) > MOST_LABELS:
            raise InputError(f"It holds over {MOST_LABELS:,} labels, so it cannot be corrected.")
        order = np.lexsort((-areas, values != 0))  # Label 0 is 0, or else what covers most.
        renumbered = np.argsort(order).astype(np.int32)[labels].reshape(mask.shape)
        return cls(path, mask, len(masks), renumbered, values[order].astype(np.int64))

    def write(self, registry: Registry, path: Path, labels: Labels) -> None:
        """Save corrected labels, in the manner of the original file where the path has its suffix."""
        mask, stored = self.mask, self._stored(labels)
        same_format = path.suffix.lower() == self.path.suffix.lower()
        if same_format and self.annotators > 1:
            raise InputError("It holds several annotators, so it cannot be corrected in its own file.")
        try:
            if same_format and not mask.provenance and codecs.writers(registry, path, "correction"):
                codecs.write(registry, path, Correction(self.path, mask, stored), "correction")
            elif mask.colour_coded:
                codecs.write(registry, path, (stored[..., None] // _CHANNELS % 2**8).astype(np.uint8), "image")
            else:  # It is no longer a segmenter's result, so it loses that name.
                provenance = {key: value for key, value in mask.provenance.items() if key != "segmenter"}
                codecs.write_labels(registry, path, replace(mask, labels=stored, provenance=provenance))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot save these labels as {path.suffix}: {error}") from None
        (saved,) = annotators(codecs.read_segmentation(registry, path), path)
        factor = GREY_TO_COLOUR if mask.colour_coded and saved.grey_colours else 1
        if not np.array_equal(saved.labels * np.int64(factor), stored):
            raise InputError(f"This kind of {path.suffix} file cannot hold these labels. Use a lower label.")

    def stored_values(self, highest: int) -> list[int]:
        """What a renumbered mask stores for each label: its own values, and then spare ones up to about `highest`."""
        assert self.values is not None
        numbers = np.arange(1, highest + 2)
        spare = views.label_colours(numbers[None])[0] @ _CHANNELS if self.mask.colour_coded else numbers
        return list(dict.fromkeys([*self.values.tolist(), *spare.tolist()]))

    def _stored(self, labels: Labels) -> Labels:
        if self.values is None:
            return labels
        table = self.stored_values(int(labels.max()))
        if labels.max() >= len(table):
            raise InputError(f"There is no colour left for label {labels.max()}. Use a lower label.")
        stored: Labels = np.array(table, np.int64)[labels]
        return stored
