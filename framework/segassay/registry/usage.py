"""The record of what a plugin has used so far in this process."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

UseKind: TypeAlias = Literal[
    "file", "type", "time", "listing", "own", "passed", "variable", "library", "metric", "segmenter"
]


class Use(NamedTuple):
    """One thing that a plugin turned to.

    | kind | the plugin | name |
    |---|---|---|
    | file | read it, or tried to | a path |
    | type | asked whether it exists | a path |
    | time | asked for its size or age | a path |
    | listing | listed it | a path |
    | own | read back what it had just written | a path |
    | passed | named it in the arguments of a child process | a path |
    | variable | read it from the environment | its name |
    | library | imported it | a top-level module |
    | metric, segmenter | asked the host for it | a spec |
    """

    kind: UseKind
    name: str
    seen: str | None = None
    """A path's fingerprint at that moment. None stands for whatever it is when the result is stored."""


class Usage:
    """What a plugin, or the import of a module, has used.

    It only grows. A plugin may keep what it read for one item and use it for the next, so each result depends on all
    that came before it.
    """

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.is_library = False
        """An installed library counts by its version, and not by the files that it reads as it is imported."""
        self._noted: set[tuple[str, str]] = set()
        self._included: dict[Usage, None] = {}

    def __contains__(self, kind_and_name: tuple[str, str]) -> bool:
        return kind_and_name in self._noted

    def note(self, kind: UseKind, name: str, seen: str | None = None) -> None:
        """Add a use. Only the first of a kind and name counts."""
        if (kind, name) not in self._noted:
            self._noted.add((kind, name))
            self.uses.append(Use(kind, name, seen))

    def include(self, other: "Usage") -> None:
        """Depend also on all that `other` has used and will use, such as a module that this one imports."""
        self._included[other] = None

    def includes(self, other: "Usage") -> bool:
        """Return whether `include` has been called with `other`."""
        return other in self._included

    def new_uses(self, taken: "dict[Usage, int]") -> Iterator[Use]:
        """Yield the uses, included ones too, that are not yet counted in `taken`, and count them."""
        pending, seen = [self], {self}
        while pending:
            usage = pending.pop()
            new = usage.uses[taken.get(usage, 0) :]
            taken[usage] = taken.get(usage, 0) + len(new)
            yield from (use for use in new if use.kind == "library" or not usage.is_library)
            others = [other for other in list(usage._included) if other not in seen]
            seen.update(others)
            pending += others
