"""Reading a campaign file. Every mistake in it is refused here, before any work."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

from segassay.arguments import as_specs
from segassay.campaign.datasets import SELECTORS, DatasetTable, read_dataset
from segassay.campaign.leaks import refuse_overlap, warn_of_examples
from segassay.campaign.sweeps import Sweep, read_method
from segassay.io.exporting import bind_format
from segassay.io.toml import read_toml
from segassay.messages import log
from segassay.pipeline.evaluation import BASELINES
from segassay.pipeline.methods import Saved
from segassay.protocol.options import OPTIONS, bind_metrics, bind_options
from segassay.protocol.resolving import task_from_options
from segassay.registry.binding import Bound
from segassay.registry.registry import Extra, Registry, load_registry
from segassay.results.leaderboards.rules import check_leaderboard
from segassay_api import Codec, InputError, Listing, Metric, Range, read_text
from segassay_api.errors import abbreviate, unknown_name
from segassay_api.parameters import Parameter, bind


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keys at the top of a campaign file, besides those of the protocol."""

    plugins: tuple[Path, ...] = ()
    metrics: tuple[str, ...] = ()
    timeout: Annotated[float, Range(0, 1e7, open=True)] | None = None
    memory_gb: Annotated[float, Range(0.5, 2**20)] | None = None
    seeds: tuple[Annotated[int, Range(0, 2**32 - 1)], ...] = ()
    rank_by: str | None = None
    baselines: bool | tuple[Literal["human", "mismatched", "one_region"], ...] = True
    keep_predictions: bool = True
    export: str | None = None


SETTINGS = {
    name: Parameter(name, hint, getattr(Settings, name))
    for name, hint in get_type_hints(Settings, include_extras=True).items()
}
_TABLES = ("dataset", "datasets", "methods", "leaderboard")


@dataclass(frozen=True)
class Campaign:
    """A campaign file, read and checked."""

    path: Path
    text: str
    """The file as it was read. It may be edited while the campaign runs."""
    registry: Registry
    settings: Settings
    metrics: tuple[Bound[Metric], ...]
    datasets: Mapping[str, DatasetTable]
    """A lone `[dataset]` has an empty name."""
    methods: Mapping[str, Sweep]
    export: Bound[Codec] | None

    @property
    def baselines(self) -> tuple[str, ...]:
        """The names of the baselines to score."""
        chosen = self.settings.baselines
        if isinstance(chosen, tuple):
            return chosen
        return BASELINES if chosen else ()

    def listings(self, dataset: str) -> tuple[Listing, Listing | None]:
        """The reported items of a data set, and its tuning items."""
        table = self.datasets[dataset]
        methods = [method for sweep in self.methods.values() for method in sweep.variants.values()]
        saved = [each.on(dataset).location for each in methods if isinstance(each, Saved)]
        task = task_from_options(table.options, self.metrics)
        reported, tuning = table.reported.listing(saved, task), None
        warn_of_examples(reported.items, self.methods)
        if table.tuning:
            tuning = table.tuning.listing(task=task)
            first, second = table.reported.dataset, table.tuning.dataset
            one_source = (first.plugin, first.values) == (second.plugin, second.values)
            refuse_overlap(reported.items, tuning.items, one_source, table.reported.where)
            if all("" in sweep.variants for sweep in self.methods.values()):
                log.warning("Nothing is tuned, since no method sweeps a parameter. List values, as in q = [8, 32].")
        return reported, tuning


def read_campaign(path: Path, plugins: list[Extra]) -> Campaign:
    """Read and check a campaign file. `plugins` are loaded besides those that it lists."""
    document = read_toml(path, "campaign file")
    try:
        return _campaign(path.absolute(), read_text(path), document, plugins)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _campaign(path: Path, text: str, document: dict[str, Any], plugins: list[Extra]) -> Campaign:
    folder = path.parent
    for key in document:
        if key not in (known := [*SETTINGS, *_TABLES, *OPTIONS]):
            raise InputError(f"{unknown_name('key', key, known)}{_misplaced([key], (), in_dataset=False)}")
    document["metrics"] = as_specs(document.get("metrics", []))
    settings = Settings(**bind(SETTINGS, {k: v for k, v in document.items() if k in SETTINGS}, "the campaign", folder))
    options = bind_options({key: value for key, value in document.items() if key in OPTIONS}, "the campaign", folder)
    registry = load_registry([*settings.plugins, *plugins])
    if ("dataset" in document) == ("datasets" in document):
        raise InputError("It needs one [dataset] table, or several as [datasets.NAME].")
    tables = {"": document["dataset"]} if "dataset" in document else _tables(document, "datasets")
    datasets = {}
    for name, table in tables.items():
        where = f"[datasets.{name}]" if name else "[dataset]"
        if not isinstance(table, dict):
            raise InputError(f'{where} must be a table, with a line such as name = "folder".')
        try:
            datasets[name] = read_dataset(registry, table, options, f"{path}: {where}", folder)
        except InputError as error:
            raise InputError(f"{where}: {error}{_misplaced(table, SETTINGS, in_dataset=True)}") from None
    methods = {}
    for name, table in _tables(document, "methods").items():
        try:
            methods[name] = read_method(registry, name, table, folder)
        except InputError as error:
            raise InputError(
                f"[methods.{name}]: {error}{_misplaced(table, [*SETTINGS, *OPTIONS], in_dataset=False)}"
            ) from None
    if len(set(settings.seeds)) < len(settings.seeds):
        raise InputError("seeds lists a seed twice. List each once.")
    if settings.export and not settings.keep_predictions:
        raise InputError("An export refers to the predictions, so it needs keep_predictions = true.")
    export = bind_format(registry, settings.export, base=folder) if settings.export else None
    if export and export.plugin.one_image:
        raise InputError(f'A {export.plugin.name} file holds one image. For all predictions, set export = "coco".')
    metrics = bind_metrics(registry, settings.metrics, folder)
    _check_ranking(methods, metrics, settings.rank_by)
    check_leaderboard(document.get("leaderboard", {}), [bound.text for bound in metrics])
    return Campaign(path, text, registry, settings, metrics, datasets, methods, export)


def _tables(document: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    tables = document.get(key)
    if not isinstance(tables, dict) or not tables or not all(isinstance(t, dict) and n for n, t in tables.items()):
        raise InputError(f"It needs one or more tables named like [{key}.NAME].")
    return tables


def _check_ranking(methods: Mapping[str, Sweep], metrics: Sequence[Bound[Metric]], rank_by: str | None) -> None:
    if rank_by in [f"{bound.text}.{part}" for bound in metrics for part in bound.plugin.neutral_parts]:
        raise InputError(f"rank_by names {rank_by}, for which no value is better than another. Name another result.")
    swept = [name for name, sweep in methods.items() if len(sweep.variants) > 1]
    if swept and metrics and rank_by is None and not any(bound.plugin.ranks for bound in metrics):
        raise InputError(
            f"A useless segmentation can score perfectly on {abbreviate(bound.text for bound in metrics)}, so the "
            f"sweep of {swept[0]} has nothing to go by. "
            f'Add a metric such as covering, or set rank_by = "{metrics[0].text}".'
        )


def _misplaced(keys: Collection[str], top_keys: Collection[str], in_dataset: bool) -> str:
    """A line belongs to the last [table] above it, which is easy to overlook."""
    for key in keys:
        if key in top_keys:
            return f" For the campaign's own {key}, move that line above the first [table]."
        if key in ("tuning", *SELECTORS) and not in_dataset:
            return f" For a data set's {key}, move that line into its [dataset] table."
    return ""
