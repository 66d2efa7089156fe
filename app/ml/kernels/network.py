"""Scaled and one-hot inputs, and the forward pass of a linear model or neural net.

Every loop takes one row at a time. BLAS would sum in an order that depends on the
batch, and for a single row it costs more to call than these loops take.
"""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.kernels.compiling import ix, kernel

# A wild value in a request must not overflow a polynomial term or a layer.
LARGEST_SCALED = 1e9


@kernel
def scale_numbers(
    values: Floats2D,
    columns: Ints,
    means: Floats,
    scales: Floats,
    products: Ints2D,
    gaps: Ints,
) -> Floats2D:
    """Scaled `columns`, then products of earlier terms, then missing indicators."""
    out = np.empty((len(values), len(columns) + len(products) + len(gaps)))
    for row in range(len(values)):
        for j in range(len(columns)):
            scaled = (values[row, ix(columns[j])] - means[j]) / scales[j]
            clipped = min(max(scaled, -LARGEST_SCALED), LARGEST_SCALED)
            out[row, j] = 0.0 if np.isnan(scaled) else clipped
        for j in range(len(products)):
            product = out[row, ix(products[j, 0])] * out[row, ix(products[j, 1])]
            out[row, ix(len(columns) + j)] = product
        for j in range(len(gaps)):
            missing = np.isnan(values[row, ix(gaps[j])])
            out[row, ix(len(columns) + len(products) + j)] = missing
    return out


@kernel
def find_slots(values: Floats2D, columns: Ints, starts: Ints, slots: Ints) -> Ints2D:
    """Each category's one-hot slot, or -1. A column's `slots` start with missing's."""
    out = np.empty((len(values), len(columns)), np.int64)
    for row in range(len(values)):
        for j in range(len(columns)):
            value = values[row, ix(columns[j])]
            if np.isnan(value):
                out[row, j] = slots[ix(starts[j])]
            elif 0 <= value < starts[j + 1] - starts[j] - 1:
                out[row, j] = slots[ix(starts[j] + 1 + int(value))]
            else:
                out[row, j] = -1
    return out


@kernel
def apply_layer(
    inputs: Floats2D, slots: Ints2D, weights: Floats2D, bias: Floats, relu: bool
) -> Floats2D:
    """`weights` has a row for each input, then one for each one-hot slot."""
    out = np.empty((len(inputs), len(bias)))
    active = np.empty(inputs.shape[1] + 1, np.int64)
    for row in range(len(inputs)):
        sums = out[row]
        for k in range(len(bias)):
            sums[k] = bias[k]
        # After a ReLU about half of the inputs are zero, in no pattern.
        count = 0
        for j in range(inputs.shape[1]):
            active[ix(count)] = j
            count += inputs[row, j] != 0
        for i in range(count):
            at = ix(active[i])
            value = inputs[row, at]
            for k in range(len(bias)):
                sums[k] += value * weights[at, k]
        for j in range(slots.shape[1]):
            if slots[row, j] >= 0:
                at = ix(inputs.shape[1] + slots[row, j])
                for k in range(len(bias)):
                    sums[k] += weights[at, k]
        if relu:
            for k in range(len(bias)):
                sums[k] = max(sums[k], 0.0)
    return out
