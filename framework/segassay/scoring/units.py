"""The unit in which a result is reported."""

from segassay_api import Metric, Panel


def unit_of(metric: Metric, panel: Panel) -> str:
    """The metric's own unit, or for a length the unit of this item's spacing."""
    protocol, truth = panel.protocol, panel.truths[0] if panel.truths else None
    if metric.unit == "ml" and not (protocol.unit or (truth and truth.unit)):
        return "ml, if the spacing is in mm"
    if metric.unit != "length":
        return metric.unit
    if protocol.spacing:
        return protocol.unit or "spacing units"
    if truth and truth.spacing:
        return protocol.unit or truth.unit or "spacing units"
    return "pixels"
