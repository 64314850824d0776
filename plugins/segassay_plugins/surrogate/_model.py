"""The model file, and the estimates that it gives."""

import json
import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, ValidationError, model_validator

from segassay_api import Floats, Host, InputError, Pair
from segassay_plugins.surrogate._measuring import FEATURES, feature, pair_of, sizes_of

FORMAT = "segassay-surrogate"
WITH_TRUTH, WITHOUT_TRUTH = 1, 2
"""The version of each kind of model file."""

FEATURE_SLACK = 0.05  # Of the training range, so that the next most extreme sample is not yet an outlier.
_SIZE_SLACK = 1.25
_LARGEST = 1e100
_Saved = TypeVar("_Saved", bound="SavedModel")


class Strict(BaseModel):
    """A part of a model file. It cannot change, and takes no unknown key and no infinite number."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, extra="forbid")


class Target(Strict):
    """The metric that is estimated, and what its values in training showed about it."""

    metric: str
    better: Literal["lower", "higher"]
    perfect: float
    """Its value for identical masks."""
    worst: float
    """Its worst value in training."""
    scaling: Literal["length", "none", "other"]
    """Whether it grows in step with the size of a pixel, ignores that, or depends on it in some other way."""

    def served_by(self, version: int) -> tuple[str, ...]:
        """Return the metrics that can evaluate its model of this version, the most fitting first."""
        if version == WITHOUT_TRUTH:
            return ("estimate",) if self.better == "higher" else ("error_estimate",)
        if self.better == "higher":
            return ("score_surrogate",)
        return ("mhd_surrogate", "error_surrogate") if self.metric == "mhd" else ("error_surrogate",)

    def scale(self, spacing: tuple[float, ...]) -> float:
        """Return what turns the value for pixels of size 1, which a model knows, into the value for this spacing."""
        if spacing == (1, 1) or self.scaling == "none":
            return 1.0
        if self.scaling == "length" and math.isclose(*spacing, rel_tol=1e-6):
            return spacing[0]
        raise InputError(
            f"A surrogate is trained on pixels of size 1, and its {self.metric} cannot be converted to the "
            f"spacing {spacing}. Use {self.metric} itself, or give --spacing 1,1."
        )

    def from_error(self, errors: Floats) -> Floats:
        """Return the values that lie this far from the perfect one."""
        return self.perfect + (errors if self.better == "lower" else -errors)

    def clamp(self, values: Floats) -> Floats:
        """Limit estimates to the values that the metric can take."""
        if self.better == "lower":
            return np.maximum(values, self.perfect)
        return np.clip(values, min(self.worst, 0), self.perfect)


class Term(Strict):
    """One feature of a model: how it is standardised, its coefficient, and its range in training."""

    name: str
    mean: float
    deviation: PositiveFloat
    coefficient: float
    range: tuple[float, float]


class Interval(Strict):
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


def in_range(value: float, training_range: tuple[float, float], slack: float = FEATURE_SLACK) -> bool:
    """Return whether a feature lies within its range in training, or beyond it by at most `slack` of that range."""
    low, high = training_range
    return low - slack * (high - low) <= value <= high + slack * (high - low)


def size_in_range(pixels: int, training_range: tuple[int, int]) -> bool:
    """Return whether an area lies within its range in training, or close to it."""
    return training_range[0] / _SIZE_SLACK <= pixels <= training_range[1] * _SIZE_SLACK


class SavedModel(Strict):
    """What every model file holds."""

    _indent: ClassVar[int | None] = 2

    format: str = FORMAT
    version: int
    target: Target

    @property
    def served_by(self) -> tuple[str, ...]:
        """The metrics that can evaluate it, the most fitting first."""
        return self.target.served_by(self.version)

    def check_served_by(self, name: str, path: Path) -> None:
        """Refuse a metric that would misname this model's results, or rank them the wrong way round."""
        if name not in self.served_by:
            raise InputError(f"{path} estimates {self.target.metric}. Score it with {self.served_by[0]}:model={path}.")

    def failure(self, diagonal: Callable[[], float]) -> Estimate:
        """Return what an item counts as if it has no prediction. A length counts as the image's diagonal."""
        if self.target.better == "higher":
            return Estimate.exactly(min(self.target.worst, 0))
        return Estimate.exactly(diagonal() if self.target.scaling == "length" else self.target.worst)

    def save(self, host: Host, path: Path) -> None:
        """Write the model as JSON."""
        host.write_file(path, f"{self.model_dump_json(indent=self._indent)}\n".encode())

    def _with_interval(self, value: float, interval: Interval, scale: float, outside: list[str]) -> Estimate:
        if not abs(value) < _LARGEST:
            raise InputError(f"The surrogate's estimate is {value}, so its model is damaged. Train a new one.")
        middle = self.target.clamp(np.array([value]))
        ends = self.target.clamp(middle + interval.margins(middle, self.target.perfect) * (-1, 1))
        return Estimate(float(middle[0] * scale), float(ends[0] * scale), float(ends[1] * scale), tuple(outside))


