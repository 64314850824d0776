"""Choosing each photograph's JPEG quality by what compression does to its segmentation."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from segassay_api import Host, InputError, abbreviate
from segassay_plugins.surrogate._inputs import foreground_of
from segassay_plugins.surrogate._measuring import pair_of
from segassay_plugins.surrogate._model import Model
from segassay_plugins.surrogate._printing import number, print_table
from segassay_plugins.surrogate._writing import make_folder

QUALITIES = (*range(5, 100, 5), 98, 100)
_SHARE = 0.9  # Of the images, which a fixed quality must keep within the budget.


class Trial(NamedTuple):
    """One encoding of one photograph."""

    quality: int | None
    """None is lossless."""
    bytes: int
    estimate: float
    ceiling: float
    """The estimate and twice its margin, since the smallest of many trials tends to be one that is underestimated."""
    exact: float
    """Only to check the choice, in which it has no part."""
    out_of_range: bool


@dataclass(frozen=True)
class Sensor:
    """Chooses for each photograph the smallest JPEG whose estimated error stays within a budget."""

    model: Model
    segmenter: str
    budget: float
    output: Path | None

    def run(self, host: Host, images: Mapping[str, Path]) -> dict[str, Any]:
        """Compress every photograph on the workers, and return the report."""
        target = self.model.target
        if target.better != "lower":
            raise InputError(f"A budget limits an error, but higher is better for {target.metric}. Train on mhd.")
        host.segmenter(self.segmenter)  # A mistyped name stops the run here, and not in each worker.
        if self.output:
            if self.output.resolve() in {path.parent.resolve() for path in images.values()}:
                raise InputError(f"{self.output} holds the photographs, which could be overwritten. Choose another.")
            make_folder(self.output)
        compress = partial(self._compress, host, host.image_range(images.values()))
        results = dict(zip(images, host.map(compress, images.items()), strict=True))
        if unsure := [name for name, (chosen, _) in results.items() if chosen.out_of_range]:
            logging.getLogger("segassay").warning(f"Outside the model's training range: {abbreviate(unsure)}.")
        chosen = self._totals([chosen for chosen, _ in results.values()])
        by_quality = zip(QUALITIES, zip(*(trials for _, trials in results.values()), strict=True), strict=True)
        fixed = [{"quality": quality, **self._totals(trials)} for quality, trials in by_quality]
        rival = min((each for each in fixed if each["within_budget"] >= _SHARE), key=lambda e: e["bytes"], default=None)
        return {
            "metric": target.metric,
            "budget": self.budget,
            **chosen,
            "best_fixed": rival,
            "bytes_saved": 1 - chosen["bytes"] / rival["bytes"] if rival else None,
            "fixed": fixed,
            "items": {
                name: {**chosen._asdict(), "trials": [trial._asdict() for trial in trials]}
                for name, (chosen, trials) in results.items()
            },
        }

    def _compress(
        self, host: Host, image_range: tuple[float, float] | None, item: tuple[str, Path]
    ) -> tuple[Trial, list[Trial]]:
        """The smallest file whose ceiling is within the budget, and all trials.

        Error does not fall steadily with quality, so every quality is tried.
        """
        name, path = item
        image = np.ascontiguousarray(host.read_image(path, image_range))
        segment, exact = host.segmenter(self.segmenter), host.metric(self.model.target.metric)
        reference, perfect = foreground_of(segment(image), self.segmenter, path), self.model.target.perfect
        files: dict[int | None, bytes] = {None: bytes(imagecodecs.png_encode(image))}
        trials = []
        for quality in QUALITIES:
            files[quality] = encoded = bytes(imagecodecs.jpeg8_encode(image, level=quality, optimize=True))
            pair = pair_of(segment(imagecodecs.jpeg8_decode(encoded)) != 0, reference).foreground
            value, _, high, outside = self.model.estimate(host, pair)
            found = value, value + 2 * (high - value), exact(pair)
            errors = [perfect if math.isnan(error) else error for error in found]  # Two empty masks agree.
            trials.append(Trial(quality, len(encoded), errors[0], errors[1], errors[2], bool(outside)))
        lossless = Trial(None, len(files[None]), perfect, perfect, perfect, False)
        fitting = [trial for trial in trials if trial.ceiling <= self.budget]
        chosen = min(fitting, key=lambda trial: trial.bytes, default=lossless)
        if self.output:
            suffix, stale = (".jpg", ".png") if fitting else (".png", ".jpg")
            host.write_file(self.output / f"{name}{suffix}", files[chosen.quality])
            if (self.output / f"{name}{stale}").exists():
                logging.getLogger("segassay").warning(f"{self.output / name}{stale} is not from this run.")
        return chosen, trials

    def _totals(self, trials: Sequence[Trial]) -> dict[str, Any]:
        within = sum(trial.exact <= self.budget for trial in trials) / len(trials)
        return {"bytes": sum(trial.bytes for trial in trials), "within_budget": within}


def print_sensor(report: dict[str, Any]) -> None:
    """Print each photograph's chosen quality, size and error, and the totals."""
    rows = []
    for name, item in report["items"].items():
        errors = [number(item[key]) for key in ("estimate", "ceiling", "exact")]
        budget_note = "over budget" if item["exact"] > report["budget"] else ""
        range_note = "out of range" if item["out_of_range"] else ""
        rows.append([name, str(item["quality"] or "lossless"), f"{item['bytes']:,}", *errors, budget_note, range_note])
    title = f"The smallest JPEG within {report['metric']} {report['budget']:g} of the original's segmentation"
    print_table(title, ["image", "quality", "bytes", "estimate", "ceiling", "exact", "", ""], rows)
    print(f"{report['bytes']:,} bytes in all; {report['within_budget']:.0%} of the images are within the budget.")
    if not (rival := report["best_fixed"]):
        print(f"No fixed quality keeps {_SHARE:.0%} of them within it.")
        return
    saved = report["bytes_saved"]
    print(
        f"The best fixed quality that keeps {_SHARE:.0%} within it is {rival['quality']}, at {rival['bytes']:,} bytes. "
        f"Choosing for each image {'saves' if saved >= 0 else 'costs another'} {abs(saved):.0%}."
    )
