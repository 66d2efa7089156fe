"""Row-wise steps on outputs of shape (rows, outputs). NumPy is slower on one row."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, OutFloats2D
from app.ml.kernels.compiling import kernel

SMALLEST_PROBABILITY = 1e-15


@kernel
def softmax(scores: Floats2D, inverse_temperature: float, of_logs: bool) -> OutFloats2D:
    """softmax(inverse_temperature * scores), of their logarithms if `of_logs`."""
    out = np.empty(scores.shape)
    for row in range(len(scores)):
        highest, total = -np.inf, 0.0
        for k in range(scores.shape[1]):
            score = scores[row, k]
            if of_logs:
                score = np.log(max(score, SMALLEST_PROBABILITY))
            out[row, k] = inverse_temperature * score
            highest = max(highest, out[row, k])
        for k in range(scores.shape[1]):
            out[row, k] = np.exp(out[row, k] - highest)
            total += out[row, k]
        for k in range(scores.shape[1]):
            out[row, k] /= total
    return out


@kernel
def add_weighted(total: OutFloats2D, outputs: Floats2D, weight: float) -> None:
    for row in range(len(total)):
        for k in range(total.shape[1]):
            total[row, k] += outputs[row, k] * weight


@kernel
def likeliest_or_positive(
    probabilities: Floats2D, positive: int, thresholds: Floats
) -> Ints:
    """Of two classes, `positive` from its threshold up; if that is -1, the likeliest.

    `thresholds` has one for each row, or one for all.
    """
    chosen = np.empty(len(probabilities), np.int64)
    for row in range(len(probabilities)):
        if positive < 0:
            chosen[row] = probabilities[row].argmax()
        else:
            threshold = thresholds[min(row, len(thresholds) - 1)]
            chosen[row] = positive ^ (probabilities[row, positive] < threshold)
    return chosen


@kernel
def weighted_median(outputs: Floats2D, weights: Floats) -> Floats2D:
    """Each row's lowest output at which half of the weight is reached.

    NaN outputs are skipped. If exactly half is reached, the next output is averaged in.
    """
    out = np.full((len(outputs), 1), np.nan)
    for row in range(len(outputs)):
        total = 0.0
        for k in range(len(weights)):
            total += 0.0 if np.isnan(outputs[row, k]) else weights[k]
        reached, lower = 0.0, np.nan
        for k in np.argsort(outputs[row]):
            reached += weights[k]
            value = outputs[row, k]
            if reached > total * (0.5 + 1e-12):
                out[row, 0] = value if np.isnan(lower) else lower / 2 + value / 2
                break
            if reached >= total * (0.5 - 1e-12) and np.isnan(lower):
                lower = value
    return out
