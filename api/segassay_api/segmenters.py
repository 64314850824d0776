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
_ITEM_INPUTS = ("name", "spacing", "facts")


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmenter(Plugin):
    """A function that `@segmenter` has registered, with its options."""

    kind: ClassVar[str] = "segmenter"
    setup: Callable[..., Any] | None = None
    prepare: Callable[..., Any] | None = None
    version: Callable[..., str] | None = None
    workers: int | None = None
    raw: bool = False
    batch: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        usage = "(image, model)" if self.setup else "(image)"
        named = ("host", "scribbles", *self.prompt_inputs, *self.item_inputs(self.function))
        check_inputs(self.function, 2 if self.setup else 1, named, usage)
        if self.setup:
            check_inputs(self.setup, 0, ("host",), "no inputs")
        if self.prepare and not self.setup:
            named = ("host", *self.item_inputs(self.prepare))
            check_inputs(self.prepare, 1, named, "(image), as there is no setup to give it a model")
        if self.version:
            check_inputs(self.version, 0, (), "no inputs")
        if self.workers is not None and self.workers < 1:
            raise PluginError(f"workers of {self.name} must be at least 1.")
        if self.batch is not None and (type(self.batch) is not int or self.batch < 1):
            raise PluginError(f"batch of {self.name} must be a number of images, such as 8.")
        if self.batch and (self.video or self.interactive):
            raise PluginError(f"{self.name} takes a video or prompts, so it cannot take a batch. Leave batch out.")

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The segmenter's function, and its `prepare`, `setup` and `version` if it has them."""
        return tuple(function for function in (self.function, self.prepare, self.setup, self.version) if function)

    @property
    def prompt_inputs(self) -> tuple[str, ...]:
        """Which of `prompts` and `state` it takes besides its image and model, which may have any name."""
        names = [name for name in arguments_of(self.function)[0] if name not in ("host", "scribbles")]
        return tuple(name for name in names[2 if self.setup else 1 :] if name in ("prompts", "state"))

    def item_inputs(self, function: Callable[..., Any]) -> tuple[str, ...]:
        """Which of `name`, `spacing` and `facts` one of its functions takes after the image."""
        names = [name for name in arguments_of(function)[0] if name not in ("host", "scribbles")]
        return tuple(name for name in names[1:] if name in _ITEM_INPUTS)

    @property
    def interactive(self) -> bool:
        """Whether it takes scribbles or prompts."""
        return "scribbles" in arguments_of(self.function)[0] or "prompts" in self.prompt_inputs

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
    version: Callable[..., str] | None = ...,
    workers: int | None = ...,
    raw: bool = ...,
    batch: int | None = ...,
) -> Callable[[Callable[..., Any]], Segmenter]: ...
def segmenter(function: Callable[..., Any] | None = None, /, *, name: str | None = None, **options: Any) -> Any:
    """Register a function from an `Image` to `Labels`, `Probabilities`, a dict of scored objects or a `Hierarchy`.

    A generator from frames to labels is a video segmenter. A function with an input named `scribbles` (labels
    where the user drew, 0 elsewhere) or `prompts` (points, boxes and scribbles, in order) is an interactive one.
    An input named `state` is a dict that is kept from one prompt to the next. Inputs named `name`, `spacing` and
    `facts` receive those of the item, in `prepare` too.

    Args:
        name: Defaults to the function's name.
        setup: Loads a model, once a worker and outside the timeout. The function gets the result after the image.
        prepare: Runs once an image, however often the scribbles change. The function gets its result in place
            of the image. If it takes a second input, that is the model.
        version: Returns a text, such as a hub model's revision. When that changes, results are computed again.
        workers: The most workers that may run it at once, such as 1 for one GPU.
        raw: Receive `Pixels` as the file holds them (grey, 16-bit, 3-D) in place of 8-bit RGB.
        batch: Receive a list of up to this many images of one shape, and return a result for each. `name`,
            `spacing` and `facts` are then lists too. A batch that fails is tried again one image at a time.
    """

    def register(function: Callable[..., Any]) -> Segmenter:
        return Segmenter(function=function, name=name or function.__name__, **options)

    return register if function is None else register(function)
