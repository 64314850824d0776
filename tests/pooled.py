"""Pool a metric over pairs as the application does, without the application."""

import json

from segassay_api import Score
from segassay_api.parameters import bind
from segassay_api.plugin import call


def pooled(metric, pairs, failed=(), **settings):
    values = bind(metric.parameters, settings, metric.name)
    counts = [call(metric.function, values, pair) for pair in pairs]
    counts += [call(metric.worst, values, pair) for pair in failed]
    result = call(metric.pool, values, json.loads(json.dumps(counts, allow_nan=False)))
    return result if isinstance(result, Score) else Score(result)
