"""Scaled inputs, the layers of nets, and the ways to combine members' outputs.

Every loop takes one row at a time. BLAS would sum in an order that depends on the
batch, and for a single row it costs more to call than these loops take.
"""

import numpy as np

from app.ml.kernels.compiling import (
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    OutFloats2D,
    ix,
    kernel,
)

# A wild value in a request must not overflow a polynomial term or a layer.
LARGEST_SCALED = 1e9
SMALLEST_PROBABILITY = 1e-15


@kernel
def scale_numbers(
    values: Floats2D,
    columns: Ints,
    means: Floats,
    scales: Floats,
    products: Ints2D,
    gaps: Ints,
) -> Floats2D:
    """Scaled `columns`, then products of earlier terms, then a flag for each gap."""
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


@kernel
def softmax(scores: Floats2D, sharpness: float, from_shares: bool) -> OutFloats2D:
    """Probabilities from `sharpness` times the scores, or times their logarithms."""
    out = np.empty(scores.shape)
    for row in range(len(scores)):
        highest, total = -np.inf, 0.0
        for k in range(scores.shape[1]):
            score = scores[row, k]
            if from_shares:
                score = np.log(max(score, SMALLEST_PROBABILITY))
            out[row, k] = sharpness * score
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

    A NaN output has no say. If just half is reached, the next output shares the say.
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
