"""Weighted moments beside NumPy's."""

import numpy as np
import pytest

from app.ml.kernels.moments import moments

seeds = pytest.mark.parametrize("seed", range(25))


@seeds
def test_moments_are_numpys(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(rng.normal(size=4), size=(50, 4)) * 10.0 ** rng.integers(
        -9, 99, 4
    )
    values[rng.random(values.shape) < 0.2] = np.nan
    weights = rng.random(50)
    means, deviations, gaps = moments(values, weights)
    for j, column in enumerate(values.T):
        known = ~np.isnan(column)
        mean = np.average(column[known], weights=weights[known])
        variance = np.average((column[known] - mean) ** 2, weights=weights[known])
        assert (means[j], deviations[j]) == pytest.approx((mean, variance**0.5))
        assert gaps[j] == (~known).sum()
