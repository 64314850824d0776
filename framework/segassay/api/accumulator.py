"""Scoring inside a training loop."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from segassay.protocol.options import bind_metrics, bind_options
from segassay.protocol.presets import with_preset_metrics, with_preset_options
from segassay.protocol.resolving import ScoringConfig
from segassay.protocol.task_choice import task_from_metrics
from segassay.registry.registry import Extra, load_registry
from segassay.results.scores import Scores
from segassay.scoring.arrays import resolve_for_arrays, score_arrays
from segassay.scoring.records import Record
from segassay_api import InputError, Mask, Metric


class Accumulator:
    """Collects results pair by pair or batch by batch, keeping no pixels. It gives what `score` gives for a folder.

    Args:
        metrics: Specs such as "miou"; by default the task's usual ones.
        ndim: The axes of one item, 2 for images and 3 for volumes. Any further leading axes are a batch.
        plugins: Plugin files or decorated functions.
        options: The protocol, as for `score`.
    """

    def __init__(
        self, metrics: Iterable[str | Metric] = (), *, ndim: int = 2, plugins: Iterable[Extra] = (), **options: Any
    ) -> None:
        specs = [metrics] if isinstance(metrics, str) else list(metrics)
        self._recipe = specs, ndim, list(plugins), options
        self._registry = load_registry([*self._recipe[2], *(spec for spec in specs if isinstance(spec, Metric))])
        self._metrics, self._ndim = bind_metrics(self._registry, specs), ndim
        self._options = with_preset_options(self._registry, bind_options(options))
        if not self._options.get("task") and not task_from_metrics(self._metrics, self._options):
            raise InputError("One batch cannot tell what labels mean. Give task=, such as task='binary'.")
        self._config: ScoringConfig | None = None
        self._records: list[list[Record]] = []

    def update(self, pred: ArrayLike, truth: ArrayLike) -> None:
        """Add one item or a batch."""
        predictions, truths = np.asarray(pred), np.asarray(truth)
        batch = truths.shape[: -self._ndim]
        if predictions.shape[: -self._ndim] != batch:
            raise InputError(
                f"The prediction has shape {predictions.shape}, but the truth has {truths.shape}. "
                "For class scores, take the argmax first."
            )
        pairs = [(Mask(predictions[index]), Mask(truths[index])) for index in np.ndindex(batch)]
        if pairs:
            config = self._config or resolve_for_arrays(self._registry, self._options, self._metrics, pairs)
            self._records += [score_arrays(config, *pair) for pair in pairs]
            self._config = config

    def merge(self, other: "Accumulator") -> Self:
        """Add what another accumulator has seen, such as that of another process."""
        if self._options != other._options or [m.text for m in self._metrics] != [m.text for m in other._metrics]:
            raise InputError("Only accumulators with the same metrics and options can be merged.")
        if self._config and other._config and self._config.protocol != other._config.protocol:
            raise InputError("These accumulators read their masks differently. Give both the same background=.")
        self._config = self._config or other._config
        self._records += other._records
        return self

    def compute(self) -> Scores:
        """The scores so far. Items are named by their number."""
        if self._config is None:
            raise InputError("Nothing has been scored yet. Call update(pred, truth) first.")
        return Scores(self._config, {str(number): row for number, row in enumerate(self._records)})

    def reset(self) -> None:
        """Forget all that was added, and the protocol that was settled from it."""
        self._config, self._records = None, []

    def __getstate__(self) -> Any:
        settled = self._config
        return self._recipe, self._records, settled and {**vars(settled), "metrics": [m.text for m in settled.metrics]}

    def __setstate__(self, state: Any) -> None:
        (specs, ndim, plugins, options), records, settled = state
        Accumulator.__init__(self, specs, ndim=ndim, plugins=plugins, **options)
        self._records = records
        self._config = None
        if settled:
            metrics = bind_metrics(self._registry, settled["metrics"])
            _, with_preset = with_preset_metrics(self._registry, self._options, metrics)
            self._config = ScoringConfig(**{**settled, "metrics": tuple(with_preset)})
