"""Greedy ensemble selection (Caruana 2004) on out-of-fold (rows, outputs) arrays."""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.combining import softmax
from app.ml.metrics.base import Metric
from app.ml.metrics.classification import LogLoss
from app.ml.metrics.scored import Scored
from app.ml.validation.calibration import fit_inverse_temperature

_STEPS = 20
# A member must cut the loss by this share to be worth its time in every prediction.
_WORTH_SERVING = 1e-4
_MOST_CALIBRATED_CELLS = 60_000


def choose_weights(
    metric: Metric, outputs: Sequence[Floats2D], truth: Scored
) -> Floats:
    """Weights that sum to 1. `truth` gives the rows' targets and weights."""
    parts, losses_of = metric.surrogate.blend_loss(outputs, truth)
    counts, total = np.zeros(len(parts)), np.zeros(parts.shape[1])
    for step in range(1, _STEPS + 1):
        best = losses_of((total + parts) / step).argmin()
        counts[best] += 1
        total += parts[best]
    limit = losses_of(total / _STEPS) * (1 + _WORTH_SERVING)
    for member in np.argsort(counts)[:-1]:
        fewer = counts * (np.arange(len(counts)) != member)
        if counts[member] and losses_of(fewer @ parts / fewer.sum()) <= limit:
            counts = fewer
    weights: Floats = counts / counts.sum()
    if metric.is_smooth:
        return weights
    return _best_by(metric, weights, outputs, truth)


def choose_temperature(scored: Scored) -> float:
    """1, unless another gains more than fitting one number would by chance."""
    rows, classes = scored.outputs.shape
    if classes == 1:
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
