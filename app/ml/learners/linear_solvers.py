"""Log-link and quantile regression with an L2 penalty, by L-BFGS.

scikit-learn's log-link models take every core, and stall when one is busy. Its quantile
regression solves a linear programme, which is slow on many rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, special

from app.ml.arrays import Floats
from app.ml.objectives.regression import Pinball, typical_size
from app.ml.objectives.tweedie import Tweedie

# The pinball loss's corner is rounded off, over these shares of the typical residual.
_WIDTHS = (0.3, 0.05, 0.01)
_ITERATIONS = 300

# From the rows' raw scores to their losses and gradients.
type _Loss = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class LinearProblem:
    """Each solver gives the coefficients, and then the intercept."""

    inputs: Any  # (rows, terms), dense or sparse
    targets: Floats
    weights: Floats
    alpha: float

    def solve_log_link(self, objective: Tweedie) -> Floats:
        def loss(raw: Floats) -> tuple[Floats, Floats]:
            gradients, _ = objective.gradients(self.targets, raw[:, None])
            return objective.losses(self.targets, raw), gradients[:, 0]

        return self._minimum(loss, self._start(objective), _ITERATIONS)

    def solve_quantile(self, objective: Pinball) -> Floats:
        level, found = objective.leaf_quantile, self._start(objective)

        def loss(width: float, raw: Floats) -> tuple[Floats, Floats]:
            errors = raw - self.targets
            losses = width * np.logaddexp(0, errors / width) - level * errors
            return losses, special.expit(errors / width) - level

        for share in _WIDTHS:
            width = share * typical_size(np.abs(self._raw(found) - self.targets))
            found = self._minimum(
                partial(loss, width), found, _ITERATIONS // len(_WIDTHS)
            )
        found[-1] += objective.offset(self.targets, self._raw(found), self.weights)
        return found

    def _start(self, objective: Tweedie | Pinball) -> Floats:
        intercept = objective.baseline(self.targets, self.weights)
        return np.append(np.zeros(self.inputs.shape[1]), intercept)

    def _raw(self, parameters: Floats) -> Floats:
        return np.asarray(self.inputs @ parameters[:-1] + parameters[-1])

    def _minimum(self, loss: _Loss, start: Floats, iterations: int) -> Floats:
        total = self.weights.sum()
        shares, penalty = self.weights / total, self.alpha / total

        def penalised(parameters: Floats) -> tuple[float, Floats]:
            (losses, gradients), slopes = loss(self._raw(parameters)), parameters[:-1]
            pulls = shares * gradients
            gradient = np.append(self.inputs.T @ pulls + penalty * slopes, pulls.sum())
            return float(shares @ losses + penalty * (slopes @ slopes) / 2), gradient

        options = {"maxiter": iterations, "maxls": 50, "ftol": 1e-13, "gtol": 1e-6}
        found: Floats = optimize.minimize(
            penalised, start, method="L-BFGS-B", jac=True, options=options
        ).x
        return found
