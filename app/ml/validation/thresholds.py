"""Choosing a binary classifier's threshold from its held-out outputs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.errors import Notice
from app.ml.arrays import Floats
from app.ml.metrics.base import ThresholdMetric
from app.ml.metrics.operating_points import OperatingPoints
from app.ml.metrics.registry import THRESHOLD_METRICS
from app.ml.metrics.scored import Scored
from app.ml.recipe.threshold import (
    Costs,
    MinPrecision,
    MinRecall,
    Requirement,
    Threshold,
)
from app.ml.validation.expected_cost import cheapest_threshold

WARNING_CODES = (
    "threshold_not_tuned",
    "every_row_positive",
    "recall_not_reached",
    "precision_not_reached",
)

_FOLDS = 5
_ROUNDING = 1e-12
# Even a poor model's top few rows are often all positive, by luck.
_FEWEST_TRUE_POSITIVES = 10


class ChosenThreshold(NamedTuple):
    threshold: float | None
    # The rows to measure. If it was tuned, each has a threshold tuned without it.
    held_out: Scored
    warnings: list[Notice]


class _Tuned(NamedTuple):
    threshold: float
    warning: Notice | None = None


def choose_threshold(
    asked: Threshold | None, scored: Scored, rng: np.random.Generator
) -> ChosenThreshold:
    """The threshold to serve with. Any that `scored` already has plays no part."""
    if not isinstance(asked, str | Requirement):
        return ChosenThreshold(asked, replace(scored, threshold=asked), [])
    threshold, warning = _tune(asked, scored)
    units = np.arange(len(scored.targets)) if scored.groups is None else scored.groups
    fold = rng.permutation(units.max(initial=0) + 1)[units] % _FOLDS
    by_fold = [
        _tune(asked, scored.at(np.flatnonzero(fold != k))).threshold
        for k in range(_FOLDS)
    ]
    held_out = replace(scored, threshold=np.array(by_fold)[fold])
    return ChosenThreshold(threshold, held_out, [warning] if warning else [])


def _tune(rule: str | Requirement, scored: Scored) -> _Tuned:
    is_positive, weights = scored.targets == scored.positive, scored.weights
    if is_positive.all() or not is_positive.any():
        message = "The held-out rows lack a class, so the threshold stays at 0.5."
        return _Tuned(0.5, Notice(code="threshold_not_tuned", message=message))
    points = OperatingPoints.of(
        scored.outputs[:, scored.positive], is_positive, weights
    )
    positive_row = _typical_weight(weights[is_positive])
    negative_row = _typical_weight(weights[~is_positive])
    match rule:
        case Costs():
            return _Tuned(cheapest_threshold(rule, points, positive_row, negative_row))
        case MinPrecision():
            return _for_precision(
                rule.min_precision, points, positive_row, negative_row
            )
        case MinRecall():
            return _for_recall(rule.min_recall, points, positive_row)
        case _:
            return _Tuned(_for_metric(THRESHOLD_METRICS[rule], points))


def _typical_weight(weights: Floats) -> float:
    """The weight of the row that a random unit of weight belongs to."""
    return float(weights @ weights / weights.sum())


def _for_metric(metric: ThresholdMetric, points: OperatingPoints) -> float:
    merit = metric.by_threshold(
        np.append(points.true_positives[::-1], 0),
        np.append(points.false_positives[::-1], 0),
    )
    candidates = np.append(points.thresholds[::-1], points.above_all)
    best = candidates[merit >= merit.max() - _ROUNDING]
    return float(best[np.abs(best - 0.5).argmin()])


def _for_recall(least: float, points: OperatingPoints, row: float) -> _Tuned:
    """As in conformal prediction, k of n positives caught mean k / (n + 1) of new ones.

    `row` is the weight of one more positive row.
    """
    found, wrong = points.true_positives, points.false_positives
    expected = found / (found[-1] + row)
    first = np.searchsorted(expected, min(least - _ROUNDING, expected[-1]))
    # Further positives are worth having if no false positive comes with them.
    last = np.searchsorted(wrong, wrong[first], side="right") - 1
    threshold = float(points.thresholds[last])
    if last == len(found) - 1:  # A forest, for one, gives some positives no vote.
        message = (
            f"For a recall of {least:g}, the threshold calls every held-out row "
            "positive: too many positive rows have the lowest score. Lower "
            "'min_recall', or train a model with finer scores, such as a booster."
        )
        return _Tuned(threshold, Notice(code="every_row_positive", message=message))
    if expected[-1] >= least - _ROUNDING:
        return _Tuned(threshold)
    message = (
        f"Too few positive rows were held out to vouch for a recall of {least:g}. The "
        f"threshold, {threshold:.3g}, catches all of them, which on new rows means a "
        f"recall of about {expected[-1]:.3f}. Add positive rows, or lower 'min_recall'."
    )
    return _Tuned(threshold, Notice(code="recall_not_reached", message=message))


def _for_precision(
    least: float, points: OperatingPoints, positive_row: float, negative_row: float
) -> _Tuned:
    """The last point at which a noisy curve reaches `least` is a lucky one.

    So it must do so with one more false positive, and half a standard error to spare.
    """
    found, called = points.true_positives, points.called
    row = (1 - least) * positive_row + least * negative_row
    margin = np.sqrt(called * row * least * (1 - least)) / 2
    reached = np.flatnonzero(
        (found - margin >= least * (called + negative_row))
        & (found >= _FEWEST_TRUE_POSITIVES * positive_row)
    )
    last = reached[-1] if len(reached) else _surest_precision(points, row)
    # False positives are not worth having if no positive comes with them.
    first = np.searchsorted(found, found[last])
    threshold = float(points.thresholds[first])
    if len(reached):
        return _Tuned(threshold)
    message = (
        f"The held-out rows vouch for no threshold with a precision of {least:g}. The "
        f"best that they do vouch for is used, {threshold:.3g}: on them its precision "
        f"is {points.precision[first]:.2f} and its recall {points.recall[first]:.2f}, "
        "and new rows may give less. Lower 'min_precision', or add positive rows or "
        "better features."
    )
    return _Tuned(threshold, Notice(code="precision_not_reached", message=message))


def _surest_precision(points: OperatingPoints, row: float) -> int:
    """The point with the highest Wilson lower bound, at two standard errors."""
    found, called = points.true_positives / row, points.called / row
    spread = 2 * np.sqrt(found * (1 - points.precision) + 1)
    return int(((found + 2 - spread) / (called + 4)).argmax())
