"""What a rule of the protocol is, and what it gets to see."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from segassay.protocol.survey import Survey, labels_in
from segassay.registry.binding import Bound
from segassay_api import Metric, Task
from segassay_api.protocol import TASKS

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Rule(Generic[_Input, _Result]):
    """One row of a rule table. The manual shows its name, its test's docstring and its outcome."""

    name: str
    test: Callable[[_Input], _Result | None]
    """Returns None where the rule does not apply."""
    outcome: str
    settles: str = ""
    """For a settling rule, the option that it fills in. It is skipped once that option has a value."""

    @property
    def condition(self) -> str:
        """When the rule applies, in the manual's words."""
        return " ".join((inspect.getdoc(self.test) or "").partition("\n\n")[0].split())


class Decision(NamedTuple):
    """What a settling rule found: values for fields of the protocol, and a note that tells the user."""

    values: Mapping[str, Any]
    note: str = ""
    certain: bool = True
    """False if the truths only make it likely, so that a prediction which contradicts it should stop the run."""


@dataclass
class Evidence:
    """All that is known before scoring: the user's options, the metrics, the masks, and what earlier rules found."""

    given: Mapping[str, Any]
    metrics: Sequence[Bound[Metric]]
    masks: Survey
    found: dict[str, Any] = field(default_factory=dict)

    def option(self, name: str) -> Any:
        """The value that was given or found, or None."""
        return self.given.get(name, self.found.get(name))

    @property
    def task(self) -> Task | None:
        """The task, once it is settled."""
        task: Task | None = self.option("task")
        return task

    @property
    def suited(self) -> list[Task]:
        """The tasks that suit all the metrics."""
        return suited_tasks(self.metrics)

    @property
    def true_labels(self) -> set[int]:
        """The labels of all truths, void aside."""
        return labels_in(self.masks.truths) - {self.given.get("ignore")}


def suited_tasks(metrics: Sequence[Bound[Metric]]) -> list[Task]:
    """Return the tasks that suit all of these metrics."""
    return [task for task in TASKS if all(task in bound.plugin.tasks for bound in metrics)]
