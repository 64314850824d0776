"""The demo: generated scenes, a plugin file and a campaign file."""

from pathlib import Path

import numpy as np

from segassay.authoring.scenes import scene, second_opinion
from segassay.authoring.templates import template
from segassay.io import codecs
from segassay.registry.registry import load_registry
from segassay_api import InputError

_SCENES = 12
_FILES = ("campaign.toml", "my_method.py")


def write_demo(folder: Path) -> Path:
    """Write what `folder` lacks, so that edits to an earlier demo survive, and return the campaign file."""
    campaign = folder / _FILES[0]
    templates = {name: template(name, name="brightness").encode() for name in _FILES}
    marker = templates[_FILES[0]].splitlines()[0]
    earlier_demo = campaign.is_file() and marker in campaign.read_bytes()
    taken = [name for name in (*_FILES, "images", "truth", "results") if (folder / name).exists()]
    if taken and not earlier_demo:
        raise InputError(f"{folder} already holds {taken[0]}. Choose another folder for the demo (-o).")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in templates.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(text)
    registry = load_registry()
    for number in range(1, _SCENES + 1):
        name = f"scene{number:02}"
        if not (folder / "images" / f"{name}.png").exists():
            random = np.random.default_rng(number)
            image, labels = scene(random, 240, 320)
            for file, truth in (("exact.png", labels), ("simulated.png", second_opinion(random, labels))):
                if not (folder / "truth" / name / file).exists():
                    codecs.write_labels(registry, folder / "truth" / name / file, truth)
            codecs.write(registry, folder / "images" / f"{name}.png", image, "image")
    return campaign
