"""The report of a training, as the paper's tables and some more."""

from collections.abc import Iterator

from segassay_plugins.surrogate._measuring import FEATURES, SHARED
from segassay_plugins.surrogate._printing import number, print_table
from segassay_plugins.surrogate._training import Report

_WORTHWHILE = 1.2  # A smaller gain is within the noise of a timing.
_BAR = 20


def print_training(report: Report) -> None:
    """Print the tables of a training run, numbered as in the paper."""
    models = report["models"]
    print(f"{report['metric']} from {report['samples']} samples of {report['plants']} plants, {report['folds']} folds")
    if report["redundant_features"]:
        print(f"Not used, as they are constant or follow from others: {', '.join(report['redundant_features'])}.")
    print()
    rows = [[name, *(_cell(model["coefficients"], name, ".3g") for model in models.values())] for name in FEATURES]
    rows.append(["R²", *(number(model["r2"]) for model in models.values())])
    print_table("Table I. Coefficients of the standardised features, fitted to all samples", ["", *models], rows)
    sparse = {name: model for name, model in models.items() if name != "full"}
    print_table(
        "Table II. The share of folds that select each feature, and its time",
        ["", *sparse, "µs", "and once, µs"],
        [
            [name, *(_cell(model["selection_rates"], name, ".0%") for model in sparse.values()), *_cost(report, name)]
            for name in FEATURES
        ],
    )
    print_table(
        "Table III. Cross-validation: mean (standard deviation) over the folds",
        ["", "folds", "training R²", "test R²", "support"],
        _validation_rows(models),
    )
    print_table(
        "Figure 3. Test R² against support, as the error may exceed the full model's by more",
        ["excess", *(f"{name} {column}".strip() for name in report["sparsity"] for column in ("support", "R²")), ""],
        _sparsity_rows(report["sparsity"]),
    )
    print_table(
        "Each source of error, on unseen plants: R² (median absolute error)",
        ["", "samples", "median", *models, f"{report['saved']}, R² if left out"],
        _source_rows(report),
    )
    print_table(
        f"Intervals and speed. The exact {report['metric']} takes {report['seconds']['exact'] * 1e3:.2f} ms",
        ["", "90% intervals cover", "ms", "speed-up"],
        [
            [name, f"{model['coverage']:.1%}", f"{model['seconds'] * 1e3:.2f}", f"{model['speedup']:.2f}×"]
            for name, model in models.items()
        ],
    )
    print(report["verdict"])


def verdict(report: Report) -> str:
    """Return a sentence that says whether the saved model is fast enough to be worth using."""
    model, metric = report["models"][report["saved"]], report["metric"]
    speed = f"{model['speedup']:.2f}× as fast as the exact {metric} on masks of this size"
    if model["speedup"] < _WORTHWHILE:
        cheaper = ", or accept a larger --relative-error" if report["saved"] == "cost_aware" else ""
        return f"No speed-up: the surrogate is {speed}. Use {metric} itself{cheaper}."
    return f"The surrogate is {speed}, with R² {number(model['pooled_r2'])} on unseen plants."


def _cell(values: dict[str, float], name: str, style: str) -> str:
    return format(values[name], style) if name in values else ""


def _cost(report: Report, name: str) -> list[str]:
    seconds = report["seconds"]
    shared = [f"{group} {seconds['shared'][group] * 1e6:,.0f}" for group, names in SHARED.items() if name in names]
    return [f"{seconds['features'][name] * 1e6:,.0f}", "".join(shared)]


def _validation_rows(models: Report) -> Iterator[list[str]]:
    styles = {"train_r2": ".3f", "test_r2": ".3f", "support": ".1f"}
    for name, model in models.items():
        for folds, result in (("by plant", model), ("random", model["random_folds"])):
            cells = [f"{number(result[key], s)} ({number(result[f'{key}_std'], s)})" for key, s in styles.items()]
            yield [name, folds, *cells]


def _sparsity_rows(curves: Report) -> Iterator[list[str]]:
    for points in zip(*curves.values(), strict=True):
        cells = [cell for point in points for cell in (f"{point['support']:.1f}", number(point["test_r2"]))]
        bar = "#" * round(_BAR * max(0, points[-1]["test_r2"]))
        yield [f"{points[0]['tolerance']:.1%}", *cells, bar.ljust(_BAR, ".")]


def _source_rows(report: Report) -> Iterator[list[str]]:
    def accuracy(result: Report) -> str:
        return f"{number(result['pooled_r2'])} ({result['median_absolute_error']:.3f})"

    models = report["models"]
    for source, facts in report["sources"].items():
        cells = [accuracy(model["sources"][source]) for model in models.values()]
        left_out = number(models[report["saved"]]["sources"][source]["left_out_r2"])
        yield [source, str(facts["samples"]), f"{facts['median']:.3f}", *cells, left_out]
    yield ["all", str(report["samples"]), "", *map(accuracy, models.values()), ""]
