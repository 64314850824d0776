"""Pairing classes by their names, where the files give them or `label_map` does."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from segassay.protocol.interpreting import present_labels, relabelled
from segassay_api import InputError, Mask, Protocol, abbreviate

WITH_CLASSES = ("semantic", "panoptic")
_MOST_ADVISED = 20
_DEFAULT_NAME = r"(?:segment |label )?{}"
"""What Slicer calls a segment that it has read from a label map."""


def common_numbering(tables: Iterable[Mapping[int, str]], given: Mapping[int, str]) -> dict[int, str]:
    """One number for each class name in these tables: the `given` one, or else the one that most tables use."""
    numbering, known = dict(given), {name_key(name) for name in given.values()}
    uses = Counter(entry for table in tables for entry in table.items())
    displaced: dict[str, str] = {}
    for label, name in sorted(uses, key=lambda entry: (-uses[entry], entry)):
        if name_key(name) in known:
            continue
        if label in numbering:
            displaced.setdefault(name_key(name), name)
        else:
            numbering[label] = name
            known.add(name_key(name))
    # If the user's names match none of the files', they only name the numbers anew.
    is_renaming = given and {name_key(name) for _, name in uses}.isdisjoint(map(name_key, given.values()))
    for key, name in sorted(displaced.items()):
        if key not in known and not is_renaming:
            numbering[max(numbering) + 1] = name
    return numbering


def selected_by_name(numbering: Mapping[int, str], names: Iterable[str]) -> dict[int, str]:
    """The classes with these names. One that `numbering` lacks gets a free number."""
    numbers = _numbers(numbering)
    selected: dict[int, str] = {}
    for name in names:
        selected[numbers.get(name_key(name), max([*numbering, *selected]) + 1)] = name
    return selected


def label_named(name: str, names: Mapping[int, str]) -> int | None:
    """The label of the class with this name, whatever its capitals, spaces and underscores."""
    return _numbers(names).get(name_key(name))


def groups_among(names: Mapping[int, str], groups: Mapping[str, tuple[int, ...]]) -> list[str]:
    """The groups of several labels after which any of these classes is named."""
    return [name for name, labels in groups.items() if len(labels) > 1 and label_named(name, names)]


def numbering_clash(files: Iterable[tuple[str, Mapping[int, str]]]) -> tuple[str, list[str]] | None:
    """Describe the first class that two of these files number differently, and list the names seen up to there."""
    first_use: dict[str, tuple[int, str]] = {}
    for file, names in files:
        numbers = _numbers(names)
        for name, (label, source) in first_use.items():
            if (own := numbers.get(name_key(name), label)) != label:
                clash = f"The class {name!r} has the number {label} in {source}, but {own} in {file}"
                return clash, list(dict.fromkeys([*first_use, *names.values()]))
        first_use |= {name: (label, file) for label, name in names.items() if name not in first_use}
    return None


def renumbered(mask: Mask, new_label: Callable[[int], int]) -> Mask:
    """Give each class another number, in whichever way the mask holds its classes."""
    names = {new_label(label): name for label, name in mask.class_names.items()}
    if mask.segments is not None and mask.has_categories:
        segments = tuple(replace(segment, category=new_label(segment.category)) for segment in mask.segments)
        return replace(mask, segments=segments, class_names=names)
    if mask.members:
        members: dict[int, tuple[int, ...]] = {}
        for label in sorted({*mask.members, *mask.class_names}):
            members[new_label(label)] = (*members.get(new_label(label), ()), *mask.members.get(label, (label,)))
        return replace(mask, members=members, class_names=names)
    palette = {new_label(label): colour for label, colour in mask.palette.items()}
    probabilities = mask.probabilities and mask.probabilities.renumbered(new_label)
    labels = relabelled(mask.labels, new_label)
    return replace(mask, labels=labels, class_names=names, palette=palette, probabilities=probabilities)


def with_common_numbers(mask: Mask, protocol: Protocol) -> Mask:
    """Give each class of a truth the number that the protocol has for its name."""
    if protocol.task not in WITH_CLASSES and not mask.fill_rule:
        return mask
    numbers = _numbers(protocol.class_names)
    moves = {label: numbers[name_key(name)] for label, name in mask.class_names.items() if name_key(name) in numbers}
    return with_moves(mask, moves)


def paired_by_name(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> Mask:
    """Give the prediction's classes the numbers of the true classes of the same name, or stop at a clash."""
    has_classes = protocol.task in WITH_CLASSES or (protocol.task == "instance" and prediction.has_categories)
    if not protocol.name_map and (not has_classes or prediction.class_names == truth.class_names):
        return prediction
    listed = {label: name for label, name in protocol.classes.items() if name != str(label)}
    numbers = _numbers(protocol.class_names) | _numbers(listed) | _numbers(truth.class_names)
    if protocol.name_map:
        _check_name_map(prediction, numbers.keys(), protocol, source)
        prediction = _renamed(prediction, protocol.name_map)
        numbers |= {name_key(_as_name(label)): label for label in mapped_labels(protocol.name_map)}
    own = {label: name_key(name) for label, name in prediction.class_names.items()}
    moves = {label: numbers[name] for label, name in own.items() if name in numbers}
    true_names = {**protocol.class_names, **listed, **truth.class_names}
    true_names.pop(protocol.background or 0, None)
    strangers = own.keys() - moves.keys() - {protocol.prediction_background}
    if strangers:
        strangers &= _classes_in(prediction)
    has_groups = groups_among({label: own[label] for label in strangers}, protocol.label_groups)
    # Beside a class for every label, a group is only one more class that does not matter.
    if has_groups and not (true_names.keys() >= protocol.classes.keys() and _names_all(prediction, true_names)):
        return _labels_from_groups(prediction, protocol, source)
    if not moves and not truth.class_names:
        return _paired_without_names(prediction, truth, true_names, protocol, source) if strangers else prediction
    if strangers and _is_by_files(prediction) and (protocol.classes or _names_all(prediction, true_names)):
        return with_moves(_without_classes(prediction, strangers), moves)
    beyond = max([*numbers.values(), *protocol.classes]) + 1
    # If the classes to score are listed and the prediction names them all, its other classes do not matter.
    unpaired = protocol.classes.keys() - moves.values() - {protocol.background}
    by_map = name_map_advice(name for label, name in prediction.class_names.items() if label in strangers)
    # Slicer and DICOM-SEG files may number their segments anew in each case, so any may be a misnamed class.
    if strangers and unpaired and prediction.cropped:
        name = prediction.class_names[min(strangers)]
        allowed = f" and {beyond} to --labels" if protocol.labels is not None else ""
        raise InputError(
            f"{source} has the class {name!r}, but the truths have only {_true_classes(true_names, protocol)}. "
            f"If it is one of those, rename the segment, or give {by_map}. If not, add {beyond}={name} to "
            f"--class-names{allowed}, which leaves it unscored."
        )
    if strangers and (not protocol.classes or (unpaired & strangers and not prediction.arbitrary_numbers)):
        table = ",".join(f"{label}={name}" for label, name in sorted(true_names.items())[:_MOST_ADVISED])
        more = ", and so on" if len(true_names) > _MOST_ADVISED else ""
        if _is_by_files(prediction):
            cure = f"If it is one of those, rename its file, or give {by_map}."
        elif prediction.cropped:
            cure = f"If it is one of those, rename the segment, or give {by_map}."
        else:
            cure = f"If the names differ but the numbers agree, give --label-map none; if both differ, give {by_map}."
        raise InputError(
            f"{source} has the class {prediction.class_names[min(strangers)]!r}, but the truths have only "
            f"{_true_classes(true_names, protocol)}. {cure} "
            f"Otherwise list the classes to score, as in --classes '{table}'{more}."
        )
    checks_labels = protocol.labels is not None or protocol.label_groups
    if strangers and checks_labels and prediction.segments is None and not prediction.probabilities:
        return with_moves(_without_classes(prediction, strangers), moves)  # A free number would be an unknown label.
    return with_moves(prediction, moves | {label: beyond + label for label in strangers})


