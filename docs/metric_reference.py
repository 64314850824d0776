"""Write metrics.md from the installed metrics' declarations and docstrings."""

import re
from pathlib import Path

from segassay.registry.registry import load_registry
from segassay_api import Metric
from segassay_api.parameters import REQUIRED
from segassay_api.protocol import TASKS

INTRODUCTION = """\
# Metric reference

`python docs/metric_reference.py` generates this page. [Choosing metrics](choosing-metrics.md) says which to use.

S is the prediction and G the truth. n_ij counts the pixels in both S_i and G_j, a_i and b_j are those regions' areas,
N is their total, and J_ij is their IoU. X, A and B count the pixel pairs that share a region in both maps, in S and in
G, out of T pairs. TP, FP, FN and TN are true and false positives and negatives.
"""
FIELDS = ("Formula", "Empty", "Void", "Source", "Verified")


def section(metric):
    summary, *rest = re.split(rf"^({'|'.join(FIELDS)}):", metric.description, flags=re.MULTILINE)
    stated = {name: " ".join(text.split()) for name, text in zip(rest[::2], rest[1::2], strict=True)}
    usual = {
        "Empty": "two empty masks are undefined; one empty mask counts as the worst value."
        if metric.binary
        else "a map without objects is scored like any other.",
        "Void": "void pixels are left out." if "truth" in metric.needs else "it uses no truth.",
    }
    low, high = metric.range
    facts = [f"{metric.better.capitalize()} is better", f"range {low:g} to {high:g}"]
    facts += [f"in {'units of the spacing' if metric.unit == 'length' else metric.unit}"] * bool(metric.unit)
    facts += ["pooled over the data set"] * bool(metric.pool)
    facts += [f"for {', '.join(metric.tasks)}"] * (len(metric.tasks) < len(TASKS))
    lines = [f"### `{metric.name}`", "", " ".join(summary.split()), "", f"- {'; '.join(facts)}."]
    lines += [f"- **{name}:** {escape(text)}" for name in FIELDS if (text := stated.get(name) or usual.get(name))]
    for name, parameter in metric.parameters.items():
        setting = name if parameter.default is REQUIRED else f"{name}={parameter.default}"
        lines.append(f"- `{setting}`: {parameter.expects}. {parameter.help}".rstrip())
    return "\n".join(lines)


def escape(text):
    """Keep the symbols of formulas, outside code spans, from turning into emphasis or tags."""
    return re.sub(r"(`[^`]*`)|([*<]|(?<!\w)_)", lambda match: match[1] or f"\\{match[2]}", text)


def page():
    built_in = [each for each in load_registry().all(Metric) if each.function.__module__.startswith("segassay_plugins")]
    index = ", ".join(f"[`{name}`](#{name})" for name in sorted(each.name for each in built_in))
    return "\n\n".join([INTRODUCTION + "\n" + index, "## Metrics", *map(section, built_in)]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("metrics.md").write_text(page(), encoding="utf-8")
