"""What an analysis job may ask for."""

from typing import Annotated, Literal

from pydantic import Field

from app.limits import MAX_PREDICT_ROWS
from app.ml.metrics.registry import MetricName
from app.spec.base import Strict
from app.spec.values import Count, Items, ProperShare, Seed, Several

DEFAULT_DEPENDENCE_COLUMNS = 10

TimeLimit = Annotated[
    float | None,
    Field(gt=0, le=1e9, description="The job fails once it has run for this long."),
]
MaxRows = Annotated[
    int,
    Field(
        ge=10,
        le=MAX_PREDICT_ROWS,
        description="Of a larger dataset, a random sample of this many rows is used.",
    ),
]


class _Analysis(Strict):
    dataset_id: str | None = Field(
        default=None, description="By default the model's training dataset."
    )
    seed: Seed = 0
    time_limit_s: TimeLimit = None


class EvaluationRequest(_Analysis):
    """Metrics and drift on a dataset that the model was not trained on."""

    type: Literal["evaluation"]
    dataset_id: str
    against: str | None = Field(
        default=None, description="A model ref, to compare with on the same rows."
    )
    max_rows: MaxRows = 200_000


class BiasVarianceRequest(_Analysis):
    """Refits the spec and its base learner on bootstrap samples."""

    type: Literal["bias_variance"]
    n_resamples: Several = Field(default=20, le=1000)
    test_size: ProperShare = Field(
        default=0.25, description="The share of rows that every refit is scored on."
    )
    max_rows: MaxRows = 50_000


class PermutationImportanceRequest(_Analysis):
    """How much worse the model scores when one column is shuffled.

    On the training dataset, the spec is refitted and scored on rows that it never saw.
    """

    type: Literal["permutation_importance"]
    metric: MetricName | None = Field(
        default=None, description="By default the one that the model was trained for."
    )
    n_repeats: Count = Field(default=5, le=100)
    max_rows: MaxRows = 10_000


class PartialDependenceRequest(_Analysis):
    """The mean prediction as one column is set to each value of a grid."""

    type: Literal["partial_dependence"]
    columns: Items[str] | None = Field(
        default=None,
        min_length=1,
        max_length=50,
        description="By default the ten that matter most.",
    )
    grid_resolution: Several = Field(default=20, le=100)
    max_rows: MaxRows = 2_000


AnyAnalysis = (
    EvaluationRequest
    | BiasVarianceRequest
    | PermutationImportanceRequest
    | PartialDependenceRequest
)
type AnalysisRequest = Annotated[AnyAnalysis, Field(discriminator="type")]
