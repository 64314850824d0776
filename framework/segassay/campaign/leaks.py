"""Whether a method is tuned or trained on the items that it is reported on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from segassay.campaign.sweeps import Sweep
from segassay.hashing import file_digest
from segassay.io.parts import files_behind
from segassay.messages import log
from segassay.pipeline.methods import Computed
from segassay_api import InputError, Item, Source
from segassay_api.errors import abbreviate


def refuse_overlap(reported: Sequence[Item], tuning: Sequence[Item], one_source: bool, where: str) -> None:
    """Stop if the tuning items and the reported items share a file, a copy of a photograph or a group.

    If both come from `one_source`, they may not share a name either.
    """
    used = {path for item in reported for path in _files([item.image, *item.truths])}
    taken = {item.name for item in reported if one_source}
    shared = []
    for item in tuning:
        if item.name in taken or not used.isdisjoint(_files([item.image, *item.truths])):
            shared.append(item.name)
    names = shared or list(_copies(reported, tuning))
    if names:
        raise InputError(
            f"{where}: {abbreviate(names)} would be both tuned on and reported. Keep them apart with exclude."
        )
    if groups := sorted({item.group or "" for item in reported} & {item.group for item in tuning if item.group}):
        raise InputError(
            f"{where}: The groups {abbreviate(groups)} would be both tuned on and reported. Items of one group are not "
            "independent, so keep each group on one side with exclude."
        )


def warn_of_examples(reported: Sequence[Item], methods: Mapping[str, Sweep]) -> None:
    """Warn if a segmenter's parameter names a file of an item on which it is scored.

    The segmenter may learn from that file, or may use it for something harmless, so this does not stop the run.
    """
    given = dict.fromkeys(
        (name, key, path)
        for name, sweep in methods.items()
        for method in sweep.variants.values()
        if isinstance(method, Computed)
        for key, value in method.segmenter.values.items()
        for path in _files(value if isinstance(value, list | tuple) else [value])
    )
    if not given:
        return
    owners = {path: item.name for item in reported for path in _files([item.image, *item.truths])}
    seen: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, key, path in given:
        if path in owners:
            seen[name, key].append(owners[path])
    for (name, key), items in seen.items():
        log.warning(
            f"{key} of {name} names the files of {abbreviate(dict.fromkeys(items))}, on which it is also scored. If it "
            "learns from them, its scores are optimistic: leave them out of the data set with exclude."
        )


def _copies(reported: Sequence[Item], tuning: Sequence[Item]) -> Iterator[str]:
    """Only files of equal size are read. Truths are not compared, since different images may have equal ones."""
    sides = [
        {(path.stat().st_size, path): item.name for item in items for path in _files([item.image]) if path.is_file()}
        for items in (reported, tuning)
    ]
    sizes = {size for size, _ in sides[0]} & {size for size, _ in sides[1]}
    originals = {file_digest(path): name for (size, path), name in sides[0].items() if size in sizes}
    for (size, path), name in sides[1].items():
        if size in sizes and (original := originals.get(file_digest(path))):
            yield name if name == original else f"{name} (a copy of {original})"


def _files(sources: Iterable[Source | None]) -> Iterator[Path]:
    return (path.resolve() for path in files_behind(sources) if path.exists())
