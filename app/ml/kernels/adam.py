"""One epoch of Adam for a neural net, with scikit-learn's loss and constants.

A net's parameters lie end to end: each layer's weights (inputs by outputs), then its
biases. The first layer has a row for each number, then one for each one-hot slot, and
a slot costs one addition where a matrix product would pay for every level.
"""

import numpy as np

from app.ml.arrays import Ints, Ints2D, OutSingles2D, Singles, Singles2D
from app.ml.kernels.compiling import ix, kernel, stage

# The rows of a net's state.
CURRENT, AVERAGE, _GRADIENT, _MOMENTUM, _VARIANCE = range(5)
STATE_ROWS = 5
# The losses. Pinball's parameter is its level, and Tweedie's is its power.
SQUARED_ERROR, LOG_LOSS, PINBALL, TWEEDIE = range(4)

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# Polynomial-decay averaging: the average mostly covers the last ninth of the steps.
_RECENCY = 8
# Anything that decays would end among the denormal numbers, which are very slow.
_NEGLIGIBLE = np.float32(1e-18)
# Of a mean, relative to the targets' own. Squared gradients must fit in a float32.
_LARGEST_LOG = 15.0


@stage
def _layer(flat: Singles, sizes: Ints, layer: int) -> tuple[Singles2D, Singles]:
    start = 0
    for earlier in range(layer):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    inputs, outputs = sizes[layer], sizes[layer + 1]
    end = start + inputs * outputs
    return flat[start:end].reshape(inputs, outputs), flat[end : end + outputs]


@stage
def _forward(
    inputs: Singles2D, slots: Ints2D, weights: Singles2D, bias: Singles, relu: bool
) -> Singles2D:
    out: Singles2D = np.dot(inputs, weights[: inputs.shape[1]])
    floor = np.float32(0 if relu else -np.inf)
    for row in range(len(out)):
        for j in range(slots.shape[1]):
            at = ix(inputs.shape[1] + slots[row, j])
            for k in range(len(bias) if slots[row, j] >= 0 else 0):
                out[row, k] += weights[at, k]
        for k in range(len(bias)):
            out[row, k] = max(out[row, k] + bias[k], floor)
    return out


@stage
def _tweedie(score: float, target: float, power: float) -> tuple[float, float]:
    """Half the deviance, less what the score cannot change; and its gradient."""
    log = min(max(score, -_LARGEST_LOG), _LARGEST_LOG)
    fitted, seen = np.exp((2 - power) * log), target * np.exp((1 - power) * log)
    first = log if power == 2 else fitted / (2 - power)
    second = target * log if power == 1 else seen / (1 - power)
    return first - second, fitted - seen


@stage
def _loss_gradients(
    scores: Singles2D, targets: Singles, shares: Singles, kind: int, parameter: float
) -> float:
    """Overwrite the raw scores with the loss's gradients, and return the loss."""
    loss = 0.0
    for row in range(len(scores)):
        own, target = scores[row], targets[row]
        if kind == SQUARED_ERROR:
            own[0] -= target
            loss += shares[row] * own[0] ** 2 / 2
        elif kind == PINBALL:
            error = own[0] - target
            own[0] = 2 * ((error > 0) - parameter)
            loss += shares[row] * own[0] * error
        elif kind == TWEEDIE:
            deviance, own[0] = _tweedie(own[0], target, parameter)
            loss += shares[row] * deviance
        elif len(own) == 1:
            own[0] = 1 / (1 + np.exp(-own[0])) - target
            loss -= shares[row] * np.log(max(1 - abs(own[0]), 1e-7))
        else:
            highest, total = own.max(), np.float32(0)
            for k in range(len(own)):
                own[k] = np.exp(own[k] - highest) + _NEGLIGIBLE
                total += own[k]
            for k in range(len(own)):
                own[k] /= total
            loss -= shares[row] * np.log(max(own[ix(target)], 1e-7))
            own[ix(target)] -= 1
        for k in range(len(own)):
            own[k] *= shares[row]
    return loss


