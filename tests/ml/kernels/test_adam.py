"""Backpropagation beside finite differences."""

import numpy as np
import pytest

from app.ml.kernels import adam

# Each loss of one score f, less what does not depend on it.
LOSSES = {
    (adam.SQUARED_ERROR, 0.0): lambda f, y: (f - y) ** 2 / 2,
    (adam.PINBALL, 0.8): lambda f, y: 2 * np.maximum(0.8 * (y - f), 0.2 * (f - y)),
    (adam.TWEEDIE, 1.0): lambda f, y: np.exp(f) - y * f,
    (adam.TWEEDIE, 1.5): lambda f, y: 2 * np.exp(f / 2) + 2 * y * np.exp(-f / 2),
    (adam.TWEEDIE, 2.0): lambda f, y: f + y * np.exp(-f),
}


@pytest.mark.parametrize(
    ("classes", "kind"),
    [(2, (adam.LOG_LOSS, 0.0)), (4, (adam.LOG_LOSS, 0.0)), *((0, k) for k in LOSSES)],
)
def test_a_nets_first_step_goes_down_the_true_slope(classes, kind):
    rng, outputs, alpha = (
        np.random.default_rng(classes),
        classes if classes > 2 else 1,
        0.5,
    )
    numbers, slots = rng.normal(size=(30, 3)), rng.integers(-1, 2, (30, 1))
    inputs = np.hstack([numbers, slots == 0, slots == 1])
    targets, weights = rng.integers(classes or 9, size=30), rng.uniform(0.5, 2, 30)

    def loss(flat):
        first, second = flat[:36].reshape(6, 6), flat[36:].reshape(7, outputs)
        raw = np.maximum(inputs @ first[:-1] + first[-1], 0) @ second[:-1] + second[-1]
        if classes:
            raw = np.hstack([0 * raw, raw]) if classes == 2 else raw
            losses = np.log(np.exp(raw).sum(axis=1)) - raw[np.arange(30), targets]
        else:
            losses = LOSSES[kind](raw[:, 0], targets)
        penalty = alpha / 2 * ((first[:-1] ** 2).sum() + (second[:-1] ** 2).sum())
        return (weights @ losses + penalty) / weights.sum()

    start = rng.normal(scale=0.5, size=36 + 7 * outputs)
    slopes = np.array(
        [loss(start + h) - loss(start - h) for h in np.eye(len(start)) * 1e-6]
    )
    state = np.zeros((adam.STATE_ROWS, len(start)), np.float32)
    state[adam.CURRENT] = start
    rows = (numbers.astype("f4"), slots, targets.astype("f4"), weights.astype("f4"))
    sizes, order = np.array([5, 6, outputs]), np.arange(30)
    total = adam.adam_epoch(state, sizes, *rows, order, 30, *kind, alpha, 0.01, 0)
    assert total / 30 == pytest.approx(loss(start), rel=1e-5)
    np.testing.assert_allclose(state[adam._GRADIENT], slopes / 2e-6, atol=1e-5)
    steep = abs(slopes) > 1e-9
    moved = (start - state[adam.CURRENT])[steep]
    np.testing.assert_allclose(moved, 0.01 * np.sign(slopes[steep]), atol=1e-4)
