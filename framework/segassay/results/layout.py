"""What one method's results must hold, so that a damaged file is refused before any sum is taken."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from segassay_api.pooling import Better


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class _Metric(_Strict):
    parameters: dict[str, Any]
    better: Better
    unit: str
    ranks: bool
    needs_truth: bool
    description: str


class _Statistic(_Strict):
    metric: str
    better: Better | Literal["neither"]
    pooled: bool
    interval: list[float | None] = Field(min_length=2, max_length=2)
    left_out: list[float | None] = []

    @model_validator(mode="after")
    def _has_its_jackknife(self) -> Self:
        if self.pooled and "left_out" not in self.model_fields_set:
            raise ValueError("A pooled score lacks its jackknife.")
        return self


class SavedScores(_Strict):
    protocol: dict[str, Any]
    metrics: dict[str, _Metric] = Field(min_length=1)
    summary: dict[str, float | None]
    statistics: dict[str, _Statistic] = Field(min_length=1)
    items: dict[str, dict[str, float | None]] = Field(min_length=1)
    groups: dict[str, Any]
    classes: dict[str, dict[str, Any]]
    details: dict[str, dict[str, Any]]
    failures: dict[str, str]
    notes: list[str]
