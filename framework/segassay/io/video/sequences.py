"""Reading a folder of masks as a sequence."""

import os
from pathlib import Path

from segassay.io import codecs, finding
from segassay.io.video.index import read_index
from segassay.io.video.numbering import frame_files, frame_numbers
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import InputError, Mask, MaskSequence
from segassay_api.video import SEQUENCE_INDEX_FILE


def read_sequence(registry: Registry, location: Path) -> MaskSequence:
    """The masks of a folder or pattern, with or without an index, or of one file that holds a sequence."""
    if location.is_file() and location.name == SEQUENCE_INDEX_FILE:
        location = location.parent
    if location.is_file():
        found = codecs.read(registry, location, "labels")
        if not isinstance(found, MaskSequence):
            raise InputError(f"{location} is one mask, not a sequence. Give the folder that holds all the frames.")
        return found
    # Files of this kind hold many items or none, and other tools leave them beside their masks.
    named = frame_files(location, codecs.mask_suffixes(registry))
    index = read_index(location)
    if index is None:
        files = dict(zip(frame_numbers(named), named.values(), strict=True))
    else:
        files = {frame.number: path for frame in index.frames if (path := named.get(finding.normal(frame.name)))}
        if len(files) < len(index.frames):
            log.warning(f"{location} holds {len(files):,} of its {len(index.frames):,} frames. Run `segment` again.")

    def read(number: int) -> Mask:
        if number not in files:
            held = f"{len(files):,} from {min(files, default=0)} to {max(files, default=0)}"
            raise InputError(f"{location} has no mask for frame {number}: it holds {held}.")
        mask = codecs.read_segmentation(registry, files[number])
        if not isinstance(mask, Mask):
            raise InputError(f"{files[number]} holds several segmentations, but a frame has one.")
        return mask

    if index is None:
        return MaskSequence(sorted(files), read, files)
    source = Path(os.path.normpath(location.resolve() / index.source))
    cuts = [cut for cut in index.cuts if cut in files]
    return MaskSequence(sorted(files), read, files, index.times, cuts, source, index.provenance)
