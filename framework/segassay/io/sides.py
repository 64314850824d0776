"""One side of a comparison, such as the truths, and which of its sub-folders count."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from segassay.io import codecs, finding
from segassay.io.discovery import Kind, discover
from segassay.io.name_tables import SourcesByName
from segassay.messages import log
from segassay.registry.registry import Registry
from segassay_api import Folder, Listing, abbreviate
from segassay_api.origins import ORIGINS
from segassay_api.video import SEQUENCE_INDEX_FILE

SAM_TABLE = "metadata.csv"
"""What Segment Anything writes beside the masks of one image's objects."""


@dataclass(frozen=True)
class Side:
    """A file, folder or pattern that the user gave. It is walked once."""

    registry: Registry
    location: Path
    kind: Kind = "labels"
    avoided: Collection[Path] = ()
    """Resolved folders that serve another purpose, though they may lie inside this one."""

    @cached_property
    def is_pattern(self) -> bool:
        """Whether the location is a pattern."""
        return finding.is_pattern(self.location)

    @cached_property
    def listing(self) -> Listing | None:
        """The items, if the location is one file that holds many, as COCO's does."""
        endings = tuple(codecs.suffixes(self.registry, "listing"))
        if self.kind == "labels" and self.location.name.lower().endswith(endings) and self.location.is_file():
            if codecs.shapes_reader(self.registry, self.location):
                return None
            listing: Listing = codecs.read(self.registry, self.location, "listing")
            return listing
        return self._panoptic_listing() if self.kind == "labels" and finding.is_folder(self.location) else None

    def _panoptic_listing(self) -> Listing | None:
        """COCO keeps panoptic masks in a folder, and their categories in a JSON file of the same name beside it."""
        beside = Path(f"{self.location}.json")
        if beside.is_file() and b'"segments_info"' in beside.read_bytes():
            listing: Listing = codecs.read(self.registry, beside, "listing")
            log.warning(f"The segments of {self.location} are read from {beside}.")
            return listing
        return None

    @cached_property
    def tree(self) -> dict[str, Folder]:
        """Every folder by name, the top first. A pattern may start far above its files, so it has only its top."""
        found = discover(self.registry, self.location, self.kind, self.avoided)
        return {folder.name: folder for folder in islice(found, 1 if self.is_pattern else None)}

    @cached_property
    def folders(self) -> dict[str, Folder]:
        """The folders that hold files of this kind."""
        return {name: folder for name, folder in self.tree.items() if folder.files or holds_sam_table(folder)}

    def folders_beside(self, names: Iterable[str]) -> dict[str, Folder]:
        """Return `folders`. A pattern is followed down as well, if another side has sub-folders of these names."""
        if not self.is_pattern or not any(names):
            return self.folders
        found = discover(self.registry, self.location, self.kind, self.avoided)
        return {folder.name: folder for folder in found if folder.files}

    @cached_property
    def names(self) -> list[str]:
        """The names of its files, such as `1998/cat`, or of the items that it lists."""
        if self.listing:
            return [item.name for item in self.listing.items]
        return [folder.item_name(name) for folder in self.folders.values() for name in folder.files]

    @cached_property
    def clips(self) -> list[str]:
        """The sub-folders that `segment` wrote for videos."""
        return [name for name, folder in self.folders.items() if name and (folder.path / SEQUENCE_INDEX_FILE).is_file()]

    @cached_property
    def stills(self) -> list[str]:
        """The folders that `segment` wrote for images."""
        return [name for name, folder in self.folders.items() if (folder.path / ORIGINS).is_file()]

    def pass_over(self, folders: Iterable[Folder], why: str) -> None:
        """Tell the user that these folders are left out."""
        if (paths := [folder.path for folder in folders]) and not self.is_pattern:
            log.warning(f"Passing over {abbreviate(paths, 4)}: {why}.")


def counted_folders(side: Side, others: Sequence[Collection[str]], videos: Collection[str]) -> list[Folder]:
    """Return the folders whose files are items, given the names of the other sides' folders.

    All sub-folders count if another side has one of them too, or if there is no other side. Otherwise only the top
    does. `videos` name the folders that never count.
    """
    theirs = {name for names in others for name in names if name not in videos}
    folders = side.folders_beside(theirs)
    stills = {name: folder for name, folder in folders.items() if name not in videos}
    if not others or any(name in theirs for name in stills if name):
        return list(stills.values())
    return [folder for name, folder in stills.items() if not name]


def files_of(folders: Iterable[Folder]) -> SourcesByName[Path]:
    """Return the files of these folders under names such as `1998/cat`."""
    files = SourcesByName[Path]()
    for folder in folders:
        files.include(folder.files, folder.name)
    return files


def folder_of(name: str) -> str:
    """Return the folder in an item's name: `1998` for `1998/cat`, and nothing for `cat`."""
    return name.rpartition("/")[0]


def holds_sam_table(folder: Folder) -> bool:
    """Return whether a folder is Segment Anything's output for one image: its table, and only numbered masks."""
    if SAM_TABLE not in folder.others or not all(name.isdigit() for name in folder.files):
        return False
    with (folder.path / SAM_TABLE).open("rb") as table:
        return b"area" in table.readline(1000) or "0" in folder.files


def in_natural_order(found: Mapping[str, object]) -> list[str]:
    """Return item names folder by folder, with a folder's own items before those of its sub-folders."""
    place = {folder: [*map(finding.natural, folder.split("/"))] for folder in set(map(folder_of, found))}
    return sorted(sorted(found, key=finding.natural), key=lambda name: place[folder_of(name)])
