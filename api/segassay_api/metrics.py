"""The `metric` decorator."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from segassay_api.errors import PluginError
from segassay_api.hooks import hookimpl
from segassay_api.panel import Panel
from segassay_api.plugin import Plugin, check_inputs
from segassay_api.pooling import Better, LevelPooling
from segassay_api.protocol import TASKS, Task
from segassay_api.video import Clip

Needs: TypeAlias = Literal["truth", "image", "scores", "probabilities"]
Accepts: TypeAlias = Literal["labels", "levels", "boundaries"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric(Plugin):
    """A function that `@metric` has registered, with all that was declared about it."""

    kind: ClassVar[str] = "metric"
    better: Better
    range: tuple[float, float]
    unit: str
    tasks: Collection[Task]
    default_for: Collection[Task]
    binary: bool
    handles_empty: bool
    worst: float | Callable[..., Any]
    pool: Callable[..., Any] | None
    lower_parts: Collection[str]
    neutral_parts: Collection[str]
    part_ranges: Mapping[str, tuple[float, float]]
    levels: LevelPooling | None
    accepts: Collection[Accepts]
    needs: Collection[Needs]
    ranks: bool
    primary: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        check_inputs(self.function, 1, ("host",), "(pair), (panel) or (clip)")
        if self.better not in get_args(Better):
            raise PluginError(f'better of {self.name} must be "higher", "lower" or "near zero".')
        if isinstance(self.tasks, str) or not {*self.tasks, *self.default_for} <= set(TASKS):
            raise PluginError(f"tasks and default_for of {self.name} must be lists of {', '.join(TASKS)}.")
        if self.pool and not callable(self.worst):
            raise PluginError(f"{self.name} pools, so it needs worst=, a function that gives a failed item's counts.")
        if not callable(self.worst) and not math.isfinite(self.worst):
            raise PluginError(
                f"{self.name} needs a finite value for items that fail: give range=(low, high), or worst=."
            )
        if self.takes_panel and self.binary:
            raise PluginError(f"{self.name} is binary, so it must take a Pair.")

    def better_for(self, part: str | None) -> Better:
        """Return which values of a part are better. A neutral part is ordered as the metric is."""
        return "lower" if part in self.lower_parts else self.better

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The metric's function, and those that give its worst value and pool its counts."""
        levels = (self.levels.pool, self.levels.extra) if self.levels else ()
        return tuple(function for function in (self.function, self.worst, self.pool, *levels) if callable(function))

    @cached_property
    def takes_panel(self) -> bool:
        """Whether it takes a `Panel`, and so sees all annotators at once."""
        parameters = inspect.signature(self.function).parameters.values()
        return any(parameter.annotation in (Panel, "Panel") or parameter.name == "panel" for parameter in parameters)

    @cached_property
    def takes_clip(self) -> bool:
        """Whether it takes a `Clip`, and so scores videos."""
        parameters = inspect.signature(self.function).parameters.values()
        return any(parameter.annotation in (Clip, "Clip") or parameter.name == "clip" for parameter in parameters)

    @hookimpl
    def segassay_metrics(self) -> list["Metric"]:
        """Register this metric."""
        return [self]


def metric(
    *,
    better: Better,
    range: tuple[float, float] = (-math.inf, math.inf),
    name: str | None = None,
    unit: str = "",
    tasks: Collection[Task] = TASKS,
    default_for: Collection[Task] = (),
    binary: bool = False,
    handles_empty: bool = False,
    worst: float | Callable[..., Any] | None = None,
    pool: Callable[..., Any] | None = None,
    lower_parts: Collection[str] = (),
    neutral_parts: Collection[str] = (),
    part_ranges: Mapping[str, tuple[float, float]] | None = None,
    levels: LevelPooling | None = None,
    accepts: Collection[Accepts] = ("labels", "levels"),
    needs: Sequence[Needs] = ("truth",),
    ranks: bool = True,
    primary: bool = False,
) -> Callable[[Callable[..., Any]], Metric]:
    """Register a function from a `Pair`, a `Panel` or a `Clip` to a number. NaN means undefined.

    To list objects too, return `Score(value, details={"rows": [...]})` with a dict for each object.

    Args:
        better: "higher", "lower", or for a signed error "near zero".
        range: The values that it can take.
        name: Defaults to the function's name.
        unit: Such as "bits". "length" stands for the unit of the spacing.
        tasks: The tasks that it suits.
        default_for: The tasks that report it when the user names no metric.
        binary: It compares two boolean masks: the foregrounds, or each class of a semantic task. It is only called
            if both hold something: two empty masks are undefined, and one empty mask scores `worst`.
        handles_empty: A binary metric is called for empty masks too, since its definition covers them.
        worst: What a miss or a failed item counts as; by default the bad end of `range`. It may be a function
            of the pair or panel, which then has a truth but no prediction.
        pool: The function returns `Counts`, and `pool` turns a list of them into a number or a `Score`.
        lower_parts: Parts of that `Score` for which lower is better, whatever `better` says.
        neutral_parts: Parts that only describe the prediction, so that no value is better.
        part_ranges: The range of each part whose range is not the metric's. Intervals are kept within it.
        levels: Its own way to sum up a hierarchy's levels.
        accepts: Single label maps, "levels" (hierarchies and stacks), soft "boundaries".
        needs: Which of the "truth", the "image", the class "probabilities" and the objects' confidence "scores" it
            reads. One that needs scores is the default for predictions that have them.
        ranks: False if a useless segmentation can score perfectly. Sweeps are then not chosen by it unless asked.
        primary: Its benchmark ranks methods by it, as DAVIS does by J&F. It then ranks wherever it is listed, unless
            `rank_by` names another.
    """

    def register(function: Callable[..., Any]) -> Metric:
        return Metric(
            function=function,
            name=name or function.__name__,
            better=better,
            range=range,
            unit=unit,
            tasks=tasks,
            default_for=default_for,
            binary=binary,
            handles_empty=handles_empty,
            worst=range[0 if better == "higher" else 1] if worst is None else worst,
            pool=pool,
            lower_parts=lower_parts,
            neutral_parts=neutral_parts,
            part_ranges=part_ranges or {},
            levels=levels,
            accepts=accepts,
            needs=needs,
            ranks=ranks,
            primary=primary,
        )

    return register
