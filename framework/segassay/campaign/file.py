"""Reading a campaign file. Every mistake in it is refused here, before any work."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

from segassay.campaign.sweeps import Sweep, read_method
from segassay.exporting import bind_format
from segassay.files.toml import read_toml
from segassay.pipeline.evaluation import BASELINES
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Extra, Registry, load_registry
from segassay.scoring.settling import OPTIONS, bind_metrics, bind_options
from segassay_api import Codec, Dataset, InputError, Metric, Range
from segassay_api.errors import unknown_name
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
_TABLES = ("dataset", "datasets", "methods")


@dataclass(frozen=True)
class DatasetTable:
    reported: Bound[Dataset]
    tuning: Bound[Dataset] | None
    """The items on which sweeps are chosen."""
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Campaign:
    path: Path
    registry: Registry
    settings: Settings
    metrics: tuple[Bound[Metric], ...]
    datasets: Mapping[str, DatasetTable]
    """A lone `[dataset]` has an empty name."""
    methods: Mapping[str, Sweep]
    export: Bound[Codec] | None

    @property
    def baselines(self) -> tuple[str, ...]:
        chosen = self.settings.baselines
        return chosen if isinstance(chosen, tuple) else BASELINES * chosen


def read_campaign(path: Path, plugins: list[Extra]) -> Campaign:
    document = read_toml(path, "campaign file")
    try:
        return _campaign(path.absolute(), document, plugins)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _campaign(path: Path, document: dict[str, Any], plugins: list[Extra]) -> Campaign:
    folder = path.parent
    for key in document:
        if key not in (known := [*SETTINGS, *_TABLES, *OPTIONS]):
            raise unknown_name("key", key, known)
    if isinstance(document.get("metrics"), str) and ":" in document["metrics"]:
        document["metrics"] = [document["metrics"]]
    settings = Settings(**bind(SETTINGS, {k: v for k, v in document.items() if k in SETTINGS}, "the campaign", folder))
    options = bind_options({key: value for key, value in document.items() if key in OPTIONS}, "the campaign")
    registry = load_registry([*settings.plugins, *plugins])
    if ("dataset" in document) == ("datasets" in document):
        raise InputError("It needs one [dataset] table, or several as [datasets.NAME].")
    tables = {"": document["dataset"]} if "dataset" in document else _tables(document, "datasets")
    datasets = {}
    for name, table in tables.items():
        where = f"[datasets.{name}]" if name else "[dataset]"
        if not isinstance(table, dict):
            raise InputError(f'{where} must be a table, with a line such as name = "folder".')
        changes = table.pop("tuning", None)
        if changes is not None and not (isinstance(changes, dict) and changes):
            raise InputError(f'{where}: tuning lists the keys that differ, as in tuning = {{ split = "train" }}.')
        dataset, own = _dataset(registry, dict(table), where, folder)
        tuning = _dataset(registry, {**table, **changes}, f"{where} tuning", folder)[0] if changes else None
        datasets[name] = DatasetTable(dataset, tuning, {**options, **own})
    methods = {}
    for name, table in _tables(document, "methods").items():
        try:
            methods[name] = read_method(registry, name, table, folder)
        except InputError as error:
            raise InputError(f"[methods.{name}]: {error}{_misplaced(table, [*SETTINGS, *OPTIONS])}") from None
    if len(set(settings.seeds)) < len(settings.seeds):
        raise InputError("seeds lists a seed twice. List each once.")
    if settings.export and not settings.keep_predictions:
        raise InputError("An export refers to the predictions, so it needs keep_predictions = true.")
    export = bind_format(registry, settings.export, base=folder) if settings.export else None
    return Campaign(
        path, registry, settings, bind_metrics(registry, settings.metrics, folder), datasets, methods, export
    )


def _tables(document: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    tables = document.get(key)
    if not isinstance(tables, dict) or not tables or not all(isinstance(t, dict) and n for n, t in tables.items()):
        raise InputError(f"It needs one or more tables named like [{key}.NAME].")
    return tables


def _dataset(
    registry: Registry, table: dict[str, Any], where: str, folder: Path
) -> tuple[Bound[Dataset], dict[str, Any]]:
    try:
        if "name" not in table:
            names = ", ".join(dataset.name for dataset in registry.all(Dataset))
            raise InputError(f'It needs a line such as name = "folder". Data sets: {names}.')
        name = str(table.pop("name"))
        parameters = registry.get(Dataset, name.partition(":")[0]).parameters
        for key in table:
            if key not in parameters and key not in OPTIONS:
                raise unknown_name("key", key, [*parameters, *OPTIONS, "tuning"])
        own = bind_options({key: table.pop(key) for key in list(table) if key not in parameters}, where)
        return bind_spec(registry, Dataset, name, table, folder), own
    except InputError as error:
        raise InputError(f"{where}: {error}{_misplaced(table, list(SETTINGS))}") from None


def _misplaced(table: Mapping[str, Any], top_keys: list[str]) -> str:
    found = [key for key in table if key in top_keys]
    return f" For the campaign's own {found[0]}, move that line above the first [table]." if found else ""
