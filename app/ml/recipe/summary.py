"""What is kept in the database about a trained model."""

from typing import Literal

from pydantic import BaseModel, Field

from app.errors import Notice
from app.ml.metrics.estimates import Metrics
from app.ml.recipe.options import (
    Bounds,
    RegressionObjective,
    TrainingOptions,
    Validation,
)
from app.ml.task import Task
from app.spec.nodes import Spec
from app.spec.values import Label


class Inferred(BaseModel, frozen=True):
    """Something that ties rows together, which Covey found by itself."""

    kind: Literal["time", "group", "duplicates"]
    column: str | None = Field(description="Null for 'duplicates'.")


class ValidationUsed(Validation):
    """How a model's metrics were measured."""

    method: Literal["oob", "kfold", "holdout", "none"]
    infer: bool = Field(
        default=False, description="Whether Covey looked for the table's structure."
    )
    inferred: list[Inferred] = Field(default=[], description="What it found.")
    rows: int = Field(default=0, description="How many rows the metrics come from.")


class Summary(BaseModel):
    target: str
    task: Task
    classes: list[Label] | None
    positive_class: Label | None
    threshold: float | None
    objective: RegressionObjective | None = Field(
        default=None, description="If the job named one."
    )
    tweedie_power: float | None = Field(default=None, description="For 'tweedie'.")
    quantiles: list[float] | None = Field(
        default=None, description="The levels that it predicts, ascending."
    )
    exposure: str | None = Field(
        default=None, description="The column that multiplies its predictions."
    )
    bounds: Bounds | None = Field(default=None, description="For a regression.")
    trend: str | None = Field(
        default=None, description="The column in which predictions follow a trend."
    )
    features: list[str] = Field(
        description="The columns that a request must carry, besides any `exposure`."
    )
    codes: list[str] = Field(
        default=[], description="The features whose numbers are taken as categories."
    )
    spec: Spec = Field(description="Resolved: it trains the same ensemble again.")
    seed: int
    validation: ValidationUsed
    metrics: Metrics | None = Field(
        description="From rows that the scored model never saw: later rows if "
        "`validation` has a `time`, and new groups if it has a `group`."
    )
    shuffled_metrics: Metrics | None = Field(
        default=None,
        description="If `validation.inferred` lists anything: the figures for rows "
        "that are mixed in among the training rows.",
    )
    train_metrics: Metrics | None = Field(
        description="From rows that it was fitted on."
    )
    warnings: list[Notice]
    fit_seconds: float
    options: TrainingOptions = Field(description="What `from_model` starts from.")

    @property
    def inputs(self) -> list[str]:
        """The columns that a request must carry, in the model's order."""
        return (
            self.features if self.exposure is None else [*self.features, self.exposure]
        )
