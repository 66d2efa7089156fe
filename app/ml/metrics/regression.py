"""Metrics of predicted numbers. They hold for targets of any magnitude."""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.metrics.base import BlendLoss, Metric
from app.ml.metrics.scored import Resamples, Scored
from app.ml.scaling import unit_of


class RootMeanSquaredError(Metric):
    name = "rmse"
    task = "regression"

    def compute(self, resamples: Resamples) -> Floats:
        errors = _errors(resamples.scored)
        unit = unit_of(errors)
        return np.sqrt(resamples.mean((errors / unit) ** 2)) * unit

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        errors, shares = _scaled_errors(outputs, truth)
        return errors, lambda blends: np.sqrt(np.square(blends) @ shares)


class MeanAbsoluteError(Metric):
    name = "mae"
    task = "regression"

    def compute(self, resamples: Resamples) -> Floats:
        return resamples.mean(np.abs(_errors(resamples.scored)))

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        errors, shares = _scaled_errors(outputs, truth)
        return errors, lambda blends: np.abs(blends) @ shares


class R2(Metric):
    name = "r2"
    task = "regression"
    greater_is_better = True

    @property
    def surrogate(self) -> Metric:
        return RootMeanSquaredError()

    def compute(self, resamples: Resamples) -> Floats:
        scored = resamples.scored
        centred: Floats = scored.targets - np.median(scored.targets)
        unit = unit_of(centred)
        centred /= unit
        variance = resamples.mean(centred**2) - resamples.mean(centred) ** 2
        return 1 - resamples.mean((_errors(scored) / unit) ** 2) / variance


def _errors(scored: Scored) -> Floats:
    return scored.outputs[:, 0] - scored.targets


def _scaled_errors(
    outputs: Sequence[Floats2D], truth: Scored
) -> tuple[Floats2D, Floats]:
    """Errors of shape (members, rows) in a common unit, and weights that sum to 1."""
    errors = np.array([each[:, 0] - truth.targets for each in outputs])
    return errors / unit_of(errors), truth.weights / truth.weights.sum()
