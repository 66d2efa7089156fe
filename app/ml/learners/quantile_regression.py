"""Linear quantile regression with an L2 penalty, by L-BFGS on a smoothed loss.

scikit-learn's solves a linear programme, which is slow on many rows and has no L2
penalty. Here the pinball loss's corner is rounded off, and less so in each pass.
"""

from typing import Any

import numpy as np
from scipy import optimize, special

from app.ml.arrays import Floats
from app.ml.objectives.regression import Pinball, typical_size

# The width of the rounded corner, as a share of the typical residual.
_WIDTHS = (0.3, 0.05, 0.01)
_ITERATIONS = 100


def fit_quantile(
    inputs: Any, targets: Floats, weights: Floats, objective: Pinball, alpha: float
) -> tuple[Floats, float]:
    """The coefficients and intercept. `inputs` is (rows, terms), dense or sparse."""
    level, shares = objective.leaf_quantile, weights / weights.sum()
    penalty = alpha / weights.sum()

    def residuals_of(parameters: Floats) -> Floats:
        return np.asarray(targets - inputs @ parameters[:-1] - parameters[-1])

    def loss(parameters: Floats, width: float) -> tuple[float, Floats]:
        residuals, slopes = residuals_of(parameters), parameters[:-1]
        losses = level * residuals + width * np.logaddexp(0, -residuals / width)
        pulls = shares * (special.expit(-residuals / width) - level)
        gradient = np.append(inputs.T @ pulls + penalty * slopes, pulls.sum())
        return float(shares @ losses + penalty * (slopes @ slopes) / 2), gradient

    found = np.append(np.zeros(inputs.shape[1]), objective.baseline(targets, weights))
    options = {"maxiter": _ITERATIONS, "ftol": 1e-13, "gtol": 1e-6}
    for share in _WIDTHS:
        width = share * typical_size(np.abs(residuals_of(found)))
        found = optimize.minimize(
            loss, found, (width,), "L-BFGS-B", jac=True, options=options
        ).x
    return found[:-1], objective.offset(targets, inputs @ found[:-1], weights)
