"""`segment` may replace its own earlier output, and never a photograph or somebody's truth."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from segassay.hashing import file_digest
from segassay.io import codecs
from segassay.registry.registry import Registry
from segassay_api import InputError
from segassay_api.atomic import atomic_write
from segassay_api.codecs import Writes


class Ownership:
    """Masks say who wrote them. Pictures and hierarchies cannot, so a hidden file in `folder` lists their digests."""

    def __init__(self, registry: Registry, folder: Path) -> None:
        self._registry, self._ledger = registry, folder / ".segassay-written"

    def refuse_foreign(self, targets: Iterable[Path]) -> None:
        for target in targets:
            if target.exists() and not self.owns(target):
                raise InputError(f"{target} exists and was not written by `segment`. Choose another output folder.")

    def owns(self, path: Path) -> bool:
        if self._listed and path.is_file() and file_digest(path) in self._listed:
            return True
        try:
            return "segmenter" in getattr(codecs.read(self._registry, path, "labels"), "provenance", ())
        except InputError:
            return False

    def write(self, path: Path, data: object, kind: Writes) -> None:
        """The file is listed before it gets its name, so an interruption never leaves one that is not."""
        with atomic_write(path) as draft:
            codecs.write(self._registry, draft, data, kind)
            with self._ledger.open("a") as ledger:
                ledger.write(f"{file_digest(draft)}\n")

    @cached_property
    def _listed(self) -> set[str]:
        return set(self._ledger.read_text(errors="replace").split()) if self._ledger.is_file() else set()