def mapped_labels(name_map: Mapping[str, str]) -> set[int]:
    """The true labels that a map of names gives as numbers."""
    return {int(target) for target in name_map.values() if _is_number(target)}


def name_map_advice(names: Iterable[str]) -> str:
    """The option that says which true label each of these predicted classes has."""
    table = ",".join(f"{name}=N" for name in list(dict.fromkeys(names))[:_MOST_ADVISED])
    quote = '"' if "'" in table else "'"
    return f"--label-map {quote}{table}{quote} with a true label for each N"


def _check_name_map(prediction: Mask, true_keys: Iterable[str], protocol: Protocol, source: object) -> None:
    """Stop at a class that the map leaves open, which would otherwise be paired by its number."""
    known = {*true_keys, *map(name_key, protocol.label_groups)}
    for name, target in protocol.name_map.items():
        if not _is_number(target) and name_key(target) not in known:
            raise InputError(
                f"--label-map pairs {name!r} with {target!r}, but no true class or group has that name. "
                "Give the number of its true label instead."
            )
    mapped = set(map(name_key, protocol.name_map))
    # If the classes to score are listed and the prediction has all that are mapped, its others do not matter.
    has_all = protocol.classes and mapped.issubset(map(name_key, prediction.class_names.values()))
    for label in sorted(_classes_in(prediction) - {protocol.prediction_background, protocol.ignore}):
        if label not in prediction.class_names:
            raise InputError(
                f"{source} has no name for its label {label}, so names cannot pair it. "
                "Give numbers in place of the names, as in --label-map 4=3."
            )
        name = prediction.class_names[label]
        if name_key(name) not in mapped | known and not has_all:
            raise InputError(
                f"{source} has the class {name!r}, which is not among {abbreviate(map(repr, protocol.name_map))}. "
                f"Add {name}=N to --label-map, with its true label for N, or with 0 if it is background."
            )


