"""A model's metrics on outcomes, and whether they have fallen below the validated."""

import math
from collections.abc import Sequence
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
# In 95% margins of error. The live figure's is larger as it is drawn again and again.
_VALIDATED_MARGINS, _LIVE_MARGINS = 1.5, 2.0
# These can show a loss of skill that rare classes or huge errors hide in other metrics.
_SENSITIVE = {"classification": ["roc_auc"], "regression": ["mae", "r2"]}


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
    validated_error: float  # the most that the validated figure's luck explains
    error: float  # the most that both figures' does

    @property
    def is_clear(self) -> bool:
        return self.size > self.notable and self.size > self.error

    @property
    def is_slight(self) -> bool:
        return 2 * self.size <= max(self.notable, self.validated_error)


def references(model: Model, summary: Summary) -> list[Metrics]:
    """What live metrics should be no worse than. Empty without validation.

    Outcomes have no weights. If training's stood for how common each row is, live
    metrics match the validated ones, and otherwise those of the same rows unweighted.
    """
    if summary.metrics is None:
        return []
    held_out = model.diagnostics and model.diagnostics.held_out
    if not summary.options.weight or not held_out:
        return [summary.metrics]
    return [summary.metrics, measure(model, held_out.targets, held_out.outputs)]


def degradation(
    summary: Summary, validated: Sequence[Metrics], live: Metrics
) -> Degradation | None:
    """The model's own metric, if it is worse than all `references`, and not by luck."""
    if not validated or not all(_is_worse(summary, each, live) for each in validated):
        return None
    name = _own_metric(summary)
    return Degradation(
        metric=name, validated=getattr(validated[0], name), live=getattr(live, name)
    )


def has_recovered(
    summary: Summary, validated: Sequence[Metrics], live: Metrics
) -> bool:
    """Whether the decline is at most half of what an alert takes with many outcomes."""
    return not validated or any(_is_near(summary, each, live) for each in validated)


def _is_worse(summary: Summary, validated: Metrics, live: Metrics) -> bool:
    own, *others = (_decline(name, validated, live) for name in _watched(summary))
    is_worse = own.size > own.notable and any(d.is_clear for d in (own, *others))
    if is_worse and summary.task == "classification":
        # With one or two rows of a class, only a mean loss has an honest interval.
        loss = _decline("log_loss", validated, live)
        return 2 * loss.size > loss.error
    return is_worse


def _is_near(summary: Summary, validated: Metrics, live: Metrics) -> bool:
    own, *others = (_decline(name, validated, live) for name in _watched(summary))
    if own.size <= own.notable / 2:
        return True
    return own.is_slight and not any(each.is_clear for each in others)


def _own_metric(summary: Summary) -> str:
    options = summary.options
    return choose_metric(options.metric, objective_of(options, summary.task))


def _watched(summary: Summary) -> list[str]:
    return [_own_metric(summary), *_SENSITIVE[summary.task]]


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
    then_error, now_error = _VALIDATED_MARGINS * margins[0], _LIVE_MARGINS * margins[1]
    error = math.hypot(growth * then_error, now_error)
    return _Decline(size, notable, then_error, error)


def _numbers(estimate: Estimate) -> list[float]:
    parts = estimate.value, estimate.low, estimate.high
    return [math.nan if part is None else part for part in parts]
