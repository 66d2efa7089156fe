"""Weights and temperature, on outputs whose best combination is known."""

import numpy as np
import pytest

from app.ml.metrics.registry import METRICS
from app.ml.metrics.scored import Scored
from app.ml.search.auto.ensemble_selection import choose_temperature, choose_weights
from app.ml.search.auto.footprint import Footprint


def weights_for(errors, footprints):
    truth, *noise = np.random.default_rng(0).normal(size=(1 + len(errors), 20_000))
    outputs = [(truth + e * n)[:, None] for e, n in zip(errors, noise, strict=True)]
    scored = Scored(truth, outputs[0], np.ones(20_000))
    return choose_weights(METRICS["rmse"], outputs, scored, footprints).tolist()


def test_selection_finds_known_weights_and_drops_what_adds_nothing():
    assert weights_for([1, 2, 20], [Footprint()] * 3) == pytest.approx([0.8, 0.2, 0])


@pytest.mark.parametrize(
    "costly", [Footprint({"b": 100_000_000}), Footprint({}, 5_000)]
)
def test_a_member_is_left_out_if_its_gain_does_not_pay_for_it(costly):
    assert weights_for([1, 2], [Footprint(), costly]) == [1, 0]
    assert weights_for([10, 1], [Footprint(), costly])[1] > 0.9


def test_a_transform_that_members_share_is_paid_for_once():
    shared = Footprint({b"digest": 20_000_000})
    assert min(weights_for([1, 1, 1], [shared] * 3)) > 0.25
    apart = [Footprint({name: 20_000_000}) for name in "abcd"]
    assert min(weights_for([1, 1, 1, 1], apart)) == 0


@pytest.mark.parametrize("overconfidence", [1, 2])
def test_a_temperature_is_fitted_only_where_it_helps(overconfidence):
    rng = np.random.default_rng(0)
    odds = rng.normal(size=5000)
    truth = rng.random(5000) < 1 / (1 + np.exp(-odds))
    shares = 1 / (1 + np.exp(np.outer(odds * overconfidence, [1, -1])))
    found = choose_temperature(Scored(truth * 1.0, shares, np.ones(5000)))
    assert found == (1 if overconfidence == 1 else pytest.approx(2, rel=0.1))
