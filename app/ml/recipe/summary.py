"""What is kept in the database about a trained model."""

from typing import Literal

from pydantic import BaseModel, Field

from app.errors import Notice
from app.ml.metrics.estimates import Metrics
from app.ml.recipe.options import TrainingOptions, Validation
from app.ml.task import Task
from app.spec.nodes import Spec
from app.spec.values import Label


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
