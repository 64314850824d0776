"""Scoring inside a training loop."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np

from segassay.arguments import as_list
from segassay.protocol.options import bind_metrics, bind_options
from segassay.protocol.presets import with_preset_options
from segassay.protocol.resolving import ScoringConfig, resolve_protocol, task_from_options
from segassay.protocol.spelling import naming_keywords
from segassay.protocol.survey import ItemSummary, Survey
from segassay.registry.registry import Extra, load_registry
from segassay.results.scores import Scores
from segassay.scoring.arrays import PREDICTION, TRUTH, needs_summaries, score_arrays, summarise_arrays
from segassay.scoring.batches import items_by_axes, items_by_ndim
from segassay.scoring.records import Record
from segassay_api import InputError, Mask, Metric, Protocol, Range, Segmentation, abbreviate, as_array
from segassay_api.parameters import Parameter

_NDIM = Parameter("ndim", Annotated[int, Range(1, 3)] | None)


@dataclass
class _Item:
    """What is kept of one pair."""

    name: str | None
    summary: ItemSummary | None = None
    """Kept while a later item could still change the protocol."""
    results: list[tuple[Protocol, list[Record]]] = field(default_factory=list)
    """Its records under each protocol that may turn out to be the right one."""
    blank: tuple[Segmentation, Segmentation] | None = None
    """Two masks of one value each, which wait to be scored until other items have shown what that value means."""


class Accumulator:
    """Collects results pair by pair or batch by batch, keeping no pixels. It gives what `score` gives for a folder.

    Args:
        metrics: Specs such as "miou"; by default the task's usual ones.
        ndim: The axes of one item: 2 for images, which is the default, or 3 for volumes. A leading axis is a batch.
        plugins: Plugin files or decorated functions.
        options: The protocol, as for `score`. With `axes`, such as "bchw" for logits, `ndim` is not needed.

    >>> accumulator = Accumulator(["dice"], task="binary")
    >>> accumulator.update(np.array([[1, 1, 0]]), np.array([[1, 0, 0]]), names="first")
    >>> round(accumulator.compute().per_item["first"]["dice"], 3)
    0.667
    """

    @naming_keywords
    def __init__(
        self,
        metrics: Iterable[str | Metric] = (),
        *,
        ndim: int | None = None,
        plugins: Iterable[Extra] = (),
        **options: Any,
    ) -> None:
        specs, extras = as_list(metrics), as_list(plugins)
        self._recipe = specs, ndim, extras, options
        self._registry = load_registry(extras, [spec for spec in specs if isinstance(spec, Metric)])
        self._metrics, self._ndim = bind_metrics(self._registry, specs), _NDIM.convert(ndim, "the accumulator")
        self._options = with_preset_options(self._registry, bind_options(options))
        if not task_from_options(self._options, self._metrics):
            raise InputError("One batch cannot tell what labels mean. Give task=, such as task='binary'.")
        self.reset()

    def reset(self) -> None:
        """Forget all items."""
        self._items: list[_Item] = []
        self._config: ScoringConfig | None = None
        self._is_final = False
        self._numbered: set[str] = set()

    @naming_keywords
    def update(
        self,
        pred: Any,
        truth: Any,
        *,
        spacing: Sequence[float] | Sequence[Sequence[float]] | None = None,
        names: str | Sequence[object] | None = None,
    ) -> None:
        """Add one item, or a batch as an array or a list.

        Args:
            pred: An array, a tensor, `Probabilities`, a dict of objects with their `masks`, `scores` and `labels`,
                or a `Mask`, which keeps its own spacing and position. The items of a list may differ in size.
            spacing: The size of a pixel along each axis of an item, or one such list for each item of the batch.
            names: The item's name, or one for each item of the batch. By default, items are numbered.
        """
        predictions, truths = self._split(pred, PREDICTION), self._split(truth, TRUTH)
        if len(predictions) != len(truths):
            raise InputError(
                f"The prediction holds {len(predictions)} items, but the truth holds {len(truths)}. "
                "Name the axes, as in axes='bchw' if one holds class scores, or axes='bhw' if none does."
            )
        if spacing is not None:
            truths = self._with_spacing(truths, spacing)
        pairs = list(zip(predictions, truths, strict=True))
        items = [_Item(name) for name in _names(names, len(pairs))]
        if not self._is_final:
            self._inspect(items, pairs)
        for item, pair in zip(items, pairs, strict=True):
            if self._config is None:
                item.blank = _without_pixels(pair[0]), _without_pixels(pair[1])
            else:
                item.results = [(each.protocol, score_arrays(each, *pair)) for each in self._candidates(self._config)]
        self._items += items

    def merge(self, other: "Accumulator") -> Self:
        """Add what another accumulator has seen, such as that of another process."""
        if not isinstance(other, Accumulator):
            raise InputError(f"other must be an Accumulator, not {type(other).__name__}.")
        if self._options != other._options or [m.text for m in self._metrics] != [m.text for m in other._metrics]:
            raise InputError("Only accumulators with the same metrics and options can be merged.")
        self._items += other._items
        return self

    @naming_keywords
    def compute(self) -> Scores:
        """The scores so far."""
        if not self._items:
            raise InputError("Nothing has been scored yet. Call update(pred, truth) first.")
        config, _ = self._resolve(self._items)
        records = {}
        for number, item in enumerate(self._items):
            name = str(number) if item.name is None else item.name
            if name in records:
                raise InputError(f"Several items are named {name}. Each needs a name of its own.")
            records[name] = score_arrays(config, *item.blank) if item.blank else _records(item, name, config.protocol)
        return Scores(config, records)

    def __getstate__(self) -> Any:
        return self._recipe, self._items

    def __setstate__(self, state: Any) -> None:
        (specs, ndim, plugins, options), items = state
        Accumulator.__init__(self, specs, ndim=ndim, plugins=plugins, **options)
        self._items = items

    def _split(self, value: Any, source: str) -> list[Segmentation]:
        axes = self._options.get("axes")
        return items_by_axes(value, axes, source) if axes else items_by_ndim(value, self._ndim, source)

    def _with_spacing(self, truths: Sequence[Segmentation], spacing: Any) -> list[Segmentation]:
        if "spacing" in self._options:
            raise InputError("Give the spacing either to the accumulator or to update, not to both.")
        steps = as_array(spacing)
        if steps.ndim == 1:
            steps = np.tile(steps, (len(truths), 1))
        are_numbers = steps.ndim == 2 and steps.dtype.kind in "iuf"
        if not are_numbers or len(steps) != len(truths) or not (np.isfinite(steps) & (steps > 0)).all():
            raise InputError(f"spacing must be one list of positive numbers, or one for each of {len(truths)} items.")
        return [
            replace(truth, spacing=tuple(own), grid=None) if isinstance(truth, Mask) else truth
            for truth, own in zip(truths, steps.astype(np.float64).tolist(), strict=True)
        ]

    def _inspect(self, items: Sequence[_Item], pairs: Sequence[tuple[Segmentation, Segmentation]]) -> None:
        """Sum up new items, and resolve the protocol as soon as one of them is not blank."""
        if needs_summaries(self._options, self._metrics, pairs):
            for item, pair in zip(items, pairs, strict=True):
                item.summary = summarise_arrays(*pair, self._options)
                sides = {"truth": item.summary.truth, "prediction": item.summary.prediction}
                self._numbered |= {side for side, summary in sides.items() if summary and len(summary.labels) > 3}
        is_blank = all(item.summary and all(side and side.is_blank for side in item.summary) for item in items)
        if self._config is None and not (is_blank and all(map(_is_plain, pairs))):
            self._config, survey = self._resolve([*self._items, *items])
            self._is_final = not survey.needed_all

    def _resolve(self, items: Sequence[_Item]) -> tuple[ScoringConfig, Survey]:
        survey = Survey.of([item.summary for item in items if item.summary])
        return resolve_protocol(self._registry, self._options, self._metrics, survey), survey

    def _candidates(self, config: ScoringConfig) -> list[ScoringConfig]:
        """A side that has been binary so far may yet turn out to number its objects, and then is not to be split."""
        protocol = config.protocol
        if protocol.task != "instance" or not protocol.components or "components_on" in self._options:
            return [config]
        sides: list[Any] = ["prediction"] if "truth" in self._numbered else ["prediction", "truth", "both"]
        return [
            replace(config, protocol=replace(protocol, components_on=side)) for side in {*sides, protocol.components_on}
        ]


def _names(names: str | Sequence[object] | None, count: int) -> Sequence[str | None]:
    if names is None:
        return [None] * count
    listed = [str(name) for name in as_list(names)]
    if len(listed) != count:
        raise InputError(f"There are {count} items, but {len(listed)} names. Give one for each item.")
    return listed


def _is_plain(pair: tuple[Segmentation, Segmentation]) -> bool:
    return all(isinstance(mask, Mask) and mask.void is None and mask.labels.min() == mask.labels.max() for mask in pair)


def _without_pixels(mask: Segmentation) -> Segmentation:
    assert isinstance(mask, Mask)
    return replace(mask, labels=np.broadcast_to(np.array(mask.labels.flat[0]), mask.shape))


def _records(item: _Item, name: str, protocol: Protocol) -> list[Record]:
    """The item's records under the protocol that all items together call for."""
    for used, records in item.results:
        if used == protocol:
            return records
        # More classes may have been named since, which does not renumber the earlier ones.
        has_fewer_names = used.class_names.items() <= protocol.class_names.items()
        if has_fewer_names and replace(used, class_names=protocol.class_names) == protocol:
            return records
    used_fields = item.results[0][0].to_dict()
    changed = [f"{key}={value!r}" for key, value in protocol.to_dict().items() if value != used_fields[key]]
    raise InputError(
        f"Item {name} was read in another way than the other items call for. "
        f"Give the accumulator {abbreviate(changed).replace('class_names=', 'classes=')}."
    )
