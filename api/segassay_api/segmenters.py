"""The `segmenter` decorator."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, overload

from segassay_api.errors import PluginError
from segassay_api.hooks import hookimpl
from segassay_api.plugin import Plugin, arguments_of, check_inputs

OBJECT, BACKGROUND = 1, 2
"""The scribble labels that mark one object and its background. 0 is unmarked."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmenter(Plugin):
    """A function that `@segmenter` has registered, with its options."""

    kind: ClassVar[str] = "segmenter"
    setup: Callable[..., Any] | None = None
    prepare: Callable[..., Any] | None = None
    workers: int | None = None
    raw: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        usage = "(image, model)" if self.setup else "(image)"
        check_inputs(self.function, 2 if self.setup else 1, ("host", "scribbles"), usage)
        if self.setup:
            check_inputs(self.setup, 0, ("host",), "no inputs")
        if self.workers is not None and self.workers < 1:
            raise PluginError(f"workers of {self.name} must be at least 1.")

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The segmenter's function, and its `prepare` and `setup` if it has them."""
        return tuple(function for function in (self.function, self.prepare, self.setup) if function)

    @property
    def interactive(self) -> bool:
        """Whether it takes scribbles."""
        return "scribbles" in arguments_of(self.function)[0]

    @property
    def video(self) -> bool:
        """Whether it is a generator, which takes the frames of a shot as one stream."""
        return inspect.isgeneratorfunction(self.function)

    @hookimpl
    def segassay_segmenters(self) -> list["Segmenter"]:
        """Register this segmenter."""
        return [self]


@overload
def segmenter(function: Callable[..., Any], /) -> Segmenter: ...
@overload
def segmenter(
    *,
    name: str | None = ...,
    setup: Callable[..., Any] | None = ...,
    prepare: Callable[..., Any] | None = ...,
    workers: int | None = ...,
    raw: bool = ...,
) -> Callable[[Callable[..., Any]], Segmenter]: ...
def segmenter(function: Callable[..., Any] | None = None, /, *, name: str | None = None, **options: Any) -> Any:
    """Register a function from an `Image` to `Labels` or a `Hierarchy`.

    A generator from frames to labels is a video segmenter. A function with an input named `scribbles` (labels
    where the user drew, 0 elsewhere) is an interactive one.

    Args:
        name: Defaults to the function's name.
        setup: Loads a model, once a worker and outside the timeout. The function gets the result after the image.
        prepare: Runs once an image, however often the scribbles change. The function gets its result in place
            of the image.
        workers: The most workers that may run it at once, such as 1 for one GPU.
        raw: Receive `Pixels` as the file holds them (grey, 16-bit, 3-D) in place of 8-bit RGB.
    """

    def register(function: Callable[..., Any]) -> Segmenter:
        return Segmenter(function=function, name=name or function.__name__, **options)

    return register if function is None else register(function)
