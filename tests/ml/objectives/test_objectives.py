"""Every objective beside finite differences of its loss."""

import numpy as np
import pytest

from app.ml.objectives.registry import OBJECTIVES

LOSSES = {
    "poisson": lambda y, out: out[:, 0] - y * np.log(out[:, 0]),
    "tweedie": lambda y, out: 2 * np.sqrt(out[:, 0]) + 2 * y / np.sqrt(out[:, 0]),
    "gamma": lambda y, out: np.log(out[:, 0]) + y / out[:, 0],
    "quantile": lambda y, found: np.abs(y - found[:, 0]),  # at its default level
    "log_loss": lambda y, out: -np.log(out[np.arange(len(y)), y.astype(int)]),
    "squared_error": lambda y, out: (out[:, 0] - y) ** 2 / 2,
    "absolute_error": lambda y, out: np.abs(out[:, 0] - y),
}
CASES = [
    (name, classes)
    for name, objective in OBJECTIVES.items()
    for classes in ([2, 4] if objective.task == "classification" else [0])
]


def problem(name, classes):
    """Encoded targets, weights, and each row's loss as a function of raw scores."""
    objective, rng = OBJECTIVES[name], np.random.default_rng(0)
    targets = rng.integers(classes, size=51) * 1.0 if classes else rng.normal(size=51)
    weights = rng.uniform(0.5, 2, 51)
    if objective.tweedie_power:
        targets = np.exp(targets) / np.average(np.exp(targets), weights=weights)
    encoded = objective.encode(targets, weights, classes)
    assert encoded.scale == 1

    def losses(scores):
        raw = encoded.decode(scores)
        return LOSSES[name](
            targets, objective.link.inverse(raw) if objective.link else raw
        )

    return encoded, weights, losses


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_gradients_are_the_slopes_of_the_loss(name, classes):
    encoded, _, losses = problem(name, classes)
    raw = np.random.default_rng(1).normal(size=(51, len(encoded.outputs)))
    gradients, hessians = OBJECTIVES[name].gradients(encoded.values, raw)
    for j, step in enumerate(np.eye(raw.shape[1]) * 1e-4):
        up, here, down = losses(raw + step), losses(raw), losses(raw - step)
        np.testing.assert_allclose(gradients[:, j], (up - down) / 2e-4, atol=1e-6)
        if OBJECTIVES[name].tweedie_power:
            assert (np.abs(gradients) <= 2 * hessians).all()
        elif not OBJECTIVES[name].leaf_quantile:
            curvature = (up - 2 * here + down) / 1e-8
            np.testing.assert_allclose(hessians[:, j], curvature, atol=1e-5)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_no_constant_near_the_baseline_has_a_lower_loss(name, classes):
    encoded, weights, losses = problem(name, classes)
    best = np.tile(OBJECTIVES[name].baseline(encoded.values, weights), (51, 1))
    for move in np.random.default_rng(1).normal(scale=0.05, size=(20, best.shape[1])):
        assert weights @ losses(best) <= weights @ losses(best + move)


def test_a_class_that_a_sample_lacks_gets_no_probability():
    objective = OBJECTIVES["log_loss"]
    encoded = objective.encode(np.array([0.0, 2.0]), np.ones(2), 3)
    found = objective.link.inverse(encoded.decode(np.zeros((1, 1))))
    assert found.tolist() == [[0.5, 0, 0.5]]
