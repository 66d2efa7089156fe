"""What a search tried, as the model's report shows it."""

from typing import Literal

from pydantic import BaseModel, Field

from app.ml.metrics.registry import MetricName
from app.spec.nodes import Spec
from app.spec.spaces import Value

TrialEnd = Literal["complete", "pruned", "out_of_time", "failed"]


class Entrant(BaseModel, frozen=True):
    """One candidate of `auto`."""

    name: str
    spec: Spec
    score: float | None = Field(description="On rows that its fits never saw.")
    weight: float = Field(description="Its share of the ensemble; 0 if left out.")
    fit_seconds: float


class Trial(BaseModel, frozen=True):
    """One setting that `tune` tried."""

    number: int
    parameters: dict[str, Value]
    state: TrialEnd
    error: str | None = Field(default=None, description="Why it failed.")
    score: float | None = Field(description="A pruned trial's covers fewer folds.")
    fit_seconds: float


class SearchRecord(BaseModel, frozen=True):
    """Scores here guided the search, so the best are flattered. `metrics` are not."""

    metric: MetricName
    leaderboard: list[Entrant] = Field(default=[], description="Best first.")
    trials: list[Trial] = []
    ended_by: Literal["time", "trials", "no_gain"]
