"""Every metric. Requests, answers, searches and the OpenAPI schema follow this list."""

from typing import TYPE_CHECKING, Literal

from app.errors import InvalidInputError
from app.ml.metrics import classification, regression
from app.ml.metrics.base import Metric, ThresholdMetric
from app.ml.task import Task

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        classification.Accuracy(),
        classification.BalancedAccuracy(),
        classification.F1(),
        classification.LogLoss(),
        classification.RocAuc(),
        classification.AveragePrecision(),
        classification.Brier(),
        regression.RootMeanSquaredError(),
        regression.MeanAbsoluteError(),
        regression.R2(),
        regression.Deviance(),
        regression.PinballLoss(),
    )
}
THRESHOLD_METRICS = {
    name: metric
    for name, metric in METRICS.items()
    if isinstance(metric, ThresholdMetric)
}

if TYPE_CHECKING:
    MetricName = str
    ThresholdMetricName = str
else:
    MetricName = Literal[*METRICS]
    ThresholdMetricName = Literal[*THRESHOLD_METRICS]


def metrics_for(task: Task) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.task == task]


def check_metric(name: str, task: Task) -> str:
    """The name, unless that metric is for another task."""
    if METRICS[name].task != task:
        choices = ", ".join(metric.name for metric in metrics_for(task))
        detail = f"'{name}' is no metric for {task}. Use one of: {choices}."
        raise InvalidInputError("invalid_metric", detail, ("metric",))
    return name
