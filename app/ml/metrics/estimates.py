"""Every metric of some predictions, with its 95% interval by the Poisson bootstrap."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from scipy.special import pdtr

from app.ml.arrays import Floats
from app.ml.metrics.registry import metrics_for
from app.ml.metrics.scored import Resamples, Scored
from app.ml.task import Task

_RESAMPLES = 400
# More rows or groups than this are drawn in random sets, which vary as much in sum.
_MOST_UNITS, _SETS = 10_000, 2_000
# Maps a random byte to a Poisson count of mean 1: how often a resample has a row.
_POISSON = np.searchsorted(pdtr(np.arange(8), 1), (np.arange(256) + 0.5) / 256)


class Estimate(BaseModel, frozen=True):
    """A value and its 95% bootstrap interval; all null if it is undefined."""

    value: float | None
    low: float | None
    high: float | None


def _undefined() -> Estimate:
    return Estimate(value=None, low=None, high=None)


def _schema(task: Task, description: str | None = None) -> Any:
    """A field for each of the task's metrics. One that an older model lacks is null."""
    fields: dict[str, Any] = {
        metric.name: (Estimate, Field(default_factory=_undefined))
        for metric in metrics_for(task)
    }
    config = ConfigDict(frozen=True, json_schema_extra={"required": [*fields]})
    name = f"{task.title()}Metrics"
    return create_model(
        name, __config__=config, __doc__=description, __module__=__name__, **fields
    )


ClassificationMetrics = _schema(
    "classification",
    "With more than two classes, `f1`, `roc_auc` and `average_precision` are macro "
    "averages, and `brier` is summed over the classes.",
)
RegressionMetrics = _schema(
    "regression",
    "`deviance` has a value under the objectives 'poisson', 'gamma' and 'tweedie', and "
    "`pinball`, the mean over the levels, under 'quantile'.",
)

if TYPE_CHECKING:
    Metrics = BaseModel
else:  # A stored mapping is read as the schema that has the most of its names.
    Metrics = ClassificationMetrics | RegressionMetrics

_METRICS: TypeAdapter[Metrics] = TypeAdapter(Metrics)


def bootstrap_metrics(
    scored: Scored, seed: int, count: int = _RESAMPLES
) -> dict[str, Floats]:
    """Each metric on the rows as they are, then on resamples of rows or of groups.

    The resamples depend only on the seed and the rows, so two models' can be paired.
    """
    if scored.groups is None:
        units = np.arange(len(scored.targets))
    else:
        units = np.unique(scored.groups, return_inverse=True)[1]
    rng = np.random.default_rng(seed)
    if (distinct := int(units.max()) + 1) > _MOST_UNITS:
        units, distinct = rng.integers(_SETS, size=distinct)[units], _SETS
    shape = (distinct, 1 + count)
    draws = rng.bytes(shape[0] * shape[1])
    table = _POISSON.astype(np.uint8).tobytes()
    counts = np.frombuffer(bytearray(draws.translate(table)), np.uint8).reshape(shape)
    counts[:, 0] = 1
    resamples = Resamples(scored, counts, units)
    return {m.name: m.on_resamples(resamples) for m in metrics_for(scored.task)}


def paired_differences(
    first: Scored, second: Scored, seed: int, count: int = _RESAMPLES
) -> tuple[Metrics, Metrics, Metrics]:
    """Two models' metrics on the same rows, then the first's less the second's."""
    own, its = (bootstrap_metrics(each, seed, count) for each in (first, second))
    differences = {name: own[name] - its[name] for name in own}
    # Deviances of two powers, or losses at other levels, do not compare.
    if first.tweedie_power != second.tweedie_power:
        differences["deviance"][:] = np.nan
    if first.quantiles != second.quantiles:
        differences["pinball"][:] = np.nan
    return estimates_of(own), estimates_of(its), estimates_of(differences)


def estimates_of(resampled: dict[str, Floats]) -> Metrics:
    """Values and percentile intervals, from arrays like `bootstrap_metrics`'."""
    estimates = {name: _estimate(values) for name, values in resampled.items()}
    return _METRICS.validate_python(estimates)


def _estimate(values: Floats) -> Estimate:
    value, resamples = float(values[0]), values[1:][np.isfinite(values[1:])]
    if not np.isfinite(value):
        return _undefined()
    # Of few resamples, the usual percentiles would cover too little.
    low, high = np.quantile(
        resamples,
        [0.025, 0.975],
        method="linear" if len(values) > _RESAMPLES else "weibull",
    )
    return Estimate(value=value, low=min(low, value), high=max(high, value))
