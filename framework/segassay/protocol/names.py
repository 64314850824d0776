"""Pairing classes by their names or colours, where both files give them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from segassay.io.packed_colours import GREY_TO_COLOUR, colour_name
from segassay.protocol.interpreting import present_labels, relabelled
from segassay_api import InputError, Mask, Protocol, abbreviate

_WITH_CLASSES = ("semantic", "panoptic")
_MOST_ADVISED = 20
_DEFAULT_NAME = r"(?:segment |label )?{}"
"""What Slicer calls a segment that it has read from a label map."""


def common_numbering(tables: Iterable[Mapping[int, str]], given: Mapping[int, str]) -> dict[int, str]:
    """One number for each class name in these tables: the `given` one, or else the one that most tables use."""
    numbering, known = dict(given), {_key(name) for name in given.values()}
    uses = Counter(entry for table in tables for entry in table.items())
    displaced: dict[str, str] = {}
    for label, name in sorted(uses, key=lambda entry: (-uses[entry], entry)):
        if _key(name) in known:
            continue
        if label in numbering:
            displaced.setdefault(_key(name), name)
        else:
            numbering[label] = name
            known.add(_key(name))
    # If the user's names match none of the files', they only name the numbers anew.
    is_renaming = given and {_key(name) for _, name in uses}.isdisjoint(map(_key, given.values()))
    for key, name in sorted(displaced.items()):
        if key not in known and not is_renaming:
            numbering[max(numbering) + 1] = name
    return numbering


def selected_by_name(numbering: Mapping[int, str], names: Iterable[str]) -> dict[int, str]:
    """The classes with these names. One that `numbering` lacks gets a free number."""
    numbers = _numbers(numbering)
    selected: dict[int, str] = {}
    for name in names:
        selected[numbers.get(_key(name), max([*numbering, *selected]) + 1)] = name
    return selected


def label_named(name: str, names: Mapping[int, str]) -> int | None:
    """The label of the class with this name, whatever its capitals, spaces and underscores."""
    return _numbers(names).get(_key(name))


def groups_among(names: Mapping[int, str], groups: Mapping[str, tuple[int, ...]]) -> list[str]:
    """The groups of several labels after which any of these classes is named."""
    return [name for name, labels in groups.items() if len(labels) > 1 and label_named(name, names)]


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
    if protocol.task not in _WITH_CLASSES and not mask.fill_rule:
        return mask
    numbers = _numbers(protocol.class_names)
    moves = {label: numbers[_key(name)] for label, name in mask.class_names.items() if _key(name) in numbers}
    return _moved(mask, moves)


def paired_by_name(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> Mask:
    """Give the prediction's classes the numbers of the true classes of the same name, or stop at a clash."""
    has_classes = protocol.task in _WITH_CLASSES or (protocol.task == "instance" and prediction.has_categories)
    if not has_classes or prediction.class_names == truth.class_names:
        return prediction
    listed = {label: name for label, name in protocol.classes.items() if name != str(label)}
    numbers = _numbers(protocol.class_names) | _numbers(listed) | _numbers(truth.class_names)
    own = {label: _key(name) for label, name in prediction.class_names.items()}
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
        return _moved(_without_classes(prediction, strangers), moves)
    beyond = max([*numbers.values(), *protocol.classes]) + 1
    # If the classes to score are listed and the prediction names them all, its other classes do not matter.
    unpaired = protocol.classes.keys() - moves.values() - {protocol.background}
    # Slicer and DICOM-SEG files may number their segments anew in each case, so any may be a misnamed class.
    if strangers and unpaired and prediction.cropped:
        name = prediction.class_names[min(strangers)]
        allowed = f" and {beyond} to --labels" if protocol.labels is not None else ""
        raise InputError(
            f"{source} has the class {name!r}, but the truths have only {abbreviate(map(repr, true_names.values()))}. "
            f"If it is one of those, rename the segment. If not, add {beyond}={name} to --class-names{allowed}, which "
            "leaves it unscored."
        )
    if strangers and (not protocol.classes or (unpaired & strangers and not prediction.arbitrary_numbers)):
        table = ",".join(f"{label}={name}" for label, name in sorted(true_names.items())[:_MOST_ADVISED])
        more = ", and so on" if len(true_names) > _MOST_ADVISED else ""
        if _is_by_files(prediction):
            cure = "If it is one of those, rename its file."
        elif prediction.cropped:
            cure = (
                "If it is one of those, rename the segment. If every file numbers its segments alike, you can instead "
                "give --label-map with the true number of each."
            )
        else:
            cure = (
                "If the names differ but the numbers agree, give --label-map none; if both differ, give --label-map "
                "with the true number of each predicted class."
            )
        raise InputError(
            f"{source} has the class {prediction.class_names[min(strangers)]!r}, but the truths have only "
            f"{abbreviate(map(repr, true_names.values()))}. {cure} "
            f"Otherwise list the classes to score, as in --classes '{table}'{more}."
        )
    checks_labels = protocol.labels is not None or protocol.label_groups
    if strangers and checks_labels and prediction.segments is None and not prediction.probabilities:
        return _moved(_without_classes(prediction, strangers), moves)  # A free number would be an unknown label.
    return _moved(prediction, moves | {label: beyond + label for label in strangers})


