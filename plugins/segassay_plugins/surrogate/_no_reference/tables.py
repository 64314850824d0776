"""The report of a training without reference, as tables and a verdict."""

from collections.abc import Iterator, Mapping

from segassay_plugins.surrogate._no_reference.assessing import Report
from segassay_plugins.surrogate._printing import number, print_table

_COLUMNS = ("Spearman", "mean absolute error", "worst tenth found", "90% intervals cover")


def print_training(report: Report) -> None:
    """Print how the model and its rivals did, overall and for each source and degradation."""
    print(
        f"{report['metric']} without truth, from {report['samples']} masks of {report['photographs']} photographs, "
        f"{report['folds']} folds\n"
    )
    estimates = {
        "model, photographs held out": report["held_out"],
        "model, segmenter left out too": report["segmenter_left_out"],
        "the model's network alone": report["network_alone"],
        "best unlearned estimate": report["unlearned"],
        "constant": report["constant"],
    }
    print_table(
        "Estimates against the exact values. A mask is found if it is among the fifth estimated to be worst",
        ["", *_COLUMNS],
        [[name, *_cells(found)] for name, found in estimates.items() if found],
    )
    for kind, key in (("source", "sources"), ("degradation", "degradations")):
        print_table(
            f"Each {kind}: Spearman (mean absolute error)",
            ["", "masks", "median", "held out", "segmenter left out", "unlearned", "intervals cover"],
            [[name, *_group_cells(group)] for name, group in report[key].items()],
        )
    print("\n".join(report["verdict"]))


def _cells(found: Mapping[str, float]) -> list[str]:
    coverage = f"{found['coverage']:.0%}" if "coverage" in found else ""
    return [number(found["spearman"]), number(found["mean_absolute_error"]), f"{found['worst_found']:.0%}", coverage]


def _group_cells(group: Report) -> Iterator[str]:
    yield from (str(group["samples"]), number(group["median"]))
    for found in (group["held_out"], group["segmenter_left_out"], group["unlearned"]):
        yield f"{number(found['spearman'], '.2f')} ({number(found['mean_absolute_error'])})" if found else ""
    yield f"{group['held_out']['coverage']:.0%}"


def verdict(report: Report) -> list[str]:
    """Say in plain sentences whether the model is worth using, and where it cannot be trusted."""
    rivals = {"unlearned": f"the best unlearned estimate, {report['unlearned_name']}", "constant": "a constant"}
    sentences = [_against(report, "held_out", "beats", key, "The model", name) for key, name in rivals.items()]
    if "no" in report["beats"].values():
        sentences.append("Do not rely on this model. Train it on more photographs, or on more varied segmenters.")
    if not report["segmenter_left_out"]:
        sentences.append(
            "It was tested only on the source that it learned from. Name another to test how it carries over."
        )
    else:
        subject = "On a segmenter that it has not seen, it"
        lost = [key for key in rivals if report["left_out_beats"][key] != "yes"]
        sentences += [
            _against(report, "segmenter_left_out", "left_out_beats", key, subject, rivals[key]) for key in lost
        ]
    sentences.append(
        f"Its network's own masks have a median {report['metric']} of {number(report['network'])} on unseen "
        "photographs. It can hardly rank masks that are better than that."
    )
    if report["probabilities"]:
        sentences.append(_on_probabilities(report["probabilities"]))
    return sentences


def _against(report: Report, test: str, outcomes: str, rival: str, subject: str, name: str) -> str:
    verb = {"yes": "beats", "unclear": "is not clearly better than", "no": "does NOT beat"}[report[outcomes][rival]]
    own, other = (number(report[key]["mean_absolute_error"]) for key in (test, rival))
    return f"{subject} {verb} {name}: its mean absolute error is {own} against {other}."


def _on_probabilities(found: Report) -> str:
    if "with" not in found:
        return f"Only {found['samples']} masks have probabilities, which is too few. The model does not use them."
    use = "The model uses them" if found["used"] else "That is no real gain, so the model does not use them"
    return (
        f"On the {found['samples']} masks that have probabilities, the error is {number(found['with'])} with them and "
        f"{number(found['without'])} without. {use}."
    )
