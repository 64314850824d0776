"""Sorting errors into kinds while a run is scored, so that its report can say why a score is low."""

from dataclasses import replace

from segassay.pipeline.planning import Plan
from segassay.registry.registry import Registry
from segassay.scoring.error_kinds import EXPLAINING_METRICS, explained_config


def explained(registry: Registry, plan: Plan, rank_by: str | None = None) -> Plan:
    """Return the plan with the metric that sorts its task's errors added to each method, where there is one."""
    # Ranked detections include unsure ones on purpose, which would all count as false.
    ranks_detections = any("scores" in bound.plugin.needs for bound in plan.config.metrics)
    has_truths = all(item.truths for item in plan.entries.items.examples)
    if plan.config.protocol.task not in EXPLAINING_METRICS or ranks_detections or not has_truths:
        return plan
    methods = [replace(each, config=explained_config(registry, each.config, rank_by)) for each in plan.planned_methods]
    return replace(plan, planned_methods=methods)
