"""Running a campaign file."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from segassay.campaign.file import Campaign, read_campaign
from segassay.campaign.results import CampaignResults, MethodResults, Variants
from segassay.execution.runner import Runner
from segassay.pipeline.cache import Cache
from segassay.pipeline.digests import Digests
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.marking import Marking
from segassay.pipeline.methods import Method, Saved
from segassay.pipeline.planning import Plan, Planner, list_items
from segassay.pipeline.predictions import Predictions, Setups, file_name
from segassay.pipeline.progress import Progress
from segassay.pipeline.store import Store
from segassay.registry.registry import Extra
from segassay.result_files import save_results
from segassay.scoring.scores import Scores
from segassay_api.errors import unknown_name


def run(
    campaign: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    fresh: Iterable[str] = (),
    plugins: Iterable[Extra] = (),
    progress: Progress | None = None,
) -> CampaignResults:
    """Run a campaign file, computing only what `output` does not already hold.

    Args:
        jobs: Worker processes. By default, one for each core. It never changes a result.
        fresh: Names of methods to compute again whatever is stored.
        plugins: Plugin files or decorated functions, besides those that the campaign lists.
    """
    setup = read_campaign(Path(campaign), list(plugins))
    again = [fresh] if isinstance(fresh, str) else list(fresh)
    for name in again:
        if name not in setup.methods:
            raise unknown_name("method", name, setup.methods, str(campaign))
    listings = {name: list_items(dataset) for name, (dataset, _) in setup.datasets.items()}
    folder, settings = setup.path.parent, setup.settings
    with closing(Store(Path(output).absolute())) as store, Runner(setup.registry, jobs, folder) as runner:
        cache = Cache(store, Digests(setup.registry, folder, store.folder))
        planner = Planner(setup.registry, runner, cache, progress)
        plans = {}
        for name, listing in listings.items():
            methods = _methods(setup, name)
            plans[name] = methods, planner.plan(listing, list(methods.values()), setup.datasets[name][1], setup.metrics)
            _check_rank_by(settings.rank_by, plans[name][1])
        marking = Marking(cache, settings.timeout)
        predictions = Predictions(cache, Setups(settings.seed), settings.keep_predictions)
        results = CampaignResults(defaultdict(MethodResults), defaultdict(MethodResults), store.folder, {})
        for name, (methods, plan) in plans.items():
            evaluation = Evaluation(
                plan,
                runner,
                marking,
                predictions,
                folders={method: _folder(name, *key) for key, method in methods.items()},
                fresh=[method for (owner, _), method in methods.items() if owner in again],
                baselines=setup.baselines,
                progress=progress,
            )
            _collect(results, name, methods, *evaluation.run(), settings.rank_by)
        computed = {"predictions": predictions.computed, "scores": marking.computed}
        results = CampaignResults(dict(results.methods), dict(results.baselines), store.folder, computed)
        save_results(store, results.to_dict())
        return results


def _methods(campaign: Campaign, dataset: str) -> dict[tuple[str, str], Method]:
    def located(method: Method) -> Method:
        if isinstance(method, Saved):
            return replace(method, location=Path(str(method.location).replace("{dataset}", dataset)))
        return method

    return {
        (name, label): located(method)
        for name, sweep in campaign.methods.items()
        for label, method in sweep.variants.items()
    }


def _folder(*names: str) -> str:
    return os.path.join(*(file_name(name) for name in names if name))


def _check_rank_by(rank_by: str | None, plan: Plan) -> None:
    texts = [bound.text for bound in plan.settlement.metrics]
    if rank_by is not None and rank_by not in texts and rank_by.rpartition(".")[0] not in texts:
        raise unknown_name("metric", rank_by, texts, "rank_by")


def _collect(
    results: CampaignResults,
    dataset: str,
    keys: Collection[tuple[str, str]],
    scores: list[Scores],
    baselines: Mapping[str, Scores],
    rank_by: str | None,
) -> None:
    by_method: dict[str, dict[str, Scores]] = defaultdict(dict)
    for (name, label), each in zip(keys, scores, strict=True):
        by_method[name][label] = each
    for name, variants in by_method.items():
        results.methods[name].datasets[dataset] = Variants.choose(variants, rank_by)
    for name, each in baselines.items():
        results.baselines[name].datasets[dataset] = Variants({"": each})
