"""What a worker is asked to do, and what comes back."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from segassay.messages import describe_error
from segassay_api import InputError, SegassayError

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Task:
    """A call of `function(workspace, *arguments, *constants)`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    setup: "Task | None" = None
    """Runs first, once on each worker. If it fails, so does every task that shares it."""
    workers: int | None = None
    """Only this many workers may take it."""
    constants: tuple[Any, ...] = ()
    """Further arguments, which many tasks share. Each is pickled only once, so none may change."""


Job: TypeAlias = Generator[Task, Any, _Result]
"""Yields tasks one at a time, and gets back each one's result or has its error raised at the `yield`."""


class TaskFailed(SegassayError):
    """A plugin raised, hung or killed its process. The text is the cause."""


@contextmanager
def failing_the_task() -> Iterator[None]:
    """Whatever a method raises in here, it is that method's failure and does not stop the run."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise TaskFailed(describe_error(error)) from error


@dataclass(frozen=True)
class Outcome:
    """A task's value, or its error."""

    value: Any = None
    error: Exception | None = None


def attempt(task: Task, workspace: object) -> Outcome:
    """Run a task here. Bad input and a full disk stay what they are; anything else is the plugin's failure."""
    try:
        return Outcome(task.function(workspace, *task.arguments, *task.constants))
    except InputError as error:
        return Outcome(error=InputError(str(error)))
    except OSError as error:
        return Outcome(error=OSError(error.errno, error.strerror or str(error), error.filename))
    except (Exception, SystemExit) as error:
        return Outcome(error=TaskFailed(describe_error(error)))
