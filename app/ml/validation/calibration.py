"""Temperature scaling of probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

from app.ml.kernels.combining import SMALLEST_PROBABILITY, softmax
from app.ml.metrics.scored import Scored

_INVERSE_TEMPERATURES = (1e-2, 1e4)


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