def _paired_without_names(
    prediction: Mask, truth: Mask, true_names: Mapping[int, str], protocol: Protocol, source: object
) -> Mask:
    """Pair classes of which none has a true class's name: by their numbers, unless those are only a count.

    Slicer and DICOM-SEG files number their segments in the order in which they were made, and drawn shapes and
    folders of files are numbered by the alphabet.
    """
    has_true_classes = protocol.task in _WITH_CLASSES or truth.has_categories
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
            return _moved(prediction, {label: min(true)})
    if prediction.cropped and _names_state_labels(own, stated):
        return prediction

    problem = f"{source} has the {'class' if len(own) == 1 else 'classes'} {abbreviate(map(repr, own.values()))}"
    table = ",".join(f"N={name}" for name in list(own.values())[:_MOST_ADVISED])
    if not prediction.cropped:
        raise InputError(
            f"{problem}, but the truths have only {abbreviate(map(repr, true_names.values()))}. Use those names in "
            f"it, or say which label each of its classes has, as in --class-names '{table}' with a number for each N."
        )
    if true_names:
        problem += f", but the truths have only {abbreviate(map(repr, true_names.values()))}"
        cure = "Rename the segments"
    else:
        problem += ", but the true labels have no names"
        cure = f"Say which label each has, as in --class-names '{table}' with a number for each N"
    raise InputError(
        f"{problem}. The numbers of segments cannot pair them, since they may be only the order in which the segments "
        f"were made. {cure}. If their numbers are the true labels, give --label-map none instead."
    )


def _names_state_labels(names: Mapping[int, str], true_labels: set[int]) -> bool:
    """Whether segments are named after the labels that they had in a label map.

    Segments that are made by hand are called Segment_1, Segment_2 and so on too, so such names show labels only if
    they go higher than a count of the classes would.
    """
    if all(name == str(label) for label, name in names.items()):
        return True
    has_default_names = all(re.fullmatch(_DEFAULT_NAME.format(label), _key(name)) for label, name in names.items())
    return has_default_names and names.keys() <= true_labels and max(names) > len(true_labels)


def _labels_from_groups(prediction: Mask, protocol: Protocol, source: object) -> Mask:
    """Turn a class for each label group into labels. A pixel gets the label that is in exactly its groups."""
    groups = {_key(name): labels for name, labels in protocol.label_groups.items()}
    held = _classes_in(prediction) - {protocol.prediction_background}
    names = {label: name for label, name in prediction.class_names.items() if label in held}
    listed = abbreviate(map(repr, protocol.label_groups))
    if others := [name for name in names.values() if _key(name) not in groups]:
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
        label = label_in.get(frozenset(map(_key, inside)))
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
    return set(map(_key, prediction.class_names.values())).issuperset(map(_key, true_names.values()))


def _without_classes(mask: Mask, unwanted: set[int]) -> Mask:
    """The mask as if these classes were not there."""
    names = {label: name for label, name in mask.class_names.items() if label not in unwanted}
    members = {label: labels for label, labels in mask.members.items() if label not in unwanted}
    kept = {member for label in names for member in members.get(label, (label,))}
    dropped = {member for label in unwanted for member in mask.members.get(label, (label,))} - kept
    labels = relabelled(mask.labels, lambda label: 0 if label in dropped else label)
    return replace(mask, labels=labels, class_names=names, members=members)


