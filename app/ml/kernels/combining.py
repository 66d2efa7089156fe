"""Row-wise softmax and weighted median, of outputs of shape (rows, outputs)."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, OutFloats2D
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
