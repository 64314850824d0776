"""One truth from several annotators, by majority or by STAPLE. Each class or label group is decided alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segassay_api import Bools, ClassKey, Floats, InputError, Integers, Mask, Pair, Protocol

_SETTLED = 1e-7
_MOST_ROUNDS = 100_000


def consensus_of(truths: Sequence[Mask], protocol: Protocol) -> Mask:
    """The annotators' consensus. A pixel that is void for any of them is void."""
    if protocol.task not in ("binary", "semantic"):
        raise InputError(
            f"A consensus needs labels that mean the same to every annotator, which in a {protocol.task} task they "
            "do not. Leave out --consensus, or give --task binary or --task semantic."
        )
    if len(truths) == 1:
        return truths[0]
    first, is_binary = truths[0], protocol.task == "binary"
    if len({truth.shape for truth in truths}) > 1:
        raise InputError(f"The annotators' masks have the shapes {[truth.shape for truth in truths]}. Make them alike.")
    annotators = [Pair(truth, truth, protocol) for truth in truths]
    background = 0 if is_binary else protocol.background or 0
    void, marked = np.zeros_like(first.labels, np.bool_), np.zeros_like(first.labels, np.bool_)
    for annotator in annotators:
        marked |= annotator.truth != background
        if annotator.void is not None:
            void |= annotator.void
    marked &= ~void

    # Pixels on which the annotators vote alike share one result. The last pattern is that of the unmarked pixels.
    patterns, pattern_of_pixel = _distinct_rows([truth.labels[marked] for truth in truths])
    counts = np.append(np.bincount(pattern_of_pixel), marked.size - len(pattern_of_pixel) - np.count_nonzero(void))
    patterns = np.vstack([patterns, np.full(len(truths), background)])
    classes = [1] if is_binary else _classes(annotators, protocol)
    kept = np.zeros((len(patterns), len(classes)), np.bool_)
    for column, key in enumerate(classes):
        votes = [
            pattern != 0 if is_binary else np.isin(pattern, annotator.labels_of(key)[1])
            for pattern, annotator in zip(patterns.T, annotators, strict=True)
        ]
        kept[:, column] = _decide(np.transpose(votes), counts, protocol)

    values, members = (kept[:, 0], {}) if is_binary else _as_labels(kept, classes, protocol)
    labels = np.full_like(first.labels, values[-1], values.dtype)
    labels[marked] = values[pattern_of_pixel]
    if protocol.background is None and not is_binary and not protocol.label_groups:
        void[marked] = kept[pattern_of_pixel].sum(axis=1) == 0  # No class won, and there is no background.
    return replace(first, labels=labels, members=members, void=void if void.any() else None, boundaries=None)


def staple(votes: Bools, counts: Integers) -> tuple[Floats, Floats, Floats]:
    """STAPLE (Warfield, Zou and Wells, 2004), started and stopped as in ITK.

    Args:
        votes: Patterns x annotators: who marked the pixels of each pattern. Some must be marked, and some not.
        counts: The pixels that have each pattern.

    Returns:
        Each pattern's probability of being the object, and each annotator's sensitivity and specificity.
    """
    weights = votes.mean(axis=1)
    prior = np.average(weights, weights=counts)
    sensitivity = specificity = np.full(votes.shape[1], np.inf)
    for _ in range(_MOST_ROUNDS):
        before = sensitivity, specificity
        inside, outside = counts * weights, counts * (1 - weights)
        sensitivity = np.minimum(inside @ votes / inside.sum(), 1)
        specificity = np.minimum(outside @ ~votes / outside.sum(), 1)
        if_object = prior * np.where(votes, sensitivity, 1 - sensitivity).prod(axis=1)
        if_not = (1 - prior) * np.where(votes, 1 - specificity, specificity).prod(axis=1)
        weights = if_object / np.maximum(if_object + if_not, np.finfo(float).tiny)
        if np.abs(np.subtract(before, (sensitivity, specificity))).max() <= _SETTLED:
            break
    return weights, sensitivity, specificity


def _decide(votes: Bools, counts: Integers, protocol: Protocol) -> Bools:
    shares = votes.mean(axis=1)
    if protocol.consensus == "majority" or np.isin(shares[counts > 0], (0, 1)).all():
        return np.asarray(shares > 0.5)
    # Two annotators can leave a pixel at exactly one half, and their order must not decide it.
    return staple(votes, counts)[0].round(9) >= 0.5


def _classes(annotators: Sequence[Pair], protocol: Protocol) -> list[ClassKey]:
    if protocol.label_groups:
        return list(protocol.label_groups)
    present = {label for annotator in annotators for label in annotator.present_classes}
    return [*sorted(present - {protocol.background})]


def _distinct_rows(columns: Sequence[Any]) -> tuple[Integers, Integers]:
    """The distinct rows of a table, and the place of each row among them. Sorting whole rows is far slower."""
    places = firsts = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        _, firsts, places = np.unique(places * len(values) + codes, return_index=True, return_inverse=True)
    return np.transpose([column[firsts].astype(np.int64) for column in columns]), places


def _as_labels(kept: Bools, classes: Sequence[ClassKey], protocol: Protocol) -> tuple[Integers, dict[Any, Any]]:
    """A label for each row's set of classes. A set that no label stands for gets a new one, and `members` say so."""
    groups = {key: protocol.label_groups[key] if isinstance(key, str) else (key,) for key in classes}
    background = protocol.background or 0
    known = sorted({background}.union(*groups.values()))
    label_of = {tuple(key for key in classes if label in groups[key]): label for label in reversed(known)}
    last_known = max(*known, protocol.ignore or 0)
    label_of.setdefault((), background if protocol.background is None and not protocol.label_groups else last_known + 1)
    values = []
    for row in kept.tolist():
        keys = tuple(key for key, is_kept in zip(classes, row, strict=True) if is_kept)
        values.append(label_of.setdefault(keys, last_known + 1 + len(label_of)))
    members = {}
    if max(values) > last_known:
        members = {key: tuple(label for keys, label in label_of.items() if key in keys) for key in classes}
    narrowest = np.result_type(*map(np.min_scalar_type, (min(values), max(values))))
    return np.array(values, narrowest), members
