"""The weighted median beside a plain one."""

import numpy as np
import pytest

from app.ml.kernels.combining import weighted_median

seeds = pytest.mark.parametrize("seed", range(25))


@seeds
def test_whole_weights_give_the_median_of_repeats(seed):
    rng = np.random.default_rng(seed)
    outputs, counts = rng.normal(size=(20, 6)), rng.integers(1, 4, 6)
    expected = np.median(np.repeat(outputs, counts, axis=1), axis=1)
    np.testing.assert_allclose(weighted_median(outputs, counts * 1.0)[:, 0], expected)
