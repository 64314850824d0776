"""COCO's matching of scored objects, and its precision-recall curves. The results equal pycocotools' exactly.

An image's outcome is a table of integers with a row for each true object and each detection that counts.
"""

import numpy as np

from segassay_api import Floats, Integers
from segassay_api.jit import kernel

CATEGORY, SCORE, RANK, HITS, IGNORED = range(5)
"""A table's columns. SCORE holds the bits of a float. RANK counts from 0 within a category, and is -1 for a true
object. HITS and IGNORED have a bit for each size and threshold."""
_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
_SIZES = np.array([[0, 1e10], [0, 32**2], [32**2, 96**2], [96**2, 1e10]])
_ALL_THRESHOLDS = 2**10 - 1
_EPSILON = np.spacing(1.0)


@kernel
def _extents(spans: Integers, firsts: Integers) -> Integers:
    """Each object's pixel count, first pixel and end."""
    extents = np.zeros((len(firsts) - 1, 3), np.int64)
    for index in range(len(extents)):
        for row in range(firsts[index], firsts[index + 1]):
            extents[index, 0] += spans[row, 1] - spans[row, 0]
        if extents[index, 0]:
            extents[index, 1], extents[index, 2] = spans[firsts[index], 0], spans[firsts[index + 1] - 1, 1]
    return extents


@kernel
def _intersection(first: Integers, second: Integers) -> int:
    total = a = b = 0
    while a < len(first) and b < len(second):
        total += max(min(first[a, 1], second[b, 1]) - max(first[a, 0], second[b, 0]), 0)
        if first[a, 1] < second[b, 1]:
            a += 1
        else:
            b += 1
    return total


@kernel
def _outside_sizes(stated_area: float, pixels: int) -> int:
    """The bits of the size ranges in which an object does not lie."""
    area, bits = pixels if np.isnan(stated_area) else stated_area, 0
    for size in range(len(_SIZES)):
        if not _SIZES[size, 0] <= area <= _SIZES[size, 1]:
            bits |= _ALL_THRESHOLDS << (10 * size)
    return bits


@kernel
def _best(candidates: Integers, overlaps: Floats, bit: int, taken: Integers, table: Integers) -> int:
    """The free true object that a detection takes: one that counts before one that is ignored, then by overlap."""
    best, best_key = -1, (False, 0.0, -1)
    for k in range(len(candidates)):
        true = candidates[k]
        if overlaps[k] >= _THRESHOLDS[bit % 10] and not taken[true] >> bit & 1:
            key = (table[true, IGNORED] >> bit & 1 == 0, overlaps[k], true)
            if key > best_key:
                best, best_key = true, key
    return best


@kernel
def match(
    spans: Integers,
    firsts: Integers,
    categories: Integers,
    facts: Floats,
    true_count: int,
    most_detections: int,
) -> Integers:
    """Return an image's table. Its true objects come first, then its detections by category and falling score.

    `facts` has each object's stated area or NaN, whether it is excused, and its score. A true object is excused if it
    is a crowd, and a detection if it lies mostly on void.
    """
    extents = _extents(spans, firsts)
    table = np.zeros((len(categories), 5), np.int64)
    for true in range(true_count):
        ignored = -1 if facts[true, 1] else _outside_sizes(facts[true, 0], extents[true, 0])
        table[true, CATEGORY], table[true, RANK], table[true, IGNORED] = categories[true], -1, ignored
    taken = np.zeros(true_count, np.int64)
    candidates, overlaps = np.empty(true_count, np.int64), np.empty(true_count)
    # In order of their first pixels, the true objects that a detection can touch lie between two binary searches.
    by_start = np.argsort(extents[:true_count, 1])
    starts, reaches = extents[by_start, 1], extents[by_start, 2]
    for place in range(1, true_count):
        reaches[place] = max(reaches[place], reaches[place - 1])
    count, rank, score_bits = true_count, 0, facts.view(np.int64)
    for found in range(true_count, len(categories)):
        rank = rank + 1 if found > true_count and categories[found] == categories[found - 1] else 0
        if rank >= most_detections:
            continue
        pixels, start, end = extents[found]
        near = 0
        for true in by_start[np.searchsorted(reaches, start, "right") : np.searchsorted(starts, end)]:
            if extents[true, 2] <= start or categories[true] != categories[found]:
                continue
            if pixels > 2 * extents[true, 0] or (extents[true, 0] > 2 * pixels and not facts[true, 1]):
                continue  # Their sizes alone keep the overlap below a half.
            common = _intersection(spans[firsts[found] : firsts[found + 1]], spans[firsts[true] : firsts[true + 1]])
            union = pixels if facts[true, 1] else pixels + extents[true, 0] - common
            if common and 2 * common >= union:
                candidates[near], overlaps[near] = true, common / union
                near += 1
        hits, ignored = 0, -1 if facts[found, 1] else _outside_sizes(facts[found, 0], pixels)
        for bit in range(40 if near else 0):
            true = _best(candidates[:near], overlaps[:near], bit, taken, table)
            if true >= 0:
                hits |= 1 << bit
                ignored = ignored & ~(1 << bit) | table[true, IGNORED] & 1 << bit
                if not facts[true, 1]:  # A crowd takes any number of detections.
                    taken[true] |= 1 << bit
        row = table[count]
        row[CATEGORY], row[SCORE], row[RANK] = categories[found], score_bits[found, 2], rank
        row[HITS], row[IGNORED] = hits, ignored
        count += 1
    return table[:count]


