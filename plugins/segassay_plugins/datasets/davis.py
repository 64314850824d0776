"""The DAVIS data sets for video object segmentation."""

from pathlib import Path
from typing import Annotated, Any, Literal

from segassay_api import InputError, Item, Listing, abbreviate, dataset
from segassay_plugins.datasets._layout import choose_split, find_root, implied, listed_names, subfolders

_TRUTHS = ("Annotations", "Annotations_unsupervised")
_FRAMES = "JPEGImages"


@dataset
def davis(
    *,
    path: Annotated[Path, "A folder at any level of the DAVIS archive."],
    split: Annotated[str | None, "A list in ImageSets, such as val. Needed if there are several."] = None,
    resolution: Annotated[str | None, "A folder in Annotations. The default is 480p, or the only one."] = None,
    unsupervised: Annotated[bool, "Match predicted ids to the truth's, and score every frame."] = False,
) -> Listing:
    """DAVIS 2016 or 2017: short videos with a mask of the main objects on every frame."""
    root = find_root(path, _TRUTHS, "DAVIS", inner=[_FRAMES, "ImageSets"])
    present = [name for name in _TRUTHS if (root / name).is_dir()]
    annotations = root / (implied(path, root, "folder", None, present) or present[-1 if unsupervised else 0])
    ids: Literal["given", "matched"] = "matched" if unsupervised or annotations.name != "Annotations" else "given"
    resolution = _choose_resolution(path, root, annotations, resolution)
    truths = {folder.name: folder for folder in subfolders(annotations / resolution)}
    names = _listed(root, resolution, split) or list(truths)
    if absent := [name for name in names if name not in truths]:
        raise InputError(
            f"{annotations / resolution} lacks {len(absent)} of the split's {len(names)} sequences: "
            f"{abbreviate(absent)}. Choose a split whose truth you have."
        )
    frames = {folder.name: folder for folder in subfolders(root / _FRAMES / resolution)}
    protocol: dict[str, Any] = {"task": "video", "ids": ids}
    if (root / "ImageSets" / "2017").is_dir():  # In the archive of 2016, 255 is the object.
        protocol["ignore"] = 255
    return Listing([Item(name, frames.get(name), [truths[name]]) for name in names], protocol)


def _choose_resolution(path: Path, root: Path, annotations: Path, given: str | None) -> str:
    present = [folder.name for folder in subfolders(annotations) if subfolders(folder)]
    if not present:
        raise InputError(f"{annotations} holds no RESOLUTION/SEQUENCE folders, such as 480p/bear. Unpack all of DAVIS.")
    chosen = implied(path, root, "resolution", given, present) or (present[0] if len(present) == 1 else "480p")
    if chosen not in present:
        raise InputError(f"{annotations} has no {chosen} masks. Set resolution to one of: {abbreviate(present)}.")
    return chosen


def _listed(root: Path, resolution: str, split: str | None) -> list[str]:
    """The sequences of a split, or none if the archive has no lists."""
    sets = root / "ImageSets"
    # The masks in the archive of 2017 are that year's, though it also holds lists for 2016.
    folder = sets / "2017" if (sets / "2017").is_dir() else sets / resolution
    splits = sorted(file.stem for file in folder.glob("[!.]*.txt"))
    if not splits:
        if split:
            raise InputError(f"{folder / split}.txt does not exist. Leave out split to take every sequence.")
        return []
    listing = folder / f"{choose_split(split, splits, root)}.txt"
    # The lists of 2016 name every file, as /JPEGImages/480p/bear/00000.jpg.
    names = dict.fromkeys(Path(entry).parent.name or entry for entry in listed_names(listing))
    if not names:
        raise InputError(f"{listing} is empty. List a sequence on each line.")
    return list(names)
