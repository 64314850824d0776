"""What a campaign found."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segassay.compact import ByName
from segassay.results.files import LONE_METHOD, SCHEMA_VERSION, with_dicts
from segassay.results.notebook import run_as_html
from segassay.results.runs import Run
from segassay.results.scores import Scores
from segassay.scoring.records import mean
from segassay_api import InputError, best_index

if TYPE_CHECKING:
    from pandas import DataFrame

_Describe = Callable[[Scores], dict[str, Any]]


@dataclass(frozen=True)
class Variants:
    """One method on one data set: the scores of each variant, and which of them stands for it."""

    scores: Mapping[str, Scores]
    chosen: str = ""
    chosen_by: str = ""
    tuning: Mapping[str, Scores] = field(default_factory=dict)
    """Every variant on the tuning items, if the choice was made there. `scores` then holds the chosen one alone."""

    @classmethod
    def choose(cls, scores: Mapping[str, Scores], rank_by: str | None) -> "Variants":
        """Choose the best of a sweep's variants. A method without a sweep has one variant, with an empty label."""
        if list(scores) == [""]:
            return cls(scores)
        first = next(iter(scores.values()))
        name = first.ranked_by(rank_by)
        if (better := first.columns[name].better) == "neither":
            raise InputError(f"No value of {name} is better than another. Name another result as rank_by.")
        values = [each.get(name, float("nan")) for each in scores.values()]
        return cls(scores, list(scores)[best_index(values, better)], name)

    @property
    def best(self) -> Scores:
        """The scores of the chosen variant."""
        return self.scores[self.chosen]

    def described(self, describe: _Describe) -> dict[str, Any]:
        """Return its part of the results as JSON, in which `describe` gives each set of scores."""
        if not self.chosen:
            return describe(self.best)
        items = "the tuning items" if self.tuning else "the reported items"
        selection = {"variant": self.chosen, "by": self.chosen_by, "on": items, "optimistic": not self.tuning}
        if self.tuning:
            tuning = {label: dict(scores) for label, scores in self.tuning.items()}
            return {**describe(self.best), "selection": selection, "tuning": tuning}
        variants = {label: describe(scores) for label, scores in self.scores.items()}
        return {**variants[self.chosen], "selection": selection, "variants": variants}


@dataclass(frozen=True)
class MethodScores(Mapping[str, float]):
    """Maps each result's name to its value: that of a sweep's chosen variant, averaged over the data sets."""

    datasets: dict[str, Variants] = field(default_factory=dict)
    """A lone `[dataset]` has an empty name."""

    def __getitem__(self, name: str) -> float:
        return mean(variants.best[name] for variants in self.datasets.values())

    def __iter__(self) -> Iterator[str]:
        first, *others = (variants.best for variants in self.datasets.values())
        return (name for name in first if all(name in other.columns for other in others))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"MethodScores({dict(self)})"

    def _repr_html_(self) -> str:
        return run_as_html(self.to_run())

    def to_run(self) -> Run:
        """Return these results as a run with one method."""
        return CampaignResults({LONE_METHOD: self}, {}, Path(), {}).to_run()

    @property
    def per_item(self) -> dict[str, dict[str, float]]:
        """The results of each item. With several data sets, an item is named `DATASET/ITEM`."""
        return dict(self._rows())

    @property
    def failures(self) -> dict[str, str]:
        """The cause of each failed item, of every variant."""
        return {
            "/".join(filter(None, (dataset, label, item))): cause
            for dataset, variants in self.datasets.items()
            for label, scores in [
                *variants.scores.items(),
                *((f"tuning/{label}", scores) for label, scores in variants.tuning.items()),
            ]
            for item, cause in scores.failures.items()
        }

    def described(self, describe: _Describe) -> dict[str, Any]:
        """Return its part of the results as JSON, in which `describe` gives each set of scores."""
        if "" in self.datasets:
            return self.datasets[""].described(describe)
        return {
            "summary": dict(self),
            "items": ByName.packed(self._rows()),
            "failures": self.failures,
            "datasets": {name: variants.described(describe) for name, variants in self.datasets.items()},
        }

    def _rows(self) -> Iterator[tuple[str, dict[str, float]]]:
        for dataset, variants in self.datasets.items():
            for item, values in variants.best.rows.items():
                yield f"{dataset}/{item}" if dataset else item, values


@dataclass(frozen=True)
class CampaignResults(Mapping[str, MethodScores]):
    """Maps each method's name to its results, so that `results["srm"]["gce"]` is a number."""

    methods: dict[str, MethodScores]
    baselines: dict[str, MethodScores]
    output: Path
    computed: dict[str, int]
    """How many predictions and scores this run computed, and did not find in the store."""
    rank_by: str | None = None

    def __getitem__(self, name: str) -> MethodScores:
        return self.methods[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.methods)

    def __len__(self) -> int:
        return len(self.methods)

    def _repr_html_(self) -> str:
        return run_as_html(self.to_run())

    @property
    def failures(self) -> dict[str, dict[str, str]]:
        """For each method or baseline with failed items, the cause of each."""
        every = [*self.baselines.items(), *self.methods.items()]
        return {name: results.failures for name, results in every if results.failures}

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--format json` prints it, except that an undefined value is still NaN."""
        return with_dicts(self.document())

    def document(self) -> dict[str, Any]:
        """`to_dict` for writing out, with its items made as they are read."""
        return self._described(Scores.document)

    def to_run(self) -> Run:
        """Return these results as a run. Files, costs and bootstrap intervals are left out: `read_run` has them."""
        document = self._described(partial(Scores.document, bootstrap=False))
        return Run.from_documents(document, {"rank_by": self.rank_by}, folder=self.output)

    def _described(self, describe: _Describe) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "methods": {name: results.described(describe) for name, results in self.methods.items()},
            "baselines": {name: results.described(describe) for name, results in self.baselines.items()},
        }

    def to_frame(self) -> "DataFrame":
        """The rows of the tidy CSV, as a pandas data frame."""
        from segassay.results.frames import to_frame

        return to_frame(self.to_dict())


def pooled_replicates(results: Scores | CampaignResults) -> dict[str, Any]:
    """Return the bootstrap replicates of every pooled score, by data set, kind, method and result."""
    if isinstance(results, Scores):
        results = CampaignResults({LONE_METHOD: MethodScores({"": Variants({"": results})})}, {}, Path(), {})
    datasets: dict[str, Any] = {}
    for kind, members in (("methods", results.methods), ("baselines", results.baselines)):
        for name, method in members.items():
            for dataset, variants in method.datasets.items():
                pooled = {result: each.replicates for result, each in variants.best.columns.items() if each.pooled}
                if pooled:
                    datasets.setdefault(dataset, {}).setdefault(kind, {})[name] = pooled
    return datasets
