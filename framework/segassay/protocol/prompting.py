"""What a simulated user can prompt for: one foreground, whose mask is then judged as one."""

from collections.abc import Collection

from segassay.protocol.resolving import ScoringConfig
from segassay.protocol.survey import Survey, labels_in
from segassay_api import ClassKey, InputError, Protocol, abbreviate


def check_one_foreground(segmenter: str, config: ScoringConfig, masks: Survey) -> None:
    """Stop if the mask that a simulated user gets from a segmenter would be judged as several objects or classes."""
    protocol = config.protocol
    if protocol.task == "binary":
        return
    start = f"{segmenter} is interactive, and its simulated user prompts for one foreground in each image."
    if protocol.task == "video":
        raise InputError(f"{start} It cannot follow objects through a video. Take {segmenter} out of this campaign.")
    cures = []
    if protocol.task == "semantic":
        classes = _scored_classes(protocol, masks)
        # The mask gets the label of its class, and 0 elsewhere.
        nameable = [key for key in classes if 0 not in _labels_of(key, protocol)]
        if len(classes) == len(nameable) == 1:
            return
        judged = f"the classes {abbreviate(map(protocol.class_name, classes))}" if classes else "each class"
        if nameable:
            first = "+".join(map(str, _labels_of(nameable[0], protocol)))
            cures.append(f"To score one class at a time, give --classes {first}.")
    elif protocol.task == "instance" and not protocol.components and all(each.plugin.binary for each in config.metrics):
        return  # These metrics see all objects as one foreground.
    elif protocol.task != "panoptic" and not protocol.components and _hold_one_region_each(protocol, masks):
        return
    else:
        judged = "each region" if protocol.task == "partition" else "each object"
    if not protocol.label_groups:
        cures.append(_binary_cure(config))
    raise InputError(
        f"{start} This {protocol.task} task judges {judged} separately, so the score would mean nothing. "
        + " ".join([*cures, f"To keep the task as it is, take {segmenter} out of this campaign."])
    )


def _binary_cure(config: ScoringConfig) -> str:
    obstacles = ["--components"] if config.protocol.components else []
    if config.has_named_metrics:
        obstacles += [f"the metric {bound.text}" for bound in config.metrics if "binary" not in bound.plugin.tasks]
    also = f", and leave out {' and '.join(obstacles)}" if obstacles else ""
    return f"To score all that is not background as one foreground, give --task binary{also}."


def _scored_classes(protocol: Protocol, masks: Survey) -> list[ClassKey]:
    if protocol.label_groups:
        return list(protocol.label_groups)
    labels: Collection[int] = protocol.classes
    if not labels:
        drawn = (category for truth in masks.truths for category in truth.categories)
        held = protocol.colours.values() or labels_in(masks.truths)  # A summary has colours in place of labels.
        labels = {*protocol.class_names, *held, *drawn}
    return [*sorted(set(labels) - {protocol.background, protocol.ignore})]


def _labels_of(key: ClassKey, protocol: Protocol) -> tuple[int, ...]:
    return protocol.label_groups[key] if isinstance(key, str) else (key,)


def _hold_one_region_each(protocol: Protocol, masks: Survey) -> bool:
    rest = {protocol.background, protocol.ignore}
    return all(not truth.listed and len(set(truth.labels) - rest) <= 1 for truth in masks.truths)
