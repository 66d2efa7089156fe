"""Arithmetic between two features."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints2D
from app.ml.kernels.compiling import ix, kernel, step

OPERATIONS = ("Div", "Sub", "Add", "Mul")  # as ONNX names them
DIVIDE, SUBTRACT, ADD, MULTIPLY = range(4)


@step
def _combine(operation: int, a: float, b: float) -> float:
    if operation == DIVIDE:
        return a / b
    return a - b if operation == SUBTRACT else a + b if operation == ADD else a * b


@kernel
def combine_pairs(operation: int, left: Floats, right: Floats) -> Floats:
    out = np.empty(len(left))
    for row in range(len(left)):
        out[row] = _combine(operation, left[row], right[row])
    return out


@kernel
def with_pairs(values: Floats2D, terms: Ints2D, limits: Floats2D) -> Floats2D:
    """The values, then each term's result within its limits. NaN stays NaN."""
    given = values.shape[1]
    out = np.empty((len(values), given + len(terms)))
    for row in range(len(values)):
        for j in range(given):
            out[row, j] = values[row, j]
        for k in range(len(terms)):
            left, right = values[row, ix(terms[k, 1])], values[row, ix(terms[k, 2])]
            value = _combine(terms[k, 0], left, right)
            value = limits[k, 0] if value < limits[k, 0] else value
            out[row, ix(given + k)] = limits[k, 1] if value > limits[k, 1] else value
    return out
