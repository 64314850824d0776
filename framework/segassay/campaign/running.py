"""Running a campaign file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from segassay.arguments import as_list
from segassay.campaign.file import Campaign, read_campaign
from segassay.campaign.messages import naming_keys, with_keys
from segassay.io import Location
from segassay.io.exporting import write_description
from segassay.messages import log_failures
from segassay.pipeline.cache import Cache
from segassay.pipeline.digests import Digests
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.explaining import explained
from segassay.pipeline.freshness import Freshness
from segassay.pipeline.image_ranges import with_image_range
from segassay.pipeline.methods import Method, Saved
from segassay.pipeline.planning import Plan, Planner
from segassay.pipeline.predict_stage import PredictStage
from segassay.pipeline.provenance import Names, dataset_record, origin_record, run_record
from segassay.pipeline.run_folder import RunFolder, file_name
from segassay.pipeline.score_stage import ScoreStage
from segassay.pipeline.store import Store
from segassay.progress import Progress
from segassay.registry.registry import Extra
from segassay.results.campaign import CampaignResults, MethodScores, Variants
from segassay.results.files import save_results
from segassay.results.scores import Scores
from segassay.workers.cluster import Cluster
from segassay.workers.runner import Runner
from segassay_api import Listing
from segassay_api.errors import unknown_name


def run(
    campaign: Location,
    output: Location,
    *,
    jobs: int | None = None,
    fresh: Iterable[str] = (),
    cluster: str | None = None,
    report: bool = True,
    plugins: Iterable[Extra] = (),
    progress: Progress | None = None,
) -> CampaignResults:
    """Run a campaign file, computing only what `output` does not already hold.

    Args:
        jobs: Worker processes. By default, one for each core. It never changes a result.
        fresh: Names of methods to compute again whatever is stored.
        cluster: The address of a Dask scheduler, on whose workers to run.
        report: Write report.html, which takes a few seconds.
        plugins: Plugin files or decorated functions, besides those that the campaign lists.
    """
    with naming_keys():
        setup = read_campaign(Path(campaign), as_list(plugins))
    again = as_list(fresh)
    for name in again:
        if name not in setup.methods:
            raise unknown_name("method", name, setup.methods, str(campaign))
    with naming_keys():
        listings = {name: setup.listings(name) for name in setup.datasets}
    folder, settings = setup.path.parent, setup.settings
    with ExitStack() as stack:
        machines = stack.enter_context(closing(Cluster(cluster))) if cluster else None
        store = stack.enter_context(closing(Store(Path(output).absolute())))
        store.check_results("run", report)
        runner = Runner(setup.registry, jobs, folder, memory_gb=settings.memory_gb, cluster=machines)
        cache = Cache(store, Freshness(Digests(setup.registry, folder, store.folder), setup.path))
        predictions = RunFolder(setup.registry, store, cache.freshness, settings.keep_predictions)
        stages = PredictStage(setup.registry, predictions, cache), ScoreStage(cache, settings.timeout)
        with closing(cache.freshness), runner, naming_keys():
            results, record = _Run(setup, runner, cache, *stages, again, progress).results(listings)
        documents = results.document(), record
        save_results(store.folder, *documents)
        log_failures(results.failures)
        if report:
            from segassay.report import ensure_report

            ensure_report(store.folder, results, documents, setup.registry)
        return results


class _DatasetPlan(NamedTuple):
    dataset: str
    names: Names
    reported: Plan
    tuning: Plan | None


@dataclass
class _Run:
    campaign: Campaign
    runner: Runner
    cache: Cache
    predict_stage: PredictStage
    score_stage: ScoreStage
    fresh: Sequence[str]
    progress: Progress | None

    def results(self, listings: Mapping[str, tuple[Listing, Listing | None]]) -> tuple[CampaignResults, dict[str, Any]]:
        """Return the results, and the content of run.json."""
        settings = self.campaign.settings
        plans = {name: self._plan(name, *both) for name, both in listings.items()}
        for planned in plans.values():
            self._prepare(planned.reported, planned.names, planned.dataset)
            if planned.tuning:
                self._prepare(planned.tuning, planned.names, "tuning", planned.dataset)
        methods: dict[str, MethodScores] = defaultdict(MethodScores)
        baselines: dict[str, MethodScores] = defaultdict(MethodScores)
        records = {}
        for dataset, planned in plans.items():
            found, references, records[dataset] = self._evaluate(planned)
            for name, variants in found.items():
                methods[name].datasets[dataset] = variants
            for name, scores in references.items():
                baselines[name].datasets[dataset] = Variants({"": scores})
        computed = {"predictions": self.predict_stage.computed, "scores": self.score_stage.computed}
        results = CampaignResults(dict(methods), dict(baselines), self.cache.store.folder, computed, settings.rank_by)
        text = self.campaign.text
        origin = origin_record(results.output, self.campaign.path.parent)
        record = run_record(
            records, _methods(self.campaign, "{dataset}"), origin, text, settings.seeds, settings.rank_by
        )
        return results, record

    def _evaluate(self, planned: _DatasetPlan) -> tuple[dict[str, Variants], dict[str, Scores], dict[str, Any]]:
        """Tune and score every method on one data set. Return their scores, the baselines' and the record."""
        names, plan = planned.names, planned.reported
        tuned: dict[str, Variants] = {}
        if planned.tuning:
            tuned, _ = self._variants(self._evaluation(planned.tuning, names, "tuning", planned.dataset), names)
        # Of a tuned sweep, only the winner runs on the reported items.
        losers = {method for (name, label), method in names.items() if name in tuned and label != tuned[name].chosen}
        plan = replace(plan, planned_methods=[each for each in plan.planned_methods if each.method not in losers])
        evaluation = replace(self._evaluation(plan, names, planned.dataset), baselines=self.campaign.baselines)
        found, baselines = self._variants(evaluation, names)
        for name, variants in tuned.items():
            found[name] = replace(variants, scores=found[name].scores, tuning=variants.scores)
        self._export(evaluation)
        return found, baselines, dataset_record(plan, names, evaluation.costs, self.cache)

    def _plan(self, dataset: str, reported: Listing, tuning: Listing | None) -> _DatasetPlan:
        campaign, names = self.campaign, _methods(self.campaign, dataset)
        planner = Planner(campaign.registry, self.runner, self.cache, self.progress, with_keys)
        options, rank_by = campaign.datasets[dataset].options, campaign.settings.rank_by
        # What is tuned on some images holds for the others only if all have one scale.
        images = (item.image for listing in (reported, tuning) if listing for item in listing.items)
        options = with_image_range(
            options, images, names.values(), campaign.metrics, campaign.registry, self.runner, self.cache
        )
        plan = planner.plan(reported, list(names.values()), options, campaign.metrics)
        plan = explained(campaign.registry, plan, rank_by)
        texts = [bound.text for bound in plan.config.metrics]
        if rank_by is not None and rank_by not in texts and rank_by.rpartition(".")[0] not in texts:
            raise unknown_name("metric", rank_by, texts, "rank_by")
        swept = [method for (_, label), method in names.items() if label]
        if not tuning or not swept:
            return _DatasetPlan(dataset, names, self._seeded(plan), None)
        options = {**options, "task": plan.config.protocol.task}
        tuning_plan = planner.plan(tuning, swept, options, plan.config.metrics)
        return _DatasetPlan(dataset, names, self._seeded(plan), self._seeded(tuning_plan))

    def _seeded(self, plan: Plan) -> Plan:
        seeds = self.campaign.settings.seeds
        return replace(plan, entries=replace(plan.entries, seeds=seeds)) if seeds else plan

    def _prepare(self, plan: Plan, names: Names, *place: str) -> None:
        """Stop before any work if a prediction or an export would replace a file of the user's."""
        self.cache.freshness.surroundings.ignore(plan.sources())  # The data has keys of its own.
        folders = _folders(names, place)
        for planned in plan.planned_methods:
            if self.campaign.settings.keep_predictions and not isinstance(planned.method, Saved):
                self.predict_stage.store.check(folders[planned.method], plan.entries)
                if self.campaign.export:
                    self.cache.store.ownership.check([self._export_path(folders[planned.method])])

    def _export_path(self, folder: str) -> Path:
        assert self.campaign.export
        return self.cache.store.folder / "predictions" / f"{folder}{self.campaign.export.plugin.suffixes[0]}"

    def _evaluation(self, plan: Plan, names: Names, *place: str) -> Evaluation:
        folders = _folders(names, place)
        fresh = [method for (name, _), method in names.items() if name in self.fresh]
        return Evaluation(
            plan,
            self.runner,
            self.score_stage,
            self.predict_stage,
            folders,
            fresh,
            progress=self.progress,
            tables={method: f"[methods.{name}]" for (name, _), method in names.items()},
        )

    def _variants(self, evaluation: Evaluation, names: Names) -> tuple[dict[str, Variants], dict[str, Scores]]:
        scores, baselines = evaluation.run()
        by_method = {each.method: found for each, found in zip(evaluation.plan.planned_methods, scores, strict=True)}
        by_name: dict[str, dict[str, Scores]] = defaultdict(dict)
        for (name, label), method in names.items():
            if method in by_method:
                by_name[name][label] = by_method[method]
        rank_by = self.campaign.settings.rank_by
        return {name: Variants.choose(each, rank_by) for name, each in by_name.items()}, baselines

    def _export(self, evaluation: Evaluation) -> None:
        """Describe each method's predictions in one file beside their folder."""
        codec, store = self.campaign.export, self.cache.store
        if codec is None:
            return
        for method, costs in evaluation.costs.items():
            folder = evaluation.folders[method]
            if costs.shown:
                write_description(
                    codec, store.folder / "predictions" / folder, self._export_path(folder), store.ownership
                )
            else:  # Every item has failed, so an earlier description refers to masks that are gone.
                store.ownership.remove(self._export_path(folder))


def _folders(names: Names, place: Sequence[str]) -> dict[Method, str]:
    """Each method's folder under `predictions/`: [tuning/][DATASET/]METHOD[/VARIANT]."""
    folders = {}
    for (name, variant), method in names.items():
        folders[method] = os.path.join(*(file_name(part) for part in (*place, name, variant) if part))
    return folders


def _methods(campaign: Campaign, dataset: str) -> Names:
    return {
        (name, label): method.on(dataset) if isinstance(method, Saved) else method
        for name, sweep in campaign.methods.items()
        for label, method in sweep.variants.items()
    }
