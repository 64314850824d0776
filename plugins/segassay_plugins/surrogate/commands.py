"""The `segassay surrogate` commands."""

# The annotations stay text until a command line is parsed, so loading this module does not import Typer.
from __future__ import annotations

import logging
import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from segassay_api import Host, InputError, atomic_write, command, unknown_name

_log = logging.getLogger("segassay")
_TRUTH = "Masks in which 0 is background: a folder, or a pattern such as 'A1/{name}_label.png'."
_GRADES, _TOLERANCE, _RELATIVE_ERROR, _DEGRADED = 3, 0.04, 0.03, 2


class Format(StrEnum):
    """How a command prints its report."""

    table = "table"
    json = "json"


class Selection(StrEnum):
    """The ways to choose a model's features."""

    cost_aware = "cost_aware"
    full = "full"
    irl1 = "irl1"
    greedy = "greedy"
    pruned = "pruned"


def _option(text: str, *flags: str, **settings: Any) -> Any:
    import typer

    return typer.Option(*flags, help=text, **settings)


def _argument(text: str) -> Any:
    import typer

    return typer.Argument(help=text)


def _format() -> Any:
    return _option("What to print to standard output.", "--format", case_sensitive=False)


def _seed() -> Any:
    return _option("Decides everything random.", min=0, max=2**32 - 1, metavar="N")


def _amount(text: str) -> Any:
    def checked(value: float) -> float:
        import typer

        if not 0 <= value < math.inf:
            raise typer.BadParameter("It must be a finite number, 0 or more.")
        return value

    return _option(text, callback=checked)


@command("surrogate train")
def train(
    host: Host,
    truth: Annotated[Path, _argument(_TRUTH)],
    output: Annotated[Path, _option("Where to save the model.", "--output", "-o", metavar="MODEL.json")],
    metric: Annotated[
        str | None,
        _option("The metric to learn. [default: mhd; with --no-reference, dice]", "--metric", "-m", metavar="METRIC"),
    ] = None,
    no_reference: Annotated[
        bool, _option("Learn from the photograph and the mask, to score without truth.", "--no-reference")
    ] = False,
    predictions: Annotated[list[Path] | None, _option("Saved masks to learn from too. Repeatable.")] = None,
    segmenters: Annotated[
        list[str] | None, _option("A segmenter to learn from too. Repeatable.", "--with", metavar="SPEC")
    ] = None,
    images: Annotated[Path | None, _option("The photographs. [default: TRUTH/{name}_rgb]")] = None,
    degraded: Annotated[
        int, _option("With --no-reference: degraded copies of each photograph to segment.", min=0, max=100, metavar="N")
    ] = _DEGRADED,
    errors: Annotated[
        list[str] | None, _option("Make only this kind of error. Repeatable.", "--error", metavar="KIND")
    ] = None,
    grades: Annotated[int, _option("Synthetic errors of each kind for each truth.", min=0, metavar="N")] = _GRADES,
    keep: Annotated[Selection, _option("The model to save.")] = Selection.cost_aware,
    tolerance: Annotated[float, _amount("The share by which selection may raise the full model's error.")] = _TOLERANCE,
    relative_error: Annotated[float, _amount("An error that suffices for the cost-aware model.")] = _RELATIVE_ERROR,
    figure: Annotated[Path | None, _option("Draw accuracy against the number of features.", metavar="FILE")] = None,
    seed: Annotated[int, _seed()] = 0,
    form: Annotated[Format, _format()] = Format.table,
) -> None:
    """Learn an estimate of a metric, which is faster or needs no truth, and report whether it pays."""
    from segassay_plugins.surrogate import _errors, _printing, _samples, _tables, _training, _writing

    for kind in errors or ():
        if kind not in _errors.KINDS:
            raise unknown_name("kind of error", kind, _errors.KINDS)
    if output.suffix.lower() != ".json":
        raise InputError(f"A model is a JSON file, so it cannot be saved as {output}. End the name in .json.")
    kinds, specs = list(dict.fromkeys(errors or _errors.KINDS)), list(dict.fromkeys(segmenters or ()))
    if no_reference:
        with_truth_only = {
            "--error": bool(errors),
            "--grades": grades != _GRADES,
            "--keep": keep != Selection.cost_aware,
            "--tolerance": tolerance != _TOLERANCE,
            "--relative-error": relative_error != _RELATIVE_ERROR,
            "--figure": bool(figure),
        }
        if given := [flag for flag, is_given in with_truth_only.items() if is_given]:
            raise InputError(f"{given[0]} does not apply to --no-reference. Leave it out.")
        if not specs and not predictions:
            raise InputError(
                "--no-reference learns from the masks of real segmenters. Name some with --with, or give saved masks "
                "with --predictions."
            )
    elif degraded != _DEGRADED:
        raise InputError("--degraded applies only to --no-reference. Add that, or leave it out.")
    subjects = _training.find_subjects(host, truth, predictions or (), images, specs, no_reference)
    _writing.check_writable(host, output)
    if no_reference:
        from segassay_plugins.surrogate._no_reference import samples, tables, training

        learned, report = training.train(host, subjects, samples.Recipe(metric or "dice", specs, degraded, seed))
        learned.save(host, output)
        _printing.print_report(form, {**report, "verdict": tables.verdict(report)}, tables.print_training)
        _log.warning(f"Saved the model. Score masks with --images and -m {learned.served_by[0]}:model={output}")
        return
    if figure:
        from segassay_plugins.surrogate import _figures

        _figures.check_figure(host, figure)
    recipe = _samples.Recipe(metric or "mhd", kinds, grades, specs, seed)
    model, report = _training.train(host, subjects, recipe, keep.value, tolerance, relative_error)
    model.save(host, output)
    if figure:
        _figures.draw_sparsity(host, report, figure)
    _printing.print_report(form, {**report, "verdict": _tables.verdict(report)}, _tables.print_training)
    _log.warning(f"Saved the {keep} model. Score with -m {model.served_by[0]}:model={output}")


