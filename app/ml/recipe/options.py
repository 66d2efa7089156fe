"""Everything that a training job says about the model, apart from its dataset."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from app.limits import MAX_SPEC_DEPTH, MAX_TOTAL_FITS
from app.ml.metrics.registry import MetricName, ThresholdMetricName
from app.ml.task import Task
from app.spec.base import Strict
from app.spec.search import RootSpec
from app.spec.values import Folds, Label, Penalty, ProperShare

Method = Literal["auto", "oob", "kfold", "holdout", "none"]


class Validation(Strict):
    """How the rows that measure a model are kept from it."""

    method: Method = Field(
        default="auto",
        description="'auto' takes the cheapest sound method. 'none' computes no "
        "metrics. The stored model is always fitted on all rows.",
    )
    folds: Folds = Field(default=5, description="For 'kfold'.")
    test_size: ProperShare = Field(default=0.2, description="For 'holdout'.")
    group: str | None = Field(
        default=None,
        description="A column: rows that share its value are never split up.",
    )
    time: str | None = Field(
        default=None,
        description="A column: every fit is scored only on later rows.",
    )

    @property
    def implied_method(self) -> Method:
        """Changing `folds` or `test_size` asks for the method that takes it."""
        usual = Validation()
        if self.method == "auto" and self.folds != usual.folds:
            return "kfold"
        if self.method == "auto" and self.test_size != usual.test_size:
            return "holdout"
        return self.method


class TrainingOptions(Strict):
    known_elsewhere_as: ClassVar[dict[str, str]] = {
        "random_state": "Did you mean 'seed'?",
        "label": "Did you mean 'target'?",
    }

    target: str | None = Field(default=None, description="The column to predict.")
    spec: RootSpec | None = Field(
        default=None, description="What to train; by default 'auto'."
    )
    task: Task | None = Field(
        default=None,
        description="By default text, booleans and whole numbers with at most 20 "
        "values are classes.",
    )
    features: list[str] | None = Field(
        default=None, min_length=1, description="By default all usable columns."
    )
    exclude: list[str] | None = None
    weight: str | None = Field(default=None, description="A column of row weights.")
    class_weight: Literal["balanced"] | dict[str, Penalty] | None = None
    validation: Validation | None = None
    metric: MetricName | None = Field(
        default=None,
        description="What searches and early stopping optimise; by default "
        "'log_loss' or 'rmse'.",
    )
    positive_class: Label | None = Field(
        default=None,
        description="For two classes; by default true, 1 or yes, else the rarer.",
    )
    threshold: Annotated[float, Field(ge=0, le=1)] | ThresholdMetricName | None = Field(
        default=None,
        description="For two classes: the probability from which a row is positive "
        "(by default 0.5), or the metric to tune it for.",
    )
    seed: int | None = Field(default=None, ge=0, le=2**53, description="By default 0.")

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.spec is None:
            return self
        if (depth := self.spec.depth()) > MAX_SPEC_DEPTH:
            raise ValueError(
                f"'spec' is nested {depth} deep, and the limit is {MAX_SPEC_DEPTH}"
            )
        if (fits := self.spec.fits()) > MAX_TOTAL_FITS:
            raise ValueError(
                f"'spec' trains {fits:,} trees or other learners after nesting, and "
                f"the limit is {MAX_TOTAL_FITS:,}; lower its 'n_estimators'"
            )
        return self

    def overlaid(self, request: TrainingOptions) -> TrainingOptions:
        """These options, with every one that `request` gives taken from it."""
        given = request.model_fields_set & set(TrainingOptions.model_fields)
        merged = {name: getattr(self, name) for name in TrainingOptions.model_fields}
        if "target" in given and request.target != self.target:
            # These describe the old target, and would only contradict a new one.
            for name in ("task", "class_weight", "metric", "positive_class"):
                merged[name] = None
            merged["threshold"] = None
        if given & {"exclude", "target", "weight"} and self.features:
            dropped = {*(request.exclude or ()), request.target, request.weight}
            merged["features"] = [f for f in self.features if f not in dropped] or None
        if "features" in given:
            merged["exclude"] = None
        merged |= {name: getattr(request, name) for name in given}
        return TrainingOptions(**merged)
