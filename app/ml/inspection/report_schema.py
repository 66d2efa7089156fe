"""A model's report: the numbers behind each chart, few enough to plot."""

from typing import Literal

from pydantic import BaseModel, Field

from app.ml.search.record import SearchRecord
from app.ml.task import Task
from app.spec.values import Label

ErrorMetric = Literal["error_rate", "log_loss", "rmse", "deviance", "pinball"]


class MemberScore(BaseModel):
    """Errors are the share of wrong labels, or else the report's `error_metric`."""

    position: int = Field(description="Its place in the ensemble, from 0.")
    type: str
    weight: float = Field(
        description="Its share of the vote; in a stack, of the final prediction."
    )
    training_error: float | None
    out_of_sample_error: float | None


class ErrorCurve(BaseModel):
    """The error of the first so many members, or rounds of boosting."""

    metric: ErrorMetric
    sizes: list[int]
    training: list[float | None]
    out_of_sample: list[float | None] | None


class Importance(BaseModel):
    column: str
    importance: float = Field(
        description="Its share of how far predictions move when columns are shuffled."
    )


class ConfusionMatrix(BaseModel):
    labels: list[Label] = Field(description="The classes; of many, the commonest.")
    counts: list[list[int | float]] = Field(
        description="Rows by true, then predicted label. With 'weight', a row counts "
        "as its weight over the mean weight."
    )


class RocCurve(BaseModel):
    label: Label = Field(description="The class that is set against the rest.")
    auc: float
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    thresholds: list[float | None] = Field(description="Null where no row is called.")


class PrecisionRecallCurve(BaseModel):
    """A point for each of some thresholds, from the highest down."""

    label: Label = Field(description="The class that is set against the rest.")
    average_precision: float
    prevalence: float = Field(description="Its share of rows: a guess's precision.")
    precision: list[float]
    recall: list[float]
    thresholds: list[float]


class CalibrationCurve(BaseModel):
    """Rows in bins by probability, and how often each bin's class was the true one.

    Bins are 0.1 wide. If the lowest has most of the rows, it is divided further.
    """

    label: Label | None = Field(
        description="The positive class; null for each row's likeliest class."
    )
    predicted: list[float]
    observed: list[float]
    counts: list[int]


class Residuals(BaseModel):
    """A residual is the truth less the prediction."""

    predicted: list[float] = Field(description="A sample of rows.")
    residuals: list[float]
    bin_edges: list[float] = Field(description="A histogram of all rows' residuals.")
    bin_counts: list[int]


class HeldOutCharts(BaseModel):
    """The fields of a report that come from validation's predictions."""

    out_of_sample_rows: int = 0
    confusion_matrix: ConfusionMatrix | None = None
    roc: list[RocCurve] = []
    precision_recall: list[PrecisionRecallCurve] = []
    calibration: CalibrationCurve | None = None
    residuals: Residuals | None = None


class Report(BaseModel):
    """The last five charts come from rows that the scored model never saw.

    They are empty or null if the task has no such chart, or validation was 'none'.
    """

    model_id: str
    task: Task
    error_metric: ErrorMetric = Field(description="What the members' errors are.")
    out_of_sample_rows: int
    members: list[MemberScore] = Field(description="The first 200.")
    error_curves: list[ErrorCurve] = Field(
        description="Empty for a stack or a lone learner, which do not grow."
    )
    importances: list[Importance] = Field(description="The largest 200, in order.")
    search: SearchRecord | None = Field(description="What 'auto' or 'tune' tried.")
    confusion_matrix: ConfusionMatrix | None
    roc: list[RocCurve]
    precision_recall: list[PrecisionRecallCurve]
    calibration: CalibrationCurve | None
    residuals: Residuals | None
