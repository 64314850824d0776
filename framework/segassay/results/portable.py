"""How scores take their metrics along when they are pickled, as into a checkpoint or out of a process pool."""

import pickle
from dataclasses import dataclass, replace
from typing import Any, Self

from segassay.protocol.resolving import ScoringConfig
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry, load_registry
from segassay_api import Metric


@dataclass(frozen=True)
class PortableConfig:
    """A bound metric unpickles only on a run's own workers. This names the metrics, and holds the user's plugins."""

    without_metrics: ScoringConfig
    metrics: list[tuple[str, dict[str, Any], str]]
    """The name, the parameters and the spec of each."""
    registry: tuple[bytes, bool]

    @classmethod
    def of(cls, config: ScoringConfig) -> Self:
        """Prepare a configuration for pickling."""
        metrics = [(bound.plugin.name, dict(bound.values), bound.text) for bound in config.metrics]
        return cls(replace(config, metrics=()), metrics, config.metrics[0].registry.pack())

    def restored(self) -> ScoringConfig:
        """Return the configuration with its metrics bound in this process."""
        extras, overriding = self.registry
        registry = Registry(pickle.loads(extras), overriding) if extras else load_registry()
        metrics = (Bound(registry, registry.get(Metric, name), values, text) for name, values, text in self.metrics)
        return replace(self.without_metrics, metrics=tuple(metrics))