def paired_by_colour(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> Mask:
    """Where both palettes hold the same colours in another order, give the prediction the truth's indices."""
    if prediction.palette == truth.palette or protocol.task == "partition" or protocol.threshold is not None:
        return prediction
    if not truth.palette or protocol.task == "instance" or protocol.ids == "matched":
        _check_black_is_first(prediction, truth, protocol, source)
        return prediction
    colours = {label: prediction.palette.get(label, 0) for label in present_labels(prediction.labels)}
    indices = {colour: label for label, colour in sorted(truth.palette.items(), reverse=True)}
    differing = {label: colour for label, colour in colours.items() if truth.palette.get(label) != colour}
    moves = {label: indices[colour] for label, colour in differing.items() if colour in indices}
    if len(moves) == len(differing):
        return _moved(prediction, moves)
    if not moves:
        return prediction
    unknown = [colour_name(colour) for label, colour in differing.items() if label not in moves]
    raise InputError(
        f"{source} has some of its truth's colours at other places in its palette, and some that the truth lacks "
        f"({abbreviate(unknown, 4)}). Give --label-map none to compare palette indices, or give the class of every "
        "colour, as in --colours '#000000=0,#800000=1'."
    )


def _check_black_is_first(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> None:
    """An adaptive palette may put a black background anywhere."""
    if not prediction.palette.get(0) or truth.palette.get(0) or protocol.prediction_background != 0:
        return
    black = [label for label in present_labels(prediction.labels) if prediction.palette.get(label) == 0]
    if black:
        raise InputError(
            f"{source} has black at place {black[0]} of its palette, and {colour_name(prediction.palette[0])} at 0. "
            "Give --label-map none if its palette indices are the labels. If black is its background, save it as RGB."
        )


def refuse_doubtful_greys(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> None:
    """Stop if one side has a palette of greys, and the greys pair with the other side's labels as well as its indices.

    A PNG optimiser turns the greys 0 and 2 into the indices 0 and 1, in either order.
    """
    if bool(prediction.palette) == bool(truth.palette) or protocol.task == "partition":
        return
    own, other = (prediction, truth) if prediction.palette else (truth, prediction)
    if own.palette.get(0, 0) % GREY_TO_COLOUR or own.palette.get(1, 0) % GREY_TO_COLOUR:
        return
    colours = {label: own.palette.get(label, 0) for label in present_labels(own.labels)}
    greys = {label: colour // GREY_TO_COLOUR for label, colour in colours.items() if colour != own.palette.get(0, 0)}
    if any(colour % GREY_TO_COLOUR for colour in colours.values()):
        return
    moved = {grey: label for label, grey in greys.items() if grey not in (label, protocol.ignore)}
    # Without classes, only the background's number matters.
    clashes = moved.keys() & (present_labels(other.labels) if moved and protocol.task in _WITH_CLASSES else {0})
    if clashes:
        grey, name = min(clashes), source if own is prediction else f"The truth of {source}"
        raise InputError(
            f"{name} shows the grey {grey} at place {moved[grey]} of its palette, and either could be the label. Give "
            "--label-map none if the places are the labels. If the greys are, save it as a grey PNG without a palette."
        )


def _numbers(names: Mapping[int, str]) -> dict[str, int]:
    """The number of each name. A name that several classes share cannot pair them."""
    uses = Counter(map(_key, names.values()))
    return {_key(name): label for label, name in names.items() if uses[_key(name)] == 1}


def _moved(mask: Mask, moves: Mapping[int, int]) -> Mask:
    if all(old == new for old, new in moves.items()):
        return mask
    return renumbered(mask, lambda label: moves.get(label, label))


def _classes_in(mask: Mask) -> set[int]:
    if mask.segments is not None:
        return {segment.category for segment in mask.segments}
    labels = set(present_labels(mask.labels))
    classes = mask.class_names or labels
    return {label for label in classes if not labels.isdisjoint(mask.members.get(label, (label,)))}


def _key(name: str) -> str:
    """`Left kidney` and `left_kidney` name one class."""
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip()
