"""What `gradient_boosting` offers beyond its defaults, through HTTP."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.data import predict, upload

BOOSTER = {"type": "gradient_boosting", "max_depth": 5}
BAG = {"type": "bagging", "estimator": BOOSTER, "n_estimators": 3, "max_features": 0.8}


@pytest.fixture(scope="module")
def offers():
    """Sales fall with the price on the whole, but not everywhere."""
    rng = np.random.default_rng(0)
    price, size = rng.uniform(0, 10, (2, 1500))
    sales = 50 - 3 * price + 8 * np.sin(2 * price) + size + rng.normal(size=1500)
    shop = rng.choice(list("abc"), 1500)
    return pd.DataFrame({"price": price, "size": size, "shop": shop, "sales": sales})


def steps_with_price(covey, model, offers, label=None):
    rows = offers.loc[offers.index[:20].repeat(50)]
    answer = predict(covey, model, rows.assign(price=np.tile(np.arange(50) / 5, 20)))
    found = answer["predictions"]
    if label:
        found = np.array(answer["probabilities"])[:, answer["classes"].index(label)]
    return np.diff(np.reshape(found, (20, 50)))


@pytest.mark.parametrize(
    "spec",
    [
        BOOSTER | {"loss": "quantile", "quantile": 0.9},
        {"type": "xgboost"},
        {"type": "voting", "estimators": [BOOSTER, BAG]},
        {"type": "tune", "estimator": BOOSTER | {"n_estimators": 30}, "n_trials": 2},
    ],
)
def test_a_monotone_model_never_goes_the_other_way(covey, offers, spec):
    dataset = upload(covey, offers)
    free = covey.train(dataset, "sales", spec)
    assert steps_with_price(covey, free, offers).max() > 0
    model = covey.train(dataset, "sales", spec, monotone={"price": -1})
    steps = steps_with_price(covey, model, offers)
    assert steps.max() <= 1e-9
    assert steps.sum(axis=1).max() < -10


@pytest.mark.parametrize(("positive", "sign"), [("high", -1), ("low", 1)])
def test_monotone_speaks_of_the_positive_class(covey, offers, positive, sign):
    rows = offers.assign(sales=np.where(offers["sales"] > 40, "high", "low"))
    fields = {"positive_class": positive, "monotone": {"price": sign}}
    model = covey.train(upload(covey, rows), "sales", BOOSTER, **fields)
    steps = sign * steps_with_price(covey, model, offers, positive)
    assert steps.min() >= -1e-9
    assert steps.sum(axis=1).min() > 0.5


def test_a_monotone_clock_follows_no_trend_against_it(covey):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"price": np.arange(600) / 60, "y": np.arange(600.0)})
    rows["y"] += rng.normal(size=600)
    dataset, fields = upload(covey, rows), {"validation": {"time": "price"}}
    assert covey.train(dataset, "y", BOOSTER, **fields)["trend"] == "price"
    model = covey.train(dataset, "y", BOOSTER, monotone={"price": -1}, **fields)
    assert steps_with_price(covey, model, rows).max() <= 1e-9


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"spec": {"type": "random_forest"}}, "'random_forest' at spec"),
        ({"spec": {"type": "voting", "estimators": [BAG, {"type": "knn"}]}}, "'knn'"),
        ({"monotone": {"shop": 1}}, "'shop'"),
        ({"monotone": {"prize": 1}}, "'price'"),
        ({"exclude": ["price"]}, "'price'"),
        ({"target": "shop"}, "two classes"),
    ],
)
def test_a_guarantee_that_cannot_be_given_is_refused(covey, offers, fields, named):
    body = {"dataset_id": upload(covey, offers)["id"], "target": "sales"}
    body |= {"spec": BOOSTER, "monotone": {"price": -1}} | fields
    response = covey.post("/v1/jobs", json=body)
    assert response.status_code == 422
    assert named in response.json()["detail"]


def test_one_tree_for_all_classes_is_validated_reported_and_served(covey, offers):
    rows = offers.assign(
        sales=pd.qcut(offers["sales"], 8, list("ABCDEFGH")).astype(str)
    )
    spec = BOOSTER | {"multi_strategy": "multi_output_tree", "n_iter_no_change": 10}
    model = covey.train(upload(covey, rows[:1000]), "sales", spec)
    answer = predict(covey, model, rows[1000:])
    accuracy = (answer["predictions"] == rows["sales"][1000:]).mean()
    assert accuracy > 0.5
    assert model["metrics"]["accuracy"]["value"] == pytest.approx(accuracy, abs=0.08)
    assert covey.call("GET", f"/v1/models/{model['id']}/report")["error_curves"]
