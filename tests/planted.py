"""Scenes of square objects, and errors of a known kind to plant in them."""

import numpy as np
from scipy import ndimage

from harness import save, write

SIDE, CELL = 120, 30


def scene(random):
    """Sixteen objects in a grid. The last row's are small, and each row's first two touch."""
    labels = np.zeros((SIDE, SIDE), np.uint8)
    for number in range(16):
        row, column = divmod(number, 4)
        height, width = random.integers(4, 7, 2) if row == 3 else random.integers(14, 22, 2)
        left = CELL - width if column == 0 else CELL if column == 1 else column * CELL + 4
        labels[row * CELL + 4 : row * CELL + 4 + height, left : left + width] = number + 1
    return labels


def merged(labels, random):
    first = 1 + 4 * random.choice(3, random.integers(2, 4), replace=False)
    return np.where(np.isin(labels, first + 1), labels - 1, labels)


def split(labels, random):
    chosen = np.isin(labels, random.choice([3, 4, 7, 8, 11], random.integers(3, 6), replace=False))
    return np.where(chosen & (np.arange(SIDE) % CELL > 11)[:, None], labels + 50, labels)


def missed(labels, random):
    return np.where(np.isin(labels, random.choice([13, 14, 15, 16], random.integers(3, 5), replace=False)), 0, labels)


def false(labels, random):
    labels = labels.copy()
    for number in range(random.integers(3, 6)):
        labels[108:116, 4 + 20 * number : 14 + 20 * number] = 100 + number
    return labels


def nicked(labels):
    """A small error of another kind, so that mending the planted one does not give a perfect score."""
    labels = labels.copy()
    labels[64, 94:] = 0
    return labels


def boundary(labels, random):
    return ndimage.grey_dilation(labels, 3)


def extent(labels, random):
    return np.where((np.arange(SIDE) % CELL > random.integers(9, 13))[:, None], 0, labels)


def segment(labels, random):
    return np.where(np.isin(labels, random.choice([3, 4, 7, 8], random.integers(2, 5), replace=False)), 0, labels)


def campaign(folder, truths, methods, top="", dataset=""):
    """Save the masks, with an image for each truth, and return a campaign file that scores them."""
    for name, masks in {"truth": truths, "images": [(truth > 0) * 200 for truth in truths], **methods}.items():
        for number, mask in enumerate(masks):
            save(folder / name / f"item{number:03}.png", mask)
    tables = "".join(f"[methods.{name}]\npredictions = '{name}'\n" for name in methods)
    dataset = f"[dataset]\nname = 'folder'\nimages = 'images'\ntruth = 'truth'\n{dataset}\n"
    return write(folder / "campaign.toml", f"baselines = false\n{top}\n{dataset}{tables}")
