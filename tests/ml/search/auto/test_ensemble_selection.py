"""Weights and temperature, on outputs whose best combination is known."""

import numpy as np
import pytest

from app.ml.metrics.registry import METRICS
from app.ml.metrics.scored import Scored
from app.ml.search.auto.ensemble_selection import choose_temperature, choose_weights


def test_selection_finds_known_weights_and_drops_what_adds_nothing():
    truth, a, b, c = np.random.default_rng(0).normal(size=(4, 20_000))
    outputs = [(truth + error)[:, None] for error in (a, 2 * b, 20 * c)]
    weights = choose_weights(
        METRICS["rmse"], outputs, Scored(truth, outputs[0], np.ones(20_000))
    )
    assert weights.tolist() == pytest.approx([0.8, 0.2, 0])


@pytest.mark.parametrize("overconfidence", [1, 2])
def test_a_temperature_is_fitted_only_where_it_helps(overconfidence):
    rng = np.random.default_rng(0)
    odds = rng.normal(size=5000)
    truth = rng.random(5000) < 1 / (1 + np.exp(-odds))
    shares = 1 / (1 + np.exp(np.outer(odds * overconfidence, [1, -1])))
    found = choose_temperature(Scored(truth * 1.0, shares, np.ones(5000)))
    assert found == (1 if overconfidence == 1 else pytest.approx(2, rel=0.1))
