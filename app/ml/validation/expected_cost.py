"""The threshold with the lowest expected cost on new rows.

With few positives, the threshold that is cheapest on the held-out rows hangs on where
one or two of them fell. Platt scaling draws on all rows, and so is steadier, but its
curve may not fit them. So it chooses, among the thresholds that the rows find nearly
as cheap as their best. With more rows, fewer thresholds are.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from app.ml.arrays import Floats
from app.ml.metrics.operating_points import OperatingPoints
from app.ml.recipe.threshold import Costs

_PLAUSIBLE_QUANTILES = (0.2, 0.8)


def cheapest_threshold(
    costs: Costs, points: OperatingPoints, positive_row: float, negative_row: float
) -> float:
    """`positive_row` and `negative_row` are the typical weights of such rows."""
    total = costs.false_negative_cost + costs.false_positive_cost
    miss, alarm = costs.false_negative_cost / total, costs.false_positive_cost / total

    def savings(true_positives: Floats, false_positives: Floats) -> Floats:
        """Against calling no row positive, which comes first."""
        return np.append(0, miss * true_positives - alarm * false_positives)

    observed = savings(points.true_positives, points.false_positives)
    # A Gibbs posterior: each positive row's worth of extra cost divides a threshold's
    # chance of being the best by about e squared.
    temperature = (miss * positive_row + alarm * negative_row) / 2
    reached = np.exp((observed - observed.max()) / temperature).cumsum()
    plausible = np.searchsorted(reached / reached[-1], _PLAUSIBLE_QUANTILES)
    ends = np.append(plausible, observed.argmax())
    expected = _platt_true_positives(points)
    smooth = savings(expected, points.called - expected)
    best = ends.min() + smooth[ends.min() : ends.max() + 1].argmax()
    return float(points.thresholds[best - 1] if best else points.above_all)


def _platt_true_positives(points: OperatingPoints) -> Floats:
    """What a logistic regression on the scores' log-odds expects at each point."""
    weights = np.diff(points.called, prepend=0)
    positives = np.diff(points.true_positives, prepend=0)
    # A forest gives exactly 0 and 1. Put those just past the other scores.
    inner = points.scores[(points.scores > 0) & (points.scores < 1)]
    odds = logit(inner) if len(inner) else np.zeros(1)
    log_odds = logit(points.scores).clip(odds.min() - 1, odds.max() + 1)
    log_odds = (log_odds - log_odds.mean()) / (log_odds.std() or 1)

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        raw = line[0] + line[1] * log_odds
        errors = weights * expit(raw) - positives
        loss = weights @ np.logaddexp(0, raw) - positives @ raw
        return float(loss), np.array([errors.sum(), errors @ log_odds])

    line = minimize(loss_and_gradient, np.zeros(2), jac=True, method="L-BFGS-B").x
    expected: Floats = (weights * expit(line[0] + line[1] * log_odds)).cumsum()
    return expected
