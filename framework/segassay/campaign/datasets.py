"""A `[dataset]` table: the items that are reported, and those on which sweeps are chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from segassay.io.facts import with_facts
from segassay.io.name_tables import ItemTable
from segassay.pipeline.planning import list_items
from segassay.protocol.options import OPTIONS, bind_options
from segassay.protocol.presets import with_preset_options
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Registry
from segassay_api import Dataset, InputError, Listing
from segassay_api.errors import abbreviate, unknown_name
from segassay_api.parameters import Parameter, bind

SELECTORS = ("include", "exclude")
FACTS = {"facts": Parameter("facts", Path | None, None), "resample_by": Parameter("resample_by", str | None, None)}
TUNING_EXAMPLE = 'tuning = { split = "train" }'


@dataclass(frozen=True)
class Selection:
    """A data set, narrowed by patterns of its items' names."""

    dataset: Bound[Dataset]
    patterns: Mapping[str, Sequence[str]]
    where: str
    inherited: bool = False
    """The patterns were written for the reported items, and so need not match any of these."""
    facts: Path | None = None
    resample_by: str | None = None

    def listing(self, predictions: Sequence[Path] = (), task: str | None = None) -> Listing:
        """List the items. The saved predictions and the task help `folder` to tell what sub-folders are."""
        values = dict(self.dataset.values)
        for key, known in (("paired_with", list(predictions)), ("scored_as", task)):
            if key in values and values[key] is None:
                values[key] = known
        listing = list_items(replace(self.dataset, values=values))
        return with_facts(self._narrowed(listing), self.facts, self.resample_by)

    def _narrowed(self, listing: Listing) -> Listing:
        if not self.patterns:
            return listing
        names = set(ItemTable.of(listing.items).names)
        matched = {key: self._matched(key, names) for key in self.patterns}
        if not (kept := matched.get("include", names) - matched.get("exclude", set())):
            raise InputError(f"{self.where}: No item is left after {' and '.join(self.patterns)}.")
        return replace(listing, items=ItemTable(item for item in listing.items if item.name in kept))

    def _matched(self, key: str, names: set[str]) -> set[str]:
        matched: set[str] = set()
        for pattern in self.patterns[key]:
            found = {pattern} if pattern in names else {name for name in names if fnmatchcase(name, pattern)}
            if not found and not self.inherited:
                raise InputError(
                    f"{self.where}: {key} lists {pattern!r}, which matches no item. Their names are like "
                    f"{abbreviate(sorted(names), 3)}. Write whole names, or patterns with * and ?."
                )
            matched |= found
        return matched


@dataclass(frozen=True)
class DatasetTable:
    """One data set of a campaign file: the items to report on, those to tune on, and how to score them."""

    reported: Selection
    tuning: Selection | None
    options: Mapping[str, Any]
    """Those of the protocol."""


def read_dataset(
    registry: Registry, table: Mapping[str, Any], options: Mapping[str, Any], where: str, folder: Path
) -> DatasetTable:
    """`options` are the campaign's, which the table's own override."""
    table = dict(table)
    changes = table.pop("tuning", None)
    reported, own = _selection(registry, table, where, folder)
    options = with_preset_options(registry, {**options, **own}, folder)
    if changes is None:
        return DatasetTable(reported, None, options)
    if not isinstance(changes, dict) or not changes:
        raise InputError(f"tuning lists the keys that differ, as in {TUNING_EXAMPLE}.")
    selects = any(key in changes for key in SELECTORS)
    same = changes.get("name", table["name"]) == table["name"]
    replaced = {*own, *SELECTORS} if selects else set(own)
    kept = {key: value for key, value in table.items() if same and key not in replaced}
    try:
        tuning, protocol = _selection(registry, kept | changes, f"{where} tuning", folder)
    except InputError as error:
        raise InputError(f"In tuning: {error}") from None
    if differing := [key for key, value in protocol.items() if value != options.get(key)]:
        raise InputError(f"Tuning items are scored as the reported ones are. Move {differing[0]} out of tuning.")
    return DatasetTable(reported, replace(tuning, inherited=not selects), options)


def _selection(
    registry: Registry, table: Mapping[str, Any], where: str, folder: Path
) -> tuple[Selection, dict[str, Any]]:
    if "name" not in table:
        names = ", ".join(dataset.name for dataset in registry.all(Dataset))
        raise InputError(f'It needs a line such as name = "folder". Data sets: {names}.')
    name = str(table["name"])
    parameters = registry.get(Dataset, name.partition(":")[0]).parameters
    settings, patterns, facts, protocol = {}, {}, {}, {}
    for key, value in table.items():
        if key in parameters:
            settings[key] = value
        elif key in SELECTORS:  # Berkeley's images have numbers for names.
            listed = Parameter(key, list[str | int]).convert(value, "the data set")
            patterns[key] = [str(pattern) for pattern in listed]
        elif key in FACTS:
            facts[key] = value
        elif key in OPTIONS:
            protocol[key] = value
        elif key != "name":
            raise unknown_name("key", key, [*parameters, *SELECTORS, *FACTS, *OPTIONS, "tuning"])
    dataset = bind_spec(registry, Dataset, name, settings, folder)
    selection = Selection(dataset, patterns, where, **bind(FACTS, facts, "the data set", folder))
    return selection, bind_options(protocol, "the data set", folder)
