"""What a report is made of. All text is plain: each output format escapes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from segassay.results.dataset_results import DatasetResults
from segassay.results.wording import PICKED, PICKED_NOTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Legend: TypeAlias = dict[str, tuple[int, int, int]]


class Best(str):
    """A cell that is set in bold."""


@dataclass
class Table:
    """A table of the report, which is also saved in a file of its own."""

    kind: ClassVar[str] = "table"
    name: str
    """Of its file."""
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """So many columns hold words, and the rest numbers."""
    folded: str = ""
    """If set, the page shows only this title until the reader opens it."""
    stacked: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The titles that LaTeX sets in two lines, to fit a page. Neighbours with the same upper line share it."""

    def __post_init__(self) -> None:
        shown = [index for index in range(len(self.header)) if any(row[index] for row in self.rows)]
        self.text_columns = sum(index < self.text_columns for index in shown)
        self.header, *self.rows = ([row[index] for index in shown] for row in (self.header, *self.rows))
        self.caption = _explained(self.caption, (cell for row in self.rows for cell in row))


@dataclass
class Plot:
    """A figure of the report, which is also saved in files of its own."""

    kind: ClassVar[str] = "plot"
    name: str
    """Of its files."""
    caption: str
    figure: "Figure"
    labels: Iterable[str] = ()

    def __post_init__(self) -> None:
        self.caption = _explained(self.caption, self.labels)


@dataclass
class Note:
    """A paragraph of the report."""

    kind: ClassVar[str] = "note"
    text: str
    warning: bool = False


@dataclass
class Example:
    """The pictures of one item in a gallery."""

    title: str
    pictures: dict[str, str] = field(default_factory=dict)
    """Each as a data URL."""
    remark: str = ""
    legend: Legend = field(default_factory=dict)
    """The colours of its classes."""
    lacks_image: bool = False
    """Its photograph could not be read."""


@dataclass
class Gallery:
    """A titled group of examples with one legend."""

    kind: ClassVar[str] = "gallery"
    title: str
    examples: list[Example]
    legend: Legend
    folded: bool = False
    anchor: str = ""
    """The id by which a statement links to it."""


@dataclass
class Statement:
    """A finding, with a link to the gallery of its examples."""

    text: str
    detail: str
    anchor: str
    items: Sequence[str]


@dataclass
class Statements:
    """A titled list of findings."""

    kind: ClassVar[str] = "statements"
    title: str
    statements: list[Statement]


@dataclass
class Listing:
    """A titled text that is shown as it is, such as the campaign file."""

    kind: ClassVar[str] = "listing"
    title: str
    text: str


Block: TypeAlias = Table | Plot | Note | Gallery | Statements | Listing


def on(dataset: DatasetResults) -> str:
    """Return ` on NAME` for a caption, or nothing for a lone data set."""
    return f" on {dataset.name}" if dataset.name else ""


def _explained(caption: str, cells: Iterable[str]) -> str:
    return f"{caption} {PICKED_NOTE}" if any(cell.endswith(f" {PICKED}") for cell in cells) else caption
