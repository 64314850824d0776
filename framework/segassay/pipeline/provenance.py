"""What a run records about itself, in run.json: versions, parameters, seeds, inputs and costs."""

import importlib.metadata
import os
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from segassay.compact import ByName, LazyList
from segassay.io.parts import source_record
from segassay.pipeline.cache import Cache
from segassay.pipeline.methods import Computed, External, Method, Saved
from segassay.pipeline.planning import Plan
from segassay.pipeline.predictions import Costs
from segassay.scoring.records import mean
from segassay_api import Source
from segassay_api.hooks import PROJECT

Names = Mapping[tuple[str, str], Method]
"""Each method by its name and the label of its variant."""


def run_record(
    datasets: Mapping[str, Any],
    methods: Names,
    origin: Mapping[str, Any],
    campaign: str | None = None,
    seeds: Sequence[int] = (),
    rank_by: str | None = None,
) -> dict[str, Any]:
    """Return the content of run.json."""
    described: dict[str, Any] = {}
    for (name, label), method in methods.items():
        described.setdefault(name, {"parameters": {}})["parameters"][label] = _parameters(method)
    return {
        "versions": _versions(),
        "origin": origin,
        "campaign": campaign,
        "seeds": list(seeds) or [0],
        "rank_by": rank_by,
        "methods": described,
        "datasets": datasets,
    }


def origin_record(folder: Path, base: Path, truths: Sequence[object] = ()) -> dict[str, Any]:
    """Where a run was made, so that its inputs can be found again after the project has moved.

    Args:
        folder: The run folder.
        base: What relative paths start from: the campaign file's folder, or the working directory.
        truths: The truths that `score` was given.
    """
    locations = [os.path.abspath(truth) for truth in truths if isinstance(truth, str | os.PathLike)]
    return {"folder": os.path.abspath(folder), "base": os.path.abspath(base), "truths": locations}


def dataset_record(plan: Plan, methods: Names, costs: Mapping[Method, Costs], cache: Cache) -> dict[str, Any]:
    """Return the part of run.json for one data set: its items' files and each method's costs."""
    entries, inside = plan.entries, f"{cache.store.folder}{os.sep}"
    repeats = len(entries.seeds)

    def inputs(position: int) -> dict[str, Any]:
        item = entries.items.at(position // repeats)
        files: dict[str, Any] = {"image": source_record(item.image), "truths": list(map(source_record, item.truths))}
        if item.spacing or (item.image is not None and not files["image"]):
            files["needs_listing"] = True  # Its files do not tell all about it.
        return files | cache.known(entries.first_number + position // repeats)

    def predictions(cost: Costs, saved: Mapping[str, Source | None]) -> Iterator[tuple[str, str]]:
        for position, label in enumerate(entries.labels):
            if file := cost.files.get(position) or source_record(saved.get(entries.items.names[position // repeats])):
                yield label, file.removeprefix(inside)

    names = {method: key for key, method in methods.items()}
    described: dict[str, Any] = {}
    for planned in plan.planned_methods:
        cost = costs.get(planned.method) or Costs()
        name, label = names[planned.method]
        described.setdefault(name, {})[label] = {
            "seconds": mean(cost.seconds),
            "peak_memory": cost.peak_memory,
            "predictions": ByName.packed(predictions(cost, planned.saved)),
        }
    return {"items": ByName(entries.labels, LazyList(range(len(entries)), inputs)), "methods": described}


def _parameters(method: Computed | External | Saved) -> dict[str, Any]:
    if isinstance(method, Computed):
        values = {"segmenter": method.segmenter.plugin.name, **method.segmenter.values}
        threshold = method.options.get("object_threshold")
        return values if threshold is None else {**values, "threshold": threshold}
    if isinstance(method, External):
        return {"command": method.arguments}
    return {"predictions": method.location, **method.options}


def _versions() -> dict[str, str]:
    """Python, segassay, its libraries, and every installed plugin package."""
    needed = (line for line in importlib.metadata.requires(PROJECT) or () if "extra ==" not in line)
    names = {re.split(r"[^\w.-]", line)[0] for line in needed}
    names |= {"opencv-python", "opencv-contrib-python", "opencv-contrib-python-headless"}  # Any build gives `cv2`.
    names |= {entry.dist.name for entry in importlib.metadata.entry_points(group=PROJECT) if entry.dist}
    found = (each for name in sorted(names) for each in list(importlib.metadata.distributions(name=name))[:1])
    return {"python": platform.python_version(), **dict(map(_name_and_version, found))}


def _name_and_version(distribution: importlib.metadata.Distribution) -> tuple[str, str]:
    """Its `metadata` would parse the whole description too, which is slow."""
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    fields = dict(re.findall(r"^(Name|Version): *(\S+)", text.partition("\n\n")[0], re.MULTILINE))
    return fields.get("Name", ""), fields.get("Version", "")
