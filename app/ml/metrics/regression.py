"""Metrics of predicted numbers. They hold for targets of any magnitude."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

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


class Deviance(Metric):
    """The mean Tweedie deviance, at the objective's power."""

    name = "deviance"
    task = "regression"
    needs_objective = True

    def compute(self, resamples: Resamples) -> Floats:
        scored = resamples.scored
        if (power := scored.tweedie_power) is None:
            return np.full_like(resamples.weight, np.nan)
        return resamples.mean(_deviances(scored.targets, scored.outputs[:, 0], power))

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        power, shares = truth.tweedie_power, truth.weights / truth.weights.sum()
        assert power is not None
        means = np.array([each[:, 0] for each in outputs])
        return means, lambda blends: _deviances(truth.targets, blends, power) @ shares


class PinballLoss(Metric):
    """The mean over the objective's levels."""

    name = "pinball"
    task = "regression"
    needs_objective = True

    def compute(self, resamples: Resamples) -> Floats:
        scored = resamples.scored
        if not scored.quantiles:
            return np.full_like(resamples.weight, np.nan)
        errors = _quantile_errors(scored.outputs, scored)
        return resamples.mean(_pinball(errors, np.array(scored.quantiles)).mean(axis=1))

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        errors = np.array([_quantile_errors(each, truth).ravel() for each in outputs])
        count, levels = len(truth.quantiles), np.tile(truth.quantiles, len(outputs[0]))
        shares = np.repeat(truth.weights / truth.weights.sum() / count, count)
        return errors, lambda blends: _pinball(blends, levels) @ shares


def _deviances(targets: Floats, means: Floats, power: float) -> Floats:
    """NaN for a target that the distribution cannot have."""
    ratios = targets / means
    if power == 1:
        halves = xlogy(ratios, ratios) - ratios + 1
    elif power == 2:
        halves = ratios - np.log(ratios) - 1
    else:
        halves = (ratios ** (2 - power) - 1) / (2 - power) - (ratios - 1)
        halves /= 1 - power
    deviances: Floats = 2 * halves * means ** (2 - power)
    return deviances


def _quantile_errors(outputs: Floats2D, truth: Scored) -> Floats2D:
    return outputs[:, -len(truth.quantiles) :] - truth.targets[:, None]


def _pinball(errors: Floats2D, levels: Floats) -> Floats2D:
    return errors * ((errors > 0) - levels)


def _errors(scored: Scored) -> Floats:
    return scored.outputs[:, 0] - scored.targets


def _scaled_errors(
    outputs: Sequence[Floats2D], truth: Scored
) -> tuple[Floats2D, Floats]:
    """Errors of shape (members, rows) in a common unit, and weights that sum to 1."""
    errors = np.array([each[:, 0] - truth.targets for each in outputs])
    return errors / unit_of(errors), truth.weights / truth.weights.sum()
