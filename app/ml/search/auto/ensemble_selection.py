"""Greedy ensemble selection (Caruana 2004) on out-of-fold (rows, outputs) arrays."""

from collections.abc import Sequence
from functools import cache
from itertools import compress

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.combining import softmax
from app.ml.metrics.base import Metric
from app.ml.metrics.classification import LogLoss
from app.ml.metrics.scored import Scored
from app.ml.search.auto.footprint import Footprint, price_of
from app.ml.validation.calibration import fit_inverse_temperature

_STEPS = 20
# On the weights' squares, over the number of rows: few rows cannot prove a member best.
_WEIGHT_PENALTY = 8
_MOST_CALIBRATED_CELLS = 60_000


def choose_weights(
    metric: Metric,
    outputs: Sequence[Floats2D],
    truth: Scored,
    footprints: Sequence[Footprint],
) -> Floats:
    """Weights that sum to 1. `truth` gives the rows' targets and weights."""
    parts, losses_of = metric.surrogate.blend_loss(outputs, truth)
    penalty, each = _WEIGHT_PENALTY / len(truth.targets), np.eye(len(parts))

    @cache
    def price(is_member: tuple[bool, ...]) -> float:
        return price_of(list(compress(footprints, is_member)))

    def costs(counts: Floats2D) -> Floats:
        """For each row of counts: the loss, raised by its members' price."""
        weights = counts / counts.sum(axis=1, keepdims=True)
        prices = np.array([price(tuple(row)) for row in (counts > 0).tolist()])
        prices += penalty * np.square(weights).sum(axis=1)
        return np.asarray(losses_of(weights @ parts) * (1 + prices))

    counts = np.zeros(len(parts))
    for _ in range(_STEPS):
        counts[costs(counts + each).argmin()] += 1
    # An early choice may not be worth its price beside the later ones.
    while np.count_nonzero(counts) > 1:
        choices = np.vstack([counts, counts * (1 - each[counts > 0])])
        if not (best := costs(choices).argmin()):
            break
        counts = choices[best]
    weights: Floats = counts / counts.sum()
    if metric.is_smooth:
        return weights
    return _best_by(metric, weights, outputs, truth)


def choose_temperature(scored: Scored) -> float:
    """1, unless another gains more than fitting one number would by chance."""
    rows, classes = scored.outputs.shape
    if scored.task == "regression":
        return 1.0
    scored = scored.at(np.arange(0, rows, rows * classes // _MOST_CALIBRATED_CELLS + 1))
    temperature = round(1 / fit_inverse_temperature(scored, from_probabilities=True), 3)
    tempered = softmax(scored.outputs, 1 / max(temperature, 0.05), True)
    gain = LogLoss().loss(scored) - LogLoss().loss(scored.with_outputs(tempered))
    return min(max(temperature, 0.05), 100) if gain * len(scored.targets) > 2 else 1.0


def blended(weights: Floats, outputs: Sequence[Floats2D]) -> Floats2D:
    return np.asarray(sum(w * o for w, o in zip(weights, outputs, strict=True) if w))


def _best_by(
    metric: Metric, weights: Floats, outputs: Sequence[Floats2D], truth: Scored
) -> Floats:
    """The weights, or a move towards one member if that is clearly better."""

    def loss_of(weights: Floats) -> float:
        return metric.search_loss(truth.with_outputs(blended(weights, outputs)))

    alone = np.eye(len(weights))
    moves = [*alone, *(alone + weights) / 2]
    best: Floats = min(moves, key=loss_of)
    now = loss_of(weights)
    return (
        best if loss_of(best) < now - np.sqrt(now / len(truth.targets)) / 2 else weights
    )
