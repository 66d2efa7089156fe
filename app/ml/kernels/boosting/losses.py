"""A chunk of rows' weighted gradients and hessians, as the objectives define them.

Under log loss, `Rows.scores` holds the exponential of each raw score, and a leaf
multiplies it. So no row needs an exponential of its own.
"""

from app.ml.arrays import Floats, OutFloats2D
from app.ml.kernels.boosting.state import Rows
from app.ml.kernels.compiling import ix, step

# The losses that are compiled. Python gives the derivatives of any other.
GIVEN, SQUARED_ERROR, LOG_LOSS = range(3)
# Exponentials stay from 1 over this to this, so that their products are finite.
_LARGEST_EXPONENTIAL = 1e80


@step
def _within_range(exponential: float) -> float:
    return min(max(exponential, 1 / _LARGEST_EXPONENTIAL), _LARGEST_EXPONENTIAL)


@step
def derive_one(
    rows: Rows, loss: int, score: int, start: int, end: int, out: OutFloats2D
) -> None:
    """For any loss but that of three or more classes."""
    scores, targets = rows.scores[score, start:end], rows.targets[start:end]
    gradients, hessians, weights = out[0], out[1], rows.weights[start:end]
    if loss == GIVEN:
        slopes = rows.given[2 * score, start:end]
        curves = rows.given[2 * score + 1, start:end]
        for i in range(len(scores)):
            gradients[i] = weights[i] * slopes[i]
            hessians[i] = weights[i] * abs(curves[i])
    elif loss == SQUARED_ERROR:
        for i in range(len(scores)):
            gradients[i], hessians[i] = (
                weights[i] * (scores[i] - targets[i]),
                weights[i],
            )
    else:
        for i in range(len(scores)):
            odds = scores[i] = _within_range(scores[i])
            against = 1 / (1 + odds)
            gradients[i] = weights[i] * (odds * against - targets[i])
            hessians[i] = weights[i] * (odds * against) * against


@step
def normalise(rows: Rows, start: int, end: int) -> None:
    """Softmax's denominators, from the scores as they stand before a round."""
    totals = rows.normalisers[start:end]
    for i in range(len(totals)):
        totals[i] = 0.0
    for score in range(len(rows.scores)):
        scores = rows.scores[score, start:end]
        for i in range(len(scores)):
            scores[i] = own = _within_range(scores[i])
            totals[i] += own
    for i in range(len(totals)):
        totals[i] = 1 / totals[i]


@step
def derive_class(
    rows: Rows, score: int, start: int, end: int, out: OutFloats2D
) -> None:
    """All classes' scores move at once, so each steps a little less (Friedman 2001)."""
    scores, normalisers = rows.scores[score, start:end], rows.normalisers[start:end]
    targets, weights = rows.targets[start:end], rows.weights[start:end]
    gradients, hessians = out[0], out[1]
    factor = len(rows.scores) / (len(rows.scores) - 1)
    for i in range(len(scores)):
        share = scores[i] * normalisers[i]
        gradients[i] = weights[i] * (share - 1 if targets[i] == score else share)
        hessians[i] = weights[i] * factor * share * abs(1 - share)


@step
def derive_half(
    rows: Rows, halves: Floats, start: int, end: int, out: OutFloats2D
) -> None:
    """For a score that all the classes with a 1 in `halves` would share."""
    targets, weights = rows.targets[start:end], rows.weights[start:end]
    gradients, hessians, normalisers = out[0], out[1], rows.normalisers[start:end]
    for i in range(len(targets)):
        hessians[i] = 0.0
    for score in range(len(halves)):
        if not halves[score]:
            continue
        scores = rows.scores[score, start:end]
        for i in range(len(scores)):
            hessians[i] += scores[i]
    for i in range(len(targets)):
        share = hessians[i] * normalisers[i]
        gradients[i] = weights[i] * (share - halves[ix(int(targets[i]))])
        hessians[i] = weights[i] * share * abs(1 - share)
