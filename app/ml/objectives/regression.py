"""Losses whose best predictions are the mean, the median and any other quantile."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.boosting.losses import SQUARED_ERROR
from app.ml.kernels.moments import moments
from app.ml.objectives.base import EncodedTargets, Objective

# Of the typical residual. A smaller one counts as this large, or it would rule a leaf.
_SMALLEST_RESIDUAL = 0.1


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
    """The pinball loss, doubled, so that at 0.5 it is the absolute error.

    A learner fits one level. `learners.quantiles` gives each of several its own.
    """

    name = "quantile"
    default_metric = "pinball"
    leaf_quantile: float

    def __init__(self, quantiles: Sequence[float] = (0.5,)) -> None:
        self.quantiles = tuple(sorted(quantiles))
        # Rounded, so that of 0.3 and 0.7 the lower is taken and not the luckier.
        self.leaf_quantile = min(self.quantiles, key=lambda q: round(abs(q - 0.5), 12))

    def configured(self, parameters: Mapping[str, Any]) -> Objective:
        if level := parameters.get("quantile"):
            return Pinball([level])
        return Pinball(levels) if (levels := parameters.get("quantiles")) else self

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        levels = [self.leaf_quantile]
        return np.quantile(targets, levels, weights=weights, method="inverted_cdf")

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """The true hessian is 0, so a unit one stands in, as in scikit-learn."""
        signs = np.sign(raw - targets[:, None])
        return signs + (1 - 2 * self.leaf_quantile), np.ones_like(raw)

    def offset(self, targets: Floats, raw: Floats, weights: Floats) -> float:
        return float(self.baseline(targets - raw, weights)[0])

    def newton_terms(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """Reweighted least squares, so that a step has the size of its residuals."""
        gradients, sizes = self.gradients(targets, raw)[0], abs(raw - targets[:, None])
        floor = _SMALLEST_RESIDUAL * typical_size(sizes[:, 0])
        hessians = 1 / np.maximum(sizes, floor)
        # A booster's penalties are set against a hessian of 1 for each row.
        mean = hessians.mean()
        return gradients / mean, hessians / mean


class AbsoluteError(Pinball):
    name = "absolute_error"
    default_metric = "mae"

    def __init__(self) -> None:
        self.leaf_quantile = 0.5

    def configured(self, parameters: Mapping[str, Any]) -> Objective:
        return self


def typical_size(sizes: Floats) -> float:
    """A positive mean of absolute residuals, which a few outliers cannot rule."""
    some = sizes[:: len(sizes) // 10_000 + 1]
    return float(np.minimum(some, np.quantile(some, 0.95)).mean() or sizes.mean() or 1)
