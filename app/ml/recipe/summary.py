"""What is kept in the database about a trained model."""

from typing import Literal

from pydantic import BaseModel, Field

from app.errors import Notice
from app.ml.recipe.options import TrainingOptions, Validation
from app.spec.nodes import Spec
from app.spec.values import Label, Task


class Estimate(BaseModel, frozen=True):
    """A value and its 95% bootstrap interval; all null if it is undefined."""

    value: float | None
    low: float | None
    high: float | None


class ClassificationMetrics(BaseModel, frozen=True):
    """With more than two classes, `f1` and `roc_auc` are macro averages."""

    accuracy: Estimate
    balanced_accuracy: Estimate
    f1: Estimate
    log_loss: Estimate
    roc_auc: Estimate


class RegressionMetrics(BaseModel, frozen=True):
    rmse: Estimate
    mae: Estimate
    r2: Estimate


Metrics = ClassificationMetrics | RegressionMetrics


class ValidationUsed(Validation):
    """How a model's metrics were measured."""

    method: Literal["oob", "kfold", "holdout", "none"]
    rows: int = Field(default=0, description="How many rows the metrics come from.")


class Summary(BaseModel):
    target: str
    task: Task
    classes: list[Label] | None
    positive_class: Label | None
    threshold: float | None
    features: list[str] = Field(description="The columns that a request must carry.")
    spec: Spec = Field(description="Resolved: it trains the same ensemble again.")
    seed: int
    validation: ValidationUsed
    metrics: Metrics | None = Field(
        description="From rows that the scored model never saw."
    )
    train_metrics: Metrics | None = Field(
        description="From rows that it was fitted on."
    )
    warnings: list[Notice]
    fit_seconds: float
    options: TrainingOptions = Field(description="What `from_model` starts from.")
