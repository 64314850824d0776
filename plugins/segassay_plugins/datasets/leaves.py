"""The CVPPP leaf segmentation challenge, and other plant data in its naming."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from segassay_api import Host, InputError, Item, Listing, Mask, Source, dataset
from segassay_plugins.datasets._layout import read_mask, subfolders, tagged_files


@dataset
def leaves(
    host: Host,
    *,
    path: Annotated[Path, "The folder of one set, such as A1."],
    task: Annotated[Literal["instance", "foreground"], "Score each leaf, or the plant as a whole."] = "instance",
) -> Listing:
    """Plants seen from above, as `NAME_rgb`, `NAME_label` with a number for each leaf, and `NAME_fg`."""
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Set path to the folder of one set, such as A1.")
    labelled = tagged_files(host, path, "labels", "_label")
    truths: dict[str, Source] = {**labelled}
    if task == "foreground":
        truths = {name: partial(_foreground, host, file) for name, file in labelled.items()}
        truths |= tagged_files(host, path, "labels", "_fg")
    if not truths:
        sets = ", ".join(folder.name for folder in subfolders(path))
        cure = f"Set path to one of its folders: {sets}." if sets else 'With only NAME_fg.png, set task = "foreground".'
        raise InputError(f"{path} holds no file named NAME_label.png. {cure}")
    photographs = tagged_files(host, path, "image", "_rgb")
    if unlabelled := [name for name in photographs if name not in truths]:
        raise InputError(
            f"{path} has no truth for {len(unlabelled)} of its photographs, such as {photographs[unlabelled[0]].name}. "
            f"Add {unlabelled[0]}_label.png, or move the photograph away."
        )
    # `_rgb` is no alias, since predictions may lie beside photographs. It still pairs as an ending that all share.
    tags = ("_fg", "_label") if task == "foreground" else ("_label",)
    items = [
        Item(name, photographs.get(name), [truth], aliases=tuple(name + tag for tag in tags))
        for name, truth in truths.items()
    ]
    return Listing(items, {"task": "binary" if task == "foreground" else "instance"})


def _foreground(host: Host, path: Path) -> Mask:
    return Mask(read_mask(host, path).labels != 0)
