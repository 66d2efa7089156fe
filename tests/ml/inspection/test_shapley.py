import warnings

import numpy as np
import pytest

from app.ml.inspection.shapley import Explainer
from tests.support.tables import SPECS, TASKS, shop, stored, values_of

with warnings.catch_warnings(action="ignore"):
    import shap


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", SPECS)
def test_contributions_add_up_to_the_prediction(name, task):
    model = stored(shop(task), SPECS[name], validation={"method": "none"}).model
    values = values_of(model, shop(task, seed=1))[:3]
    shares = Explainer(model).explain(values)
    total = shares.base_values + shares.contributions.sum(axis=1)
    np.testing.assert_allclose(total, model.predict(values).max(axis=1), atol=1e-9)


@pytest.mark.parametrize("name", ["forest", "gradient boosting", "nested stack", "knn"])
def test_shares_agree_with_shaps_exact_ones(name):
    columns = shop("regression")
    model = stored(columns, SPECS[name], exclude=["gappy"]).model
    values, background = values_of(model, columns)[:5], model.diagnostics.background
    exact = shap.ExactExplainer(
        lambda rows: model.predict(np.ascontiguousarray(rows))[:, 0],
        shap.maskers.Independent(background, max_samples=len(background)),
    )(values).values
    found = Explainer(model).explain(values).contributions
    np.testing.assert_allclose(found, exact, atol=0.02 * np.abs(exact).max())


def test_a_column_that_the_model_never_uses_gets_zero():
    columns = shop("regression")
    model = stored(columns, {"type": "tree", "max_depth": 1}).model
    found = Explainer(model).explain(values_of(model, columns)[:9]).contributions
    assert found[:, 0].all()
    assert not found[:, 1:].any()
