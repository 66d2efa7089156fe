"""The decomposition, on data whose truth is known."""

import numpy as np
import pytest

from app.ml.context import Context
from app.ml.inspection.bias_variance import bias_variance
from app.ml.inspection.requests import BiasVarianceRequest
from app.ml.loading import load_training_data
from tests.support.samples import recipe_for, with_stored


def decomposed(spec, task, noise):
    """The truth is a sum of waves."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (4, 2000))
    y = np.sin(x).sum(axis=0) + noise * rng.normal(size=2000)
    columns = dict(zip("abcd", x, strict=True)) | {
        "y": y > 0 if task == "binary" else y
    }
    recipe, context = recipe_for(columns, spec=spec), Context.local(2)
    data = with_stored(
        columns, lambda table: load_training_data(recipe, table, context)
    )
    request = BiasVarianceRequest(type="bias_variance")
    return bias_variance(recipe.spec, data, recipe.threshold, request, context)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_bagging_cuts_a_deep_trees_variance(task):
    found = decomposed({"type": "bagging", "n_estimators": 30}, task, noise=1)
    assert found.ensemble.variance < 0.65 * found.base_learner.variance
    assert found.ensemble.bias == pytest.approx(found.base_learner.bias, rel=0.2)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_boosting_cuts_a_stumps_bias(task):
    spec = {"type": "gradient_boosting", "max_depth": 1, "learning_rate": 0.5}
    found = decomposed(spec, task, noise=0.1)
    assert found.ensemble.bias < 0.5 * found.base_learner.bias


def test_squared_loss_is_bias_plus_variance_and_bias_holds_the_noise():
    spec = {"type": "gradient_boosting", "max_depth": 1, "learning_rate": 0.3}
    found = decomposed(spec, "regression", noise=2).ensemble
    assert found.bias + found.variance == pytest.approx(found.loss)
    assert found.bias == pytest.approx(4, rel=0.15)


def test_a_boosters_tree_takes_its_shares_as_numbers_of_rows():
    shares = {"min_samples_leaf": 0.05, "min_samples_split": 0.2}
    spec = {"type": "gradient_boosting", "n_estimators": 2} | shares
    found = decomposed(spec, "regression", noise=1)
    tree, rows = found.base_learner.spec, 2000 - found.rows
    assert (tree.min_samples_leaf, tree.min_samples_split) == (rows / 20, rows / 5)
