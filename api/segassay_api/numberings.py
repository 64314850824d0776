"""Numberings of classes that are often mixed up, which both a data set and the protocol's checks need."""

_SCORED_RAW_IDS = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)

CITYSCAPES_TRAINING_IDS = dict.fromkeys(range(34), 255) | {raw: index for index, raw in enumerate(_SCORED_RAW_IDS)}
"""For each of Cityscapes' raw ids, its training id from 0 to 18, or 255 if it is not scored."""
