"""Whether saved labels are still what their segmenter would give. The rules are those of a campaign's cache."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from segassay.pipeline.digests import Digests
from segassay.pipeline.methods import Computed
from segassay.registry.binding import Bound
from segassay.workers.workspace import Workspace
from segassay_api import Segmenter

Lookups: TypeAlias = Sequence[Sequence[str]]
"""The kind, name and digest of each plugin or file that a segmenter turned to while it ran."""


def code_digest(segmenter: Bound[Segmenter], output: Path) -> str:
    """Of what is known before it runs: its source, its parameters and the files that they name."""
    return Digests(segmenter.registry, Path.cwd(), output).method(Computed(segmenter))


def lookups_of(workspace: Workspace, segmenter: Bound[Segmenter], output: Path, earlier: Lookups = ()) -> Lookups:
    """Those so far, together with the `earlier` ones of an interrupted run."""
    digests = _digests(workspace, output)
    now = [(kind, digests.portable(name), digests.lookup(kind, name)) for kind, name in segmenter.lookups]
    return [list(lookup) for lookup in sorted({*now, *map(tuple, earlier)})]


def unchanged(workspace: Workspace, lookups: Iterable[Sequence[str]], output: Path) -> bool:
    return all(_digests(workspace, output).lookup(kind, name) == then for kind, name, then in lookups)


def _digests(workspace: Workspace, output: Path) -> Digests:
    """A worker hashes a model's weights once, and not for each image."""
    return workspace.recall("digests", None, lambda: Digests(workspace.registry, Path.cwd(), output))
