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
def areas_under_curves(
    counts: Bytes2D, units: Ints, weights: Floats, positive: Ints, scores: Floats
) -> Floats2D:
    """ROC AUC and average precision, (2, resamples), for rows by descending score.

    Rows with equal scores are called positive together. An undefined area is NaN.
    """
    rows, resamples = len(units), counts.shape[1]
    areas: Floats2D = np.zeros((2, resamples))
    # The weight of the negative and of the positive rows that are called so far.
    called, before = np.zeros((2, resamples)), np.zeros((2, resamples))
    start = 0
    while start < rows:
        end, positives = start + 1, positive[start]
        while end < rows and scores[end] == scores[start]:
            positives += positive[end]
            end += 1
        # Only positive rows add to the areas, and most rows are not positive.
        if positives:
            for r in range(resamples):
                before[0, r], before[1, r] = called[0, r], called[1, r]
        for i in range(start, end):
            side, unit, weight = ix(positive[i]), ix(units[i]), weights[i]
            for r in range(resamples):
                called[side, r] += weight * counts[unit, r]
        if positives:
            for r in range(resamples):
                found, total = called[1, r] - before[1, r], called[0, r] + called[1, r]
                areas[0, r] += found * (before[0, r] + called[0, r]) / 2
                areas[1, r] += found * called[1, r] / total if total > 0 else 0.0
        start = end
    for r in range(resamples):
        # So far it is the weight of the pairs that are in the wrong order.
        areas[0, r] = 1 - areas[0, r] / (called[0, r] * called[1, r])
        areas[1, r] /= called[1, r]
    return areas
