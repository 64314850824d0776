"""How many damaged truths of real plants are listed as suspect: `python benchmarks/suspects.py`."""

import tempfile
from pathlib import Path

from timing import DATA

# isort: split
import numpy as np
from PIL import Image
from scipy import ndimage

import segassay
from segassay.registry.registry import load_registry
from segassay.report.inputs import RunInputs
from segassay.report.suspects import find_suspects
from segassay.results.findings.losses import losses_of
from segassay.results.runs import read_run

SEEDS, DAMAGED = range(100, 120), 2
CAMPAIGN = """
baselines = false
metrics = ["dice"]
dataset = { name = "folder", images = "images", truth = "truth" }
methods.tracker = { segmenter = "rosette_tracker" }
methods.colour = { segmenter = "plant_contour", texture = false }
methods.texture = { segmenter = "plant_contour" }
"""


def without_some_leaves(mask: np.ndarray, leaves: np.ndarray, random: np.random.Generator) -> np.ndarray:
    labels = np.unique(leaves)[1:]
    return mask & ~np.isin(leaves, random.choice(labels, len(labels) // 3, replace=False))


DAMAGES = [
    without_some_leaves,
    lambda mask, *_: np.roll(mask, 10, 0),
    lambda mask, *_: ndimage.binary_dilation(mask, iterations=6),
    lambda mask, *_: mask[::-1],
    lambda mask, *_: ndimage.binary_erosion(mask, iterations=4),
]


def suspects(folder: Path, truths: dict[str, np.ndarray]) -> set[str]:
    for name, truth in truths.items():
        Image.fromarray(truth.astype(np.uint8)).save(folder / "truth" / f"{name}.png")
    segassay.run(folder / "campaign.toml", folder / "out", jobs=1, report=False)
    dataset, registry = read_run(folder / "out").datasets[""], load_registry()
    ranked = [losses_of(method) for method in dataset.in_order()]
    return {each.item for each in find_suspects(registry, RunInputs(registry, dataset), ranked).items}


def main() -> None:
    plants = DATA / "plants/A1"
    names = [file.name.removesuffix("_fg.png") for file in sorted(plants.glob("*_fg.png"))]
    truths = {name: np.asarray(Image.open(plants / f"{name}_fg.png").convert("L")) > 0 for name in names}
    with tempfile.TemporaryDirectory() as temporary:
        folder, found = Path(temporary), 0
        for part in ("images", "truth"):
            (folder / part).mkdir()
        for name in names:
            Image.open(plants / f"{name}_rgb.png").convert("RGB").save(folder / "images" / f"{name}.png")
        (folder / "campaign.toml").write_text(CAMPAIGN)
        print(f"Without damage, {len(suspects(folder, truths))} of {len(names)} truths are listed.")
        for seed in SEEDS:
            random, damaged = np.random.default_rng(seed), {}
            for turn, index in enumerate(random.choice(len(names), DAMAGED, replace=False), DAMAGED * seed):
                name = names[index]
                leaves = np.asarray(Image.open(plants / f"{name}_label.png"))
                damaged[name] = DAMAGES[turn % len(DAMAGES)](truths[name], leaves, random)
            found += len(damaged.keys() & suspects(folder, truths | damaged))
    print(f"Of {DAMAGED * len(SEEDS)} damaged truths, {found} are listed.")


if __name__ == "__main__":
    main()
