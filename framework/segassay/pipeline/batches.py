"""Giving each mask of a batch an item of its own, where `axes` says that files hold batches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from segassay.registry.registry import Registry
from segassay.scoring.batches import batch_sources
from segassay_api import InputError, Item, Source


def holds_batches(options: Mapping[str, Any]) -> bool:
    """Whether the option `axes` has a batch axis."""
    return "b" in (options.get("axes") or "")


def split_items(registry: Registry, items: Sequence[Item], options: Mapping[str, Any]) -> dict[str, list[Item]]:
    """For each item's name, an item for each mask of its batch: `val` becomes `val/0`, `val/1` and so on."""
    split = {}
    for item in items:
        if not item.truths:
            raise InputError(f"{item.name} has no truth, which a batch needs. Save each mask in a file of its own.")
        annotators = [batch_sources(registry, truth, options, f"The truth of {item.name}") for truth in item.truths]
        if len(set(map(len, annotators))) > 1:
            raise InputError(f"The truths of {item.name} hold batches of different sizes.")
        split[item.name] = [
            replace(item, name=f"{item.name}/{index}", image=None, truths=truths, aliases=())
            for index, truths in enumerate(zip(*annotators, strict=True))
        ]
    return split


def split_predictions(
    registry: Registry,
    saved: Mapping[str, Source | None],
    split: Mapping[str, Sequence[Item]],
    options: Mapping[str, Any],
) -> dict[str, Source | None]:
    """The saved prediction of each item that `split_items` made."""
    found: dict[str, Source | None] = {}
    for name, source in saved.items():
        items = split[name]
        sources = [None] * len(items) if source is None else batch_sources(registry, source, options, name)
        if len(sources) != len(items):
            raise InputError(f"The prediction of {name} is a batch of {len(sources)}, but its truth of {len(items)}.")
        found.update(zip((item.name for item in items), sources, strict=True))
    return found
