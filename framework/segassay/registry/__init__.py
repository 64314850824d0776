"""Finding, loading and binding plugins, and observing what they use."""

from collections.abc import Callable
from typing import Any

make_host: Callable[..., Any]
"""Builds the `Host` that a plugin asks for. A host needs the layers above this one, so `segassay` supplies it."""
