"""Folders that each hold one item: its one file, its annotators, or a file for each of its classes or objects."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from segassay.io import evidence, finding
from segassay.io.discovery import suffixes_of
from segassay.io.parts import parts_of
from segassay.io.sides import Side, folder_of, holds_sam_table
from segassay.messages import log
from segassay_api import Folder, InputError, Source, abbreviate
from segassay_api.pairing import match_names

Cases = Mapping[str, Folder]
"""Folders by the name of the item that each holds."""


def case_folders(side: Side, others: Sequence[Side], task: str | None) -> tuple[Cases, str | None]:
    """Return the folders of `side` that each hold one item, and "class" or "object" if their files are known to be so.

    A folder is one item if another side has a file of its name. Where both sides have the folder, it is one item if
    its files are classes or objects, or if each side has a name of its own for its one file.
    """
    if side.is_pattern or side.listing or not finding.is_folder(side.location):
        return {}, None
    if named := named_folders(side, [name for other in others for name in other.names]):
        return named, None
    own = _inner_folders(side)
    theirs = [(other, _inner_folders(other)) for other in others if not other.is_pattern and not other.listing]
    theirs = [(other, folders) for other, folders in theirs if match_names(own, folders)]
    if not own or (others and not theirs):
        return {}, None
    shared = {name for _, folders in theirs for name in match_names(own, folders)}
    cases = _with_siblings(side, shared or own)
    if any(other.kind != "labels" and match_names(side.names, other.names) for other, _ in theirs):
        return {}, None  # Each file has an image of its own.
    both = [(side, cases), *theirs]
    if any(holds_sam_table(folder) for _, folders in both for folder in folders.values()):
        return cases, "object" if evidence.names_objects(_part_names(cases)) else None
    if _are_numbered_objects(side, cases, [folders for _, folders in theirs], task):
        return cases, "object"
    for each, folders in both:
        if each.kind == "labels" and _are_classes(each, folders):
            return cases, None if set(_part_names(cases)).isdisjoint(_part_names(folders)) else "class"
    return (cases if any(_are_named_apart(cases, folders) for _, folders in theirs) else {}), None


def named_folders(side: Side, names: Collection[str]) -> Cases:
    """Return the folders that have one of these items' names, and those beside them that are alike."""
    if side.is_pattern or not finding.is_folder(side.location):
        return {}
    top, top_name = side.tree[""], finding.normal(side.location.resolve().name)
    if holds_sam_table(top) or (top.files and [*names] == [top_name] and not match_names(names, top.files)):
        return {top_name: top}
    # A folder with nothing but folders in it counts too, so that `sources_in` can say where its masks are.
    holders = {folder_of(name) for name in side.folders} - {folder_of(name) for name in names}
    inner = {**{name: side.tree[name] for name in holders if name}, **_inner_folders(side)}
    if not inner:
        return {}
    files, paired = set(side.names), match_names(names, side.names)
    named = match_names([name for name in inner if name not in files], [name for name in names if name not in paired])
    return _with_siblings(side, named) if named else {}


def sources_in(side: Side, cases: Cases, kind: str | None, annotators: bool) -> dict[str, list[Source]]:
    """Return the sources of each case. `kind` says what its files are, if that is known.

    Only a truth may have `annotators`. Where the files could be several things, stop and show the patterns that tell.
    """
    _refuse_other_files(side, cases)
    files = {name: _parts_in(folder) for name, folder in cases.items()}
    if any(map(holds_sam_table, cases.values())):
        kind = "object"
    elif kind is None and any(len(own) > 1 for own in files.values()):
        kind = "annotator" if annotators and _are_annotators(side, cases) else _kind_of_parts(side, cases)
    if kind is None or kind == "annotator":
        return {name: list(own) for name, own in files.items()}
    log.warning(f"Each folder in {side.location} is one mask, with a file for each {kind}.")
    found = {name: (_pattern_for(side, cases[name], kind), own) for name, own in files.items()}
    return parts_of(side.registry, found, kind)


