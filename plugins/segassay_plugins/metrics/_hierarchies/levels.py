"""Work that carries over between the levels of a hierarchy or soft boundary map."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from segassay_api import Hierarchy, Panel, intermediate

_Value = TypeVar("_Value")


def merges_done(level: Panel) -> int | None:
    """A number that two levels of a hierarchy share only if their regions are the same. None for other panels."""
    if isinstance(level.segmentation, Hierarchy) and level.threshold is not None:
        return int(np.count_nonzero(level.segmentation.altitudes <= level.threshold))
    return None


def once_for(state: Hashable | None, function: Callable[..., _Value], level: Panel, *args: Hashable) -> _Value:
    """`function(level, *args)`, or what it gave for an earlier level in the same `state`. None is like no other."""
    if state is None or level.whole is None:
        return function(level, *args)
    known, key = _known(level.whole), (function, state, args)
    if key not in known:
        known[key] = function(level, *args)
    return cast(_Value, known[key])


@intermediate
def _known(whole: Panel) -> dict[Hashable, Any]:
    return {}