@command("surrogate response")
def response(
    host: Host,
    truth: Annotated[Path, _argument(_TRUTH)],
    metrics: Annotated[
        list[str] | None, _option("Repeatable. [default: mhd, dice]", "--metric", "-m", metavar="METRIC")
    ] = None,
    figure: Annotated[Path | None, _option("Draw the curves.", "--figure", "-o", metavar="FILE")] = None,
    grades: Annotated[int, _option("Steps from no error to the largest.", min=1, metavar="N")] = 8,
    seed: Annotated[int, _seed()] = 0,
    form: Annotated[Format, _format()] = Format.table,
) -> None:
    """Show how metrics respond as each kind of synthetic error grows."""
    from segassay_plugins.surrogate import _figures, _printing, _response

    if figure:
        _figures.check_figure(host, figure)
    report = _response.respond(host, truth, metrics or ["mhd", "dice"], grades, seed)
    if figure:
        _figures.draw_response(host, report, figure)
    _printing.print_report(form, report, _response.print_response)


@command("surrogate sensor")
def sensor(
    host: Host,
    images: Annotated[Path, _argument("Uncompressed photographs: a folder, or a pattern.")],
    model: Annotated[Path, _option("The surrogate.", metavar="MODEL.json")],
    budget: Annotated[float, _amount("The largest error that compression may cause, in pixels for MHD.")],
    segmenter: Annotated[str, _option("The sensor's segmenter.", "--with", metavar="SPEC")] = "plant_kmeans",
    output: Annotated[Path | None, _option("Save the chosen files here.", "--output", "-o", metavar="DIR")] = None,
    figure: Annotated[Path | None, _option("Draw size against error.", metavar="FILE")] = None,
    form: Annotated[Format, _format()] = Format.table,
) -> None:
    """Pick each image's smallest JPEG that keeps its segmentation within a budget."""
    from segassay_plugins.surrogate import _figures, _inputs, _model, _printing, _sensor

    if figure:
        _figures.check_figure(host, figure)
    device = _sensor.Sensor(_model.load_model(model), segmenter, budget, output)
    report = device.run(host, _inputs.single_files(host, images, "image"))
    if figure:
        _figures.draw_sensor(host, report, figure)
    _printing.print_report(form, report, _sensor.print_sensor)


@command("surrogate rosettes")
def rosettes(
    host: Host,
    output: Annotated[Path, _option("A new or empty folder.", "--output", "-o", metavar="DIR")],
    count: Annotated[int, _option("Plants to generate.", min=1, metavar="N")] = 20,
    size: Annotated[int, _option("The side of each image, in pixels.", min=32, max=4096, metavar="N")] = 400,
    seed: Annotated[int, _seed()] = 0,
) -> None:
    """Generate photographs of plants with their leaf labels, to try the other commands on."""
    import imagecodecs

    from segassay_plugins.surrogate import _errors, _rosettes, _writing

    _writing.make_folder(output)
    if any(output.iterdir()):
        raise InputError(f"{output} is not empty, and real plants may have the same names. Choose a new folder.")
    for number in range(1, count + 1):
        image, labels = _rosettes.rosette(_errors.generator(seed, number), size)
        with atomic_write(output / f"plant{number:03}_rgb.png") as draft:
            draft.write_bytes(imagecodecs.png_encode(image))
        host.write_labels(output / f"plant{number:03}_label.png", labels)
    _log.warning(f"Wrote {count} plants to {output}.")