def _inner_folders(side: Side) -> dict[str, Folder]:
    written = {*side.clips, *side.stills}
    return {name: folder for name, folder in side.folders.items() if name and name not in written}


def _with_siblings(side: Side, names: Collection[str]) -> dict[str, Folder]:
    """Return these folders, and the others at their depth that lie beside no loose files, which might be drafts."""
    depths = {name.count("/") for name in names}
    alike = {
        name: folder
        for name, folder in _inner_folders(side).items()
        if name.count("/") in depths and folder_of(name) not in side.folders
    }
    return {name: folder for name, folder in side.tree.items() if name in names or name in alike}


def _parts_in(folder: Folder) -> dict[Path, str]:
    """Return each file with its name, less the folder's: `case1/case1_liver.nii.gz` is `liver`."""
    start = _shared_start(folder)
    found = {path: name.removeprefix(start) for name, paths in folder.files.items() for path in paths}
    if any(path.suffix != ".png" for path in found):  # TotalSegmentator can draw a preview beside its volumes.
        return {path: name for path, name in found.items() if not re.fullmatch(r"preview(_\w+)?\.png", path.name)}
    return found


def _shared_start(folder: Folder) -> str:
    starts = (f"{finding.normal(folder.path.name)}{separator}" for separator in "_-. ")
    return next((start for start in starts if all(name.startswith(start) for name in folder.files)), "")


def _part_names(cases: Cases) -> Counter[str]:
    return Counter(part for folder in cases.values() for part in _parts_in(folder).values())


def _files(cases: Cases) -> list[list[Path]]:
    return [list(_parts_in(folder)) for folder in cases.values()]


def _are_classes(side: Side, cases: Cases) -> bool:
    """Return whether folders that could also be groups of images hold a file for each class."""
    names = _part_names(cases)
    recur = len(cases) > 1 and 2 * sum(count > 1 for count in names.values()) >= len(names)
    if not evidence.names_classes(names) or (len(cases) > 1 and not recur):
        return False
    judged = list(evidence.overlaps(side.registry, _files(cases)))
    most_shared = 1 if recur else 0.02  # Two files that agree on half of their area add up to 1.
    return bool(judged) and all(overlap.binary and sum(overlap.shares) < most_shared for overlap in judged)


def _are_numbered_objects(side: Side, cases: Cases, theirs: Sequence[Cases], task: str | None) -> bool:
    """Return whether `0.png`, `1.png` and so on are objects, where they could also be frames or images."""
    if task not in (None, "instance") or not theirs:
        return False
    if not all(evidence.counts_from_start(folder.files) for each in (cases, *theirs) for folder in each.values()):
        return False
    if not evidence.all_apart(side.registry, _files(cases), binary=True):
        return False
    pairs = [(cases[name], folder) for each in theirs for name, folder in each.items() if name in cases]
    if task == "instance" or any(len(one.files) != len(other.files) for one, other in pairs):
        return True
    raise InputError(
        f"The numbered masks in {next(iter(cases.values())).path} do not overlap, so they may be the objects of one "
        "image or the frames of a video. Give --task instance if they are objects, or --task video if they are frames."
    )


def _are_named_apart(own: Cases, theirs: Cases) -> bool:
    """Return whether the sides share no file name, and one of them has a single file that its folder names."""
    if any(name in theirs and match_names(folder.files, theirs[name].files) for name, folder in own.items()):
        return False
    return _has_one_file_each(own) or _has_one_file_each(theirs)


def _has_one_file_each(cases: Cases) -> bool:
    if any(len(folder.files) != 1 for folder in cases.values()):
        return False
    names = {name.replace(folder.path.name, "") for folder in cases.values() for name in folder.files}
    return len(names) == 1 and (len(cases) > 1 or names == {""} or evidence.names_whole_mask(min(names)))


