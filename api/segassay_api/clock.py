"""Lets one-off work, such as compiling, stay outside an item's timeout and timing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

pauses: list[Callable[[], AbstractContextManager[None]]] = []
"""Whoever times plugins adds a context manager here that stops its clock."""


@contextmanager
def untimed() -> Iterator[None]:
    """Stop the item's clock for the duration of the block."""
    with ExitStack() as stack:
        for pause in pauses:
            stack.enter_context(pause())
        yield