def _renamed(mask: Mask, name_map: Mapping[str, str]) -> Mask:
    targets = {name_key(name): _as_name(int(new)) if _is_number(new) else new for name, new in name_map.items()}
    return replace(
        mask, class_names={label: targets.get(name_key(old), old) for label, old in mask.class_names.items()}
    )


def _is_number(target: str) -> bool:
    return target.removeprefix("-").isdecimal()


def _as_name(label: int) -> str:
    """A name by which a class is paired with this true label. Plain digits could be some other class's name."""
    return f"the true label {label}" if label >= 0 else f"the true label minus {-label}"


def _true_classes(true_names: Mapping[int, str], protocol: Protocol) -> str:
    """The names that a predicted class may have, for a message."""
    names = abbreviate(map(repr, true_names.values()))
    groups = abbreviate(map(repr, protocol.label_groups))
    return f"{names}, and the groups {groups}" if groups else names


def _paired_without_names(
    prediction: Mask, truth: Mask, true_names: Mapping[int, str], protocol: Protocol, source: object
) -> Mask:
    """Pair classes of which none has a true class's name: by their numbers, unless those are only a count.

    Slicer and DICOM-SEG files number their segments in the order in which they were made, and drawn shapes and
    folders of files are numbered by the alphabet.
    """
    has_true_classes = protocol.task in WITH_CLASSES or truth.has_categories
    if not has_true_classes or not (prediction.cropped or (prediction.arbitrary_numbers and true_names)):
        return prediction
    own = {label: name for label, name in prediction.class_names.items() if label != protocol.prediction_background}
    no_class = {protocol.background or 0, protocol.ignore}
    stated = {*true_names, *protocol.classes, *(protocol.labels or ())} - no_class
    # A file of shapes names only the classes that it holds, so its one class may be any.
    if len(own) == 1 and len(stated) <= 1 and not prediction.fill_rule:
        (label,) = own
        true = (stated or {label}) | (_classes_in(truth) - no_class)
        if len(true) == 1:
            return with_moves(prediction, {label: min(true)})
    if prediction.cropped and _names_state_labels(own, stated):
        return prediction

    problem = f"{source} has the {'class' if len(own) == 1 else 'classes'} {abbreviate(map(repr, own.values()))}"
    by_map = name_map_advice(own.values())
    table = ",".join(f"N={name}" for name in list(own.values())[:_MOST_ADVISED])
    if not prediction.cropped:
        raise InputError(
            f"{problem}, but the truths have only {_true_classes(true_names, protocol)}. Use those names in it, or say "
            f"which label each of its classes has, as in --class-names '{table}' with a number for each N. For these "
            f"predictions alone, give {by_map}."
        )
    if true_names:
        problem += f", but the truths have only {_true_classes(true_names, protocol)}"
        cure = f"Rename the segments, or give {by_map}"
    else:
        problem += ", but the true labels have no names"
        if protocol.label_groups:
            problem += f", and their groups are {abbreviate(map(repr, protocol.label_groups))}"
        cure = f"Say which label each has, as in --class-names '{table}' with a number for each N"
    if protocol.label_groups:
        cure += ". If the segments are the groups, --label-map also takes a group's name in place of a true label"
    raise InputError(
        f"{problem}. The numbers of segments cannot pair them, since they may be only the order in which the segments "
        f"were made. {cure}. Only if every file numbers its segments with the true labels, give --label-map none."
    )


