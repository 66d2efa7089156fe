"""Losses whose best predictions are the mean, the median and any other quantile."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.boosting.losses import SQUARED_ERROR
from app.ml.kernels.moments import moments
from app.ml.objectives.base import EncodedTargets, Objective


class _OfResiduals(Objective):
    """A loss whose best model shifts and scales with the targets."""

    task = "regression"

    def encode(self, targets: Floats, weights: Floats, classes: int) -> EncodedTargets:
        """Standardised, since XGBoost's float32 would lose the detail."""
        means, deviations, _ = moments(targets[:, None], weights)
        # A power of two rescales without rounding.
        scale = float(2 ** np.round(np.log2(deviations[0])))
        scale = scale if np.isfinite(scale) else 1.0  # The targets may be constant.
        return EncodedTargets.of_numbers(targets, float(means[0]), scale)


class SquaredError(_OfResiduals):
    name = "squared_error"
    default_metric = "rmse"
    compiled_as = SQUARED_ERROR

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        return np.array([np.average(targets, weights=weights)])

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        return raw - targets[:, None], np.ones_like(raw)


class Pinball(_OfResiduals):
    """The pinball loss, doubled, so that at 0.5 it is the absolute error."""

    name = "quantile"
    default_metric = "mae"
    leaf_quantile: float

    def __init__(self, quantile: float = 0.5) -> None:
        self.leaf_quantile = quantile

    def configured(self, parameters: Mapping[str, Any]) -> Objective:
        return Pinball(level) if (level := parameters.get("quantile")) else self

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        levels = [self.leaf_quantile]
        return np.quantile(targets, levels, weights=weights, method="inverted_cdf")

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """The true hessian is 0, so a unit one stands in, as in scikit-learn."""
        signs = np.sign(raw - targets[:, None])
        return signs + (1 - 2 * self.leaf_quantile), np.ones_like(raw)


class AbsoluteError(Pinball):
    name = "absolute_error"
