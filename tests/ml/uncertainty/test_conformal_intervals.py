"""Conformal intervals, on rows kept from training."""

import numpy as np

from app.ml.uncertainty.conformal_intervals import intervals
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