class Model(SavedModel):
    """A linear model that estimates one metric from cheap features of a mask and its truth."""

    version: int = WITH_TRUTH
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

    def estimate(self, host: Host, pair: Pair) -> Estimate:
        """Estimate the metric for two boolean masks. Empty and identical masks get their exact value."""
        if len(pair.shape) != 2:
            raise InputError(f"A surrogate scores images, not masks of shape {pair.shape}. Use {self.target.metric}.")
        scale = self.target.scale(pair.spacing)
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
            if not in_range(measured, term.range):
                outside.append(term.name)
        for name, size in zip(("image_pixels", "foreground_pixels"), sizes_of(pair), strict=True):
            if not size_in_range(size, getattr(self, name)):
                outside.append(name)
        return self._with_interval(value, self.interval, scale, outside)


def _identical(pair: Pair) -> bool:
    # A few rows tell most masks apart without a pass over all pixels.
    return all(np.array_equal(pair.prediction[::step], pair.truth[::step]) for step in (32, 1))


def load_model(path: Path) -> Model:
    """Read a model that `surrogate train` saved, for use with truths."""
    return read_model(path, Model)


def read_model(path: Path, kind: type[_Saved]) -> _Saved:
    """Read a model of one kind. For a file of the other kind, the error names the metric that takes it."""
    if not path.is_file():
        flag = " --no-reference" if kind is not Model else ""
        raise InputError(
            f"The model {path} does not exist. Make one with `segassay surrogate train TRUTH{flag} -o FILE`."
        )
    model: _Saved = _parsed(path.read_bytes(), path, kind)
    return model


@lru_cache(maxsize=8)
def _parsed(content: bytes, path: Path, kind: type[SavedModel]) -> Any:
    cure = "Make a new one with `segassay surrogate train`."
    try:
        header = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The model {path} is not valid JSON ({error}). {cure}") from None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f'{path} is not a surrogate model: it lacks "format": "{FORMAT}". {cure}')
    version = header.get("version")
    if version not in (WITH_TRUTH, WITHOUT_TRUTH):
        raise InputError(f"The model {path} has version {version!r}, but this reads 1 and 2. {cure}")
    text = json.dumps(header)  # pydantic would refuse a byte-order mark.
    try:
        if version == kind.model_fields["version"].default:
            return kind.model_validate_json(text)
        other = SavedModel.model_validate_json(json.dumps({"version": version, "target": header.get("target")}))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "features"
        raise InputError(f"The model {path} is damaged at {place}: {first['msg']}. {cure}") from None
    how = "from a mask and its truth" if version == WITH_TRUTH else "without truth"
    raise InputError(f"{path} estimates {other.target.metric} {how}. Score it with {other.served_by[0]}:model={path}.")