def _are_annotators(side: Side, cases: Cases) -> bool:
    if evidence.names_annotators(_part_names(cases)):
        return True
    judged = []
    for overlap in evidence.overlaps(side.registry, _files(cases)):
        if overlap.agreed or not (overlap.binary or overlap.apart):
            return True
        judged.append(overlap)
    if not judged and not evidence.are_binary(side.registry, _files(cases)[0]):
        return True
    if judged and all(overlap.apart and overlap.binary for overlap in judged):
        return False
    raise _doubt(side, cases, ("annotator", "class", "object"))


def _kind_of_parts(side: Side, cases: Cases) -> str:
    names = _part_names(cases)
    if 0 < sum(map(evidence.names_whole_mask, names)) < len(names):  # As seg.png is, beside liver.png.
        raise _doubt(side, cases, ("class", "object"))
    return "object" if evidence.names_objects(names) else "class"


def _doubt(side: Side, cases: Cases, kinds: Sequence[str]) -> InputError:
    folder = max(cases.values(), key=lambda each: len(each.files))
    start, files = _general(side, folder), list(_parts_in(folder))
    choices = {_pattern_for(side, folder, kind).name: f"if there is a file for each {kind}" for kind in kinds}
    choices[files[0].name] = "to take only that file"
    own = _shared_start(folder)[:-1] if folder.name else ""
    name = "{name}" if own else ""
    cures = [f"'{start / (name + last.removeprefix(own))}' {when}" for last, when in choices.items()]
    return InputError(
        f"{folder.path} holds several masks ({abbreviate((path.name for path in files), 4)}), and it is not clear what "
        f"they are. In place of {side.location}, give one of these patterns:\n  " + "\n  ".join(cures)
    )


def _refuse_other_files(side: Side, cases: Cases) -> None:
    """Stop where a case's folder also holds its image, or keeps its masks further down."""
    examples = {part: path for folder in cases.values() for path, part in _parts_in(folder).items()}
    # The name alone cannot tell: vertebrae_T1 is a class.
    pictures = {
        part
        for part, path in examples.items()
        if evidence.names_scan(part) and not evidence.are_binary(side.registry, [path])
    }
    for name, folder in cases.items():
        below = [inner for inner in map(folder.item_name, folder.subfolders) if inner in side.folders]
        parts = _parts_in(folder)
        scans = [path for path, part in parts.items() if part in pictures]
        masks = [path for path in parts if path not in scans]
        if below and not masks:
            inner = side.folders[max(below, key=lambda each: evidence.names_whole_mask(each.rpartition("/")[2]))]
            kind = "object" if evidence.names_objects(inner.files) else "class"
            last = _pattern_for(side, inner, kind).name if len(inner.files) > 1 else "*"
            pattern = _general(side, folder) / inner.path.name / last
            raise InputError(f"{folder.path} keeps masks in a folder of their own. Give the pattern '{pattern}'.")
        if scans and masks:
            last = masks[0].name if len(masks) == 1 else f"{{class={','.join(parts[path] for path in masks)}}}"
            pattern = _general(side, folder) / last.replace(folder.path.name, "{name}")
            raise InputError(
                f"{folder.path} holds {scans[0].name}, which seems to be an image of {name} and no mask. "
                f"Choose the masks with a pattern, such as '{pattern}'."
            )


def _general(side: Side, folder: Folder) -> Path:
    """Return the start of a pattern for all folders like this one."""
    return side.location / "{name}" if folder.name else side.location


def _pattern_for(side: Side, folder: Folder, kind: str) -> Path:
    """Return the pattern that finds the parts in one folder again."""
    suffixes = suffixes_of(side.registry, "labels")
    endings = {finding.normal(path.name).removeprefix(finding.stem(path, suffixes)) for path in _parts_in(folder)}
    ending = endings.pop() if len(endings) == 1 else ""
    return folder.path / f"{_shared_start(folder)}{{{kind}}}{ending}"
