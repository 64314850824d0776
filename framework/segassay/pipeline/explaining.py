"""Sorting errors into kinds while a run is scored, so that its report can say why a score is low."""

from dataclasses import replace

from segassay.pipeline.planning import Plan
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.binding import bind_spec
from segassay.registry.registry import Registry
from segassay.scoring.error_kinds import EXPLAINING_METRICS, ExplainedConfig
from segassay_api import Metric


def explained(registry: Registry, plan: Plan) -> Plan:
    """Return the plan with the metric that sorts its task's errors added to each method, where there is one."""
    name = EXPLAINING_METRICS.get(plan.config.protocol.task)
    # Ranked detections include unsure ones on purpose, which would all count as false.
    ranks_detections = any("scores" in bound.plugin.needs for bound in plan.config.metrics)
    if not name or ranks_detections or not all(entry.item.truths for entry in plan.entries):
        return plan
    explaining = bind_spec(registry, Metric, name)

    def extended(config: ScoringConfig) -> ExplainedConfig:
        return ExplainedConfig(**vars(config), explaining=explaining)

    return replace(plan, planned_methods=[replace(each, config=extended(each.config)) for each in plan.planned_methods])