def _names_state_labels(names: Mapping[int, str], true_labels: set[int]) -> bool:
    """Whether segments are named after the labels that they had in a label map.

    Segments that are made by hand are called Segment_1, Segment_2 and so on too, so such names show labels only if
    they go higher than a count of the classes would.
    """
    if all(name == str(label) for label, name in names.items()):
        return True
    has_default_names = all(re.fullmatch(_DEFAULT_NAME.format(label), name_key(name)) for label, name in names.items())
    return has_default_names and names.keys() <= true_labels and max(names) > len(true_labels)


def _labels_from_groups(prediction: Mask, protocol: Protocol, source: object) -> Mask:
    """Turn a class for each label group into labels. A pixel gets the label that is in exactly its groups."""
    groups = {name_key(name): labels for name, labels in protocol.label_groups.items()}
    held = _classes_in(prediction) - {protocol.prediction_background}
    names = {label: name for label, name in prediction.class_names.items() if label in held}
    listed = abbreviate(map(repr, protocol.label_groups))
    if others := [name for name in names.values() if name_key(name) not in groups]:
        raise InputError(
            f"{source} has {groups_among(names, protocol.label_groups)[0]!r}, which is a group of labels, and "
            f"{others[0]!r}, which is not. Save either one class for each label, or one for each group: {listed}."
        )
    label_in = {
        frozenset(name for name, labels in groups.items() if label in labels): label for label in protocol.classes
    }

    def true_label(stored: int) -> int:
        inside = [name for label, name in names.items() if stored in prediction.members.get(label, (label,))]
        if not inside:
            if stored not in (protocol.prediction_background or 0, protocol.ignore):
                raise InputError(f"{source} has classes for groups, but its label {stored} has no name. Name it too.")
            return stored
        label = label_in.get(frozenset(map(name_key, inside)))
        if label is None:
            raise InputError(
                f"{source} has pixels that are in {abbreviate(map(repr, inside))} and in no other group, but no label "
                f"is. Let each of {listed} cover its whole group, also where they overlap, or save one class for each "
                "label."
            )
        return label

    labels = relabelled(prediction.labels, true_label)
    return replace(prediction, labels=labels, class_names={}, members={}, palette={}, probabilities=None)


def _is_by_files(mask: Mask) -> bool:
    return mask.arbitrary_numbers and mask.segments is None


def _names_all(prediction: Mask, true_names: Mapping[int, str]) -> bool:
    """Whether the prediction names every true class, so that its other classes are not misnamed ones."""
    return set(map(name_key, prediction.class_names.values())).issuperset(map(name_key, true_names.values()))


def _without_classes(mask: Mask, unwanted: set[int]) -> Mask:
    """The mask as if these classes were not there."""
    names = {label: name for label, name in mask.class_names.items() if label not in unwanted}
    members = {label: labels for label, labels in mask.members.items() if label not in unwanted}
    kept = {member for label in names for member in members.get(label, (label,))}
    dropped = {member for label in unwanted for member in mask.members.get(label, (label,))} - kept
    labels = relabelled(mask.labels, lambda label: 0 if label in dropped else label)
    return replace(mask, labels=labels, class_names=names, members=members)


def _numbers(names: Mapping[int, str]) -> dict[str, int]:
    """The number of each name. A name that several classes share cannot pair them."""
    uses = Counter(map(name_key, names.values()))
    return {name_key(name): label for label, name in names.items() if uses[name_key(name)] == 1}


def with_moves(mask: Mask, moves: Mapping[int, int]) -> Mask:
    """The mask with these classes renumbered, and the others as they are."""
    if all(old == new for old, new in moves.items()):
        return mask
    return renumbered(mask, lambda label: moves.get(label, label))


def _classes_in(mask: Mask) -> set[int]:
    if mask.segments is not None:
        return {segment.category for segment in mask.segments}
    labels = set(present_labels(mask.labels))
    classes = mask.class_names or labels
    return {label for label in classes if not labels.isdisjoint(mask.members.get(label, (label,)))}


def name_key(name: str) -> str:
    """`Left kidney` and `left_kidney` name one class."""
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip()
