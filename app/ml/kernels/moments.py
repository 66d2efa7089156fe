"""Weighted means and standard deviations of columns with missing values."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.compiling import kernel


@kernel
def moments(values: Floats2D, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """Each column's mean, standard deviation and count of NaN.

    A constant column's deviation is infinite, so that scaling makes any value of it 0.
    """
    rows, columns = values.shape
    # Working in units of the largest value keeps squares from overflowing.
    units, gaps = np.full(columns, 1e-300), np.zeros(columns, np.int64)
    for row in range(rows):
        for j in range(columns):
            size = abs(values[row, j])
            units[j] = size if size > units[j] else units[j]
            gaps[j] += size != size
    shrink, totals = np.empty(columns), np.full(columns, 1e-300)
    means, squares = np.zeros(columns), np.zeros(columns)
    for j in range(columns):
        shrink[j] = 1 / units[j]
    for row in range(rows):
        weight = weights[row]
        for j in range(columns):
            value = values[row, j] * shrink[j]
            totals[j] += weight if value == value else 0.0
            means[j] += weight * value if value == value else 0.0
    for j in range(columns):
        means[j] /= totals[j]
    for row in range(rows):
        weight = weights[row]
        for j in range(columns):
            apart = values[row, j] * shrink[j] - means[j]
            squares[j] += weight * apart * apart if apart == apart else 0.0
    # Summing leaves a constant column this much spread.
    rounding = 1e-14 + 2e-16 * rows
    scales = np.empty(columns)
    for j in range(columns):
        deviation = np.sqrt(squares[j] / totals[j])
        scales[j] = deviation * units[j] if deviation > rounding else np.inf
        means[j] *= units[j]
    return means, scales, gaps
