"""Segmenting one image of a batch into its file, on a worker."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segassay.hashing import digest, file_digest
from segassay.io import codecs
from segassay.io.ownership import Ownership
from segassay.io.video.index import relative_reference
from segassay.pipeline import resuming
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions
from segassay.registry.registry import Registry
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Labels, Mask, as_labels
from segassay_api.origins import Origin, note_origin, read_origins
from segassay_api.video import source_colour


@dataclass(frozen=True, kw_only=True)
class ImageWork:
    """What the images of a batch share."""

    method: Computed
    code: str
    output: Path
    level: float | None
    hierarchy: bool
    timeout: float | None
    fresh: bool


def segment_image(workspace: Workspace, entry: Entry, scribbles: Path | None, work: ImageWork) -> tuple[Path, bool]:
    """The saved file, and whether it was kept from an earlier run."""
    registry, method, source = workspace.registry, work.method, entry.item.image
    assert isinstance(source, Path)
    stem = work.output / entry.item.name
    codecs.reader(registry, source, "image")  # It names a file that cannot be opened, and hashing would not.
    marks = read_scribbles(registry, scribbles) if scribbles else None
    key, reference = digest(work.code, work.level, file_digest(source), marks), relative_reference(source, stem.parent)
    if not (work.fresh or work.hierarchy) and (earlier := _current(workspace, stem, key, reference)):
        return earlier, True
    item = entry.open(workspace)
    result, _ = method.predict(workspace, item, Conditions(work.timeout, scribbles=marks))
    provenance: dict[str, Any] = method.provenance | {"key": key}
    if not isinstance(result, Mask):
        path = stem.with_name(f"{stem.name}.npz")
        with Ownership(work.output, "segment").writing(path) as draft:
            codecs.write_labels(registry, draft, result)
        return path, False
    if not method.segmenter.plugin.raw and item.pixels.dtype == np.uint8:
        provenance["source_colour"] = source_colour(item.image())
    path = codecs.save(registry, stem, replace(result, provenance={**result.provenance, **provenance}))
    lookups = resuming.lookups_of(workspace, method.segmenter, work.output)
    note_origin(stem.parent, Origin(path.name, key, reference, lookups))
    return path, False


def read_scribbles(registry: Registry, path: Path) -> Labels:
    found = codecs.read_segmentation(registry, path)
    if not isinstance(found, Mask) or found.lossy:
        raise InputError(f"{path} is no single exact label map. Save scribbles as PNG, with 0 where nothing is drawn.")
    return as_labels(found.labels, path)


def _current(workspace: Workspace, stem: Path, key: str, source: str) -> Path | None:
    """The mask of an earlier run, if nothing that it came from has changed."""
    origins = workspace.recall("origins", stem.parent, lambda: read_origins(stem.parent))
    for path in (stem.with_name(stem.name + suffix) for suffix in (".png", ".npz")):
        if (origin := origins.get((path.name, key))) and origin.source == source:
            with suppress(InputError):  # It has been deleted.
                said = getattr(codecs.read(workspace.registry, path, "labels"), "provenance", {})
                if said.get("key") == key and resuming.unchanged(workspace, origin.lookups, stem.parent):
                    return path
    return None
