"""`segassay run` and `segassay demo`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from segassay.cli.options import Format, Formats, Jobs, Plugins
from segassay.cli.terminal import print_results, working
from segassay.messages import log
from segassay_api import abbreviate

if TYPE_CHECKING:
    from segassay.results.campaign import CampaignResults


def run(
    campaign: Annotated[Path, Argument(metavar="CAMPAIGN.toml")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Keeps results and predictions.")],
    fresh: Annotated[list[str] | None, Option(metavar="METHOD", help="Compute this method again. Repeatable.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    form: Formats = Format.table,
    plugin: Plugins = None,
    jobs: Jobs = None,
) -> None:
    """Run a campaign, computing only what has changed since its last run."""
    from segassay.campaign import running
    from segassay.io.toml import read_toml
    from segassay.results.wording import counted

    has_leaderboard = "leaderboard" in read_toml(campaign, "campaign file")  # The file may be edited during the run.
    with working() as progress:
        results = running.run(
            campaign,
            output,
            jobs=jobs,
            fresh=fresh or (),
            cluster=cluster,
            report=report,
            plugins=plugin or (),
            progress=progress,
        )
    found = (variants.best for method in results.values() for variants in method.datasets.values())
    for note in dict.fromkeys(note for scores in found for note in scores.notes):
        log.warning(note)
    print_results(form, results.document, lambda: _print_tables(results, has_leaderboard))
    for note in dict.fromkeys(filter(None, _advice_on_sweeps(results))):
        log.warning(note)
    if (output / "report").is_dir() and not (output / "report.html").is_file():
        log.warning(f"The tables and figures in {output / 'report'} are out of date. Run: segassay report {output}")
    computed = " and ".join(counted(results.computed[f"{noun}s"], noun) for noun in ("prediction", "score"))
    log.warning(
        f"Computed {computed}. Results are in {output}." + (f" Open {output / 'report.html'}." if report else "")
    )
    if results.failures:
        log.warning(f"Some items failed for {abbreviate(results.failures)}. The causes are listed above.")
        raise Exit(1)


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")] = Path("segassay-demo"),
    form: Formats = Format.table,
    jobs: Jobs = None,
) -> None:
    """Generate scenes with exact truth, run a campaign on them, and leave it as a template."""
    from segassay.authoring.demo import write_demo

    campaign = write_demo(output)
    run(campaign, output / "results", form=form, jobs=jobs)
    log.warning(f"Make it your own: edit {campaign}, then run\n  segassay run {campaign} -o {output / 'results'}")


def _print_tables(results: "CampaignResults", has_leaderboard: bool) -> None:
    from segassay.cli.tables import print_campaign, print_leaderboard

    print_campaign(results)
    if has_leaderboard:
        from segassay.api.ranking import rank

        print()
        print_leaderboard(rank(results.output))


def _advice_on_sweeps(results: "CampaignResults") -> Iterator[str]:
    from segassay.campaign.datasets import TUNING_EXAMPLE
    from segassay.results.grids import Grid

    for name, method in results.items():
        for dataset, variants in method.datasets.items():
            if len(tried := variants.tuning or variants.scores) > 1:
                yield Grid(tried).edge_note(f"{name} on {dataset}" if dataset else name, variants.chosen)
                if not variants.tuning:
                    yield f"To choose variants on other items, give the data set a line such as {TUNING_EXAMPLE}."
