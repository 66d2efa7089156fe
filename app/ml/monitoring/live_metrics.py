"""A model's metrics on outcomes, and whether they have fallen below the validated."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.splits import at_most
from app.ml.metrics.estimates import (
    Estimate,
    Metrics,
    bootstrap_metrics,
    estimates_of,
    paired_differences,
)
from app.ml.metrics.registry import METRICS
from app.ml.metrics.scored import Scored
from app.ml.plan.model import Model
from app.ml.recipe.objective import choose_metric, objective_of
from app.ml.recipe.summary import Summary

# A model, then for some rows their targets, with no NaN, and its outputs.
type Outcomes = tuple[Model, Floats, Floats2D]

# Of more, a random sample is measured, and its intervals are a little wider.
_MOST_ROWS, _MOST_OUTPUTS = 1_000_000, 4_000_000
_SEED = 0
# Many rows get fewer resamples: their cost is that number times that of the outputs.
_RESAMPLES, _AFFORDABLE = (79, 400), 4_000_000
# Of a loss, or of a score's distance from 1.
_NOTABLE_SHARE = 0.1
_LEAST_NOTABLE_SCORE = 0.01
# In 95% margins of error: three standard errors, since it is asked again and again.
_CLEARLY = 1.5


class Degradation(BaseModel):
    metric: str = Field(description="The one that the model was trained for.")
    validated: Estimate
    live: Estimate


def measure(model: Model, targets: Floats, outputs: Floats2D) -> Metrics:
    """Every metric with its 95% interval. There must be at least one row."""
    rows, resamples = _affordable(*outputs.shape)
    scored = _scored((model, targets, outputs), rows)
    return estimates_of(bootstrap_metrics(scored, _SEED, resamples))


def compare(first: Outcomes, second: Outcomes) -> Metrics:
    """The first model's metrics less the second's, on the same rows in one order."""
    rows, resamples = _affordable(*max(first[2].shape, second[2].shape))
    both = _scored(first, rows), _scored(second, rows)
    *_, differences = paired_differences(*both, _SEED, resamples)
    return differences


def _affordable(rows: int, outputs: int) -> tuple[Ints, int]:
    """Which rows to measure, and on how many resamples."""
    most = min(_MOST_ROWS, _MOST_OUTPUTS // outputs)
    kept = at_most(most, np.arange(rows), np.random.default_rng(_SEED))
    return kept, int(np.clip(_AFFORDABLE // (rows * outputs), *_RESAMPLES))


def _scored(outcomes: Outcomes, rows: Ints) -> Scored:
    model, targets, outputs = outcomes
    return model.scored(targets[rows], outputs[rows], np.ones(len(rows)))


class _Decline(NamedTuple):
    """How much worse a metric is than was validated. All NaN if either is undefined."""

    size: float
    notable: float  # the least size that matters
    validated_margin: float
    margin: float  # of error, of both figures together

    @property
    def is_clear(self) -> bool:
        return self.size > max(self.notable, _CLEARLY * self.margin)

    @property
    def is_slight(self) -> bool:
        return 2 * self.size <= max(self.notable, _CLEARLY * self.validated_margin)


def degradation(summary: Summary, live: Metrics) -> Degradation | None:
    """The model's own metric, if it is worse than validated by much and not by luck."""
    if summary.metrics is None:
        return None
    name = _own_metric(summary)
    own, steady = (_decline(n, summary.metrics, live) for n in (name, _steady(summary)))
    if summary.task == "classification":
        # With one or two rows of a class, a score's interval is far too narrow.
        is_worse = own.is_clear and steady.size > steady.margin
    else:
        # A few huge errors widen the intervals of the other metrics without end.
        is_worse = own.is_clear or (own.size > own.notable and steady.is_clear)
    if not is_worse or (summary.options.weight and _has_skill(summary.metrics, live)):
        return None
    return Degradation(
        metric=name, validated=getattr(summary.metrics, name), live=getattr(live, name)
    )


def has_recovered(summary: Summary, live: Metrics) -> bool:
    """Whether the decline is at most half of what an alert takes with many outcomes."""
    if summary.metrics is None:
        return True
    if summary.options.weight:
        return _has_skill(summary.metrics, live, surely=True)
    names = [_own_metric(summary)]
    if summary.task == "regression":
        names.append(_steady(summary))
    return all(_decline(name, summary.metrics, live).is_slight for name in names)


def _own_metric(summary: Summary) -> str:
    options = summary.options
    return choose_metric(options.metric, objective_of(options, summary.task))


def _steady(summary: Summary) -> str:
    """The task's metric whose interval can best be trusted on few rows."""
    return "log_loss" if summary.task == "classification" else "mae"


def _decline(name: str, validated: Metrics, live: Metrics) -> _Decline:
    (then, then_low, then_high), (now, now_low, now_high) = (
        _numbers(getattr(each, name)) for each in (validated, live)
    )
    if METRICS[name].greater_is_better:
        notable = max(_NOTABLE_SHARE * (1 - then), _LEAST_NOTABLE_SCORE)
        size, margins = then - now, (then - then_low, now_high - now)
    else:
        notable = _NOTABLE_SHARE * then
        size, margins = now - then, (then_high - then, now - now_low)
    growth = 1.0
    if METRICS[name].task == "regression" and notable:
        # Validation that met no rare, large error understates its own margin too.
        growth += min(max(size * _NOTABLE_SHARE / notable, 0), 1)
    margin = math.hypot(growth * margins[0], margins[1])
    return _Decline(size, notable, margins[0], margin)


def _has_skill(validated: Metrics, live: Metrics, *, surely: bool = False) -> bool:
    """Whether the model may still be of use or, if `surely`, is.

    Outcomes have no weights, and without them a sound model's losses may be far from
    those validated. But it still ranks classes, and beats predicting the mean.
    """
    if hasattr(live, "roc_auc"):
        name, least = "roc_auc", (0.5 + _numbers(vars(validated)["roc_auc"])[0]) / 2
    else:
        name, least = "r2", min(0.0, 2 * _numbers(vars(validated)["r2"])[0])
    value, low, high = _numbers(getattr(live, name))
    return low > least if surely else not value + _CLEARLY * (high - value) < least


def _numbers(estimate: Estimate) -> list[float]:
    parts = estimate.value, estimate.low, estimate.high
    return [math.nan if part is None else part for part in parts]
