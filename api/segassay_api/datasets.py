"""The `dataset` decorator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, overload

from segassay_api.hooks import hookimpl
from segassay_api.plugin import Plugin, check_inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Plugin):
    """A function that `@dataset` has registered to list items."""

    kind: ClassVar[str] = "dataset"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_inputs(self.function, 0, ("host",), "no inputs")

    @hookimpl
    def segassay_datasets(self) -> list["Dataset"]:
        """Register this data set."""
        return [self]


@overload
def dataset(function: Callable[..., Any], /) -> Dataset: ...
@overload
def dataset(*, name: str) -> Callable[[Callable[..., Any]], Dataset]: ...
def dataset(function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
    """Register a function that yields `Item`s, or returns a `Listing` to state their protocol too."""

    def register(function: Callable[..., Any]) -> Dataset:
        return Dataset(function=function, name=name or function.__name__)

    return register if function is None else register(function)
