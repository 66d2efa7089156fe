"""Weighted sums over many bootstrap resamples at once.

`counts[units[i], r]` is how often row i is in resample r. The resamples are the
inner loop, which therefore runs in vector registers.
"""

import numpy as np

from app.ml.arrays import Bytes2D, Floats, Floats2D, Ints
from app.ml.kernels.compiling import ix, kernel


@kernel
def sum_by_key(
    counts: Bytes2D, units: Ints, values: Floats, keys: Ints, size: int
) -> Floats2D:
    """The sums of `values` for each key below `size`, by resample."""
    sums = np.zeros((size, counts.shape[1]))
    for i in range(len(units)):
        key, unit, value = ix(keys[i]), ix(units[i]), values[i]
        for r in range(counts.shape[1]):
            sums[key, r] += value * counts[unit, r]
    return sums


@kernel
def area_under_roc(
    counts: Bytes2D, units: Ints, weights: Floats, positive: Ints, scores: Floats
) -> Floats:
    """By resample, for rows sorted by score. Ties count half; one class gives NaN."""
    resamples = counts.shape[1]
    area: Floats = np.zeros(resamples)
    positives, below = np.zeros(resamples), np.zeros(resamples)
    tied = np.zeros((2, resamples))
    for i in range(len(units)):
        side, unit, weight = ix(positive[i]), ix(units[i]), weights[i]
        for r in range(resamples):
            tied[side, r] += weight * counts[unit, r]
        if i + 1 == len(units) or scores[i + 1] != scores[i]:
            for r in range(resamples):
                area[r] += tied[1, r] * (below[r] + tied[0, r] / 2)
                positives[r] += tied[1, r]
                below[r] += tied[0, r]
                tied[0, r] = tied[1, r] = 0.0
    for r in range(resamples):
        area[r] /= positives[r] * below[r]
    return area
