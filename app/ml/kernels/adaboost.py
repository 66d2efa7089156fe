"""AdaBoost's weight updates and resampling, compiled since a stump fits so quickly.

Each update returns the member's error, its estimator weight, and the rows' new weights,
which sum to `total`. An estimator weight of 0 means no better than chance.
"""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.compiling import ix, kernel, summing_step

LOSSES = ("linear", "square", "exponential")
_SQUARE, _EXPONENTIAL = 1, 2

# Relative to their mean. The grower needs weights that are positive.
_SMALLEST_WEIGHT = 1e-12
# The estimator weight of a member without errors, as scikit-learn has it.
_PERFECT_WEIGHT = 1.0


@summing_step
def _weighted_mean(weights: Floats, values: Floats) -> float:
    total = weighted = 0.0
    for i in range(len(weights)):
        total += weights[i]
        weighted += weights[i] * values[i]
    return weighted / total


@summing_step
def _normalise(weights: Floats, total: float) -> None:
    current = 0.0
    for i in range(len(weights)):
        current += weights[i]
    factor, floor = total / current, _SMALLEST_WEIGHT * total / len(weights)
    for i in range(len(weights)):
        weights[i] = max(weights[i] * factor, floor)


@kernel
def samme_update(
    weights: Floats,
    total: float,
    outputs: Floats2D,
    targets: Floats,
    classes: int,
    rate: float,
) -> tuple[float, float, Floats]:
    """SAMME's update."""
    wrong = np.empty(len(weights))
    for i in range(len(weights)):
        best, highest = 0, outputs[i, 0]
        for k in range(1, outputs.shape[1]):
            best = k if outputs[i, k] > highest else best
            highest = max(highest, outputs[i, k])
        wrong[i] = best != targets[i]
    error = _weighted_mean(weights, wrong)
    if error == 0 or error >= 1 - 1 / classes - 1e-12:
        return error, _PERFECT_WEIGHT if error == 0 else 0.0, wrong
    estimator_weight = rate * (np.log((1 - error) / error) + np.log(classes - 1))
    # Shrinking the rows that were right cannot overflow, as growing the rest could.
    shrink, updated = np.exp(-estimator_weight), wrong
    for i in range(len(weights)):
        updated[i] = weights[i] * (1.0 if wrong[i] else shrink)
    _normalise(updated, total)
    return error, estimator_weight, updated


@kernel
def r2_update(
    weights: Floats,
    total: float,
    outputs: Floats2D,
    targets: Floats,
    loss: int,
    rate: float,
) -> tuple[float, float, Floats]:
    """AdaBoost.R2's update; `loss` is a place in `LOSSES`."""
    losses, worst = np.empty(len(weights)), 0.0
    for i in range(len(weights)):
        losses[i] = abs(outputs[i, 0] - targets[i])
        worst = max(worst, losses[i])
    if worst == 0:
        return 0.0, _PERFECT_WEIGHT, losses
    highest = 0.0
    for i in range(len(losses)):
        losses[i] /= worst
        if loss == _SQUARE:
            losses[i] *= losses[i]
        elif loss == _EXPONENTIAL:
            losses[i] = 1 - np.exp(-losses[i])
        highest = max(highest, losses[i])
    error = _weighted_mean(weights, losses)
    if not 0 < error < 0.5:
        return error, 0.0, losses
    estimator_weight, updated = rate * np.log((1 - error) / error), losses
    for i in range(len(weights)):
        updated[i] = weights[i] * np.exp(estimator_weight * (losses[i] - highest))
    _normalise(updated, total)
    return error, estimator_weight, updated


@kernel
def resample(weights: Floats, seed: int) -> tuple[Ints, Floats]:
    """As many draws as rows, by weight and with replacement: positions and counts."""
    size = len(weights)
    bounds, total = np.empty(size), 0.0
    for row in range(size):
        total += weights[row]
        bounds[row] = total
    # `guide[k]` is the first row that a draw in [k, k + 1) can land on.
    guide = np.zeros(size + 2, np.int64)
    for row in range(size):
        bounds[row] *= size / total
        guide[ix(min(int(bounds[row]), size) + 1)] += 1
    for k in range(size + 1):
        guide[k + 1] += guide[k]
    bounds[-1] = np.inf
    counts, state = np.zeros(size), ix(seed)
    for _ in range(size):
        state = state * ix(6364136223846793005) + ix(1442695040888963407)
        point = np.int64(state >> ix(11)) * 2.0**-53 * size
        row = min(guide[ix(point)], size - 1)
        for _ in range(2):
            row += bounds[ix(row)] <= point
        while bounds[ix(row)] <= point:
            row += 1
        counts[ix(row)] += 1
    positions, found = np.empty(size + 1, np.int64), 0
    for row in range(size):
        positions[ix(found)], count = row, counts[row]
        counts[ix(found)] = count
        found += count > 0
    return positions[:found], counts[:found]
