"""Temperature scaling of probabilities, and tuning of the decision threshold."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from app.ml.arrays import Floats
from app.ml.kernels.combining import SMALLEST_PROBABILITY, softmax
from app.ml.metrics.base import ThresholdMetric
from app.ml.metrics.scored import Scored

_INVERSE_TEMPERATURES = (1e-2, 1e4)
_THRESHOLD_FOLDS = 5


def fit_inverse_temperature(scored: Scored, from_probabilities: bool) -> float:
    """The inverse temperature that gives these outputs the lowest log loss."""
    rows, labels = np.arange(len(scored.targets)), scored.targets.astype(np.int64)
    weights = scored.weights / scored.weights.sum()
    # As in Platt's method, n rows that are all right show odds of only about n to 1.
    smoothing = 1 / (len(rows) + 2)

    def loss(log_factor: float) -> float:
        probabilities = softmax(scored.outputs, np.exp(log_factor), from_probabilities)
        given = probabilities[rows, labels]
        right = np.log(np.maximum(given, SMALLEST_PROBABILITY))
        wrong = np.log(np.maximum(1 - given, SMALLEST_PROBABILITY))
        return -float(weights @ ((1 - smoothing) * right + smoothing * wrong))

    bounds, options = np.log(_INVERSE_TEMPERATURES), {"xatol": 0.02}
    return float(np.exp(minimize_scalar(loss, bounds=bounds, options=options).x))


def tune_threshold(metric: ThresholdMetric, scored: Scored) -> float:
    """The threshold that is best for `metric`, midway between two rows' scores."""
    scores = scored.outputs[:, scored.positive]
    levels, level = np.unique(scores, return_inverse=True)
    is_positive = scored.targets == scored.positive
    if is_positive.all() or not is_positive.any():
        return 0.5
    # The weight of each side that is called positive, from each level up.
    true_positives, false_positives = (
        np.bincount(level, scored.weights * side)[::-1].cumsum()[::-1]
        for side in (is_positive, ~is_positive)
    )
    merit = metric.by_threshold(
        np.append(true_positives, 0), np.append(false_positives, 0)
    )
    candidates = (np.append(0, levels) + np.append(levels, 1)) / 2
    best = candidates[merit >= merit.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def cross_fitted_thresholds(
    metric: ThresholdMetric, scored: Scored, rng: np.random.Generator
) -> Floats:
    """For each row, a threshold tuned without it, so that metrics are not flattered."""
    scored = replace(scored, threshold=None)
    units = np.arange(len(scored.targets)) if scored.groups is None else scored.groups
    fold = rng.permutation(units.max() + 1)[units] % _THRESHOLD_FOLDS
    tuned = [
        tune_threshold(metric, scored.at(np.flatnonzero(fold != k)))
        for k in range(_THRESHOLD_FOLDS)
    ]
    thresholds: Floats = np.array(tuned)[fold]
    return thresholds
