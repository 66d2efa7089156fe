"""The one stopping rule, and its use by boosters."""

import numpy as np
import pytest

from app.ml.learners.early_stopping import EarlyStopping
from tests.support.samples import fitted, sample_of


def run(stopping, losses, tolerance=0.0):
    for step, loss in enumerate(losses, 1):
        stopping.update(step, loss, tolerance)
        if stopping.should_stop:
            break
    return stopping.best_step, stopping.step


def test_it_stops_after_its_patience_and_keeps_the_best_step():
    assert run(EarlyStopping(3), [5, 4, 4, 6, 3, 4, 4, 4, 0]) == (5, 8)


def test_a_gain_within_the_tolerance_is_kept_but_buys_no_time():
    assert run(EarlyStopping(2), [5, 4, 3.99, 3.98, 0], tolerance=0.1) == (4, 4)


def test_patience_can_grow_with_the_steps_that_helped():
    assert run(EarlyStopping(1, 0.5), [*range(10, 0, -1), *[9] * 20]) == (10, 16)


def test_an_undefined_loss_is_never_the_best():
    assert run(EarlyStopping(5), [np.inf, 2, np.nan, 3]) == (2, 4)


@pytest.mark.parametrize("name", ["gradient_boosting", "xgboost"])
def test_a_booster_stops_soon_on_noise_and_goes_on_while_it_learns(name):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    spec = {"type": name, "early_stopping_rounds": 5, "learning_rate": 0.1}
    rounds = [len(fitted(spec, sample_of(x[:, None], y, 0)).index) for y in (noise, x)]
    assert rounds[0] < 15
    assert rounds[1] > 40
