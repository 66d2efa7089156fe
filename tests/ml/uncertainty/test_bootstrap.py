"""Bootstrap estimates beside SciPy's."""

import numpy as np
import pytest
from scipy import stats

from app.ml.uncertainty.bootstrap import BootstrapRequest, estimate_column
from tests.support.samples import with_stored


@pytest.mark.parametrize("max_samples", [None, 0.25])
@pytest.mark.parametrize("statistic", ["mean", "median", "std"])
def test_a_bootstrap_estimate_is_scipys(statistic, max_samples):
    values = np.random.default_rng(0).gamma(3, size=2000)
    request = BootstrapRequest(column="x", statistic=statistic, max_samples=max_samples)
    found = with_stored({"x": values}, lambda table: estimate_column(table, request))
    function = getattr(np, statistic)
    peer = stats.bootstrap(
        [values], function, method="percentile", n_resamples=2000, rng=0
    )
    assert found.estimate == pytest.approx(function(values), rel=1e-3)
    assert found.standard_error == pytest.approx(peer.standard_error, rel=0.25)
    bounds = pytest.approx(peer.confidence_interval, abs=0.7 * peer.standard_error)
    assert (found.low, found.high) == bounds
