"""Linear models of sparse rows by dual coordinate descent (Hsieh and others 2008).

Eight models, each of some of the rows, are fitted side by side in one vector register.
So a model and its cross-validation cost little more than the model alone.
"""

import numpy as np

from app.ml.arrays import Floats, Int32s, Ints, OutSingles2D, Singles, Singles2D
from app.ml.kernels.compiling import ix, kernel, summing_step

MODELS = 8


@summing_step
def _add(target: Singles, source: Singles, factor: float) -> None:
    for k in range(MODELS):
        target[k] += source[k] * factor


@kernel
def descend(
    starts: Ints,
    columns: Int32s,
    values: Singles,
    order: Ints,
    targets: Floats,
    sides: Floats,
    costs: Floats,
    is_used: Singles2D,
    duals: OutSingles2D,
    weights: OutSingles2D,
) -> None:
    """One pass over the rows of a CSR matrix, in this order.

    A row's loss is its cost times its squared error. With a side of 1 or -1, erring
    to that side is free: the squared hinge. `is_used` and `duals` are (rows, MODELS).
    """
    sums = np.empty(MODELS, np.float32)
    for row in order:
        sums[:] = 0
        square = 1 / costs[row]
        for i in range(starts[row], starts[row + 1]):
            _add(sums, weights[ix(columns[ix(i)])], values[ix(i)])
            square += values[ix(i)] ** 2
        moves = False
        for k in range(MODELS):
            old = duals[row, k]
            new = old + (targets[row] - sums[k] - old / costs[row]) / square
            duals[row, k] = new * is_used[row, k] if new * sides[row] >= 0 else 0
            sums[k] = duals[row, k] - old
            moves |= sums[k] != 0
        if moves:
            for i in range(starts[row], starts[row + 1]):
                _add(weights[ix(columns[ix(i)])], sums, values[ix(i)])
