"""Where the masks of a folder came from. Masks get shared, so paths are kept beside them and never inside."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segassay_api._files import append

ORIGINS = ".segassay-origins"
"""A line of JSON for each image that `segment` has made a mask of in this folder."""


class Origin(NamedTuple):
    """What is noted about one mask that `segment` saved."""

    mask: str
    """The name of its file."""
    key: str
    """As in its provenance, so that another file of that name does not inherit this origin."""
    source: str
    """The image, relative to the folder."""
    lookups: Sequence[Sequence[str]]


def note_origin(folder: Path, origin: Origin) -> None:
    """Add a mask's origin. It starts a new line, as a crash may have cut the last."""
    append(folder / ORIGINS, f"\n{json.dumps(origin._asdict())}")


def read_mask_origins(folder: Path) -> dict[tuple[str, str], Origin]:
    """Return what `segment` noted about a folder's masks, by file name and key. A damaged line is skipped."""
    origins = {}
    for line in (folder / ORIGINS).read_bytes().splitlines() if (folder / ORIGINS).is_file() else ():
        with suppress(ValueError, TypeError, RecursionError):
            origin = Origin(**json.loads(line))
            texts = [origin.source, *(part for kind, name, digest in origin.lookups for part in (kind, name, digest))]
            if "\0" not in "".join(texts):
                origins[origin.mask, origin.key] = origin
    return origins
