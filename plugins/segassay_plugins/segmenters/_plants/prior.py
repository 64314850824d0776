"""What plants look like, learned from a few labelled photographs by a small network over local colour and texture."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from segassay_api import Bools, Host, Image, InputError, Mask, Pixels, pair_by_name
from segassay_plugins.segmenters._plants.contour import blur, to_lab

_SAMPLES = 60_000
_VARIANTS = 6
_ZOOM, _EXPOSURE, _TINT = 0.4, 0.3, 0.1
_NEARBY = np.ones((9, 9), np.uint8)
_BLOCK = 1 << 13


@dataclass(frozen=True)
class AppearancePrior:
    """A small network that has learned from labelled photographs what plant looks like."""

    network: Pipeline
    examples: Mapping[bytes, Path]
    """Each example photograph, by its fingerprint."""

    def probability(self, image: Image) -> Pixels:
        """For each pixel, the probability that it is plant."""
        if example := self.examples.get(_fingerprint(image)):
            raise InputError(
                f"This image is the example {example}, so its score would flatter the method. "
                "Keep the examples apart from the images to segment."
            )
        cues = _cues(image)
        blocks = [
            self.network.predict_proba(cues[:, at : at + _BLOCK].T)[:, 1] for at in range(0, cues.shape[1], _BLOCK)
        ]
        return np.concatenate(blocks).reshape(image.shape[:2])


def learn(host: Host, examples: Sequence[Path], masks: Sequence[Path]) -> AppearancePrior:
    """Train the prior on pixels sampled from example photographs and their masks, which are paired by name."""
    photographs, truths = _by_name(host, examples, "image"), _by_name(host, masks, "labels")
    names = pair_by_name(list(truths), list(photographs), "photograph", "examples")
    random, seen = np.random.default_rng(0), {}
    samples: list[tuple[Pixels, Bools]] = []
    image_range = host.image_range(photographs[names[name]] for name in truths)
    for name in sorted(truths):
        path = photographs[names[name]]
        image = host.read_image(path, image_range)
        seen[_fingerprint(image)] = path
        plant = _read_plant(host, truths[name], image.shape[:2])
        samples.extend(_sample(image, plant, _SAMPLES // len(truths) + 1, random))
    cues, classes = (np.concatenate(column) for column in zip(*samples, strict=True))
    classifier = MLPClassifier((32,), alpha=0.01, batch_size=512, learning_rate_init=0.01, max_iter=25, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The passes are few on purpose.
        return AppearancePrior(make_pipeline(StandardScaler(), classifier).fit(cues, classes), seen)


def _by_name(host: Host, locations: Iterable[Path], kind: Literal["image", "labels"]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for location in locations:
        for name, paths in host.find(location, kind).items():
            for path in paths:
                if found.setdefault(name, path) != path:
                    raise InputError(f"The examples {found[name]} and {path} have the same name. Rename or drop one.")
    return found


def _read_plant(host: Host, path: Path, shape: tuple[int, ...]) -> Bools:
    mask = host.read_labels(path)
    if not isinstance(mask, Mask) or mask.lossy:
        raise InputError(f"{path} is not one exact mask. Give a PNG in which 0 is background.")
    if mask.shape != shape:
        raise InputError(f"{path} has shape {mask.shape}, but its photograph has {shape}. Give a mask of that size.")
    plant: Bools = mask.labels != 0
    if plant.all() or not plant.any():
        raise InputError(f"{path} must show both plant and background (0). Correct it, or leave this example out.")
    return plant


def _fingerprint(image: Image) -> bytes:
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest()


def _sample(image: Image, plant: Bools, count: int, random: np.random.Generator) -> Iterator[tuple[Pixels, Bools]]:
    """Cues and classes of about `count` pixels: half from the photograph, half from smaller and relit copies."""
    yield _draw(image, plant, count // 2, random)
    for zoom in np.linspace(_ZOOM, 1, _VARIANTS):
        size = [int(np.ceil(zoom * side)) for side in plant.shape[::-1]]
        gain = np.exp(random.uniform(-_EXPOSURE, _EXPOSURE) + random.uniform(-_TINT, _TINT, 3))
        relit = np.minimum(cv2.resize(image, size, interpolation=cv2.INTER_AREA) * gain, 255).astype(np.uint8)
        cover = cv2.resize(plant.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        yield _draw(relit, cover >= 0.5, count // (2 * _VARIANTS), random)


def _draw(image: Image, plant: Bools, count: int, random: np.random.Generator) -> tuple[Pixels, Bools]:
    """Half of the pixels come from on or beside the plant, however small it is."""
    nearby = cv2.dilate(plant.astype(np.uint8, order="C"), _NEARBY).ravel()
    odds = nearby / max(nearby.sum(), 1) + 1 / plant.size
    pixels = random.choice(plant.size, count, p=odds / odds.sum())
    return _cues(image)[:, pixels].T, plant.ravel()[pixels]


def _cues(image: Image) -> Pixels:
    """Sixteen rows: L*a*b* at four scales, and the roughness of lightness, which tells moss from leaf."""
    lab = to_lab(image)
    cues = [*lab, *(blur(channel, sigma) for sigma in (1, 2.5, 6) for channel in lab)]
    sharp, soft, softer = cues[0], cues[3], cues[6]
    for detail in (np.abs(sharp - soft), np.abs(soft - softer)):
        cues += [np.log(blur(detail, sigma) + 0.1) for sigma in (1.5, 5)]
    return np.reshape(cues, (len(cues), -1))
