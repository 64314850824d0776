"""The scale on which a segmenter gets a picture without 8 bits: the one that `segment` finds for its folder."""

from segassay.io.colour import ImageRange, extent_of
from segassay.io.extents import range_of_files
from segassay.workbench.allowed_paths import AllowedPaths
from segassay.workbench.tasks.frames import Still
from segassay.workers.workspace import Workspace


def folder_range(workspace: Workspace, paths: AllowedPaths, item: str) -> ImageRange | None:
    """The range that a picture shares with the others in its folder, or None if it needs no scaling."""
    source = paths.source(item)

    def look_through() -> ImageRange | None:
        if extent_of(Still(source).pixels(workspace)) is None:
            return None
        entries = paths.listing(item.rpartition("/")[0])
        return range_of_files(workspace.registry, (paths.base / e["path"] for e in entries if e["kind"] == "image"))

    # Each movement of the pointer asks, so the answer is kept until the picture or its folder changes.
    return workspace.recall("range", (source, source.path.parent.stat().st_mtime_ns), look_through)
