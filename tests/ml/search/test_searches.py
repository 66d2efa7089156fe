"""What holds for both `auto` and `tune`."""

import numpy as np
import pytest

from tests.support.samples import scores, table_for, trained

AUTO = {"type": "auto", "time_budget_s": 1.5}
TREE = {"type": "tree"}
TUNE = {"type": "tune", "estimator": TREE, "n_trials": 16}


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", [AUTO | {"time_budget_s": 1}, TUNE], ids=["auto", "tune"]
)
def test_a_search_of_noise_reports_chance(spec):
    areas = [
        trained(
            table_for("binary", 1000, seed, noise=True), 2, spec=spec, metric="roc_auc"
        ).summary.metrics.roc_auc.value
        for seed in range(10)
    ]
    assert np.mean(areas) < 0.55


@pytest.mark.parametrize(
    "spec", [AUTO | {"time_budget_s": 0.1}, TUNE | {"time_budget_s": 0.1}]
)
@pytest.mark.parametrize("rows", [6, 20_000])
def test_a_search_with_no_time_or_few_rows_still_gives_a_model(spec, rows):
    columns = table_for("regression", rows)
    assert np.isfinite(scores(trained(columns, spec=spec).model, columns)).all()
