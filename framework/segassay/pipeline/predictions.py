"""The first cached stage: running a method on an item, unless its prediction is already stored."""

import os
import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from segassay.hashing import digest, file_digest, folder_digest
from segassay.pipeline import steps
from segassay.pipeline.cache import Cache
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions, External, Method
from segassay.pipeline.steps import Lookups, Predicted, steps_for
from segassay.workers.tasks import Job, Task
from segassay_api.atomic import atomic_write
from segassay_api.plugin import arguments_of


@dataclass
class Setups:
    """One set-up task for each distinct model, shared by the variants of a sweep."""

    seed: int = 0
    _tasks: dict[str, Task] = field(default_factory=dict)

    def of(self, method: Method) -> Task | None:
        if not isinstance(method, Computed) or not (setup := method.segmenter.plugin.setup):
            return None
        bound = method.segmenter
        key = repr((bound.plugin.name, [bound.values[name] for name in arguments_of(setup)[1]]))
        return self._tasks.setdefault(key, Task(steps.set_up, (bound, self.seed)))

    def task(self, method: Computed | External, function: Callable[..., object], *arguments: object) -> Task:
        workers = method.segmenter.plugin.workers if isinstance(method, Computed) else None
        return Task(function, arguments, self.of(method), workers)


@dataclass
class Predictions:
    cache: Cache
    setups: Setups
    keep: bool
    computed: int = 0

    def key(self, entry: Entry, method: Computed | External, conditions: Conditions) -> Job[str]:
        parts = [self.cache.digests.method(method), (yield from self.cache.image(entry))]
        if isinstance(method, Computed) and method.clicks:
            parts += [(yield from self.cache.truths(entry)), digest(conditions.protocol)]
        if conditions.protocol.task == "video":
            parts.append(self.cache.digests.video_code)
        return digest(parts, conditions.seed, conditions.protocol.resize)

    def stored(self, key: str) -> Predicted | None:
        row = self.cache.get("predictions", key)
        return row and Predicted(Path(f"{self._stem(key)}{row.pop('suffix')}"), **row)

    def compute(self, key: str, entry: Entry, method: Computed | External, conditions: Conditions) -> Job[Predicted]:
        stem = self._stem(key if self.keep else f"{key}-{entry.number}")
        task = self.setups.task(method, steps_for(conditions.protocol).predict, entry, stem)
        done: tuple[Predicted, Lookups] = yield replace(task, constants=(method, conditions))
        predicted, lookups = done
        row = {
            "suffix": predicted.path.name.removeprefix(stem.name),
            **{name: value for name, value in vars(predicted).items() if name != "path"},
        }
        self.cache.put("predictions", [(key, row, lookups)])
        self.computed += 1
        return predicted

    def show(self, predicted: Predicted, folder: str, item: str) -> str | None:
        """Link a prediction under a readable name, and return that."""
        if not self.keep:
            return None
        link = os.path.join(self.shown, folder, file_name(item) + "".join(predicted.path.suffixes))
        if os.path.lexists(link):
            if os.path.exists(link) and os.path.samefile(link, predicted.path):
                return link
            remove(Path(link))
        _link(predicted.path, Path(link))
        return link

    def hide_others(self, folder: str, current: Collection[str]) -> None:
        """Take away the links to predictions that no longer hold, or whose items have gone."""
        for parent, folders, files in os.walk(os.path.join(self.shown, folder)):
            for path in {os.path.join(parent, name) for name in (*folders, *files)}.difference(current):
                if os.path.islink(path) or (os.path.isfile(path) and os.stat(path).st_nlink > 1):
                    os.unlink(path)

    @cached_property
    def shown(self) -> str:
        return os.path.join(self.cache.store.folder, "predictions")

    def _stem(self, key: str) -> Path:
        return Path(self.cache.store.folder, "cache", key[0], key)


def is_intact(predicted: Predicted) -> bool:
    path = predicted.path
    return path.exists() and (folder_digest if path.is_dir() else file_digest)(path) == predicted.digest


def remove(prediction: Path) -> None:
    if prediction.is_dir() and not prediction.is_symlink():
        shutil.rmtree(prediction)
    else:
        prediction.unlink(missing_ok=True)


def file_name(name: str) -> str:
    """A name as one safe component of a path."""
    return re.sub(r'^\.|[\x00-\x1f<>:"/\\|?*%]', lambda match: f"%{ord(match[0]):02X}", name)


def _link(target: Path, link: Path) -> None:
    os.makedirs(link.parent, exist_ok=True)
    try:
        if target.is_dir():
            link.symlink_to(os.path.relpath(target, link.parent), target_is_directory=True)
        else:
            link.hardlink_to(target)
    except OSError:  # This file system has no links.
        with atomic_write(link) as draft:
            (shutil.copytree if target.is_dir() else shutil.copyfile)(target, draft)
