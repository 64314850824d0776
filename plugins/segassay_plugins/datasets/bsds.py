"""The Berkeley segmentation data sets, BSDS500 and BSDS300."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from segassay_api import Host, InputError, Item, Listing, dataset
from segassay_plugins.datasets._layout import choose_split, files_in, find_root, implied, listed_names, subfolders

_KINDS = ("color", "gray")
_RENAMED = "The 100 images that BSDS300 calls 'test' are 'val' in BSDS500, whose 'test' is 200 others."


@dataset
def bsds(
    host: Host,
    *,
    path: Annotated[Path, "A folder at any level of the BSDS500 or BSDS300 archive."],
    split: Annotated[Literal["train", "val", "test"] | None, "Needed unless there is only one."] = None,
    images: Annotated[Path | None, "A folder of photographs, if they are kept elsewhere."] = None,
    shown: Annotated[Literal["color", "gray", "both"], "BSDS300: the photograph that annotators saw."] = "both",
) -> Listing:
    """Berkeley's BSDS500 or BSDS300: natural photographs, each partitioned by several people."""
    root = find_root(path, ["groundTruth", "human"], "BSDS500 or BSDS300", inner=["images"])
    part = implied(path, root, "split", split, ("train", "val", "test"))
    kind = implied(path, root, "shown", None if shown == "both" else shown, _KINDS)
    if (root / "groundTruth").is_dir():
        if kind:
            raise InputError(f"{root} is BSDS500, which does not tell color from gray annotations. Leave out shown.")
        split_name, truths = _bsds500(host, root, part)
    else:
        split_name, truths = _bsds300(host, root, part, [kind] if kind else _KINDS)
    if not truths:
        raise InputError(f"{root} holds no annotations of split {split_name!r}. Unpack the archive that has them.")
    folder = images or root / "images"
    photographs = files_in(host, folder / split_name if (folder / split_name).is_dir() else folder, "image")
    if images and not photographs.keys() & truths.keys():
        raise InputError(
            f"{images} holds no photograph of split {split_name!r}, such as {next(iter(truths))}.jpg. "
            f"Set images to the folder that does. {_RENAMED}"
        )
    return Listing([Item(name, photographs.get(name), truths[name]) for name in truths], {"task": "partition"})


def _bsds500(host: Host, root: Path, split: str | None) -> tuple[str, Mapping[str, Sequence[Path]]]:
    folder = root / "groundTruth"
    if splits := [child.name for child in subfolders(folder)]:
        split = choose_split(split, splits, root, _RENAMED)
        return split, host.find(folder / split, "labels")
    if split:
        raise InputError(f"{folder} is not divided into splits. Leave out split.")
    return "all", host.find(folder, "labels")


def _bsds300(
    host: Host, root: Path, split: str | None, kinds: Sequence[str]
) -> tuple[str, Mapping[str, Sequence[Path]]]:
    found: dict[str, list[Path]] = defaultdict(list)
    for kind in kinds:
        for annotator in subfolders(root / "human" / kind):
            for name, file in files_in(host, annotator, "labels").items():
                found[name].append(file)
    names = sorted(found, key=lambda name: (len(name), name))
    members = {part: ids for part in ("train", "test") if (ids := _members(host, root, part))}
    if not members:
        if split:
            raise InputError(
                f"{root} has no iids_{split}.txt to say which images are in split {split!r}. "
                "Unpack BSDS300-images.tgz there too, or leave out split to take every annotated image."
            )
        return "all", {name: found[name] for name in names}
    split = choose_split(split, [part for part, ids in members.items() if ids & found.keys()], root, _RENAMED)
    return split, {name: found[name] for name in names if name in members[split]}


def _members(host: Host, root: Path, split: str) -> set[str]:
    ids = root / f"iids_{split}.txt"
    return set(listed_names(ids) if ids.is_file() else files_in(host, root / "images" / split, "image"))
