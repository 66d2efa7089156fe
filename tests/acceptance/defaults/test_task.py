"""The task of a job that names only a table and a target, through HTTP."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine

from benchmarks.data import predict, upload

BOOSTER = {"type": "gradient_boosting", "n_estimators": 40}
FOREST = {"type": "random_forest", "n_estimators": 20}
J_SHAPED, EVEN = [0.2, 0.27, 0.37, 0.57], [0.2, 0.4, 0.6, 0.8]


def counts(name, mean, most):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=4000)
    drawn = rng.poisson(mean * np.exp(0.5 * risk))
    return pd.DataFrame({"risk": risk, name: drawn.clip(max=most)})


def reviews(name, quantiles):
    rng = np.random.default_rng(0)
    tone = rng.normal(size=2000)
    liking = tone + rng.normal(size=2000)
    stars = np.digitize(liking, np.quantile(liking, quantiles)) + 1
    return pd.DataFrame({"tone": tone, name: stars})


def warning_codes(model):
    return [warning["code"] for warning in model["warnings"]]


@pytest.mark.parametrize(
    ("name", "mean", "most"),
    [("numclaims", 0.2, 4), ("visits", 1.5, 9), ("y", 0.2, 4), ("target", 1.5, 9)],
)
def test_predicted_counts_add_up_to_the_real_total(covey, name, mean, most):
    table = counts(name, mean, most)
    model = covey.train(upload(covey, table), name, BOOSTER)
    assert model["task"] == "regression"
    assert ("task_inferred" in warning_codes(model)) == (name in ("y", "target"))
    total = sum(predict(covey, model, table)["predictions"])
    assert total == pytest.approx(table[name].sum(), rel=0.05)


@pytest.mark.parametrize("quantiles", [J_SHAPED, EVEN], ids=["J", "even"])
def test_stars_are_numbers(covey, quantiles):
    model = covey.train(upload(covey, reviews("stars", quantiles)), "stars", BOOSTER)
    assert model["metrics"]["r2"]["value"] > 0.3
    assert "task_inferred" not in warning_codes(model)


@pytest.mark.parametrize(
    ("load", "name"),
    [
        (load_digits, "digit"),
        (load_digits, "target"),
        (load_wine, "cultivar"),
        (load_wine, "target"),
    ],
)
def test_digits_and_cultivars_are_classes(covey, load, name):
    table = load(as_frame=True).frame.rename(columns={"target": name})
    model = covey.train(upload(covey, table), name, FOREST)
    assert model["classes"] == sorted(set(table[name]))


@pytest.mark.parametrize("name", ["stars", "y"])
def test_rmse_asks_for_regression(covey, name):
    dataset = upload(covey, reviews(name, EVEN))
    model = covey.train(dataset, name, BOOSTER, metric="rmse")
    assert model["task"] == "regression"


def test_an_unclear_target_is_refused_until_task_is_given(covey):
    dataset = upload(covey, reviews("y", J_SHAPED))
    body = {"dataset_id": dataset["id"], "target": "y", "spec": FOREST}
    answer = covey.post("/v1/jobs", json=body)
    assert (answer.status_code, answer.json()["code"]) == (422, "ambiguous_task")
    model = covey.train(dataset, "y", FOREST, task="classification")
    again = covey.call(
        "POST", "/v1/jobs", {"dataset_id": dataset["id"], "from_model": model["id"]}
    )
    assert covey.finish(again)["task"] == "classification"
