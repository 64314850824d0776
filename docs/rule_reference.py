"""Write rules.md from the protocol's rule tables."""

from pathlib import Path

from segassay.protocol.checks import MASK_CHECKS, OPTION_CHECKS
from segassay.protocol.resolving import SETTLING_RULES
from segassay.protocol.scored_checks import SCORED_CHECKS

PAGE = """# The rules

<!-- docs/rule_reference.py writes this page from the rule tables. -->

segassay fills in the [options](scoring.md#the-protocol) that you leave out, and stops where the files allow two
readings. An option that you give, or that a data set states, always wins. The results record what was settled.

## What is settled

The first rule that holds settles an option. The task comes first, and no rule for it reads a prediction. A rule for the
task applies only if all the metrics suit that task. Sub-folders of numbered frames are a `video` task,
and so are truths with a `sequence.json`.

{settling}

Regions are of similar size if the largest is at most eight times the median. They are many from five if they are
numbered without gaps, from eight if not, and from 33 in a volume. In a boolean array, true is always the object.

## What stops a run

The first rule that holds stops the run, with a message that names the cure. The rules from "{first_scored}" on look at
what was scored, and so stop at the end; with `-o`, the scores are kept. Masks also stop a run if their
[axes](scoring.md#axes) or [grids](geometry.md) are in doubt, or if they hold fractions.

{stopping}
"""


def table(outcome, rules):
    rows = [f"| {rule.name} | {rule.condition} | {rule.outcome} |" for rule in rules]
    return "\n".join([f"| rule | if | {outcome} |", "|---|---|---|", *rows])


def page():
    return PAGE.format(
        settling=table("then", SETTLING_RULES),
        stopping=table("it asks for", (*OPTION_CHECKS, *MASK_CHECKS, *SCORED_CHECKS)),
        first_scored=SCORED_CHECKS[0].name,
    )


if __name__ == "__main__":
    Path(__file__).with_name("rules.md").write_text(page(), encoding="utf-8")
