"""Squared and absolute error, whose best predictions are the mean and the median."""

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.moments import moments
from app.ml.objectives.base import EncodedTargets, Objective


class _OfResiduals(Objective):
    """A loss whose best model shifts and scales with the targets."""

    task = "regression"

    def encode(self, targets: Floats, weights: Floats, classes: int) -> EncodedTargets:
        """Standardised, since float32 would lose a large target's detail."""
        means, deviations, _ = moments(targets[:, None], weights)
        # A power of two rescales without rounding.
        scale = float(2 ** np.round(np.log2(deviations[0])))
        scale = scale if np.isfinite(scale) else 1.0  # The targets may be constant.
        return EncodedTargets.of_numbers(targets, float(means[0]), scale)


class SquaredError(_OfResiduals):
    name = "squared_error"
    default_metric = "rmse"

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        return np.array([np.average(targets, weights=weights)])

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        return raw - targets[:, None], np.ones_like(raw)


class AbsoluteError(_OfResiduals):
    name = "absolute_error"
    default_metric = "mae"

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        return np.quantile(targets, [0.5], weights=weights, method="inverted_cdf")

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """The true hessian is 0, so a unit one stands in, as in scikit-learn."""
        return np.sign(raw - targets[:, None]), np.ones_like(raw)
