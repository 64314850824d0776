"""A campaign's predictions: stored by key in `cache/`, and linked by name in `predictions/`."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR

from segassay.hashing import file_digest, folder_digest, visible_children
from segassay.io import codecs
from segassay.io.ownership import Ownership, unchanged_mask
from segassay.messages import log
from segassay.pipeline.entries import Entries, Entry
from segassay.pipeline.freshness import Freshness
from segassay.pipeline.predictions import Costs, Destination, Predicted, PredictionStore, Request, remove
from segassay.pipeline.store import Store
from segassay.registry.registry import Registry
from segassay_api import InputError
from segassay_api._files import change_time_ns, name_key
from segassay_api.atomic import atomic_write
from segassay_api.video import SEQUENCE_INDEX_FILE

_COPY_MARK = ".segassay-copy"
_MOST_REMEMBERED = 50_000
_UNSAFE = r'^\.|[\x00-\x1f<>:"/\\|?*%]'
if sys.platform == "win32":  # It drops a last dot or space, and takes `aux.png` for a device.
    _UNSAFE += r"|[. ]$|^(?=(?i:con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]|conin\$|conout\$) *(\.|$))."


class RunFolder(PredictionStore):
    """The database holds the digest of every prediction ever made here, and so tells ours from the user's."""

    holds_one_version = False

    def __init__(self, registry: Registry, database: Store, freshness: Freshness, keep: bool) -> None:
        super().__init__(database.folder, freshness, keep)
        self.shown = os.path.join(database.folder, "predictions")
        self._registry, self._database = registry, database
        self._cache = os.path.join(database.folder, "cache")
        self._hashed: dict[tuple[int, ...], str] = {}
        self._folders: set[str] = set()

    def find(self, request: Request) -> Predicted | None:
        stored = self._database.get("predictions", request.key)
        if stored is None:
            return None
        row, evidence = stored
        path = Path(self._stem(request.key) + row.pop("suffix"))
        return Predicted(path, **row, evidence=evidence, complete=self._digest(path) == row["digest"])

    def holds(self, entry: Entry) -> bool:
        return True

    def check(self, folder: str, entries: Entries) -> None:
        self._folders.add(folder)
        _refuse_twins(sorted(self._folders))
        _refuse_twins(entries.labels)
        foreign = [path for path in self._links(folder) if not self._is_ours(path)]
        names = set(map(file_name, entries.labels)) if foreign else set()
        suffixes = ("", *codecs.mask_suffixes(self._registry))
        for path in map(Path, foreign):
            if path.parent != Path(self.shown, folder):
                continue
            if any(path.name.removesuffix(suffix) in names for suffix in suffixes):
                self._make_way(path)

    def discard(self, requests: Sequence[Request]) -> None:
        for request in requests:
            if request.entry.is_video:  # An image's file is replaced in one step.
                self._check_linked_frames(request)
                remove(self.destination(request).stem)

    def destination(self, request: Request) -> Destination:
        name = request.key if self.keep else f"{request.key}-{request.entry.number}"
        return Destination(Path(self._stem(name)))

    def record(self, request: Request, predicted: Predicted) -> None:
        if predicted.damage:
            raise InputError(predicted.damage)
        _, dot, suffix = predicted.path.name.partition(".")
        row = {
            "suffix": dot + suffix,
            "digest": predicted.digest,
            "seconds": predicted.seconds,
            "peak_memory": predicted.peak_memory,
        }
        rows = [(request.key, row, predicted.evidence)]
        replaced = self._database.get("predictions", request.key)
        if replaced and replaced[0]["digest"] != predicted.digest:  # A link to its file may outlive it.
            rows.append((f"replaced-{replaced[0]['digest']}", *replaced))
        self._database.put("predictions", rows)
        if "_made" in vars(self):
            self._made.add(_shortened(predicted.digest))

    def show(self, predicted: Predicted, folder: str, entry: Entry) -> str | None:
        if not self.keep:
            return None
        link = os.path.join(self.shown, folder, file_name(entry.label) + "".join(predicted.path.suffixes))
        if os.path.lexists(link):
            if os.path.exists(link) and os.path.samefile(link, predicted.path):
                return link
            if not os.path.islink(link) and self._digest(link) == predicted.digest:  # The folder has been copied.
                return link
            if not self._is_ours(link):
                self._make_way(Path(link))
            remove(Path(link))
        _link(predicted.path, link)
        return link

    def hide_others(self, folder: str, costs: Costs) -> None:
        if sum(1 for _ in self._links(folder)) == costs.shown:
            return
        for path in set(self._links(folder)).difference(costs.files):
            if self._is_ours(path):
                remove(Path(path))

    @cached_property
    def _made(self) -> set[int]:
        return {_shortened(row["digest"]) for row in self._database.values("predictions")}

    def _links(self, folder: str) -> Iterator[str]:
        """Everything in a method's folder that may be a prediction. Its own sub-folders may be those of a sweep."""
        top = os.path.join(self.shown, folder)
        for parent, folders, files in os.walk(top):
            yield from (os.path.join(parent, name) for name in (*files, *folders) if not name.startswith("."))
            folders[:] = [name for name in folders if not Path(parent, name, SEQUENCE_INDEX_FILE).is_file()]

    def _is_ours(self, path: str) -> bool:
        found = self._digest(path)
        if found is None:  # It is a link whose frames have left the cache.
            return self._leads_into_cache(path)
        if _shortened(found) in self._made:
            return True
        return self._leads_into_cache(path) and os.path.isdir(path) and not self._changed_frames(Path(path))

    def _leads_into_cache(self, link: str | Path) -> bool:
        """Whether this is a link into the cache, or a copy that was made in place of one."""
        is_copy = os.path.isfile(os.path.join(link, _COPY_MARK))
        return is_copy or Path(os.path.realpath(link)).is_relative_to(os.path.realpath(self._cache))

    def _changed_frames(self, sequence: Path) -> list[Path]:
        """The files that keep a sequence from being made again. Frames that were merely deleted do not."""
        files = [path for path in visible_children(sequence) if path.name != SEQUENCE_INDEX_FILE]
        return [path for path in files if unchanged_mask(self._registry, path) is None]

    def _check_linked_frames(self, request: Request) -> None:
        """A frame that is corrected through a link lies in the cache, even after the link has been moved."""
        stored = self.find(request)
        if self.keep and stored and not stored.complete and (stored.path / SEQUENCE_INDEX_FILE).is_file():
            for path in self._changed_frames(stored.path):
                raise Ownership(self.output, "run").refusal(path)

    def _make_way(self, path: Path) -> None:
        """Stop at the user's file. One that no longer decodes is damaged rather than corrected, and is set aside."""
        if path.is_dir() and self._leads_into_cache(path):
            path = self._changed_frames(path)[0]
        elif path.is_file() and self._is_damaged(path):
            aside = path.with_name(f"{path.name}.damaged")
            log.warning(f"{path} is damaged, so it is made again. The damaged file is now {aside.name}.")
            path.rename(aside)
            return
        raise Ownership(self.output, "run").refusal(path)

    def _is_damaged(self, path: Path) -> bool:
        """Only a file that is still linked to the cache is known to have been ours."""
        if path.stat().st_nlink < 2 or path.with_name(f"{path.name}.damaged").exists():
            return False
        try:
            codecs.read(self._registry, path, "labels")
        except InputError:
            return True
        return False

    def _digest(self, path: str | Path) -> str | None:
        """None if nothing is there. A file in the cache and its link are one, and are hashed once."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        if S_ISDIR(status.st_mode):
            return folder_digest(Path(path))
        version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, change_time_ns(path, status)
        found = self._hashed.get(version) or file_digest(path)
        if status.st_ino and len(self._hashed) < _MOST_REMEMBERED:
            self._hashed[version] = found
        return found

    def _stem(self, name: str) -> str:
        return os.path.join(self._cache, name[0], name)


def file_name(name: str) -> str:
    """A name as one safe component of a path: `a/b` becomes `a%2Fb`."""
    return re.sub(_UNSAFE, lambda match: f"%{ord(match[0]):02X}", name)


def _shortened(digest: str) -> int:
    """As a number, 120 bits of a digest take a third of its memory."""
    return int(digest[:30], 16)


def _refuse_twins(names: Iterable[str]) -> None:
    """Stop if two names would be one file, so that one prediction would be shown and exported for both."""
    if name_key("A") != name_key("a"):
        return
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(name_key(name), name)) != name:
            raise InputError(
                f"{other} and {name} differ only in capital letters, so on this system their predictions would share "
                "a file. Rename one of them."
            )


def _link(target: Path, link: str) -> None:
    """Link to a file or folder in the cache, or copy it where that cannot be done."""
    if not os.path.isdir(folder := os.path.dirname(link)):
        os.makedirs(folder)
    with suppress(OSError):  # This file system has no links.
        if not target.is_dir():
            os.link(target, link)
            return
        if sys.platform != "win32":  # There a link to a folder needs a privilege that few users have.
            os.symlink(os.path.relpath(target, folder), link, target_is_directory=True)
            return
    with atomic_write(Path(link)) as draft:
        if target.is_dir():
            shutil.copytree(target, draft)
            (draft / _COPY_MARK).touch()
        else:
            shutil.copyfile(target, draft)