@kernel
def _curve(rows: Integers, bit: int, true_count: int, precisions: Floats, found: Floats) -> None:
    """Add one threshold's average precision, and its recalls with 1, 10 and all detections an image, to `found`."""
    hits = detections = first = among_ten = 0
    for k in range(len(rows)):
        if rows[k, RANK] < 0 or rows[k, IGNORED] >> bit & 1:
            continue
        detections += 1
        if rows[k, HITS] >> bit & 1:
            precisions[hits] = (hits + 1) / (detections + _EPSILON)
            hits, first, among_ten = hits + 1, first + (rows[k, RANK] < 1), among_ten + (rows[k, RANK] < 10)
    levels, highest, total = int(np.searchsorted(_RECALLS, hits / true_count, "right")), 0.0, 0.0
    for hit in range(hits - 1, -1, -1):
        highest = max(highest, precisions[hit])
        below = int(np.searchsorted(_RECALLS, hit / true_count, "right")) if hit else 0
        total, levels = total + highest * (levels - below), below
    found[0] += total / len(_RECALLS)
    found[1] += first / true_count
    found[2] += among_ten / true_count
    found[3] += hits / true_count


@kernel
def summarise(table: Integers) -> tuple[Integers, Floats, Floats]:
    """Return the categories that have true objects, the AP of each, and COCO's twelve numbers.

    The rows must be in order of category and falling score.
    """
    categories, by_category = np.empty(len(table), np.int64), np.empty(len(table))
    sums, counted, precisions = np.zeros((40, 4)), np.zeros(4), np.empty(len(table))
    start = scored = 0
    for end in range(1, len(table) + 1):
        if end < len(table) and table[end, CATEGORY] == table[start, CATEGORY]:
            continue
        rows, start = table[start:end], end
        for size in range(4):
            true_count = 0
            for k in range(len(rows)):
                true_count += rows[k, RANK] < 0 and not rows[k, IGNORED] >> 10 * size & 1
            if not true_count:
                continue
            counted[size] += 1
            own = np.zeros((10, 4))
            for threshold in range(10):
                _curve(rows, 10 * size + threshold, true_count, precisions, own[threshold])
                for column in range(4):
                    sums[10 * size + threshold, column] += own[threshold, column]
            if size == 0:
                categories[scored], by_category[scored] = rows[0, CATEGORY], own[:, 0].sum() / 10
                scored += 1
    numbers = np.full(12, np.nan)
    for size in range(4):
        if counted[size]:
            of_size, count = sums[10 * size : 10 * size + 10], 10 * counted[size]
            numbers[2 + size if size else 0] = of_size[:, 0].sum() / count
            numbers[8 + size] = of_size[:, 3].sum() / count
    if counted[0]:
        numbers[1], numbers[2] = sums[0, 0] / counted[0], sums[5, 0] / counted[0]
        numbers[6], numbers[7] = sums[:10, 1].sum() / (10 * counted[0]), sums[:10, 2].sum() / (10 * counted[0])
    return categories[:scored], by_category[:scored], numbers
