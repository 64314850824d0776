"""An item's place in a plan."""

from dataclasses import dataclass
from pathlib import Path

from segassay.scoring.items import LoadedItem
from segassay.workers.workspace import Workspace
from segassay_api import Item


@dataclass(frozen=True, slots=True)
class Entry:
    """An item with a number that is unique in this run, by which a worker recognises it."""

    item: Item
    number: int
    seed: int | None = None
    """Set where a campaign lists seeds. The item then has an entry for each."""
    repeated: bool = False
    is_video: bool = False
    scribbles: Path | None = None
    """For an interactive segmenter."""

    @property
    def label(self) -> str:
        """Its name in the results."""
        return f"{self.item.name}#{self.seed}" if self.repeated else self.item.name

    def open(self, workspace: Workspace) -> LoadedItem:
        """The item on this worker, which keeps it for the following steps."""
        item = workspace.recall("item", self.number, lambda: LoadedItem(workspace.registry, self.item))
        item.refresh()
        return item
