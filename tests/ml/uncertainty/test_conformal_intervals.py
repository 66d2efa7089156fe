"""Conformal intervals, on rows kept from training."""

import numpy as np
import pytest

from app.ml.uncertainty.conformal_intervals import intervals
from tests.support.policies import policies
from tests.support.tables import stored, values_of


def test_intervals_widen_where_the_noise_is_larger():
    rng = np.random.default_rng(0)
    x = rng.random(6000)
    y = x + rng.normal(size=6000) * np.where(x > 0.5, 1, 0.1)
    model = stored({"x": x[:4000], "y": y[:4000]}, {"type": "linear"}).model
    values = values_of(model, {"x": x[4000:]})
    found = intervals(model, 0.9, values, model.predict(values))
    covered = (found["lower"] <= y[4000:]) & (y[4000:] <= found["upper"])
    widths, noisy = found["upper"] - found["lower"], x[4000:] > 0.5
    assert widths[noisy].mean() > 4 * widths[~noisy].mean()
    assert 0.88 < covered.mean() < 0.93


def ends(model, columns, level=0.9):
    values = values_of(model, columns)
    outputs = model.predict(values)
    found = intervals(model, level, values, outputs)
    return found["lower"], outputs[:, 0], found["upper"]


def test_a_skewed_target_is_missed_as_often_on_each_side():
    (columns, _), (new, _) = policies("gamma", 4000), policies("gamma", 10_000, seed=1)
    model = stored(columns, {"type": "linear"}, objective="gamma").model
    lower, predicted, upper = ends(model, new)
    assert (new["y"] < lower).mean() == pytest.approx(0.05, abs=0.015)
    assert (new["y"] > upper).mean() == pytest.approx(0.05, abs=0.015)
    assert (upper - predicted).mean() > 1.3 * (predicted - lower).mean()


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.8, 0.9, 0.95])
@pytest.mark.parametrize("objective", ["poisson", "tweedie"])
def test_intervals_start_at_a_likely_zero_and_hold_for_any_prediction(objective, level):
    columns, _ = policies(objective, 8000, exposed=True)
    new, means = policies(objective, 20_000, seed=1, exposed=True)
    options = {"objective": objective, "exposure": "years"}
    lower, predicted, upper = ends(
        stored(columns, {"type": "linear"}, **options).model, new, level
    )
    zero_chances = np.exp(-(means if objective == "poisson" else np.sqrt(means)))
    assert (lower[zero_chances > (1 - level) / 2] == 0).mean() > 0.995
    covered = (lower <= new["y"]) & (new["y"] <= upper)
    assert covered.mean() == pytest.approx(level, abs=0.025)
    for third in np.array_split(covered[predicted.argsort()], 3):
        assert level - 0.035 < third.mean() < level + 0.06


def test_under_a_log_link_intervals_hold_over_orders_of_magnitude():
    rng = np.random.default_rng(0)
    x = rng.normal(size=10_000)
    y = np.exp(3 * x) * rng.gamma(3, 1 / 3, 10_000)
    columns = {"x": x[:4000], "y": y[:4000]}
    model = stored(columns, {"type": "linear"}, objective="gamma").model
    lower, predicted, upper = ends(model, {"x": x[4000:]})
    covered = (lower <= y[4000:]) & (y[4000:] <= upper)
    for third in np.array_split(covered[predicted.argsort()], 3):
        assert third.mean() == pytest.approx(0.9, abs=0.04)


def test_intervals_leave_zero_where_it_does_not_occur():
    rng = np.random.default_rng(0)
    x = rng.random(3000)
    y = np.where((x < 0.5) & (rng.random(3000) < 0.3), 0, rng.normal(20, 1, 3000))
    model = stored({"x": x, "y": y}, {"type": "tree", "max_depth": 1}).model
    lower, _, _ = ends(model, {"x": [0.2, 0.8]})
    assert lower[0] == 0
    assert lower[1] > 16


def test_few_rows_give_a_symmetric_interval():
    columns, _ = policies("gamma", 150)
    model = stored(columns, {"type": "linear"}, bounds={"low": None}).model
    lower, predicted, upper = ends(model, columns)
    np.testing.assert_allclose(upper - predicted, predicted - lower)
