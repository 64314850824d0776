"""The model file, and the estimates that it gives."""

import json
import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, ValidationError, model_validator

from segassay_api import Floats, Host, InputError, Pair
from segassay_plugins.surrogate._measuring import FEATURES, feature, pair_of, sizes_of

FORMAT, VERSION = "segassay-surrogate", 1
_FEATURE_SLACK = 0.05  # Of the training range, so that the next most extreme sample is not yet an outlier.
_SIZE_SLACK = 1.25
_LARGEST = 1e100


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, extra="forbid")


class Target(_Strict):
    """The metric that is estimated, and what its values in training showed about it."""

    metric: str
    better: Literal["lower", "higher"]
    perfect: float
    """Its value for identical masks."""
    worst: float
    """Its worst value in training."""
    scaling: Literal["length", "none", "other"]
    """Whether it grows in step with the size of a pixel, ignores that, or depends on it in some other way."""

    @property
    def served_by(self) -> tuple[str, ...]:
        """The metrics that can evaluate its model, the most fitting first."""
        if self.better == "higher":
            return ("score_surrogate",)
        return ("mhd_surrogate", "error_surrogate") if self.metric == "mhd" else ("error_surrogate",)

    def clamp(self, values: Floats) -> Floats:
        """Limit estimates to the values that the metric can take."""
        if self.better == "lower":
            return np.maximum(values, self.perfect)
        return np.clip(values, min(self.worst, 0), self.perfect)


class Term(_Strict):
    """One feature of a model: how it is standardised, its coefficient, and its range in training."""

    name: str
    mean: float
    deviation: PositiveFloat
    coefficient: float
    range: tuple[float, float]


class Interval(_Strict):
    """An estimate's margin is `base + slope × |estimate - perfect|`."""

    level: Annotated[float, Field(gt=0, lt=1)]
    base: NonNegativeFloat
    slope: NonNegativeFloat

    def margins(self, estimates: Floats, perfect: float) -> Floats:
        """Return how far each estimate's interval reaches to either side."""
        return self.base + self.slope * np.abs(estimates - perfect)


class Estimate(NamedTuple):
    """An estimated value with the ends of its interval."""

    value: float
    low: float
    high: float
    outside: tuple[str, ...] = ()
    """The features and sizes that lie outside their range in training."""

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        """Return an estimate that is known to be right, so that its interval has no width."""
        return cls(value, value, value)


class Model(_Strict):
    """A linear model that estimates one metric from cheap features, as it is saved in JSON."""

    format: str = FORMAT
    version: int = VERSION
    target: Target
    intercept: float
    features: tuple[Term, ...]
    interval: Interval
    image_pixels: tuple[int, int]
    foreground_pixels: tuple[int, int]

    @model_validator(mode="after")
    def _features_are_known(self) -> Self:
        if unknown := [term.name for term in self.features if term.name not in FEATURES]:
            raise ValueError(f"{unknown[0]!r} is not a feature")
        return self

    def save(self, host: Host, path: Path) -> None:
        """Write the model as JSON."""
        host.write_file(path, f"{self.model_dump_json(indent=2)}\n".encode())

    def estimate(self, host: Host, pair: Pair) -> Estimate:
        """Estimate the metric for two boolean masks. Empty and identical masks get their exact value."""
        if len(pair.shape) != 2:
            raise InputError(f"A surrogate scores images, not masks of shape {pair.shape}. Use {self.target.metric}.")
        scale = self._scale(pair.spacing)
        if not all(pair.occupied):
            return Estimate.exactly(host.metric(self.target.metric)(pair))
        if _identical(pair):
            return Estimate.exactly(self.target.perfect * scale)
        if pair.spacing != (1, 1):
            pair = pair_of(pair.prediction, pair.truth, void=pair.void)
        value, outside = self.intercept, []
        for term in self.features:
            measured = feature(host, term.name, self.target.metric)(pair)
            value += term.coefficient * (measured - term.mean) / term.deviation
            low, high = term.range
            if not low - _FEATURE_SLACK * (high - low) <= measured <= high + _FEATURE_SLACK * (high - low):
                outside.append(term.name)
        for name, size in zip(("image_pixels", "foreground_pixels"), sizes_of(pair), strict=True):
            low, high = getattr(self, name)
            if not low / _SIZE_SLACK <= size <= high * _SIZE_SLACK:
                outside.append(name)
        if not abs(value) < _LARGEST:
            raise InputError(f"The surrogate's estimate is {value}, so its model is damaged. Train a new one.")
        middle = self.target.clamp(np.array([value]))
        ends = self.target.clamp(middle + self.interval.margins(middle, self.target.perfect) * (-1, 1))
        return Estimate(float(middle[0] * scale), float(ends[0] * scale), float(ends[1] * scale), tuple(outside))

    def _scale(self, spacing: tuple[float, ...]) -> float:
        """What turns the value for pixels of size 1, which the model knows, into the value for this spacing."""
        if spacing == (1, 1) or self.target.scaling == "none":
            return 1.0
        if self.target.scaling == "length" and math.isclose(*spacing, rel_tol=1e-6):
            return spacing[0]
        raise InputError(
            f"A surrogate is trained on pixels of size 1, and its {self.target.metric} cannot be converted to the "
            f"spacing {spacing}. Use {self.target.metric} itself, or give --spacing 1,1."
        )


def _identical(pair: Pair) -> bool:
    # A few rows tell most masks apart without a pass over all pixels.
    return all(np.array_equal(pair.prediction[::step], pair.truth[::step]) for step in (32, 1))


def load_model(path: Path) -> Model:
    """Read a model that `surrogate train` saved."""
    if not path.is_file():
        raise InputError(f"The model {path} does not exist. Make one with `segassay surrogate train TRUTH -o FILE`.")
    return _parsed(path.read_bytes(), path)


@lru_cache(maxsize=8)
def _parsed(content: bytes, path: Path) -> Model:
    cure = "Make a new one with `segassay surrogate train`."
    try:
        header = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The model {path} is not valid JSON ({error}). {cure}") from None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f'{path} is not a surrogate model: it lacks "format": "{FORMAT}". {cure}')
    if header.get("version") != VERSION:
        raise InputError(f"The model {path} has version {header.get('version')!r}, but this reads {VERSION}. {cure}")
    try:
        return Model.model_validate_json(json.dumps(header))  # pydantic would refuse a byte-order mark.
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "features"
        raise InputError(f"The model {path} is damaged at {place}: {first['msg']}. {cure}") from None
