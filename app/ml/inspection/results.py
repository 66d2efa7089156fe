"""What analyses and explanations answer."""

from typing import Literal

from pydantic import BaseModel, Field

from app.errors import Notice
from app.ml.metrics.estimates import Metrics
from app.ml.metrics.registry import MetricName
from app.ml.monitoring.drift_schema import ColumnDrift
from app.spec.nodes import Spec
from app.spec.values import Label


class Explanation(BaseModel):
    """A row's base value and contributions add up to its prediction.

    For classes, they add up to the probability of the class in `predictions`.
    """

    model_id: str
    version: int
    features: list[str]
    predictions: list[Label]
    base_values: list[float] = Field(description="The mean over typical training rows.")
    contributions: list[list[float]] = Field(
        description="For each row, a Shapley value for each of `features`."
    )
    warnings: list[Notice]


class Comparison(BaseModel):
    model_id: str = Field(description="The other model.")
    metrics: Metrics = Field(description="Its metrics on the same rows.")
    differences: Metrics = Field(
        description="This model's metrics less the other's, with paired 95% intervals."
    )


class EvaluationResult(BaseModel):
    kind: Literal["evaluation"]
    rows: int
    scored_rows: int = Field(description="The rows that `metrics` come from.")
    metrics: Metrics | None = Field(description="Null if no row has the target.")
    comparison: Comparison | None
    drift: list[ColumnDrift] = Field(description="The most changed column first.")
    warnings: list[Notice]


class Decomposition(BaseModel):
    """Squared loss is `bias` plus `variance`. `bias` includes the target's noise.

    For classes, `bias` is how often the refits' commonest answer is wrong, and
    `variance` how often a refit departs from that answer.
    """

    spec: Spec
    bias: float
    variance: float
    loss: float


class BiasVarianceResult(BaseModel):
    kind: Literal["bias_variance"]
    loss: Literal["squared", "zero_one"]
    rows: int = Field(description="The held-out rows that every refit was scored on.")
    ensemble: Decomposition
    base_learner: Decomposition = Field(
        description="For voting and stacking, the best of `members`."
    )
    members: list[Decomposition] = Field(description="For voting and stacking.")


class ColumnImportance(BaseModel):
    column: str
    importance: float = Field(description="How much worse the metric gets, on average.")
    std: float = Field(description="Its standard deviation over the shuffles.")


class PermutationImportanceResult(BaseModel):
    kind: Literal["permutation_importance"]
    metric: MetricName
    baseline: float = Field(description="The metric with nothing shuffled.")
    rows: int
    refitted: bool = Field(description="Whether refits of the spec were scored.")
    importances: list[ColumnImportance] = Field(description="The largest first.")
    warnings: list[Notice]


class Dependence(BaseModel):
    column: str
    values: list[Label] = Field(description="The grid; dates are in ISO 8601.")
    means: list[list[float]] = Field(
        description="For each value: the mean prediction, or each class's probability."
    )


class PartialDependenceResult(BaseModel):
    kind: Literal["partial_dependence"]
    rows: int
    classes: list[Label] | None
    curves: list[Dependence]
    warnings: list[Notice]


AnalysisResult = (
    EvaluationResult
    | BiasVarianceResult
    | PermutationImportanceResult
    | PartialDependenceResult
)
