"""Estimates without truth, on real plants and nuclei. Name the parts to run: plants, unseen, nuclei, speed.

`speed` takes seconds. Each of the others trains several models, and takes a few minutes.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from timing import DATA, seconds

# isort: split
import numpy as np

import segassay
from segassay.cli.app import build_app
from segassay_plugins.surrogate._no_reference.assessing import accuracy
from segassay_plugins.surrogate._no_reference.degrading import versions
from segassay_plugins.surrogate._no_reference.photograph import Photograph

A1, ARA2013 = (sorted((DATA / "plants" / name).glob("*_label.png")) for name in ("A1", "Ara2013"))
NUCLEI = DATA / "nuclei/dsb2018"
PLANT_SEGMENTERS = ("plant_kmeans", "rosette_tracker", "plant_contour:texture=false", "plant_contour")
NUCLEUS_SEGMENTERS = ("nuclei_otsu", "nuclei_triangle", "nuclei_local", "nuclei_mixture")
SEEDS = (0, 1, 2)
ROWS = ("held_out", "segmenter_left_out", "network_alone", "unlearned", "constant")


def train(truths: Path, model: Path, segmenters: Sequence[str], *options: object) -> dict[str, Any]:
    words = ["surrogate", "train", str(truths), "--no-reference", "-m", "dice", "-o", str(model), *map(str, options)]
    words += [*(f"--with={spec}" for spec in segmenters), "--format=json", "--jobs=1"]
    with redirect_stdout(StringIO()) as printed:
        build_app(words)(words, standalone_mode=False)
    return dict(json.loads(printed.getvalue()))


def photograph_of(truth: Path) -> Path:
    return truth.with_name(truth.name.replace("_label", "_rgb"))


def folder_of(truths: Iterable[Path], folder: Path) -> Path:
    folder.mkdir()
    for truth in truths:
        for path in (truth, photograph_of(truth)):
            (folder / path.name).symlink_to(path)
    return folder


def print_row(name: str, found: dict[str, float | None]) -> None:
    cells = [f"{key} {value:.3f}" for key, value in found.items() if value is not None]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_training(title: str, report: dict[str, Any]) -> None:
    print(f"\n{title}: {report['samples']} masks")
    for row in ROWS:
        print_row(row, report[row])
    for source, group in report["sources"].items():
        print_row(f"{source}, held out", group["held_out"])
    print("\n".join(report["verdict"]))


def test_on(title: str, truths: Sequence[Path], model: Path, constant: float, seed: int) -> None:
    """Score other photographs, clean and degraded, with a saved model, as a user would."""
    rows = []
    for path in truths:
        truth, clean = segassay.read_labels(path) != 0, segassay.read_image(photograph_of(path))[..., :3]
        for _, image in versions(clean, 2, seed, path.name):
            for spec in PLANT_SEGMENTERS:
                if (mask := np.asarray(segassay.segment(image, spec)) != 0).any():
                    stand_ins = (truth, Photograph(image).split("green"))
                    exact = [segassay.score(mask, each, ["dice"])["dice"] for each in stand_ins]
                    rows.append(
                        [*exact, *segassay.score(mask, None, [f"estimate:model={model}"], images=image).values()]
                    )
    exact_values, unlearned, estimates, low, high, flagged = np.transpose(rows)
    covered = (low <= exact_values) & (exact_values <= high)
    print(f"\n{title}: {len(rows)} masks")
    extras = {"coverage": covered.mean(), "out_of_range": flagged.mean()}
    print_row("model", {**accuracy(estimates, exact_values, "higher"), **extras})
    print_row("unlearned", {**accuracy(unlearned, exact_values, "higher")})
    print_row("constant", {"mean_absolute_error": np.abs(constant - exact_values).mean()})


def plants(folder: Path) -> None:
    for seed in SEEDS:
        model = folder / f"plants{seed}.json"
        report = train(A1[0].parent, model, PLANT_SEGMENTERS, "--seed", seed)
        print_training(f"A1, seed {seed}, {model.stat().st_size} bytes", report)
        test_on(f"Ara2013, seed {seed}", ARA2013, model, report["median"], seed)


def unseen(folder: Path) -> None:
    """Cross-validation tests five other networks. This tests a saved model, on photographs that took no part in it."""
    held_out, model = A1[2::3], folder / "two_thirds.json"
    report = train(folder_of(set(A1) - set(held_out), folder / "two_thirds"), model, PLANT_SEGMENTERS)
    test_on("Every third photograph of A1", held_out, model, report["median"], 0)


def nuclei(folder: Path) -> None:
    options = ("--images", NUCLEI / "images", "--plugin", Path(__file__).with_name("nucleus_segmenters.py"))
    for seed in SEEDS:
        report = train(NUCLEI / "masks", folder / "nuclei.json", NUCLEUS_SEGMENTERS, *options, "--seed", seed)
        print_training(f"Nuclei, seed {seed}", report)


def speed(folder: Path) -> None:
    """The time does not depend on what a model has learned, so a small training will do."""
    model = folder / "small.json"
    train(folder_of(A1[:8], folder / "small"), model, PLANT_SEGMENTERS[:2])
    times = []
    for path in A1[8:16]:
        image = segassay.read_image(photograph_of(path))
        mask = segassay.segment(image, "plant_contour")
        times.append(seconds(partial(segassay.score, mask, None, [f"estimate:model={model}"], images=image), 0.3))
    print(f"| an estimate for a plant of 500 x 530 | {np.mean(times) * 1e3:.1f} ms | target 50 ms |")


def main() -> None:
    parts = {part.__name__: part for part in (plants, unseen, nuclei, speed)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