@stage
def _gradient(
    inputs: Singles2D,
    slots: Ints2D,
    errors: Singles2D,
    weights: Singles2D,
    bias: Singles,
) -> None:
    """Fill `weights` and `bias` with one layer's gradients."""
    numbers = inputs.shape[1]
    np.dot(inputs.T, errors, weights[:numbers])
    weights[numbers:] = 0
    bias[:] = 0
    for row in range(len(errors)):
        for k in range(len(bias)):
            bias[k] += errors[row, k]
        for j in range(slots.shape[1]):
            at = ix(numbers + slots[row, j])
            for k in range(len(bias) if slots[row, j] >= 0 else 0):
                weights[at, k] += errors[row, k]


@stage
def _add_l2_penalty(weights: Singles, gradients: Singles, penalty: np.float32) -> float:
    squares = np.float32(0)
    for i in range(len(weights)):
        gradients[i] += penalty * weights[i]
        squares += weights[i] * weights[i]
    return float(penalty * squares / 2)


@stage
def _backward(errors: Singles2D, weights: Singles2D, inputs: Singles2D) -> Singles2D:
    earlier: Singles2D = np.dot(errors, weights.T)
    gradients, signal = earlier.ravel(), inputs.ravel()
    for i in range(len(gradients)):
        gradients[i] = gradients[i] if signal[i] > 0 else np.float32(0)
    return earlier


@stage
def _adam(state: Singles2D, rate: float, step: int) -> None:
    single, zero = np.float32, np.float32(0)
    step_size = single(rate * np.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step))
    averaging_rate = single((_RECENCY + 1) / (step + _RECENCY))
    current, average, gradients = state[CURRENT], state[AVERAGE], state[_GRADIENT]
    momentum, variance = state[_MOMENTUM], state[_VARIANCE]
    for i in range(len(current)):
        gradient = gradients[i] if abs(gradients[i]) > _NEGLIGIBLE else zero
        m = single(_BETA_1) * momentum[i] + single(1 - _BETA_1) * gradient
        v = single(_BETA_2) * variance[i] + single(1 - _BETA_2) * gradient * gradient
        momentum[i] = m if abs(m) > _NEGLIGIBLE else zero
        variance[i] = max(v, single(1e-30))
    for i in range(len(current)):
        moved = current[i] - step_size * momentum[i] / (
            np.sqrt(variance[i]) + single(_EPSILON)
        )
        current[i] = moved if abs(moved) > _NEGLIGIBLE else zero
        mean = average[i] + averaging_rate * (current[i] - average[i])
        average[i] = mean if abs(mean) > _NEGLIGIBLE else zero


@kernel
def adam_epoch(
    state: OutSingles2D,
    sizes: Ints,
    numbers: Singles2D,
    slots: Ints2D,
    targets: Singles,
    weights: Singles,
    order: Ints,
    batch_size: int,
    kind: int,
    parameter: float,
    alpha: float,
    rate: float,
    steps: int,
) -> float:
    """Step through the rows in `order`, after `steps` earlier steps. Sums the loss."""
    layers, total = len(sizes) - 1, 0.0
    for first in range(0, len(order), batch_size):
        rows = order[first : first + batch_size]
        hot, shares = slots[rows], weights[rows]
        weight, none = shares.sum(), np.empty((len(rows), 0), np.int64)
        signals = [numbers[rows]]
        for layer in range(layers):
            matrix, bias = _layer(state[CURRENT], sizes, layer)
            own, hidden = none if layer else hot, layer + 1 < layers
            signals.append(_forward(signals[layer], own, matrix, bias, hidden))
        errors = signals[layers]
        loss = _loss_gradients(errors, targets[rows], shares / weight, kind, parameter)
        for layer in range(layers - 1, -1, -1):
            matrix, _ = _layer(state[CURRENT], sizes, layer)
            gradients, bias_gradients = _layer(state[_GRADIENT], sizes, layer)
            _gradient(
                signals[layer],
                none if layer else hot,
                errors,
                gradients,
                bias_gradients,
            )
            loss += _add_l2_penalty(
                matrix.ravel(), gradients.ravel(), np.float32(alpha / weight)
            )
            if layer:
                errors = _backward(errors, matrix, signals[layer])
        steps += 1
        _adam(state, rate, steps)
        total += loss * len(rows)
    return total
